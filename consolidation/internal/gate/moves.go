package gate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/command"
	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/launch"
	"github.com/dovetail/dovetail/consolidation/internal/refusal"
	"github.com/dovetail/dovetail/consolidation/internal/snapshot"
)

// maxFutures bounds the combinations of other commands in which one command's moves are tried.
// On the benchmarks' clusters, 8 of 37,000 checks have more, and 44 have more than 4.
const maxFutures = 16

func disksStayWhole(g *Gate, c *command.Command) *refusal.Refusal {
	for _, mv := range c.Change.Moves {
		for _, disk := range g.SharedDisks[mv.Pod] {
			if !lo.EveryBy(disk.Pods, func(p fit.PodID) bool { return slices.Contains(c.Change.Moves, fit.Move{Pod: p, To: mv.To}) }) {
				return disk.Parted(g.Model, mv.Pod, "and no one node was found for them")
			}
		}
	}
	return nil
}

func podsHaveHomes(g *Gate, c *command.Command) *refusal.Refusal {
	if len(c.Unplaced) > 0 && c.Method != snapshot.Static {
		p := c.Unplaced[0]
		return refusal.OfPod(refusal.Unschedulable, g.Model.Pod(p), "fits on no other node, nor on a replacement").At(g.Nodes[g.Model.Home(p)].Name)
	}
	for p, n := range c.Arrivals {
		if !mayFill(g, c, g.Nodes[n]) {
			return launch.NoHome(g.Snapshot, p)
		}
	}
	return nil
}

// mayFill reports whether the command may move pods to the node. Its own replacement may still be starting.
// Once it is in flight, consolidateAfter spares no node: the other commands of its plan bring pods to the same ones.
func mayFill(g *Gate, c *command.Command, n *snapshot.Node) bool {
	if slices.ContainsFunc(c.Bought, func(b command.Bought) bool { return b.Node == n }) {
		return n.Usable() && !n.RemovalRunning
	}
	begun := c.Saved != nil && g.InFlight(c.Saved)
	return lo.Ternary(c.Running || c.Method == snapshot.Provision, g.Shelters(n), g.Receives(n, lo.Ternary(begun && c.Method.Consolidates(), snapshot.Drift, c.Method)))
}

// movesHold runs the moves through kube-scheduler's filters, so that any subset of the commands is safe in any order.
//
// For room it is enough that they pass with all the others under way. A rule between pods can also rest on
// what another command takes away, or has yet to bring. So the moves must pass in each future: from each start,
// with and without each rival. And the moves of each command that this one is a rival of must still do so.
func movesHold(g *Gate, c *command.Command) *refusal.Refusal {
	trace(g, c)
	if why := passes(g, g.State, c); why != nil {
		return why
	}
	own, dependents, provides := g.Rivals(c), g.Dependents(c), c.Method == snapshot.Provision
	if provides { // pods that wait are not kept waiting for what may happen, or for a command that can be called off: only this plan's removals count
		removes := func(c *command.Command, _ int) bool { return c.Saved == nil && len(c.Nodes) > 0 }
		own, dependents = lo.Filter(own, removes), lo.Filter(dependents, removes)
	}
	rivals := lo.Map(dependents, func(d *command.Command, _ int) []*command.Command { return g.Rivals(d) })
	if futures(own) > maxFutures || slices.ContainsFunc(rivals, func(r []*command.Command) bool { return futures(append(r, c)) > maxFutures }) {
		return entangled(g, c)
	}
	for _, s := range g.starts {
		if why := inEachFuture(s, own, func() *refusal.Refusal { return podRulesHold(g, s, c) }); why != nil && (!provides || len(own) > 0) {
			return why
		}
		for i, d := range dependents {
			d = owed(g, s, d, rivals[i])
			if inEachFuture(s, rivals[i], func() *refusal.Refusal { return spoils(g, s, c, d) }) != nil {
				return entangled(g, c)
			}
		}
	}
	return nil
}

func entangled(g *Gate, c *command.Command) *refusal.Refusal {
	why := refusal.New(refusal.Deferred, "a spread or an affinity would depend on which other commands run first; it can go once they are done")
	if pods := c.Pods(); len(pods) > 0 {
		why.Homeless = &pods[max(slices.IndexFunc(pods, g.Model.Topological), 0)]
	}
	return why
}

