package gate

import (
	"cmp"
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/command"
	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/launch"
	"github.com/dovetail/dovetail/consolidation/internal/pack"
	"github.com/dovetail/dovetail/consolidation/internal/refusal"
	"github.com/dovetail/dovetail/consolidation/internal/snapshot"
)

// This file has the ways in which the gate makes a better draft of one that it is given.

// leaner returns the drafts in which one of the command's nodes stays, and takes the pods of a replacement
// that costs as much or more. To buy that replacement would save no more, and evict the node's pods too.
func (g *Gate) leaner(c *command.Command) (drafts []command.Draft) {
	if c.Method != snapshot.MultiNode || len(c.Nodes) < 2 {
		return nil
	}
	keepers := slices.SortedStableFunc(slices.Values(c.Nodes), func(a, b *snapshot.Node) int {
		return cmp.Or(cmp.Compare(a.Price, b.Price), len(b.Movers)-len(a.Movers))
	})
	for bin, set := range c.Launches {
		pods := c.PodsOn(bin)
		for _, n := range keepers {
			guests := lo.Reject(pods, func(p fit.PodID, _ int) bool { return g.Model.Home(p) == n.ID })
			if n.Price <= set.Cheapest().Cost && g.State.Free(n.ID).Holds(g.Model.Demand(guests)) {
				if d, ok := g.keeping(c, n, bin); ok {
					drafts = append(drafts, d)
				}
				break
			}
		}
	}
	return drafts
}

// keeping returns the command's draft with the node in place of the bin, unless that leaves
// another bin with no pods, or parts that have nothing to do with each other.
func (g *Gate) keeping(c *command.Command, n *snapshot.Node, bin int) (d command.Draft, ok bool) {
	d = command.Consolidating(lo.Without(c.Nodes, n)...)
	d.Only, d.Filling, d.Change.Bins = c.Only, c.Filling, lo.DropByIndex(c.Change.Bins, bin)
	d.Slack = lo.MapKeys(lo.OmitByKeys(c.Slack, []int{bin}), func(_ fit.Vector, other int) int { return lo.Ternary(other > bin, other-1, other) })
	for _, mv := range c.Change.Moves {
		if to, toBin := mv.To.Bin(); toBin && to >= bin {
			mv.To = lo.Ternary(to == bin, fit.ToNode(n.ID), fit.ToBin(to-1))
		}
		if g.Model.Home(mv.Pod) != n.ID {
			d.Change.Moves = append(d.Change.Moves, mv)
		}
	}
	used := lo.EveryBy(lo.Range(len(d.Change.Bins)), func(bin int) bool { return len(d.PodsOn(bin)) > 0 })
	return d, used && (len(d.Change.Bins) == 0 || pack.Linked(g.Model, &d.Change, true))
}

// dropStrandingLaunches reports whether it has changed the command. The rules replay only the cheapest launch,
// but kube-scheduler may choose otherwise if a replacement is in another zone, or takes more of the pods.
// Launches that are alike in that are replayed as one, with the least room of any.
func (g *Gate) dropStrandingLaunches(c *command.Command) (changed bool) {
	if !needsReplay(g, c) {
		return false
	}
	classes := lo.UniqBy(c.Pods(), g.Model.Class)
	traits := func(o *snapshot.Offer) [2]int {
		takes := func(p fit.PodID) bool { return o.Room.Holds(g.Model.Requests(p)) && g.Model.KindAdmits(o.Kind, p) }
		return [2]int{int(g.Model.Site(o.Kind)), lo.CountBy(classes, takes)}
	}
	for bin, set := range c.Launches {
		var stranding []*snapshot.Offer
		for _, alike := range lo.PartitionBy(set.Offers, traits)[1:] {
			other := *c
			other.Change.Bins = slices.Clone(c.Change.Bins)
			other.Change.Bins[bin] = command.NewLaunchSet(alike...).Bin()
			if noPodIsStranded(g, &other) != nil {
				stranding = append(stranding, alike...)
			}
		}
		if launch.Narrow(g.Ledger, c, bin, func(o *snapshot.Offer) bool { return !slices.Contains(stranding, o) }) {
			changed = true
		}
	}
	return changed
}

// repair gives a command that strands a pod more room: a larger replacement, or one for that pod if it has none.
// It does so once: to go on gains nothing on the benchmarks' clusters, and takes prefix 12% longer.
func (g *Gate) repair(c *command.Command, why *refusal.Refusal) (repaired *command.Command) {
	if why.Code != refusal.Stranding || c.Repaired {
		return nil
	}
	redraft := enlarged
	if len(c.Launches) == 0 {
		redraft = withBinFor
	}
	if d, ok := redraft(g, c, *why.Homeless); ok {
		d.Repaired = true
		repaired = g.makeAsItIs(d)
	}
	return repaired
}

// enlarged returns the command's draft with the cheapest bin that admits the pod a size larger.
func enlarged(g *Gate, c *command.Command, p fit.PodID) (d command.Draft, ok bool) {
	bins := lo.Filter(lo.Range(len(c.Launches)), func(bin, _ int) bool { return g.Model.KindAdmits(c.Launches[bin].Cheapest().Kind, p) })
	bin := lo.MinBy(bins, func(a, b int) bool { return c.Launches[a].Cheapest().Cost < c.Launches[b].Cheapest().Cost })
	// Add the pod's worth of room until the bin as it is would no longer do. Each pod takes a slot, so that ends.
	load := g.Model.Demand(c.PodsOn(bin))
	need := slices.Clone(load)
	need.Add(c.Slack[bin])
	for need.Add(g.Model.Requests(p)); c.Change.Bins[bin].Room.Holds(need) && need[fit.Slots] < math.MaxInt16; {
		need.Add(g.Model.Requests(p))
	}
	need.Subtract(load)
	d = c.Draft
	d.Slack = lo.Assign(c.Slack, map[int]fit.Vector{bin: need})
	return d, len(bins) > 0
}

// withBinFor returns the draft of a command that launches nothing, with the pod on a new node in the zone that it was to go to.
func withBinFor(g *Gate, c *command.Command, p fit.PodID) (d command.Draft, ok bool) {
	at := slices.Index(c.Pods(), p)
	beside := g.State.Kind(fit.NodeID(c.Change.Moves[at].To))
	kinds := lo.Filter(g.Launchable, func(k fit.KindID, _ int) bool { return g.Model.KindAdmits(k, p) && g.Model.SameDomains(k, beside) })
	o, _ := launch.Suggest(g.Ledger, &c.Draft, g.Model.Requests(p), kinds...)
	d = c.Draft
	if o != nil {
		d.Change.Moves, d.Change.Bins = slices.Clone(d.Change.Moves), []fit.Bin{{Option: o.Option}}
		d.Change.Moves[at].To = fit.ToBin(0)
	}
	return d, o != nil
}
