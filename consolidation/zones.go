package consolidation

import (
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/internal/fit"
)

// pinZones keeps one command's launch from upsetting another's moves. The gate tries a command
// with each launch of its own, but with only the cheapest of the others'. Were one of those to come
// up in another zone, the pods on it, or the very zone, could break a spread or an affinity.
func (r *run) pinZones() {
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
				c.launches[bin] = r.pinned(c, l)
			}
		}
	}
}

// pinned returns the launches that share the cheapest one's domains, unless the spot floor or minValues needs more.
func (r *run) pinned(c *command, l launchSet) launchSet {
	offers := lo.Filter(l.offers, func(o *offer, _ int) bool { return r.model.SameDomains(o.kind, l.cheapest().kind) })
	types := lo.PartitionBy(offers, func(o *offer) int32 { return o.typeID })
	_, tooFew := l.pool.typesForMinValues(types)
	if tooFew != nil || r.spotRulesFor(&c.draft).needsFloor(c, int(l.cheapest().shelf)) && len(types) < r.MinSpotTypes {
		return l
	}
	return newLaunchSet(l.pool, offers)
}
