package method

import (
	"cmp"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/command"
	"github.com/dovetail/dovetail/consolidation/internal/refusal"
	"github.com/dovetail/dovetail/consolidation/internal/snapshot"
)

// maxStranded is how many pods the attempts that strand one may hold, since the last replacement that passed, before a plan
// that has commands tries no more replacements. Without it, the same plans of web-5000 spend three times as long here.
const maxStranded = 5000

// SingleNode tries each node that is left, also where its policy allows
// multi-node commands only: the attempt is what tells why the node stays.
func SingleNode(r *Run) {
	ahead, stranded := lookahead{run: r}, 0
	open := func(n *snapshot.Node) bool {
		return len(n.Movers) > 0 && r.Available(n, snapshot.SingleNode) && !r.Clock.Expired() && !r.Barred(n)
	}
	due := func(n *snapshot.Node) bool { return open(n) && postponement(r, n, stranded) == nil }
	for i, n := range r.Candidates {
		if !open(n) {
			continue
		}
		if why := postponement(r, n, stranded); why != nil {
			r.Note([]*snapshot.Node{n}, why)
		} else if why := ahead.attempt(r.Candidates[i:], due); why != nil && why.Code == refusal.Stranding {
			stranded += len(n.Movers)
		} else if by := r.Removal(n); by != nil && len(by.Launches) > 0 {
			stranded = 0
		}
	}
	r.Settle()
}

func (r *Run) removeAlone(d command.Draft) (*command.Command, *refusal.Refusal) {
	n := d.Nodes[0]
	if why := r.Outlook.Forbids(n, snapshot.SingleNode); why != nil {
		// As a multi-node command that does not shrink, it fails on the policy last of all.
		_, other := r.WhatIf(command.NewDraft(snapshot.MultiNode, n))
		return nil, cmp.Or(other, why)
	}
	if !r.deferring[n.Pool] {
		return r.WhatIf(d)
	}
	c, why := r.estimate(d)
	if why != nil {
		return nil, why
	}
	return nil, refusal.New(refusal.Deferred, "it might go for a saving of %s, but is held for a better command in a later plan", r.Outlook.Savings(c))
}

// postponement says why the node is left to a later plan without an attempt, or returns nil.
func postponement(r *Run, n *snapshot.Node, stranded int) *refusal.Refusal {
	switch {
	case r.deferring[n.Pool] && r.Unwanted(n):
		return refusal.New(refusal.Deferred, "a later plan is to remove it: what is left of the budget is too little for a good command")
	case r.Saturated():
		return refusal.New(refusal.Deferred, "this plan's commands need the room that is left; a later plan tries it")
	case stranded > maxStranded && r.Evicts() && !lo.EveryBy(n.Movers, r.Index(snapshot.SingleNode).HasRoom):
		return refusal.New(refusal.Deferred, "it needs a replacement, and the last ones that this plan tried could strand a pod; a later plan tries it")
	}
	return nil
}
