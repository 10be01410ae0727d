package method

import (
	"cmp"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/command"
	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/pack"
	"github.com/dovetail/dovetail/consolidation/internal/refusal"
	"github.com/dovetail/dovetail/consolidation/internal/snapshot"
)

// One drifted node gets at most maxDriftBins replacements for its pods, and maxSpareBins more only so that kube-scheduler strands none.
const maxDriftBins, maxSpareBins = 32, 4

// Drift takes empty nodes first, then those that drifted first.
func Drift(r *Run) {
	since := func(n *snapshot.Node) time.Time { // drift that only the labels show is taken to have begun now
		return lo.Ternary(n.Claim.Drifted, cmp.Or(n.Claim.DriftedSince, n.Born()), r.Cluster.Now)
	}
	drifted := lo.Filter(r.Nodes, func(n *snapshot.Node, _ int) bool { return n.Drift != "" })
	slices.SortStableFunc(drifted, func(a, b *snapshot.Node) int {
		return cmp.Or(cmp.Compare(min(len(a.Movers), 1), min(len(b.Movers), 1)), since(a).Compare(since(b)), a.Born().Compare(b.Born()))
	})
	for _, n := range drifted {
		static := n.Pool.Static()
		shrinksFirst := static && len(n.Pool.Members()) > *n.Pool.Replicas
		if shrinksFirst || !r.Free(n) || snapshot.First(r.Obstacles(n, snapshot.Drift)) != nil || r.Clock.Expired() {
			continue
		}
		d := command.NewDraft(snapshot.Drift, n)
		d.Only = lo.Ternary(static, n.Pool, nil)
		r.attempt(d, r.WhatIf)
		if r.Removal(n) == nil && !static {
			replaceBySeveral(r, d)
		}
	}
	r.Settle()
}

// replaceBySeveral goes further than a repair, as a drifted node must go whatever it costs. While a pod could
// be stranded, it makes every replacement large enough for the largest pod, and then adds more such replacements.
func replaceBySeveral(r *Run, d command.Draft) {
	drifted, problem := d.Nodes[0], newProblem(r.Ledger, d.Method)
	problem.Options = r.optionsToLaunch(&d)
	problem.Nodes[drifted.ID] = pack.Node{Disruption: 1, Leaving: true, Removable: true, Pods: drifted.Movers}
	var ok bool
	d.Change, ok = pack.Rehouse(problem, drifted.ID, maxDriftBins)
	d.Only = r.groupToRefill(d.Nodes)
	for round := 0; ok && round <= 1+maxSpareBins && !r.Clock.Expired(); round++ {
		if round > 0 {
			d = roomier(r, d, round > 1)
		}
		why := r.attempt(d, r.Make)
		ok = r.Removal(drifted) == nil && (why == nil || why.Code == refusal.Stranding) && len(d.Change.Bins) > 0
	}
}

// roomier returns the draft with room for its largest pod in each bin, and perhaps with one bin more.
func roomier(r *Run, d command.Draft, addBin bool) command.Draft {
	largest := r.MoversOf(d.Nodes)[0]
	if bins := d.Change.Bins; addBin {
		admits := func(b fit.Bin) bool { return r.Model.KindAdmits(r.Model.OptionKind(b.Option), largest) }
		d.Change.Bins = append(slices.Clone(bins), lo.FindOrElse(bins, bins[0], admits))
	}
	d.Slack = map[int]fit.Vector{}
	for bin := range d.Change.Bins {
		d.Slack[bin] = d.SlackFor(r.Model, bin, largest)
	}
	return d
}
