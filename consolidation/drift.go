package consolidation

import (
	"cmp"
	"slices"
)

// driftOf returns why a node has drifted, or "".
func driftOf(n *node) string {
	if n.claim.Drifted {
		return "its NodeClaim has the condition Drifted"
	}
	if n.pool.Inferred {
		return ""
	}
	for _, req := range n.pool.Template.Requirements {
		if req.Matches(n.Labels) {
			continue
		}
		// A label that the node lacks, and that a replacement might lack too, is no reason to launch one.
		_, present := n.Labels[req.Key]
		_, assumed := n.pool.custom[req.Key]
		if present || assumed || n.pool.decided[req.Key] {
			return "it no longer meets the requirement " + req.String()
		}
	}
	return ""
}

// replaceDriftedNodes takes empty nodes first, then the oldest.
func (r *run) replaceDriftedNodes() {
	drifted := slices.DeleteFunc(slices.Clone(r.nodes), func(n *node) bool { return n.drift == "" })
	slices.SortStableFunc(drifted, func(a, b *node) int {
		return cmp.Or(cmp.Compare(min(len(a.movers), 1), min(len(b.movers), 1)), a.created().Compare(b.created()))
	})
	for _, n := range drifted {
		if !n.free() || r.blocker(n, MethodDrift) != nil || r.expired() {
			continue
		}
		d := newDraft(MethodDrift, []*node{n})
		if d.maySplit = !n.pool.Static(); n.pool.Static() {
			if d.only = n.pool; r.replicasOf(n.pool) > *n.pool.Replicas {
				continue // the pool is shrinking first
			}
		}
		c, why := r.whatIf(d)
		if c == nil && d.maySplit {
			if split, ok := r.spreadOverSeveral(d); ok {
				var other *refusal
				if c, other = r.review(split); c != nil {
					why = nil
				} else {
					why = closer(why, other)
				}
			}
		}
		r.attempt(d.nodes, c, why)
	}
	r.settle()
}