// trace gives the command its variants and its footprint.
func trace(g *Gate, c *command.Command) {
	c.Variants, c.Outcomes, c.Footprint = []fit.Change{c.Change}, []fit.Change{c.Change}, fit.NewFootprint()
	topological := c.AnyPod(g.Model.Topological)
	for bin, set := range c.Launches {
		if topological {
			for _, o := range set.Kinds[1:] {
				c.Variants = append(c.Variants, c.With(g.Model, bin, o))
			}
		}
		for _, o := range lo.UniqBy(set.Kinds, func(o *snapshot.Offer) fit.SiteID { return g.Model.Site(o.Kind) })[1:] {
			c.Outcomes = append(c.Outcomes, c.With(g.Model, bin, o))
		}
	}
	var planned []fit.Change
	if len(c.Contested) > 0 {
		change := c.Change
		change.Moves = lo.UniqBy(slices.Concat(c.Contested, change.Moves), func(mv fit.Move) fit.PodID { return mv.Pod })
		planned, c.Outcomes = append(planned, change), append(c.Outcomes, change)
	}
	// That its nodes have gone makes a difference only if a rule counts the pods that go with them.
	counted := func(p fit.PodID) bool { return g.Model.Topological(p) && g.Model.Pod(p).TiedToNode() }
	if slices.ContainsFunc(c.Change.Nodes, func(n fit.NodeID) bool { return slices.ContainsFunc(g.Residents(n), counted) }) {
		for _, change := range c.Outcomes {
			change.Done = true
			c.Outcomes = append(c.Outcomes, change)
		}
	}
	for _, s := range g.starts {
		for _, change := range lo.Ternary(topological, slices.Concat(c.Variants, planned), c.Outcomes) {
			c.Footprint.Trace(s, &change)
		}
	}
	if c.Method == snapshot.Provision && c.Saved != nil { // no drain is called off for it: at worst, a later plan launches more
		clear(c.Footprint.Reads)
	}
}

func futures(rivals []*command.Command) int {
	return lo.Reduce(rivals, func(count int, c *command.Command, _ int) int { return min(count*(1+len(c.Outcomes)), maxFutures+1) }, 1)
}

// inEachFuture runs the check with and without each of the rivals, and returns its first refusal.
func inEachFuture(s *fit.State, rivals []*command.Command, check func() *refusal.Refusal) *refusal.Refusal {
	if len(rivals) == 0 {
		return check()
	}
	why := inEachFuture(s, rivals[1:], check)
	for i := 0; why == nil && i < len(rivals[0].Outcomes); i++ {
		mark := s.Mark()
		s.ApplyAsRival(&rivals[0].Outcomes[i])
		why = inEachFuture(s, rivals[1:], check)
		s.Rollback(mark)
	}
	return why
}

// owed returns the dependent without its brakes, if it is running and its moves can fail as things are. Its hard rules still count.
func owed(g *Gate, s *fit.State, dependent *command.Command, rivals []*command.Command) *command.Command {
	if !dependent.Running || !dependent.Braked() || inEachFuture(s, rivals, func() *refusal.Refusal { return podRulesHold(g, s, dependent) }) == nil {
		return dependent
	}
	unbraked := *dependent
	unbraked.Unbraked = true
	return &unbraked
}

// spoils returns why a move of the dependent fails beside the command. One that fails without it too, as a running command's can, does not count.
func spoils(g *Gate, s *fit.State, c, dependent *command.Command) *refusal.Refusal {
	check := func() *refusal.Refusal { return podRulesHold(g, s, dependent) }
	why := inEachFuture(s, []*command.Command{c}, check)
	if why == nil {
		return nil
	}
	anyway := check()
	if anyway == nil {
		return why
	}
	rest := *dependent
	rest.Variants = lo.Map(rest.Variants, func(v fit.Change, _ int) fit.Change {
		v.Moves = without(v.Moves, *anyway.Homeless)
		return v
	})
	return spoils(g, s, c, &rest)
}

func without(moves []fit.Move, p fit.PodID) []fit.Move {
	return lo.Reject(moves, func(mv fit.Move, _ int) bool { return mv.Pod == p })
}

// podRulesHold is passes for a command whose pods are known to have room.
func podRulesHold(g *Gate, s *fit.State, c *command.Command) *refusal.Refusal {
	if !c.AnyPod(g.Model.Topological) {
		return nil
	}
	return passes(g, s, c)
}

var brakeCodes = map[fit.Rule]refusal.Code{fit.Headroom: refusal.Headroom, fit.Preference: refusal.Preference}

func passes(g *Gate, s *fit.State, c *command.Command) *refusal.Refusal {
	defer s.Brake(s.Brake(c.Braked()))
	for i := range c.Variants {
		if mv, why := s.Verify(&c.Variants[i]); why.Rule != fit.None {
			code, target := lo.ValueOr(brakeCodes, why.Rule, refusal.Unschedulable), "a new node"
			if _, toBin := mv.To.Bin(); !toBin {
				target = g.Nodes[mv.To].Name
			}
			return refusal.OfHomeless(code, g.Model, mv.Pod, "could only go to %s: %s", target, strings.Join(why.Reasons, ", "))
		}
	}
	return nil
}

// BrakeRefusal says which move of a command that was made unbraked breaks the headroom or a preference.
func (g *Gate) BrakeRefusal(c *command.Command) *refusal.Refusal {
	c.Unbraked = false
	return passes(g, g.State, c)
}

// Shed moves a scale-down's pods to Unplaced until the other moves hold, since it goes ahead whatever fits.
func (g *Gate) Shed(d command.Draft) command.Draft {
	c := &command.Command{Draft: d}
	why := cmp.Or(disksStayWhole(g, c), movesHold(g, c))
	if why == nil || why.Homeless == nil {
		return d
	}
	d.Unplaced = append(d.Unplaced, *why.Homeless)
	d.Change.Moves = without(d.Change.Moves, *why.Homeless)
	return g.Shed(d)
}
