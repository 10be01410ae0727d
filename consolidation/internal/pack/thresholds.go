package pack

import "github.com/samber/lo"

// thresholds says how good is good enough. A node is launched only if it is close to par, leaving only if it
// is further off, and once full it is removed only for a good cut more. Without those gaps the same
// pods would be packed again and again for ever smaller gains, and whenever spot prices move.
type thresholds struct {
	// leaveAt is how far above par a node's unit cost must be for the target to do without it.
	leaveAt float64
	// strandedDiscount is the share of its stranded room that is not held against a node.
	strandedDiscount float64
	// A node starts to count as full when its scarcest resource is fullFrom used, and wholly does at fullAt.
	fullFrom, fullAt float64
	// steering is how much it counts to keep free room in the shape of the average pod.
	steering float64
}

// A scheduler leaves nodes less full than planned and in a worse shape, whatever the plan steers for.
// Under the exact thresholds it would move a typical pod 1.5 times rather than 1.1, and save no more.
var (
	exactThresholds     = thresholds{leaveAt: 0.015, strandedDiscount: 0.1, fullFrom: 0.9, fullAt: 0.97, steering: 0.5}
	scheduledThresholds = thresholds{leaveAt: 0.03, strandedDiscount: 0.45, fullFrom: 0.8, fullAt: 0.9}
)

// fullNodeMargin is what removing a full node must save beyond its minimum saving, as a share of its price.
const fullNodeMargin = 0.09

// fewPods is the number of pods at which margin is halved: it takes few evictions to undo such a node.
const fewPods = 2

// setMinSavings asks more of the nodes that are full, unless the pass tries every set.
func (a *Appraisal) setMinSavings(aim Aim) {
	for i := range a.nodes {
		n := &a.nodes[i]
		if n.minSaving = n.MinSaving; !n.IgnoreFullness && !a.enumerates(aim) {
			full, pods := (n.used-a.thresholds.fullFrom)/(a.thresholds.fullAt-a.thresholds.fullFrom), float64(len(n.Pods))
			n.minSaving += fullNodeMargin * lo.Clamp(full, 0, 1) * pods / (pods + fewPods) * n.Price
		}
	}
}
