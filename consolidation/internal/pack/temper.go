package pack

import "github.com/dovetail/dovetail/consolidation/internal/fit"

// temper says how good is good enough. A node is launched only if it is close to par, doomed only if it
// is further off, and once full it is removed only for a good deal more. Without those gaps the same
// pods would be packed again and again for ever smaller gains, and whenever spot prices move.
type temper struct {
	// doomAt is how far above par a node's dearness must be for the target to do without it.
	doomAt float64
	// pardon is the share of its stranded room that is not held against a node.
	pardon float64
	// A node starts to count as full when its scarcest resource is fullFrom used, and wholly does at fullAt.
	fullFrom, fullAt float64
	// steering is how much it counts to keep free room in the shape of the average pod.
	steering float64
}

// A scheduler leaves nodes less full than planned and in a worse shape, whatever the plan steers for.
// Under the exact temper it would move a typical pod 1.5 times rather than 1.1, and save no more.
var (
	exactTemper     = temper{doomAt: 0.015, pardon: 0.1, fullFrom: 0.9, fullAt: 0.97, steering: 0.5}
	scheduledTemper = temper{doomAt: 0.03, pardon: 0.45, fullFrom: 0.8, fullAt: 0.9}
)

// reluctance is what removing a full node must save beyond its toll, as a share of its price.
// It is highest for a Loose pass, whose new nodes are the likeliest to be removed again.
var reluctance = [...]float64{Strict: 0.09, Loose: 0.15, Free: 0.08}

// fewPods is the number of pods at which reluctance is halved: it takes few evictions to undo such a node.
const fewPods = 2

func (a *Appraisal) measureFullness() {
	for i := range a.nodes {
		n, used := &a.nodes[i], 0.0
		if !n.Removable || n.Fickle {
			continue
		}
		for d, size := range a.State.Allocatable(n.id) {
			if n.load[d] > 0 && size > 0 {
				used = max(used, 1-float64(a.State.Free(n.id)[d])/float64(size))
			}
		}
		full, pods := (used-a.temper.fullFrom)/(a.temper.fullAt-a.temper.fullFrom), float64(len(n.Pods))
		n.fullness = min(max(full, 0), 1) * pods / (pods + fewPods)
	}
}

func (a *Appraisal) setTolls(aim Aim) {
	for i := range a.nodes {
		a.nodes[i].toll = a.nodes[i].tollFor(aim)
	}
}

func (n *node) tollFor(aim Aim) float64 { return n.Toll + reluctance[aim]*n.fullness*n.Price }

// Toll returns the least saving for which a Free pass would remove the node.
func (a *Appraisal) Toll(n fit.NodeID) float64 { return a.nodes[n].tollFor(Free) }
