package consolidation

import (
	"cmp"
	"slices"

	"github.com/dovetail/dovetail/internal/fit"
)

// maxSpareBins is how many replacements drift may add only so that kube-scheduler strands no pod.
const maxSpareBins = 4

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
				if c, other = r.reviewGenerously(split); c != nil {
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

// reviewGenerously goes further than a repair, as a drifted node must go whatever it costs: it makes
// every replacement large enough for the largest pod, and then adds such replacements one at a time.
func (r *run) reviewGenerously(d draft) (*command, *refusal) {
	c, why := r.review(d)
	if c != nil || why.Code != CodeStranding || len(d.change.Bins) == 0 {
		return c, why
	}
	largest := r.moversOf(d.nodes)[0]
	admits := func(b fit.Bin) bool { return r.model.KindAdmits(r.model.OptionKind(b.Option), largest) }
	spare := d.change.Bins[max(slices.IndexFunc(d.change.Bins, admits), 0)]
	for range 1 + maxSpareBins {
		d.slack = map[int]fit.Vector{}
		for bin := range d.change.Bins {
			load, slack := r.model.Demand(d.podsOn(bin)), slices.Clone(r.model.Requests(largest))
			slack.RaiseTo(load)
			slack.Subtract(load)
			d.slack[bin] = slack
		}
		if c, _ = r.review(d); c != nil {
			return c, nil
		}
		d.change.Bins = append(slices.Clone(d.change.Bins), spare)
	}
	return nil, why
}
