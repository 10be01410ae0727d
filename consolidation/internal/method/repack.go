package method

import (
	"context"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/command"
	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/pack"
	"github.com/dovetail/dovetail/consolidation/internal/refusal"
	"github.com/dovetail/dovetail/consolidation/internal/snapshot"
)

// Repack takes the proposals of package pack to the gate.
func Repack(ctx context.Context, r *Run) {
	stop := func() bool { return r.Clock.ExpiredFor(ctx) }
	mayGo := func(n *snapshot.Node) bool { return len(n.Movers) > 0 && r.Available(n, snapshot.MultiNode) }
	if !slices.ContainsFunc(r.Candidates, mayGo) || stop() {
		return
	}
	inherited := r.Mark()
	r.repacked = true
	braked := rulesFor(r)
	k := &repacker{run: r, stop: stop, rules: func() pack.Rules { return braked() }, target: r.appraise().ChooseTarget(r.quest(stop))}
	r.ExpectToRemove(lo.Filter(r.Candidates, func(n *snapshot.Node, _ int) bool { return k.target.Leaving(n.ID) })...)
	for _, aim := range k.target.Aims {
		if stop() {
			return
		}
		if k.search(aim); aim == pack.Strict {
			k.deferToLaterPlans()
		}
	}
	k.trade()
	limitsCommands := func(p *snapshot.Pool) bool {
		return p.Braking.MaxNodes > 0 || p.Braking.MaxReplacements > 0 || p.Braking.NodeSurcharge > 0
	}
	if r.Mark() == inherited && (k.target.Small() || k.target.Capped() || slices.ContainsFunc(r.Pools, limitsCommands)) && !stop() {
		k.noteBrakes()
	}
}

func (r *Run) quest(stop func() bool) pack.Quest {
	return pack.Quest{Seed: r.Seed, Effort: r.Effort, Evictions: r.Outlook.EvictionsLeft(), Stop: stop}
}

type repacker struct {
	run    *Run
	target *pack.Target
	rules  func() pack.Rules
	stop   func() bool
	passes uint64
}

func (k *repacker) search(aim pack.Aim) {
	r := k.run
	for i, n := range r.Nodes {
		pn, stays := &k.target.Nodes[i], r.Removal(n) == nil
		pn.Removable, pn.Receives, pn.Claimed = pn.Removable && stays, pn.Receives && stays, !r.Free(n)
	}
	found := k.propose(aim)
	for _, s := range found.Strandings {
		r.Note(r.nodesOf(s.Nodes), r.Strands(s.Pod))
	}
	submit(r, found.Commands)
}

func (k *repacker) propose(aim pack.Aim) pack.Result {
	r := k.run
	k.passes++
	found := k.target.Propose(pack.Pass{
		State: r.State, Alone: r.Alone, Rules: k.rules, Budgets: r.budgets(), Aim: aim, Seed: r.Seed + k.passes<<32, Effort: r.Effort, Stop: k.stop,
	})
	r.WhatIfs += found.Trials
	return found
}

func submit(r *Run, proposals []*pack.Command) {
	for _, p := range proposals {
		if r.Clock.Overdue() {
			break
		}
		d := r.draftOf(p)
		switch c, why := r.Make(d); {
		case why == nil && r.Clock.CutShort():
			r.Accept(c) // settled as they come, so that the best are in the plan when time is up
		case why == nil:
			r.Book(c) // the search has replayed them, so one replay of them all will most likely do
		case why.Code != refusal.Budget && why.Code != refusal.Destination:
			r.Note(d.Nodes, why)
		}
	}
	r.Settle()
}

func (r *Run) nodesOf(ids []fit.NodeID) []*snapshot.Node {
	return lo.Map(ids, func(id fit.NodeID, _ int) *snapshot.Node { return r.Nodes[id] })
}

func (r *Run) draftOf(p *pack.Command) command.Draft {
	nodes := r.nodesOf(p.Nodes)
	filling := slices.ContainsFunc(p.Bins, func(b fit.Bin) bool { return r.discounts.options[b.Option] > 0 })
	return command.Draft{Method: command.MethodFor(nodes), Nodes: nodes, Change: p.Change, Slack: p.Spare, Filling: filling}
}

// deferToLaterPlans closes the pools in which the Free pass would spend what the target needs.
func (k *repacker) deferToLaterPlans() {
	r := k.run
	waiting, going := lo.FilterReject(lo.Filter(r.Candidates, func(n *snapshot.Node, _ int) bool { return r.Unwanted(n) }),
		func(n *snapshot.Node, _ int) bool { return r.Removal(n) == nil })
	// What is left of a cap on evictions is the target's, for as long as that makes headway.
	earmarked := k.target.Capped() && len(waiting) > 0 && len(going) > 0
	r.deferring = lo.SliceToMap(r.Pools, func(p *snapshot.Pool) (*snapshot.Pool, bool) {
		return p, earmarked || r.needsAnotherPlan(p, snapshot.CountIn(waiting, p))
	})
}

// needsAnotherPlan reports whether the pool has used half of its budget, and the rest is too little for the nodes
// that wait to go. That rest would buy a poor node, which a later plan would remove again.
func (r *Run) needsAnotherPlan(p *snapshot.Pool, waiting int) bool {
	used, left := r.Planned(p), r.BudgetLeft(p, snapshot.MultiNode)
	return used > 0 && used >= left && waiting > max(left, 0)
}

// noteBrakes tells the nodes which rule keeps them. The search proposes nothing that
// breaks one, so it is asked again without them, and the gate refuses what it finds.
func (k *repacker) noteBrakes() {
	r := k.run
	k.target, k.rules = pack.Appraise(r.consolidationProblem(false, &discounts{})).NoTarget(), func() pack.Rules { return unbrakedRules{r} }
	for _, p := range k.propose(pack.Free).Commands {
		if r.Clock.Expired() {
			return
		}
		if _, why := r.Make(r.draftOf(p)); why != nil {
			r.Note(r.nodesOf(p.Nodes), why)
		}
	}
}
