package pack

import "github.com/samber/lo"

// thresholds says how good is good enough. A node is launched only if it is close to par, leaving only if it
// is further off, and once full it is removed only for a good deal more. Without those gaps the same
// pods would be packed again and again for ever smaller gains, and whenever spot prices move.
type thresholds struct {
	// leaveAt is how far above par a node's unit cost must be for the target to do without it.
	// At 0 there are 12% more evictions, and no saving.
	leaveAt float64
	// strandedDiscount is the share of its stranded room that is not held against a node.
	// At 0 there are 15% more evictions, for 0.3% of the cost.
	strandedDiscount float64
	// A node starts to count as full when its scarcest resource is fullFrom used, and wholly does at fullAt.
	// With one step halfway, and no smaller cushion in packModes, pools, zones and openb cost 0.6% more.
	fullFrom, fullAt float64
}

// A scheduler leaves nodes less full than planned and in a worse shape.
// Under the exact thresholds it would move a typical pod 1.5 times rather than 1.1, and save no more.
// Exact placement under the scheduled ones costs 2% more (web, tight, openb, zones).
var (
	exactThresholds     = thresholds{leaveAt: 0.01, strandedDiscount: 0.1, fullFrom: 0.92, fullAt: 0.98}
	scheduledThresholds = thresholds{leaveAt: 0.03, strandedDiscount: 0.45, fullFrom: 0.8, fullAt: 0.9}
)

// fullNodeMargin is what removing a full node must save beyond its minimum saving, as a share of its price.
// At 0.09 the cost is 0.25% higher, for 6% fewer evictions. At 0 there are a quarter more, for 0.4% of the cost.
const fullNodeMargin = 0.07

// fewPods is the number of pods at which that margin is halved: it takes few evictions to undo such a node.
// At 0 the cost is 0.4% higher, and zones' 1.7%.
const fewPods = 2

// setMinSavings asks more of the nodes that are full, unless the pass tries every set.
func (a *Appraisal) setMinSavings(aim Aim) {
	for i := range a.nodes {
		n := &a.nodes[i]
		n.minSaving = n.MinSaving
		if !n.IgnoreFullness && !a.enumerates(aim) {
			full, pods := (n.used-a.thresholds.fullFrom)/(a.thresholds.fullAt-a.thresholds.fullFrom), float64(len(n.Pods))
			n.minSaving += fullNodeMargin * lo.Clamp(full, 0, 1) * pods / (pods + fewPods) * n.Price
		}
	}
}
