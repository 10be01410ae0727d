package pack

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/samber/lo"
)

// An auction chooses, all together, the nodes that stay, the nodes to buy, and the pods that each is to take.
//
// Each shape of pod has a bid: what it gains to house one more. In turn, each holder chooses the guests that bid
// most, and is open if they and its own pods bid more than it costs. A shape's bid rises with its pods that have no
// home, and falls below its value if more are expected than there are. That is the method of multipliers, on the
// linear program that has a variable for each way to fill each node; but its pods and nodes stay whole.
//
// The bids start soft, so that nodes can open and close freely, and end stiff, so that the guests add up to the pods.

const (
	// Stiffness is by how much of its value a shape's bid would rise if all its pods were homeless. A stiff start keeps poor nodes open.
	firstStiffness = 0.1
	lastStiffness  = 5
	// softestIsland is the number of holders beyond which one holder's pods move the bids no less.
	softestIsland = 1000
	// rareShare is added to each shape's value, in average holders, so that a rare shape is not far stiffer than the others.
	rareShare = 0.5
	// lastingShare is how much of the rise in a bid lasts, after each step of turnsPerStep. At 0 the guests never add up, and at 1 the bids swing.
	lastingShare = 0.35
	turnsPerStep = 100
	// In each round of turns there are so many for wares, and as many swaps: one for every turnsPerExtra holders, up to mostExtras.
	// Swaps matter where pods are large. With more of either, a large island buys nodes by chance.
	turnsPerExtra = 5
	mostExtras    = 30
	// mostPerShop is how many of a ware are bought at once. In a large island the first bids overshoot, and would buy thousands.
	mostPerShop = 25
	// swapDraws is how many holders are compared for each side of a swap, at most, and swapLuck how much chance may add to a yield.
	swapDraws = 16
	swapLuck  = 0.2
	// A closed holder with a yield below hopeless gets only one turn in hopelessOdds.
	hopeless     = 0.9
	hopelessOdds = 4
	// firstFill is how much of their usable room the holders that start open are expected to fill.
	firstFill = 0.95
	// lowestLevel lets the bids recover, where room that costs nothing turns out not to hold all pods.
	lowestLevel = 0.25
)

type auction struct {
	shapes []shape
	// holders has the nodes that exist and those that are bought. wares has a closed holder for each option.
	holders, wares []*holder
	// These are by shape. stiffness is what one homeless pod adds to the bid.
	bids, stiffness []float64
	homeless        []int

	// level is what a unit of value bids at first, and worth the value of all pods.
	level, worth float64
	// funds is what one command can expect to spend.
	funds float64

	random  *rand.Rand
	log     []edit
	fitting []shapeID
	perUnit []float64
}

// openAuction starts with the holders open that promise most, until they could hold all pods. The best that is left sets the level of the bids.
func openAuction(shapes []shape, holders, wares []*holder, seed uint64) *auction {
	au := &auction{
		shapes: shapes, holders: holders, wares: wares, random: rand.New(rand.NewPCG(seed, 0)), perUnit: make([]float64, len(shapes[0].need)),
		bids: make([]float64, len(shapes)), stiffness: make([]float64, len(shapes)),
		homeless: lo.Map(shapes, func(s shape, _ int) int { return s.count }),
		worth:    lo.SumBy(shapes, func(s shape) float64 { return s.value * float64(s.count) }),
	}
	par := lo.Max(lo.Map(wares, func(h *holder, _ int) float64 { return lo.Ternary(h.option.Stock == 0, h.yield, 0) }))
	needed, marginal := au.worth, max(par, 1)
	slices.SortStableFunc(holders, func(x, y *holder) int { return cmp.Compare(y.yield, x.yield) })
	for _, h := range holders {
		if h.price <= 0 || needed > 0 && h.yield >= min(par, 1) {
			au.setOpen(h, true)
			needed -= h.node.value + firstFill*(h.holds-h.node.value)
		} else {
			marginal = max(marginal, h.yield)
		}
	}
	au.level = max(1/marginal, lowestLevel)
	for id := range shapes {
		au.bids[id] = au.level * shapes[id].value
	}
	for _, h := range slices.Concat(holders, wares) {
		h.yield *= au.level
	}
	return au
}

func (au *auction) house(id shapeID) (gain float64) {
	gain = au.bids[id]
	au.bids[id] -= au.stiffness[id]
	au.homeless[id]--
	return gain
}

func (au *auction) unhouse(id shapeID) (loss float64) {
	au.bids[id] += au.stiffness[id]
	au.homeless[id]++
	return au.bids[id]
}

// setOpen returns the profit that the holder makes, or made.
func (au *auction) setOpen(h *holder, open bool) (profit float64) {
	if h.open = open; h.option != nil {
		*h.bought += lo.Ternary(open, 1, -1)
	}
	for _, ids := range [...][]shapeID{h.own, h.guests} {
		for _, id := range ids {
			if open {
				profit += au.house(id)
			} else {
				profit += au.unhouse(id)
			}
		}
	}
	return profit - h.price
}

