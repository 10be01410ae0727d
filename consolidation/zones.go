package consolidation

import (
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

// pinZones narrows the launches of a finished plan where it matters which of them comes up, in ways that the gate does not try.
func (r *run) pinZones() {
	r.pinForOtherCommands()
	for _, c := range r.commands {
		if r.predicts() && !c.change.SelfContained() {
			r.pinForOwnPods(c)
		}
	}
}

// pinForOwnPods drops the launches that admit pods which the cheapest does not. The replay
// is of the cheapest alone, and kube-scheduler could give such a pod the room of another.
func (r *run) pinForOwnPods(c *command) {
	for bin, l := range c.launches {
		lures := map[fit.KindID]bool{}
		for _, o := range l.kinds[1:] {
			if c.anyPod(func(p fit.PodID) bool {
				return r.model.KindAdmits(o.kind, p) && !r.model.KindAdmits(l.cheapest().kind, p)
			}) {
				lures[o.kind] = true
			}
		}
		if len(lures) > 0 { // within one zone, any choice of types is a grid
			c.launches[bin] = r.narrowed(c, l, func(o *offer) bool { return !lures[o.kind] && o.Zone == l.cheapest().Zone })
		}
	}
}

// pinForOtherCommands keeps one command's launch from upsetting another's moves. The gate tries a command
// with each launch of its own, but with only the cheapest of the others'. Were one of those to come
// up in another zone, the pods on it, or the very zone, could break a spread or an affinity.
func (r *run) pinForOtherCommands() {
	zonal := lo.Filter(r.commands, func(c *command, _ int) bool { return c.anyPod(r.model.Zonal) })
	running := slices.ContainsFunc(r.inTransit, r.model.Zonal)
	if len(zonal) == 0 && !running {
		return
	}
	lasting := map[fit.KindID]bool{}
	for _, n := range r.nodes {
		if n.removal == nil && !n.deleting && !n.virtual {
			lasting[r.state.Kind(n.id)] = true
		}
	}
	for _, c := range r.commands {
		if !running && len(zonal) == 1 && zonal[0] == c {
			continue
		}
		for bin, l := range c.launches {
			// A node whose pods no such rule counts makes no difference where there are others like it.
			harmless := !slices.ContainsFunc(c.podsOn(bin), r.model.Zonal) &&
				!slices.ContainsFunc(l.kinds, func(o *offer) bool { return !lasting[o.kind] })
			if !harmless {
				c.launches[bin] = r.narrowed(c, l, func(o *offer) bool { return r.model.SameDomains(o.kind, l.cheapest().kind) })
			}
		}
	}
}

// narrowed returns the launches to keep, or all if the spot floor or minValues needs more, or the
// cloud chooses the zone. Validate then judges the one that comes up.
func (r *run) narrowed(c *command, l launchSet, keep func(*offer) bool) launchSet {
	offers := lo.Filter(l.offers, func(o *offer, _ int) bool { return keep(o) })
	types := lo.PartitionBy(offers, func(o *offer) int32 { return o.typeID })
	_, tooFew := l.pool.typesForMinValues(types)
	if tooFew != nil || l.pool.OwnTypesOnly() || r.spotRulesFor(&c.draft).needsFloor(c, int(l.cheapest().shelf)) && len(types) < r.MinSpotTypes {
		return l
	}
	return newLaunchSet(l.pool, offers)
}
