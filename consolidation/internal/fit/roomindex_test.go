package fit

import (
	"fmt"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/dovetail/dovetail/scheduling"
)

func firstFit(s *State, order []NodeID, p PodID) NodeID {
	return lo.FindOrElse(order, Nowhere, func(n NodeID) bool { return s.Fits(p, n) })
}

func TestTheIndexFindsTheFirstNodeThatFits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawWhatIf(t)
		order := rapid.Permutation(allNodes(w.s)).Draw(t, "order")[w.upTo(0, 1):]
		x := NewRoomIndex(w.s, order)
		for range w.upTo(1, 3) {
			mark := w.s.Mark()
			if n := oneOf(w.generator, allNodes(w.s)...); w.drainable(n) {
				w.s.Drain(n)
			}
			for _, p := range homeless(w.s) {
				n := x.Find(p)
				require.Equal(t, firstFit(w.s, order, p), n)
				if n != Nowhere {
					w.s.Place(p, n)
				}
			}
			if w.oneIn(2) {
				lo.ForEach(allNodes(w.s), func(n NodeID, _ int) { x.Refresh(n) })
			}
			if w.oneIn(2) {
				w.s.Rollback(mark)
				lo.ForEach(allNodes(w.s), func(n NodeID, _ int) { x.Refresh(n) })
			}
		}
	})
}

func TestRoomLevelsNeverFall(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		amount, dimension := rapid.Int64Range(-10, scheduling.MaxAmount).Draw(t, "amount"), rapid.IntRange(CPU, Memory).Draw(t, "dimension")
		more := amount + rapid.Int64Range(0, scheduling.MaxAmount).Draw(t, "more")
		require.LessOrEqual(t, roomLevel(dimension, amount), roomLevel(dimension, more))
		require.Less(t, roomLevel(dimension, more), roomLevels)
	})
}

func TestTheIndexSeesPastACrowdThatExcludesThePod(t *testing.T) {
	var in Input
	loner := scheduling.Pod{Labels: labels{"app": "web"}, AntiAffinity: terms(hostname, "web")}
	for i := range maxMisses + 10 {
		name := fmt.Sprintf("n%04d", i)
		in.Nodes, in.Pods = append(in.Nodes, testNode(name, "a")), append(in.Pods, on(name, loner))
	}
	in.Nodes = append(in.Nodes, testNode("vacant", "a"))
	s, p := withPending(in, loner)
	assert.Equal(t, NodeID(len(in.Nodes)-1), NewRoomIndex(s, allNodes(s)).Find(p))
}
