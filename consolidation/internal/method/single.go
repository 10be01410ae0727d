package method

import (
	"cmp"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/command"
	"github.com/dovetail/dovetail/consolidation/internal/refusal"
	"github.com/dovetail/dovetail/consolidation/internal/snapshot"
)

// A plan's attempts are futile once they have placed so many pods, and placementsPerMove more for each move that they have added to it.
const (
	futileForBest     = 1000
	futileForEasiest  = 8000
	placementsPerMove = 10
)

// SingleNode tries each node that is left, also where its policy allows multi-node commands only: the attempt is what tells why the node stays.
//
// The best nodes tend to have large pods, and kube-scheduler leaves its room in small holes. So once those are futile, it goes on
// with the nodes that have the smallest pods. If those are too, and Repack has had its pick, a plan with commands leaves the rest to the next.
func SingleNode(r *Run) {
	placements, moves := r.placements, r.Outlook.Moves()
	futile := func(limit int) bool {
		return r.placements-placements > limit+placementsPerMove*(r.Outlook.Moves()-moves)
	}
	nodes := lo.Filter(r.Candidates, func(n *snapshot.Node, _ int) bool { return len(n.Movers) > 0 })
	for ; len(nodes) > 0 && (!r.Predicts || !futile(futileForBest)); nodes = nodes[1:] {
		r.tryAlone(nodes[0], false)
	}
	if r.Compare == nil { // a Ranker's order stands
		r.SmallPodsFirst(nodes)
	}
	for _, n := range nodes {
		r.tryAlone(n, r.repacked && futile(futileForEasiest) && r.Evicts())
	}
	r.Settle()
}

func (r *Run) tryAlone(n *snapshot.Node, futile bool) {
	if !r.Available(n, snapshot.SingleNode) || r.Clock.Expired() || r.Barred(n) {
		return
	}
	switch d := command.Consolidating(n); {
	case r.deferring[n.Pool] && r.Unwanted(n):
		r.Note(d.Nodes, refusal.New(refusal.Deferred, "a later plan is to remove it: this one has no good command left for it"))
	case futile || r.Saturated():
		r.Note(d.Nodes, cmp.Or(r.tooDear(d), refusal.New(refusal.Deferred, "beside this plan's commands the attempts on other nodes kept failing; a later plan tries it")))
	default:
		r.attempt(d, r.removeAlone)
	}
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
