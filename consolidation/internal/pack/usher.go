package pack

import (
	"cmp"
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/place"
)

const (
	// mostLoss is the share of its pods' value that a command may lose to the target.
	mostLoss = 0.01
	// For each pod, up to holdersTried nodes or bins are tried. Where it is not expected, intrusionsCompared of those that take it are compared.
	holdersTried       = 300
	intrusionsCompared = 12
	// binsCompared is how many of the bins that expect a pod are compared. One in the pod's own site counts homeSiteWeight times.
	binsCompared   = 16
	homeSiteWeight = 4.0
)

// usher places pods where the target expects them. Its trials' loss is the value of the guests that others displace.
type usher struct {
	*packer
	*auction
	register
	// staying is the nodes that receive pods, and expecting has by shape one of them for each guest.
	staying   []*holder
	expecting [][]*holder
	// toBuy is the target's bins that no command has yet. bought is those of the trial, and binNodes what they are in the state.
	toBuy, bought []*holder
	binNodes      []fit.NodeID
	counts        []int // by shape, and zero between uses
}

func newUsher(k *packer, t *Target) *usher {
	target := t.auctions[k.island.index]
	u := &usher{
		packer: k, auction: target, register: t.register,
		expecting: make([][]*holder, len(target.shapes)), counts: make([]int, len(target.shapes)),
	}
	// The nodes that pay best are filled first: the next plan's target may do without one of the others.
	for _, h := range slices.SortedStableFunc(slices.Values(target.holders), func(x, y *holder) int { return cmp.Compare(y.yield, x.yield) }) {
		if h.node == nil {
			u.toBuy = append(u.toBuy, h)
			continue
		}
		if h.open && h.node.Receives {
			if len(h.takes) > 0 {
				u.staying = append(u.staying, h)
			}
			for _, id := range h.guests {
				u.expecting[id] = append(u.expecting[id], h)
			}
		}
	}
	return u
}

// try places the set's pods. It leaves no trace in the state, but the caller must roll the target back.
func (u *usher) try(set []*node, terms Terms, buys bool) *trial {
	defer u.state.Rollback(u.state.Mark())
	t := u.begin(set, terms, packMode{})
	if u.bought, u.binNodes = u.bought[:0], u.binNodes[:0]; t.tooLarge() {
		return t
	}
	pods := u.lineUp(t)
	placeEach := func(way func(fit.PodID) bool) {
		pods = slices.DeleteFunc(pods, func(p fit.PodID) bool { return u.state.At(p) != fit.Nowhere || way(p) })
	}
	if buys {
		if !slices.ContainsFunc(pods, func(p fit.PodID) bool { return u.model.Home(p) == set[0].id && u.onNewBin(p) }) {
			return t
		}
		placeEach(u.onExpectingBin)
		placeEach(func(p fit.PodID) bool {
			return u.onExpectingBin(p) || u.onIdleRoom(p) || u.onExpectingNode(p) || u.onNewBin(p)
		})
	} else {
		placeEach(u.onExpectingNode)
	}
	pods = place.All(u.model, pods, func(p fit.PodID) bool { return !t.losesTooMuch() && u.intrude(p) })
	for i, h := range u.bought {
		t.bins[i].spare = u.spareOn(h, u.state.Free(u.binNodes[i]))
	}
	t.placed = len(pods) == 0 || buys && !t.losesTooMuch() && u.cover(pods)
	return t
}

// losesTooMuch lets the trial's bins stand for the partners that will join it.
func (t *trial) losesTooMuch() bool { return t.loss > mostLoss*max(t.value, t.spent) }

// spareOn returns the room that a bin is to keep for later commands. Of the lesser resources, that is only what its guests need.
func (u *usher) spareOn(h *holder, free fit.Vector) fit.Vector {
	spare := slices.Clone(free)
	for d := fit.Slots; d < len(spare); d++ {
		spare[d] = min(spare[d], int64(lo.SumBy(h.guests, func(id shapeID) float64 { return u.shapes[id].need[d] })))
	}
	return spare
}

// accept takes a command's pods and bins out of what the target expects.
func (u *usher) accept(moves []fit.Move, bought []*holder) {
	for _, mv := range moves {
		if bin, toBin := mv.To.Bin(); !toBin {
			u.seat(u.holderOf[mv.To], u.shapeOf[mv.Pod])
		} else if bin < len(bought) {
			u.seat(bought[bin], u.shapeOf[mv.Pod])
		}
	}
	for _, mv := range moves {
		id := u.shapeOf[mv.Pod]
		for len(u.expecting[id]) > 0 && !slices.Contains(u.expecting[id][0].guests, id) {
			u.expecting[id] = u.expecting[id][1:]
		}
	}
	for _, h := range bought { // they are near the front of what may be a long list
		copy(u.toBuy[1:], u.toBuy[:slices.Index(u.toBuy, h)])
		u.toBuy = u.toBuy[1:]
	}
	u.log = u.log[:0]
}

