package pack

import (
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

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
	k := newPacker(a, p.State.Clone())
	k.open(n.island)
	k.survey(n.island.nodes, a.leavesAnyway)
	t := k.try([]*node{n}, Terms{MaxNodes: 1, MaxBins: maxBins}, packMode{})
	return t.command().Change, t.placed
}

// Packings returns ways to replace these very nodes, which must be removable: the tightest, and then those that a scheduler
// is less likely to spoil. None falls into independent parts. It changes the state only for a moment.
func (a *Appraisal) Packings(state *fit.State, ids []fit.NodeID, terms Terms) (ways []Command) {
	set := lo.Map(ids, func(id fit.NodeID, _ int) *node { return &a.nodes[id] })
	is := set[0].island
	if slices.ContainsFunc(set, func(n *node) bool { return n.island != is || !n.Removable }) {
		return nil
	}
	defer state.Brake(state.Brake(true))
	k := newPacker(a, state)
	k.open(is)
	k.survey(is.nodes, a.leavesAnyway)
	for _, mode := range packModes {
		if t := k.try(set, terms, mode); t.placed {
			if c := t.command(); Linked(a.model, &c.Change, terms.LinkByDestination) {
				ways = append(ways, c)
			}
		}
	}
	return ways
}
