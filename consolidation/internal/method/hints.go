package method

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/command"
	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/refusal"
	"github.com/dovetail/dovetail/consolidation/internal/snapshot"
)

// This file steers the pods that come and go by themselves, so that nodes empty with no eviction.

// ebb is the share of its load that a pool with a brisk turnover is expected to lose before long.
const ebb = 0.2

// Foresee lists the nodes that are worth emptying. Where pods come and go, it expects
// to remove as many of the worst as the other nodes of their pool can soon make up for.
func Foresee(r *Run) {
	r.worthEmptying = worstFirst(r)
	if r.Turnover == 0 {
		return
	}
	spare := lo.Map(r.Pools, func(p *snapshot.Pool, _ int) fit.Vector { return spareRoom(r, p) })
	for _, n := range r.worthEmptying {
		if room := spare[n.Pool.Index]; r.Free(n) && !r.Leaving(n) && r.mayGoSoon(n) && makeUpFor(r, n, room) {
			r.ExpectToRemove(n)
		}
	}
}

// worstFirst returns the nodes that only a wait keeps from going, by what they cost for the pods that they hold.
func worstFirst(r *Run) []*snapshot.Node {
	dearness := make([]float64, len(r.Nodes))
	nodes := lo.Filter(r.Nodes, func(n *snapshot.Node, _ int) bool {
		if n.Pool == nil || n.Virtual || n.Going() || r.Clock.Overdue() || !r.onlyWaits(n) {
			return false
		}
		alone := command.Consolidating(n)
		worth := r.Outlook.Worth(alone.Removal()).Float()
		dearness[n.ID] = worth / r.SizeOf(n.Movers)
		return worth > 0 || n.Drift != ""
	})
	slices.SortStableFunc(nodes, func(a, b *snapshot.Node) int { return cmp.Compare(dearness[b.ID], dearness[a.ID]) })
	return nodes
}

func methodOf(n *snapshot.Node) snapshot.Method {
	return lo.Ternary(n.Drift != "", snapshot.Drift, snapshot.AnyMethod)
}

func (r *Run) onlyWaits(n *snapshot.Node) bool {
	for why := range r.Blockers(n, methodOf(n), snapshot.Standing{}) {
		if why.Code != refusal.ConsolidateAfter && why.Code != refusal.MinNodeAge {
			return false
		}
	}
	return r.Spare(n.Pool) > 0 || n.Drift != "" || r.Removal(n) != nil
}

// mayGoSoon asks, of a node that is worth emptying, what holds only for now: its pool's budgets and policies.
func (r *Run) mayGoSoon(n *snapshot.Node) bool {
	return r.BudgetIsOpen(n.Pool, methodOf(n).For(n)) && (n.Drift != "" || !r.Barred(n))
}

// spareRoom returns what the pool's nodes that stay have free, or soon will, less what the leaving ones hold.
func spareRoom(r *Run, p *snapshot.Pool) fit.Vector {
	room := r.Model.Demand(nil)
	for _, n := range p.Nodes {
		if n.ID == fit.Nowhere || !r.Shelters(n) || r.Removal(n) != nil {
			continue
		}
		load := r.Model.Demand(n.Movers)
		for d, free := range r.State.Free(n.ID) {
			room[d] += int64(ebb*r.Turnover*float64(load[d])) + lo.Ternary(r.Leaving(n), -load[d], max(free, 0))
		}
	}
	return room
}

// makeUpFor takes the node out of the spare room, unless too little would be left of a resource that its pods use.
func makeUpFor(r *Run, n *snapshot.Node, spare fit.Vector) bool {
	load, whole := r.Model.Demand(n.Movers), slices.Clone(r.State.Free(n.ID))
	whole.RaiseTo(r.Model.Demand(nil))
	whole.Add(load)
	for d := range whole {
		if load[d] > 0 && whole[d] > spare[d] {
			return false
		}
	}
	spare.Subtract(whole)
	return true
}

// Avoid returns the nodes that new pods should use last. In a cluster that stands still, only a plan's own evictions make any.
func (r *Run) Avoid() []*snapshot.Node {
	if !r.Evicts() && r.Turnover == 0 {
		return nil
	}
	return lo.Filter(r.worthEmptying, func(n *snapshot.Node, _ int) bool {
		return r.Removal(n) == nil && r.Leaving(n) && r.mayGoSoon(n) && (r.Turnover > 0 || !r.ruledOut(n))
	})
}

// passing are the refusals that a later plan may not meet, once this one has moved its pods.
var passing = []refusal.Code{refusal.NotCheaper, refusal.Deferred, refusal.Stranding, refusal.Destination, refusal.Budget}

// ruledOut reports whether a rule may keep the node for as long as it has its pods. The search's target knows of few rules.
func (r *Run) ruledOut(n *snapshot.Node) bool {
	why := r.Closest(n)
	return why != nil && !slices.Contains(passing, why.Code) || n.Drift == "" && n.Spot && !n.Pool.SpotToSpot(r.SpotToSpot)
}

// ScaleInOrder returns the nodes that pods should leave first: those that go now, those that go later, and then the others that could.
func (r *Run) ScaleInOrder() []*snapshot.Node {
	going := lo.Filter(r.Nodes, func(n *snapshot.Node, _ int) bool { return n.Going() || r.Removal(n) != nil })
	later, others := lo.FilterReject(r.worthEmptying, func(n *snapshot.Node, _ int) bool { return r.Leaving(n) })
	return lo.Filter(lo.Uniq(slices.Concat(going, later, others)), func(n *snapshot.Node, _ int) bool { return len(n.Movers) > 0 })
}
