package pack

// thresholds says how good is good enough. A node is launched only if it is close to par, leaving only if it
// is further off, and once full it is removed only for a good cut more. Without those gaps the same
// pods would be packed again and again for ever smaller gains, and whenever spot prices move.
type thresholds struct {
	// leaveAt is how far above par a node's unit cost must be for the target to do without it.
	leaveAt float64
	// strandedDiscount is the share of its stranded room that is not held against a node.
	strandedDiscount float64
	// fullAt is how much of its scarcest resource a full node has in use.
	fullAt float64
}

// A scheduler leaves nodes less full than planned and in a worse shape, whatever the plan steers for.
// Under the exact thresholds it would move a typical pod 1.5 times rather than 1.1, and save no more.
var (
	exactThresholds     = thresholds{leaveAt: 0.015, strandedDiscount: 0.1, fullAt: 0.935}
	scheduledThresholds = thresholds{leaveAt: 0.03, strandedDiscount: 0.45, fullAt: 0.85}
)

// fullNodeMargin is what removing a full node must save beyond its minimum saving, as a share of its price.
const fullNodeMargin = 0.09

// fewPods is the number of pods at which margin is halved: it takes few evictions to undo such a node.
const fewPods = 2

// setMinSavings asks more of the nodes that are full, unless the pass tries every set.
func (a *Appraisal) setMinSavings(aim Aim) {
	for i := range a.nodes {
		n := &a.nodes[i]
		if n.minSaving = n.MinSaving; n.used >= a.thresholds.fullAt && !n.IgnoreFullness && !a.enumerates(aim) {
			pods := float64(len(n.Pods))
			n.minSaving += fullNodeMargin * n.Price * pods / (pods + fewPods)
		}
	}
}
