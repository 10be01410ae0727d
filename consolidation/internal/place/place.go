// Package place is the one first-fit: it gives each pod the first node that takes it.
package place

import (
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

// Way tries to place a pod, and reports whether it did.
type Way func(fit.PodID) bool

// All gives each pod the first of the ways that works, and returns those left over. Placing
// one can make way for another, by affinity or spread, so it goes round again.
func All(m *fit.Model, pods []fit.PodID, ways ...Way) []fit.PodID {
	for {
		left := lo.Reject(pods, func(p fit.PodID, _ int) bool { return slices.ContainsFunc(ways, func(way Way) bool { return way(p) }) })
		if len(left) == len(pods) || !slices.ContainsFunc(left, m.Topological) {
			return left
		}
		pods = left
	}
}

// Trial places pods in a state, and lists the moves.
type Trial struct {
	Moves []fit.Move

	state     *fit.State
	index     *fit.RoomIndex
	firstBin  fit.NodeID
	mark      int
	wasBraked bool
}

// Begin drains the change's nodes and launches its bins. End undoes that, and all that was placed since.
func Begin(s *fit.State, index *fit.RoomIndex, c *fit.Change, braked bool) *Trial {
	t := &Trial{state: s, index: index, mark: s.Mark(), wasBraked: s.Brake(braked)}
	t.firstBin = s.Prepare(c)
	return t
}

func (t *Trial) End() {
	t.state.Rollback(t.mark)
	t.state.Brake(t.wasBraked)
}

// On places the pod on the target, if it fits there.
func (t *Trial) On(p fit.PodID, to fit.Target) bool {
	fits := t.state.Fits(p, to.Node(t.firstBin))
	if fits {
		t.put(p, to)
	}
	return fits
}

// OnNodes places the pod on the first node of the index that takes it.
func (t *Trial) OnNodes(p fit.PodID) bool {
	n := t.index.Find(p)
	if n != fit.Nowhere {
		t.put(p, fit.ToNode(n))
	}
	return n != fit.Nowhere
}

func (t *Trial) put(p fit.PodID, to fit.Target) {
	t.state.Place(p, to.Node(t.firstBin))
	t.Moves = append(t.Moves, fit.Move{Pod: p, To: to})
}
