package pack

import "github.com/dovetail/dovetail/internal/fit"

// A node that is nearly full is most likely the search's own work. To remove it must save more than its toll,
// or the same pods would be packed again and again for ever smaller gains, and whenever spot prices move.

var (
	exactTemper = temper{
		reluctance: [...]float64{Strict: tune("relS", 0.08), Loose: tune("relL", 0.1), Free: tune("relF", 0.1)},
		fullFrom:   tune("fullFrom", 0.88), fullAt: tune("fullAt", 0.97), doomAt: tune("doomAt", 0.02), pardon: tune("pardon", 0),
	}
	scheduledTemper = temper{
		reluctance: [...]float64{Strict: tune("relS", 0.08), Loose: tune("relL", 0.1), Free: tune("relF", 0.1)},
		fullFrom:   tune("fullFrom", 0.78), fullAt: tune("fullAt", 0.9), doomAt: tune("doomAt", 0.04), pardon: tune("pardon", 0.2),
	}
)

// temper says how good is good enough. A scheduler leaves nodes less full, and in worse shape, than the search does.
type temper struct {
	// reluctance is the extra saving, as a share of the node's price. A command that does not lead to the target must save more.
	reluctance [Free + 1]float64
	// It sets in when the node's scarcest resource is fullFrom used, and is whole at fullAt.
	fullFrom, fullAt float64
	// doomAt is how far above par a node's dearness must be for the target to do without it.
	doomAt float64
	// pardon is the share of its stranded room that is not held against a node.
	pardon float64
}

var fewPods = tune("fewPods", 3)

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
		n.fullness = min(max((used-a.temper.fullFrom)/(a.temper.fullAt-a.temper.fullFrom), 0), 1)
		n.fullness *= float64(len(n.Pods)) / (float64(len(n.Pods)) + fewPods)
	}
}

func (a *Appraisal) setTolls(aim Aim) {
	for i := range a.nodes {
		a.nodes[i].toll = a.tollFor(&a.nodes[i], aim)
	}
}

func (a *Appraisal) tollFor(n *node, aim Aim) float64 {
	return n.Toll + a.temper.reluctance[aim]*n.fullness*n.Price
}

// Toll returns the least saving for which a Free pass would remove the node.
func (a *Appraisal) Toll(n fit.NodeID) float64 { return a.tollFor(&a.nodes[n], Free) }
