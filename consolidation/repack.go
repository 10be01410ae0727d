package consolidation

import (
	"context"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/internal/fit"
	"github.com/dovetail/dovetail/internal/pack"
)

// repairShare is how much of its saving a command must keep through a repair,
// while a more cautious pass could still find a better way.
var repairShare = pack.Tune("repairShare", 0.85)

var deferA, deferB = pack.Tune("deferA", 0.6), pack.Tune("deferB", 0.15)

var debugTag = func(*run, *command, pack.Aim) {}

const maxPasses = 3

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
	k.deferToLaterPlans(deferA)
	k.search(pack.Loose)
	k.deferToLaterPlans(deferB)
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
	aim       pack.Aim
	passes    uint64
	inherited int // the number of commands that earlier methods made
}

// search makes one pass, and another with other luck if the gate refuses all that the first proposes.
func (k *repacker) search(aim pack.Aim) {
	if pack.Tune("skip", -1) == float64(aim) {
		return
	}
	for range maxPasses {
		k.aim = aim
		for i, n := range k.nodes {
			pn := &k.problem.Nodes[i]
			pn.Removable, pn.Receives = pn.Removable && n.removal == nil, pn.Receives && n.removal == nil
			pn.Claimed = !n.free()
		}
		found := k.appraisal.Propose(k.newPass(aim))
		proposals, trials := found.Commands, found.Trials
		k.stats.WhatIfs += trials
		for _, loss := range found.Losses {
			note(k.nodesOf(loss.Nodes), k.strands(loss.Pod))
		}
		before := len(k.commands)
		k.submit(proposals)
		if pack.Tune("debug", 0) > 0 {
			println("  pass", aim, len(proposals), len(k.commands)-before, "trials", trials)
		}
		if len(proposals) == 0 || len(k.commands) > k.inherited {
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
			debugTag(k.run, c, k.aim)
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

// deferToLaterPlans closes the pools that are well on their way to the target. What
// is left of their budget would buy a poor node, which a later plan would remove again.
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
	shared, apart := lo.FilterReject(c.nodes, func(n *node, _ int) bool {
		return slices.ContainsFunc(c.change.Moves, func(mv fit.Move) bool { return mv.To == fit.ToBin(0) && k.model.Home(mv.Pod) == n.id })
	})
	// Nodes that share no replacement are left to the single-node method.
	if len(shared) < 2 {
		return
	}
	d := newDraft(MethodMultiNode, shared)
	d.change.Bins = c.change.Bins
	d.change.Moves = slices.DeleteFunc(slices.Clone(c.change.Moves), func(mv fit.Move) bool {
		return slices.Contains(apart, k.nodes[k.model.Home(mv.Pod)])
	})
	part, why := k.review(d)
	if why != nil || part.savings().float() > lo.SumBy(shared, func(n *node) float64 { return k.appraisal.Toll(n.id) }) {
		k.attempt(shared, part, why)
	}
}
