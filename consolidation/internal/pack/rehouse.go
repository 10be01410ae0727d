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
	n.island.studyPods(a)
	s := newSearcher(a, &Pass{State: p.State, Aim: Free})
	s.open(&shard{island: n.island, nodes: n.island.nodes}, 0)
	s.try([]*node{n}, Terms{MaxNodes: 1, MaxBins: maxBins}, caution{}, 0)
	return s.trial.command().Change, s.trial.placed
}
