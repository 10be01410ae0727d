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
	// deferShare is how much of a pool's budget the passes so far must have used, for the rest to be left unused.
	deferShare = 0.6
	maxPasses  = 3
)

// Repack returns the default search. It prices each pod, chooses the nodes that
// are worth keeping, and turns the others, any N into any M, into a few that are
// well filled. It aims at the cheapest end state over several plans, so one plan
// may save less than it could, if that spares pods a second eviction.
//
// Its work is counted, and scales with Options.Effort.
func Repack() Search { return repack{} }

type repack struct{}

func (repack) Search(ctx context.Context, w *WhatIf) error {
	r, timeIsUp := w.run, w.run.searchTimer()
	stop := func() bool { return timeIsUp() || ctx.Err() != nil }
	if !slices.ContainsFunc(r.candidates, func(n *node) bool { return len(n.movers) > 0 && within(n, MethodMultiNode) }) || stop() {
		return nil
	}
	k := &repacker{run: r, inherited: len(r.commands), stop: stop, rules: r.newPackingRules(), problem: r.packingProblem(true)}
	k.appraisal = pack.Appraise(k.problem)
	k.avoidLeavingNodes()
	for _, aim := range k.appraisal.Aims() {
		if k.search(aim); aim != pack.Free {
			k.deferToLaterPlans()
		}
	}
	capped := func(p *pool) bool {
		return p.brakes.MaxNodes > 0 || p.brakes.MaxReplacements > 0 || p.brakes.NodeSurcharge > 0
	}
	if len(r.commands) == k.inherited && (k.appraisal.Small() || slices.ContainsFunc(r.pools, capped)) && !stop() {
		k.noteBrakes()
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
		for _, s := range found.Strandings {
			note(k.nodesOf(s.Nodes), k.strands(s.Pod))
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

func (k *repacker) avoidLeavingNodes() {
	for _, n := range k.candidates {
		n.avoided = k.appraisal.Leaving(n.id)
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
			k.apply(c) // the search has replayed them, so one replay of them all will most likely do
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

// deferToLaterPlans closes the pools that have used most of their budget, and need more plans
// anyway. What is left would buy a poor node, which a later plan would remove again.
func (k *repacker) deferToLaterPlans() {
	leaving := map[*pool]int{}
	for _, n := range k.candidates {
		if n.avoided && n.removal == nil {
			leaving[n.pool]++
		}
	}
	k.deferring = map[*pool]bool{}
	for p, waiting := range leaving {
		left := p.budgetLeft(MethodMultiNode.reason())
		k.deferring[p] = p.removed > 0 && float64(p.removed) >= deferShare*float64(left+p.removed) && waiting > left
	}
}

// noteBrakes tells the nodes which rule keeps them. The search proposes nothing that
// breaks one, so it is asked again without them, and the gate refuses what it finds.
func (k *repacker) noteBrakes() {
	pass := k.newPass(pack.Free)
	pass.Rules = unbrakedRules{k.run}
	found := pack.Appraise(k.packingProblem(false)).Propose(pass)
	k.stats.WhatIfs += found.Trials
	for _, p := range found.Commands {
		if k.expired() {
			return
		}
		d := k.draftOf(p)
		if _, why := k.inspect(d); why != nil {
			note(d.nodes, why)
		}
	}
}
