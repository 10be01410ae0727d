package consolidation

import "cmp"

// maxDeferredPods bounds the attempts that can yield no command, only a reason.
const maxDeferredPods = 6000

// attempt accepts the command, or notes on the nodes why there is none.
func (r *run) attempt(nodes []*node, c *command, why *refusal) {
	if why != nil {
		note(nodes, why)
	} else {
		r.accept(c)
	}
}

// within reports whether the node is still free to go, and its pool's budget has room for it.
func within(n *node, m Method) bool { return n.free() && n.pool.budgetLeft(m.reason()) > 0 }

func (r *run) removeEmptyNodes() {
	for _, n := range r.candidates {
		if len(n.movers) == 0 && within(n, MethodEmpty) && !r.expired() {
			c, why := r.review(newDraft(MethodEmpty, []*node{n}))
			r.attempt([]*node{n}, c, why)
		}
	}
}

// consolidateSingleNodes tries each node that is left, also where its policy allows
// multi-node commands only: the attempt is what tells why the node stays.
func (r *run) consolidateSingleNodes() {
	deferredPods := 0
	for _, n := range r.candidates {
		if len(n.movers) == 0 || !within(n, MethodSingleNode) || r.expired() {
			continue
		}
		nodes := []*node{n}
		if r.deferring[n.pool] && !n.avoided {
			deferredPods += len(n.movers)
		}
		if why := r.postponement(n, deferredPods); why != nil {
			note(nodes, why)
			continue
		}
		if why := r.policyRefusal(n, MethodSingleNode); why != nil {
			// As a multi-node command that does not shrink, it fails on the policy last of all.
			_, other := r.whatIf(newDraft(MethodMultiNode, nodes))
			note(nodes, cmp.Or(other, why))
			continue
		}
		c, why := r.whatIf(newDraft(MethodSingleNode, nodes))
		if c != nil && r.deferring[n.pool] {
			why = refusef(CodeDeferred, "it could go for a saving of %s, but is held for a better command in a later plan", c.savings())
		}
		r.attempt(nodes, c, why)
	}
	r.settle()
}

// postponement says why the node is left to a later plan without an attempt, or returns nil.
// deferredPods counts the pods of the attempts so far in deferring pools, this one included.
func (r *run) postponement(n *node, deferredPods int) *refusal {
	switch {
	case r.deferring[n.pool] && n.avoided:
		return refusef(CodeDeferred, "a later plan is to remove it: what is left of the budget is too little for a good command")
	case r.deferring[n.pool] && deferredPods > maxDeferredPods:
		return refusef(CodeDeferred, "what is left of the budget of NodePool %s is held for a later plan, which tries it", n.pool.Name)
	case r.saturated():
		return refusef(CodeDeferred, "this plan's commands need the room that is left; a later plan tries it")
	}
	return nil
}
