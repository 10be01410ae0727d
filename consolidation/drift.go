package consolidation

import (
	"cmp"
	"slices"
	"time"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

// maxSpareBins is how many replacements drift may add only so that kube-scheduler strands no pod.
const maxSpareBins = 4

// driftedSince takes drift that only the labels show to have begun now.
func (n *node) driftedSince(now time.Time) time.Time {
	if n.claim.Drifted {
		return cmp.Or(n.claim.DriftedSince, n.created())
	}
	return now
}

// replaceDriftedNodes takes empty nodes first, then those that drifted first.
func (r *run) replaceDriftedNodes() {
	drifted := slices.DeleteFunc(slices.Clone(r.nodes), func(n *node) bool { return n.drift == "" })
	slices.SortStableFunc(drifted, func(a, b *node) int {
		return cmp.Or(cmp.Compare(min(len(a.movers), 1), min(len(b.movers), 1)), a.driftedSince(r.cluster.Now).Compare(b.driftedSince(r.cluster.Now)),
			a.created().Compare(b.created()))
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
	d.only = groupToRefill(d.nodes)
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
