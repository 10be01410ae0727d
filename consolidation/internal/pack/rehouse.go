package pack

import "github.com/dovetail/dovetail/consolidation/internal/fit"

// Rehouse finds new homes for the pods of one removable node, whatever that costs, with up to maxBins options of the first menu.
func Rehouse(p Problem, id fit.NodeID, maxBins int) (change fit.Change, ok bool) {
	a := newAppraisal(p, false)
	a.setValues()
	n := &a.nodes[id]
	if n.island == nil {
		return fit.Change{}, false
	}
	a.rankClasses()
	n.island.measureYields(a)
	k := newPacker(a, p.State.Clone(), Free)
	k.open(n.island, n.island.nodes)
	t := k.try([]*node{n}, Terms{MaxNodes: 1, MaxBins: maxBins}, packMode{})
	return t.command().Change, t.placed
}
