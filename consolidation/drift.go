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
			if d.only = n.pool; len(n.pool.members()) > *n.pool.Replicas {
				continue // the pool is shrinking first
			}
		}
		c, why := r.whatIf(d)
		if r.attempt(d.nodes, c, why); n.removal == nil && d.maySplit {
			r.replaceBySeveral(d)
		}
	}
	r.settle()
}

// replaceBySeveral goes further than a repair, as a drifted node must go whatever it costs. While a pod could
// be stranded, it makes every replacement large enough for the largest pod, and then adds more such replacements.
func (r *run) replaceBySeveral(d draft) {
	d, ok := r.spreadOverSeveral(d)
	for round := 0; ok && round <= 1+maxSpareBins && !r.expired(); round++ {
		if round > 0 {
			d = r.roomier(d, round > 1)
		}
		c, why := r.review(d)
		r.attempt(d.nodes, c, why)
		ok = d.nodes[0].removal == nil && (why == nil || why.Code == CodeStranding) && len(d.change.Bins) > 0
	}
}

// roomier returns the draft with room for its largest pod in each bin, and perhaps with one bin more.
func (r *run) roomier(d draft, addBin bool) draft {
	largest := r.moversOf(d.nodes)[0]
	if bins := d.change.Bins; addBin {
		admits := func(b fit.Bin) bool { return r.model.KindAdmits(r.model.OptionKind(b.Option), largest) }
		d.change.Bins = append(slices.Clone(bins), bins[max(slices.IndexFunc(bins, admits), 0)])
	}
	d.slack = map[int]fit.Vector{}
	for bin := range d.change.Bins {
		load, slack := r.model.Demand(d.podsOn(bin)), slices.Clone(r.model.Requests(largest))
		slack.RaiseTo(load)
		slack.Subtract(load)
		d.slack[bin] = slack
	}
	return d
}
