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

// maxRepairs bounds how often one command is given more room.
const maxRepairs = 3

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
	d.MaySplit, d.Only, d.Change.Bins = c.MaySplit, c.Only, lo.DropByIndex(c.Change.Bins, bin)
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
		holds := map[[2]int]bool{traits(set.Cheapest()): true}
		changed = launch.Narrow(g.Ledger, c, bin, func(o *snapshot.Offer) bool {
			like, other := traits(o), *c
			if !lo.HasKey(holds, like) {
				other.Change.Bins = slices.Clone(c.Change.Bins)
				other.Change.Bins[bin] = fit.Bin{Option: o.Option}
				holds[like] = noPodIsStranded(g, &other) == nil
			}
			return holds[like]
		}) || changed
	}
	return changed
}

// repair gives the command more room for a pod that was stranded: a larger replacement, or one more. The cheapest wins.
func (g *Gate) repair(c *command.Command, p fit.PodID) (best *command.Command, why *refusal.Refusal) {
	for _, d := range lo.Ternary(c.Repairs < maxRepairs, slices.Concat(g.enlarged(c, p), g.split(c, p), g.evened(c, p)), nil) {
		if other, why := g.widen(d); why == nil && (best == nil || other.Savings() > best.Savings()) && g.check(other, onFilters) == nil {
			best, other.Repairs = other, c.Repairs+1
		}
	}
	if best == nil || c.LeastSavings > 0 && best.Savings() < c.LeastSavings {
		return nil, g.Strands(p)
	}
	return g.pass(best)
}

// enlarged returns the command's draft with the smallest bin that admits the pod a size larger, if there is such a bin.
func (g *Gate) enlarged(c *command.Command, p fit.PodID) []command.Draft {
	bins := lo.Filter(lo.Range(len(c.Launches)), func(bin, _ int) bool { return g.Model.KindAdmits(c.Launches[bin].Cheapest().Kind, p) })
	if len(bins) == 0 {
		return nil
	}
	bin := lo.MinBy(bins, func(a, b int) bool { return c.Launches[a].Cheapest().Cost < c.Launches[b].Cheapest().Cost })
	// Add the pod's worth of room until the bin as it is would no longer do. Each pod takes a slot, so that ends.
	load := g.Model.Demand(c.PodsOn(bin))
	need := slices.Clone(load)
	need.Add(c.Slack[bin])
	for need.Add(g.Model.Requests(p)); c.Change.Bins[bin].Room.Holds(need) && need[fit.Slots] < math.MaxInt16; {
		need.Add(g.Model.Requests(p))
	}
	need.Subtract(load)
	d := c.Draft
	d.Slack = lo.Assign(c.Slack, map[int]fit.Vector{bin: need})
	return []command.Draft{d}
}

// evened returns the command's draft with every bin that admits the pod large enough for it,
// so that it matters less which node the other pods take.
func (g *Gate) evened(c *command.Command, p fit.PodID) []command.Draft {
	d, grown := c.Draft, false
	d.Slack = lo.Assign(c.Slack)
	for bin, set := range c.Launches {
		if g.Model.KindAdmits(set.Cheapest().Kind, p) && !c.Change.Bins[bin].Room.Holds(g.Model.Requests(p)) {
			d.Slack[bin], grown = d.SlackFor(g.Model, bin, p), true
		}
	}
	return lo.Ternary(grown, []command.Draft{d}, nil)
}

// split returns the command's draft with a new bin for the pod, if the pod is its own and it may have one.
func (g *Gate) split(c *command.Command, p fit.PodID) []command.Draft {
	at := slices.Index(c.Pods(), p)
	if at < 0 || len(c.Change.Bins) > 0 && !c.MaySplit {
		return nil
	}
	target := c.Change.Moves[at].To
	var beside fit.KindID
	if bin, toBin := target.Bin(); !toBin {
		beside = g.State.Kind(fit.NodeID(target))
	} else if beside = c.Launches[bin].Cheapest().Kind; len(c.PodsOn(bin)) == 1 {
		return nil
	}
	kinds := lo.Filter(g.Launchable, func(k fit.KindID, _ int) bool { return g.Model.KindAdmits(k, p) && g.Model.SameDomains(k, beside) })
	o := launch.Suggest(g.Ledger, &c.Draft, g.Model.Requests(p), kinds...)
	if o == nil {
		return nil
	}
	d := c.Draft
	d.Change.Moves = slices.Clone(d.Change.Moves)
	d.Change.Moves[at].To = fit.ToBin(len(d.Change.Bins))
	d.Change.Bins = append(slices.Clone(d.Change.Bins), fit.Bin{Option: o.Option})
	return []command.Draft{d}
}
