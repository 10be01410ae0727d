package pack

import (
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

const (
	// So much work may go on the nodes that it fails to remove, at an Effort of 1: leastWaste, and wastePerNode for each of the island.
	leastWaste   = 30_000
	wastePerNode = 20
	// usualNodes keeps a command on the way to the target small enough to carry out in one piece.
	usualNodes = 20
	// partnersCompared is how many nodes are drawn for each partner.
	partnersCompared = 48
	// expectedShare is how much of a partner's value must be expected on the bins, once they are paid for.
	expectedShare = 0.5
	// unexpectedWeight is how much of the value of a partner's pods that no holder expects counts against it, if the bins have room for them.
	unexpectedWeight = 0.5
)

// follower makes commands that lead to an island's target.
type follower struct {
	*searcher
	usher *usher
}

// follow commits a command around each leaving node in turn, until the budget or the work runs out.
func follow(s *searcher) {
	f := &follower{searcher: s, usher: newUsher(s.packer, s.Target)}
	wasted := 0.0
	for _, start := range s.shard.candidates {
		if wasted > s.pass.Effort*float64(leastWaste+wastePerNode*len(s.shard.nodes)) || s.pass.Stop() {
			return
		}
		if before := s.work; s.available(start) && !f.remove(start) {
			wasted += s.work - before
		}
	}
}

// remove tries with launches and without. Under a floor launches come first:
// they escape it only with more nodes than bins, and deletions would use up those partners.
func (f *follower) remove(start *node) bool {
	buys := f.ambition().buysFirst || f.termsFor([]*node{start}).Floored
	return f.from(start, buys) || f.from(start, !buys)
}

// stage is a command on the way to the target.
type stage struct {
	*finding
	bought []*holder
}

// from commits a command that removes the start, and reports whether there is one. One that buys takes partners to pay for its bins and fill them.
func (f *follower) from(start *node, buys bool) bool {
	var stages []stage
	for set, grown := []*node{start}, true; grown && !f.pass.Stop(); {
		mark := len(f.usher.log)
		t := f.usher.try(set, f.termsFor(set), buys)
		f.count(t)
		var found *finding
		if t.loss <= mostLoss*t.value {
			found = f.finding(t)
		}
		if found != nil {
			stages = append(stages, stage{found, slices.Clone(f.usher.bought)})
		}
		if t.placed && len(f.usher.bought) > 0 && (found != nil || stages == nil) {
			set = f.recruit(t)
		}
		grown = len(set) > len(t.set)
		f.usher.rollback(mark)
	}
	for _, st := range slices.Backward(stages) {
		if f.strands(st.finding) == nil {
			f.usher.accept(st.Moves, st.bought)
			f.commit(st.finding)
			return true
		}
	}
	return false
}

// recruit returns the trial's set with some partners. It adds up to half as many again, since each trial starts afresh.
func (f *follower) recruit(t *trial) []*node {
	room, expected := f.need, f.usher.counts
	clear(room)
	defer clear(expected)
	for bin, h := range f.usher.bought {
		room.Add(t.bins[bin].spare)
		for _, id := range h.guests {
			expected[id]++
		}
	}
	set, funds := slices.Clip(t.set), t.price-t.minSaving-t.spent
	for len(set) < min(len(t.set)+1+len(t.set)/2, t.terms.MaxNodes, usualNodes) {
		partner := f.partnerFor(set, room, expected, funds > 0)
		if partner == nil {
			break
		}
		set, funds = append(set, partner), funds+partner.Price-partner.minSaving
		room.Subtract(partner.load)
		for _, id := range f.usher.holderOf[partner.id].own {
			expected[id] = max(expected[id]-1, 0)
		}
	}
	return set
}

// partnerFor returns the node that pays most towards the bins, or once they are paid for one that suits them, or nil.
// room is what the bins have left, and expected has, by shape, the guests that they still wait for.
func (f *follower) partnerFor(set []*node, room fit.Vector, expected []int, paid bool) (best *node) {
	u, highest := f.usher, math.Inf(-1)
	for n := range f.draw(set, partnersCompared, false) {
		var welcome, unexpected float64
		for _, id := range u.holderOf[n.id].own {
			if expected[id]--; expected[id] >= 0 {
				welcome += u.shapes[id].value
			} else if -expected[id] > len(u.expecting[id]) {
				unexpected += u.shapes[id].value
			}
		}
		for _, id := range u.holderOf[n.id].own {
			expected[id]++
		}
		fits := room.Holds(n.load)
		score := n.Price - n.minSaving - (unexpectedWeight+lo.Ternary(fits, 0.0, 1))*unexpected
		if paid {
			score *= welcome / n.value
		}
		if lo.Ternary(paid, fits && welcome >= expectedShare*n.value, fits || welcome > 0) && score > highest {
			best, highest = n, score
		}
	}
	return best
}
