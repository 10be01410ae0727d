package method

import (
	"cmp"

	"github.com/dovetail/dovetail/consolidation/internal/command"
	"github.com/dovetail/dovetail/consolidation/internal/refusal"
	"github.com/dovetail/dovetail/consolidation/internal/snapshot"
)

// maxDeferredPods bounds the attempts that can yield no command, only a reason.
const maxDeferredPods = 6000

// SingleNode tries each node that is left, also where its policy allows
// multi-node commands only: the attempt is what tells why the node stays.
func SingleNode(r *Run) {
	deferredPods := 0
	for _, n := range r.Candidates {
		if len(n.Movers) == 0 || !r.Available(n, snapshot.SingleNode) || r.Clock.Expired() {
			continue
		}
		if r.deferring[n.Pool] && !r.Unwanted(n) {
			deferredPods += len(n.Movers)
		}
		if d, why := command.Consolidating(n), postponement(r, n, deferredPods); why != nil {
			r.Note(d.Nodes, why)
		} else {
			r.attempt(d, r.removeAlone)
		}
	}
	r.Settle()
}

func (r *Run) removeAlone(d command.Draft) (*command.Command, *refusal.Refusal) {
	n := d.Nodes[0]
	if why := r.Forbids(n, snapshot.SingleNode); why != nil {
		// As a multi-node command that does not shrink, it fails on the policy last of all.
		_, other := r.WhatIf(command.NewDraft(snapshot.MultiNode, n))
		return nil, cmp.Or(other, why)
	}
	c, why := r.WhatIf(d)
	if c != nil && r.deferring[n.Pool] {
		return nil, refusal.New(refusal.Deferred, "it could go for a saving of %s, but is held for a better command in a later plan", c.Savings())
	}
	return c, why
}

// postponement says why the node is left to a later plan without an attempt, or returns nil.
// deferredPods counts the pods of the attempts so far in deferring pools, this one included.
func postponement(r *Run, n *snapshot.Node, deferredPods int) *refusal.Refusal {
	switch {
	case r.deferring[n.Pool] && r.Unwanted(n):
		return refusal.New(refusal.Deferred, "a later plan is to remove it: what is left of the budget is too little for a good command")
	case r.deferring[n.Pool] && deferredPods > maxDeferredPods:
		return refusal.New(refusal.Deferred, "what is left of the budget of NodePool %s is held for a later plan, which tries it", n.Pool.Name)
	case r.Saturated():
		return refusal.New(refusal.Deferred, "this plan's commands need the room that is left; a later plan tries it")
	}
	return nil
}