// run holds the auction for so many turns, unless it is stopped.
func (au *auction) run(turns int, stop func() bool) {
	size := len(au.holders)
	period, extraOdds := lo.Clamp(size, 1, turnsPerStep), min(1.0/turnsPerExtra, mostExtras/float64(size))
	var queue []*holder
	for step, steps := 0, max(turns/period, 2); step < steps && au.worth > 0 && !stop(); step++ {
		au.stiffen(firstStiffness*math.Pow(lastStiffness/firstStiffness, float64(step)/float64(steps-1)), size)
		for range period {
			if len(queue) == 0 {
				au.dropUnsold()
				queue = slices.Clone(au.holders)
				au.random.Shuffle(len(queue), func(i, j int) { queue[i], queue[j] = queue[j], queue[i] })
			}
			if h := queue[0]; h.open || h.node != nil && (h.yield > hopeless || au.random.IntN(hopelessOdds) == 0) {
				au.giveTurn(h)
			}
			if queue = queue[1:]; au.random.Float64() < extraOdds {
				au.shop()
				au.trySwap()
			}
		}
	}
	au.dropUnsold()
}

// stiffen makes a part of each bid's rise or fall last, and sets how they move from now on.
func (au *auction) stiffen(stiffness float64, size int) {
	for id := range au.shapes {
		s, was, homeless := &au.shapes[id], au.stiffness[id], float64(au.homeless[id])
		perHolder := (s.value*float64(s.count*min(size, softestIsland)) + rareShare*au.worth) / float64(size)
		au.stiffness[id] = stiffness * au.level * s.value * s.value / perHolder
		// A bid is that for the next pod, so it lies halfway between this number of homeless and the next.
		au.bids[id] += (au.stiffness[id]-was)*(homeless-0.5) + lastingShare*was*homeless
	}
}

func (au *auction) dropUnsold() {
	au.holders = slices.DeleteFunc(au.holders, func(h *holder) bool { return h.node == nil && !h.open })
}

// giveTurn lets the holder improve its guests, and leaves it open if that pays.
func (au *auction) giveTurn(h *holder) {
	if !h.open {
		au.setOpen(h, true)
	}
	if au.improve(h); h.price > 0 {
		profit := au.setOpen(h, false)
		if h.yield = 1 + profit/h.price; profit > 0 {
			au.setOpen(h, true)
		}
	}
}

// pick returns the best of some holders that are drawn at random and pass the test, or nil.
func (au *auction) pick(from []*holder, draws int, score func(*holder) (float64, bool)) (best *holder) {
	highest := math.Inf(-1)
	for range min(draws, len(from)) {
		h := from[au.random.IntN(len(from))]
		if s, ok := score(h); ok && s > highest {
			best, highest = h, s
		}
	}
	return best
}

func (h *holder) inStock() bool { return h.option.Stock == 0 || *h.bought < h.option.Stock }

// shop buys a promising ware for as long as that pays.
func (au *auction) shop() {
	h := au.pick(au.wares, 1+au.random.IntN(len(au.wares)/2+1), func(h *holder) (float64, bool) { return h.yield, h.inStock() })
	for left := mostPerShop; h != nil && h.inStock() && left > 0; left-- {
		if au.giveTurn(h); !h.open {
			return
		}
		au.buy(h)
	}
}

// buy adds a copy of a ware that is open, and closes the ware.
func (au *auction) buy(ware *holder) {
	bought := *ware
	bought.free, bought.guests = slices.Clone(ware.free), slices.Clone(ware.guests)
	au.holders, ware.open = append(au.holders, &bought), false
}

// trySwap closes a holder and opens another of about its price. Once the bids are stiff, neither step would pay by itself.
func (au *auction) trySwap() {
	out := au.pick(au.holders, 1+au.random.IntN(swapDraws), func(h *holder) (float64, bool) { return -h.yield, h.open && h.price > 0 })
	if out == nil {
		return
	}
	buying := au.random.IntN(2) == 0
	in := au.pick(lo.Ternary(buying, au.wares, au.holders), 4*swapDraws, func(h *holder) (float64, bool) {
		like := h.site() == out.site() && h.price < 2*out.price && 2*h.price > out.price
		return h.yield * (1 + swapLuck*au.random.Float64()), like && !h.open && (h.node != nil || buying && h.inStock())
	})
	if in == nil {
		return
	}
	loss := au.setOpen(out, false)
	au.setOpen(in, true)
	for len(in.guests) > 0 {
		au.dismiss(in, len(in.guests)-1)
	}
	au.improve(in)
	if profit := au.setOpen(in, false); profit <= loss {
		au.setOpen(out, true)
	} else if au.setOpen(in, true); buying {
		au.buy(in)
	}
}
