package consolidation

import (
	"context"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/pack"
)

const (
	// repairShare is how much of its saving a command must keep through a repair. A later plan can do better than less.
	repairShare = 0.85
	// strictShare is how much of a pool's budget the first pass must use, for the rest to be left unused.
	strictShare = 0.6
	maxPasses   = 3
)

// Repack returns the default search. It prices each pod, chooses the nodes that
// are worth keeping, and turns the others, any N into any M, into a few that are
// well filled. It aims at the cheapest end state over several plans, so one plan
// may save less than it could, if that spares pods a second eviction.
//
// Its work is counted, and scales with Options.Effort.
func Repack() Search { return repack{} }

type repack struct{}

func (repack) Search(_ context.Context, w *WhatIf) error {
	r := w.run
	if !slices.ContainsFunc(r.candidates, func(n *node) bool { return len(n.movers) > 0 && within(n, MethodMultiNode) }) || r.expired() {
		return nil
	}
	k := &repacker{run: r, inherited: len(r.commands), stop: r.searchTimer(), rules: r.newPackingRules()}
	k.problem = r.packingProblem()
	k.appraisal = pack.Appraise(k.problem)
	k.avoidDoomedNodes()
	k.search(pack.Strict)
	k.deferToLaterPlans(strictShare)
	k.search(pack.Loose)
	k.deferToLaterPlans(0)
	k.search(pack.Free)
	if len(r.commands) == k.inherited && !k.stop() {
		k.fallBack(longestPrefix(w, w.Candidates()))
	}
	return nil
}

// repacker takes the proposals of package pack to the gate.
type repacker struct {
	*run
	problem   pack.Problem
	appraisal *pack.Appraisal
	rules     *packingRules
	stop      func() bool
	passes    uint64
	inherited int // the number of commands that earlier methods made
}

// search makes one pass, and another with other luck if the gate refuses all that the first proposes.
func (k *repacker) search(aim pack.Aim) {
	for range maxPasses {
		for i, n := range k.nodes {
			pn := &k.problem.Nodes[i]
			pn.Removable, pn.Receives = pn.Removable && n.removal == nil, pn.Receives && n.removal == nil
			pn.Claimed = !n.free()
		}
		found := k.appraisal.Propose(k.newPass(aim))
		k.stats.WhatIfs += found.Trials
		for _, loss := range found.Losses {
			note(k.nodesOf(loss.Nodes), k.strands(loss.Pod))
		}
		if k.submit(found.Commands); len(found.Commands) == 0 || len(k.commands) > k.inherited {
			return
		}
	}
}

func (k *repacker) newPass(aim pack.Aim) pack.Pass {
	k.passes++
	return pack.Pass{
		State: k.state, Alone: k.before, Rules: k.rules, Budgets: k.budgets(), Aim: aim,
		Seed: k.Seed + k.passes<<32, Effort: k.Effort, Stop: k.stop,
	}
}

func (k *repacker) budgets() []int {
	return lo.Map(k.pools, func(p *pool, _ int) int {
		return lo.Ternary(k.deferring[p], 0, p.budgetLeft(MethodMultiNode.reason()))
	})
}

func (k *repacker) avoidDoomedNodes() {
	for _, n := range k.candidates {
		n.avoided = k.appraisal.Doomed(n.id)
	}
	clear(k.indexes)
}

func (k *repacker) submit(proposals []*pack.Command) {
	for _, p := range proposals {
		if k.overdue() {
			break
		}
		d := k.draftOf(p)
		d.leastSavings = toMoney(p.Savings * repairShare)
		switch c, why := k.review(d); {
		case why == nil && k.cut.Load():
			k.accept(c) // settled as they come, so that the best are in the plan when time is up
		case why == nil:
			k.apply(c) // the search has rehearsed them, so one replay of them all will most likely do
		case why.Code != CodeBudget && why.Code != CodeDestination:
			note(d.nodes, why)
		}
	}
	k.settle()
}

func (r *run) nodesOf(ids []fit.NodeID) []*node {
	return lo.Map(ids, func(id fit.NodeID, _ int) *node { return r.nodes[id] })
}

func (r *run) draftOf(p *pack.Command) draft {
	nodes := r.nodesOf(p.Nodes)
	return draft{method: methodOn(nodes), nodes: nodes, change: p.Change, slack: p.Spare, maySplit: true}
}

// deferToLaterPlans closes the pools that have used that share of their budget, and need more plans
// anyway. What is left would buy a poor node, which a later plan would remove again.
func (k *repacker) deferToLaterPlans(share float64) {
	doomed := map[*pool]int{}
	for _, n := range k.candidates {
		if n.avoided && n.removal == nil {
			doomed[n.pool]++
		}
	}
	k.deferring = map[*pool]bool{}
	for p, waiting := range doomed {
		left := p.budgetLeft(MethodMultiNode.reason())
		k.deferring[p] = p.removed > 0 && float64(p.removed) >= share*float64(left+p.removed) && waiting > left
	}
}

// fallBack takes what Prefix finds, which can be a merge of more nodes than the search tries, part by part.
func (k *repacker) fallBack(o Outcome) {
	if !o.OK() {
		return
	}
	c := o.command
	merged, deleted := lo.FilterReject(c.nodes, func(n *node, _ int) bool { return k.sends(c, n, fit.ToBin(0)) })
	k.submitPart(c, merged, c.change.Bins)
	// The others are for the single-node method. Where a policy forbids that, those that fill the same node are one part.
	deleted = lo.Filter(deleted, func(n *node, _ int) bool { return k.policyRefusal(n, MethodSingleNode) != nil })
	for _, to := range lo.Uniq(lo.Map(c.change.Moves, func(mv fit.Move, _ int) fit.Target { return mv.To })) {
		k.submitPart(c, lo.Filter(deleted, func(n *node, _ int) bool { return n.free() && k.sends(c, n, to) }), nil)
	}
}

func (r *run) sends(c *command, n *node, to fit.Target) bool {
	return slices.ContainsFunc(c.change.Moves, func(mv fit.Move) bool { return mv.To == to && r.model.Home(mv.Pod) == n.id })
}

// submitPart takes the command's moves for two or more of its nodes to the gate.
func (k *repacker) submitPart(whole *command, nodes []*node, bins []fit.Bin) {
	if len(nodes) < 2 {
		return
	}
	d := newDraft(MethodMultiNode, nodes)
	d.change.Bins = bins
	d.change.Moves = lo.Filter(whole.change.Moves, func(mv fit.Move, _ int) bool { return slices.Contains(d.change.Nodes, k.model.Home(mv.Pod)) })
	part, why := k.review(d)
	if why != nil || part.savings().float() > lo.SumBy(nodes, func(n *node) float64 { return k.appraisal.Toll(n.id) }) {
		k.attempt(nodes, part, why)
	}
}
