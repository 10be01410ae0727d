package pack

// thresholds says how good is good enough. A node is launched only if it is close to par, leaving only if it
// is further off, and once full it is removed only for a good cut more. Without those gaps the same
// pods would be packed again and again for ever smaller gains, and whenever spot prices move.
type thresholds struct {
	// leaveAt is how far above par a node's unit cost must be for the target to do without it.
	// At 0 there are 12% more evictions, and no saving.
	leaveAt float64
	// strandedDiscount is the share of its stranded room that is not held against a node.
	// At 0 there are 15% more evictions, for 0.3% of the cost.
	strandedDiscount float64
	// fullAt is how much of its scarcest resource a full node has in use.
	fullAt float64
}

// A scheduler leaves nodes less full than planned and in a worse shape.
// Under the exact thresholds it would move a typical pod 1.5 times rather than 1.1, and save no more.
// Exact placement under the scheduled ones costs 2% more (web, tight, openb, zones).
var (
	exactThresholds     = thresholds{leaveAt: 0.015, strandedDiscount: 0.1, fullAt: 0.935}
	scheduledThresholds = thresholds{leaveAt: 0.03, strandedDiscount: 0.45, fullAt: 0.85}
)

// fullNodeMargin is what removing a full node must save beyond its minimum saving, as a share of its price.
// At 0 there are 33% more evictions, for 0.6% of the cost.
const fullNodeMargin = 0.09

// fewPods is the number of pods at which that margin is halved: it takes few evictions to undo such a node.
// At 0 the cost is 0.4% higher, and zones' 1.7%.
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