func (u *usher) putOnNode(p fit.PodID, h *holder) {
	u.trial.loss += u.seat(h, u.shapeOf[p])
	u.place(p, h.node.id, fit.ToNode(h.node.id), h.site())
}

func (u *usher) putOnBin(p fit.PodID, bin int) {
	u.trial.loss += u.seat(u.bought[bin], u.shapeOf[p])
	u.place(p, u.binNodes[bin], fit.ToBin(bin), u.bought[bin].site())
}

func (u *usher) onExpectingNode(p fit.PodID) bool {
	h, found := lo.Find(lo.Slice(u.expecting[u.shapeOf[p]], 0, holdersTried), func(h *holder) bool {
		return u.state.Fits(p, h.node.id) && slices.Contains(h.guests, u.shapeOf[p])
	})
	if found {
		u.putOnNode(p, h)
	}
	return found
}

func (u *usher) onExpectingBin(p fit.PodID) bool {
	for bin, h := range u.bought {
		if u.state.Fits(p, u.binNodes[bin]) && slices.Contains(h.guests, u.shapeOf[p]) {
			u.putOnBin(p, bin)
			return true
		}
	}
	return false
}

// onIdleRoom uses room on the trial's bins that the target has no guest for.
func (u *usher) onIdleRoom(p fit.PodID) bool {
	for bin, h := range u.bought {
		if holds(h.free, u.shapes[u.shapeOf[p]].need) && !u.changesSite(p, h.site()) && u.state.Fits(p, u.binNodes[bin]) {
			u.putOnBin(p, bin)
			return true
		}
	}
	return false
}

// intrude puts the pod where it loses least, of the trial's bins and a few holes. It leaves its site only if it must.
func (u *usher) intrude(p fit.PodID) bool {
	id, lowest, best := u.shapeOf[p], math.Inf(1), (*holder)(nil)
	compare := func(h *holder, n fit.NodeID) (fits bool) {
		u.trial.work += workPerGlance
		if fits = u.state.Fits(p, n); fits {
			u.trial.work += workPerIntrusion
			if loss := u.lossOn(h, id) + lo.Ternary(u.changesSite(p, h.site()), u.shapes[id].value, 0); loss < lowest {
				lowest, best = loss, h
			}
		}
		return fits
	}
	for bin, h := range u.bought {
		compare(h, u.binNodes[bin])
	}
	first, compared := u.random.IntN(len(u.staying)+1), 0
	for i := 0; i < min(len(u.staying), holdersTried) && compared < intrusionsCompared && lowest > 0; i++ {
		if h := u.staying[(first+i)%len(u.staying)]; compare(h, h.node.id) {
			compared++
		}
	}
	switch {
	case best == nil:
	case best.node != nil:
		u.putOnNode(p, best)
	default:
		u.putOnBin(p, slices.Index(u.bought, best))
	}
	return best != nil
}

// onNewBin launches a bin that expects the pod: of a few, the one that expects most of the trial's other pods too.
func (u *usher) onNewBin(p fit.PodID) bool {
	t := &u.trial
	// Each bin expects few shapes, so one node's pods could call for more bins than any command can pay for.
	affords := func(h *holder) bool { return len(t.bins) == 0 || t.spent+h.price <= max(u.funds, t.price) }
	var best *holder
	for i, compared, highest := 0, 0, -1.0; i < min(len(u.toBuy), holdersTried) && compared < binsCompared && len(t.bins) < t.terms.MaxBins; i++ {
		h := u.toBuy[i]
		t.work += workPerGlance
		if !h.option.On[t.terms.Menu] || !slices.Contains(h.guests, u.shapeOf[p]) || slices.Contains(u.bought, h) || !affords(h) || !u.inStock(h.option) {
			continue
		}
		compared++
		near := lo.Ternary(h.site() == u.nodes[u.model.Home(p)].site, homeSiteWeight, 1)
		if score := near * u.expectedValue(h) / math.Sqrt(h.price); score > highest {
			best, highest = h, score
		}
	}
	if best == nil {
		return false
	}
	mark := u.state.Mark()
	n := u.state.Launch(best.option.ID, nil)
	if !u.state.Fits(p, n) {
		u.state.Rollback(mark)
		return false
	}
	u.bought, u.binNodes = append(u.bought, best), append(u.binNodes, n)
	t.addBin(bin{option: best.option})
	u.putOnBin(p, len(u.bought)-1)
	return true
}

// expectedValue returns the value of the trial's pods that have no place yet, and that the holder expects.
func (u *usher) expectedValue(h *holder) (value float64) {
	for _, id := range h.guests {
		u.counts[id]++
	}
	for _, n := range u.trial.set {
		for _, p := range n.Pods {
			if id := u.shapeOf[p]; u.counts[id] > 0 && u.state.At(p) == fit.Nowhere {
				u.counts[id]--
				value += u.shapes[id].value
			}
		}
	}
	clear(u.counts)
	return value
}
