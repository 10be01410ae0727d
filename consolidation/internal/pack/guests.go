package pack

import (
	"math"
	"slices"

	"github.com/samber/lo"
)

// This file chooses the guests of one holder: a knapsack, whose items are worth their bids.

const (
	// remainderShare is how much of the room that whole copies of a pod would leave counts as filled by it.
	remainderShare = 0.7
	// choicesPerFill is how often at least a fill chooses, while it uses up the room for many copies of a pod.
	choicesPerFill = 12
	// A turn tries leastChanges changes, and one more for every guestsPerChange.
	leastChanges    = 6
	guestsPerChange = 8
	// guestsCompared is about how many are compared, when one must give way.
	guestsCompared = 16
)

// roundingRoom lets a pod fit that does so exactly, but for floating-point error.
const roundingRoom = 1 + 1e-12

// edit is an entry of the auction's undo log.
type edit struct {
	holder *holder
	shape  shapeID
	action action
}

type action uint8

const (
	invited action = iota
	dismissed
	seated
)

// invite adds a guest, and returns what that gains.
func (au *auction) invite(h *holder, id shapeID) float64 {
	for d, amount := range au.shapes[id].need {
		h.free[d] -= amount
	}
	h.guests, au.log = append(h.guests, id), append(au.log, edit{h, id, invited})
	return au.house(id)
}

// dismiss takes out the guest at an index, and returns what that loses.
func (au *auction) dismiss(h *holder, i int) float64 {
	id, last := h.guests[i], len(h.guests)-1
	for d, amount := range au.shapes[id].need {
		h.free[d] += amount
	}
	h.guests[i], h.guests, au.log = h.guests[last], h.guests[:last], append(au.log, edit{h, id, dismissed})
	return au.unhouse(id)
}

// rollback undoes the edits since the log had that length.
func (au *auction) rollback(mark int) {
	for _, e := range slices.Backward(au.log[mark:]) {
		h := e.holder
		switch e.action {
		case dismissed:
			au.invite(h, e.shape)
		case seated:
			h.guests = append(h.guests, e.shape)
		case invited:
			i := len(h.guests) - 1
			for h.guests[i] != e.shape {
				i--
			}
			au.dismiss(h, i)
		}
	}
	au.log = au.log[:mark]
}

func holds(room, need []float64) bool {
	for d, amount := range need {
		if amount > room[d] && amount > 0 {
			return false
		}
	}
	return true
}

// clashes reports whether the holder has a guest that excludes the shape.
func (au *auction) clashes(h *holder, id shapeID) bool {
	exclusion := au.shapes[id].exclusion
	return exclusion != 0 && slices.ContainsFunc(h.guests, func(other shapeID) bool { return au.shapes[other].exclusion == exclusion })
}

// fill adds guests until none fits, and returns what that gains. Each is the one whose
// copies would gain most if they had all the room, which keeps what is left in a useful shape.
func (au *auction) fill(h *holder) (gain float64) {
	for fitting := h.takes; ; {
		for d, amount := range h.free {
			au.perUnit[d] = 1 / max(amount, 0.5)
		}
		best, highest, most, left := shapeID(-1), 0.0, 0.0, au.fitting[:0]
		for _, id := range fitting {
			need, bid, share := au.shapes[id].need, au.bids[id], 0.0
			if need[0]*au.perUnit[0] > roundingRoom {
				break // the rest need still more of it
			}
			for d, amount := range need {
				if s := amount * au.perUnit[d]; s > share {
					share = s
				}
			}
			if share > roundingRoom || bid <= 0 {
				continue
			}
			if left = append(left, id); bid > highest*share {
				copies := roundingRoom / share
				whole := math.Floor(copies)
				if score := bid * (whole + remainderShare*(copies-whole)); score > highest && !au.clashes(h, id) {
					best, highest, most = id, score, whole
				}
			}
		}
		if au.fitting, fitting = left, left; best < 0 {
			return gain
		}
		for range lo.Ternary(au.shapes[best].exclusion == 0, 1+int(most)/choicesPerFill, 1) {
			gain += au.invite(h, best)
		}
	}
}

// improve fills the holder, and then tries some changes.
func (au *auction) improve(h *holder) {
	if au.fill(h); len(h.guests) > 0 {
		for range leastChanges + len(h.guests)/guestsPerChange {
			au.tryChange(h)
		}
	}
	au.log = au.log[:0]
}

// tryChange makes room for a shape that is in demand, and fills up again. It undoes that if it loses.
func (au *auction) tryChange(h *holder) {
	dearer := func(x, y shapeID) bool { return au.bids[x]*au.shapes[y].value > au.bids[y]*au.shapes[x].value }
	wanted := h.takes[au.random.IntN(len(h.takes))]
	for range 2 {
		if other := h.takes[au.random.IntN(len(h.takes))]; dearer(other, wanted) {
			wanted = other
		}
	}
	if au.clashes(h, wanted) {
		return
	}
	mark, gain := len(au.log), 0.0
	for extra := au.random.IntN(2); len(h.guests) > 0; {
		if holds(h.free, au.shapes[wanted].need) {
			if extra--; extra < 0 {
				break
			}
		}
		i, j := au.random.IntN(len(h.guests)), au.random.IntN(len(h.guests))
		if dearer(h.guests[i], h.guests[j]) {
			i = j
		}
		gain -= au.dismiss(h, i)
	}
	gain += au.invite(h, wanted)
	if gain += au.fill(h); gain < 0 {
		au.rollback(mark)
	}
}

// seat gives a pod its room for good: that of a guest of its shape, or else that of others. It returns the value that this loses.
func (au *auction) seat(h *holder, id shapeID) (loss float64) {
	s, expected := &au.shapes[id], slices.Index(h.guests, id)
	if expected >= 0 {
		au.dismiss(h, expected)
	}
	for expected < 0 && len(h.guests) > 0 && !holds(h.free, s.need) {
		i := au.cheapestToDismiss(h, s.need)
		loss += au.shapes[h.guests[i]].value
		au.dismiss(h, i)
	}
	au.invite(h, id)
	staying := len(h.guests) - 1
	h.guests, au.log = h.guests[:staying], append(au.log, edit{h, id, seated})
	if expected >= 0 {
		return 0
	}
	au.fill(h)
	for _, other := range h.guests[staying:] {
		loss -= au.shapes[other].value
	}
	return loss - s.value
}

// lossOn returns what it would lose to seat a pod of the shape.
func (au *auction) lossOn(h *holder, id shapeID) float64 {
	defer au.rollback(len(au.log))
	return au.seat(h, id)
}

// cheapestToDismiss returns the index of the guest that frees most of what is lacking, for its value. It compares an even sample of many.
func (au *auction) cheapestToDismiss(h *holder, need []float64) (best int) {
	highest := 0.0
	for i := 0; i < len(h.guests); i += 1 + len(h.guests)/guestsCompared {
		id, frees := h.guests[i], 0.0
		for d, amount := range need {
			if lack := amount - h.free[d]; lack > 0 {
				frees += min(au.shapes[id].need[d]/lack, 1)
			}
		}
		if value := au.shapes[id].value; frees > highest*value {
			best, highest = i, frees/value
		}
	}
	return best
}
