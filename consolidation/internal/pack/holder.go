package pack

import (
	"cmp"
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

const (
	// fundsShare is how much of the price of a budget's worth of average nodes a command can expect to spend.
	fundsShare = 0.7
	// mostInertia is the most by which inertia raises the value of a node's pods.
	mostInertia = 0.2
	// fewPods is the number at which inertia is halved: such a node is soon undone, and in a small cluster every node is large.
	fewPods = 30
	// A scheduler fills room with pods as they come, whatever their shape. Of the more plentiful of CPU and memory it uses mixLeeway
	// times their share, and sortedPods more that go by what still fits.
	mixLeeway  = 1.1
	sortedPods = 2
)

// holder is a node that exists, or one that can be bought, as an auction sees it.
type holder struct {
	node   *node
	option *option
	bought *int // how many of the option are open; its holders share that
	// price is what it saves to do without it. That is not above 0 for a node that must stay.
	price float64
	// own are its pods, and guests those that it is to take, or would if it were open.
	own, guests []shapeID
	free        []float64
	// takes lists the shapes that it could take if it had no guests, by their need of the first resource.
	takes []shapeID
	open  bool
	// yield is what its pods bid at its last turn, over its price. holds is a first guess at their value.
	yield, holds float64
}

func (h *holder) site() fit.SiteID {
	if h.node != nil {
		return h.node.site
	}
	return h.option.site
}

// newAuction has a holder for each node that may go or receive pods, and for each option.
func (is *island) newAuction(a *Appraisal, pods shaping, evictionPrice float64, q Quest) *auction {
	l := &listing{Appraisal: a, island: is, shaping: pods, evictionPrice: evictionPrice, order: lo.RangeFrom(shapeID(0), len(pods.shapes))}
	slices.SortStableFunc(l.order, func(x, y shapeID) int { return cmp.Compare(l.shapes[x].need[0], l.shapes[y].need[0]) })
	var holders []*holder
	for _, n := range is.nodes {
		if (n.Removable || n.Receives && !n.Leaving) && !q.Stop() {
			holders = append(holders, l.holderOf(n))
		}
	}
	reach, usual := l.funds()
	au := openAuction(l.shapes, holders, l.wares(reach), q.Seed)
	au.funds = usual
	return au
}

// listing makes the holders of an island.
type listing struct {
	*Appraisal
	shaping
	island        *island
	evictionPrice float64
	order         []shapeID // by their need of the first resource
}

func (l *listing) margin(n *node) float64 { return n.margin(l.ambition().targetShare, l.evictionPrice) }

func (l *listing) holderOf(n *node) *holder {
	a, is := l.Appraisal, l.island
	h := &holder{node: n, own: l.own[n], free: make([]float64, len(a.boundless)), holds: n.value, yield: math.Inf(1)}
	if n.Receives && !n.Leaving {
		h.free = l.fillable(a.State.Free(n.id))
		for _, id := range l.order {
			s := &l.shapes[id]
			excludes := func(p fit.PodID) bool { return a.model.Exclusion(p) == s.exclusion }
			if s.suits(n.site, h.free) && a.State.Admits(s.sample, n.id) && (s.exclusion == 0 || !slices.ContainsFunc(n.Pods, excludes)) {
				h.takes = append(h.takes, id)
			}
		}
	}
	if len(h.takes) > 0 {
		usable, _ := is.split(a.State.Free(n.id))
		h.holds += usable
	}
	if n.Removable {
		if h.price = n.Price - n.MinSaving - l.margin(n); n.value > 0 && !n.PricesEvictions {
			h.price -= n.value * min(a.ambition().inertia*h.holds/is.mix.value, mostInertia) * float64(len(n.Pods)) / float64(len(n.Pods)+fewPods)
		}
		if h.price > 0 {
			h.yield = h.holds / h.price
		}
	}
	return h
}

func (s *shape) suits(site fit.SiteID, room []float64) bool {
	return (s.site == anySite || s.site == site) && holds(room, s.need)
}

// wares returns a holder for each option that one command's nodes could pay for.
func (l *listing) wares(funds float64) (wares []*holder) {
	is, markup := l.island, l.ambition().markupOn(l.island)
	for _, fam := range is.families {
		admitted := lo.Filter(l.order, func(id shapeID, _ int) bool { return slices.Contains(l.shapes[id].reach.families, fam) })
		for _, o := range fam.options {
			if o.Price >= funds {
				continue
			}
			h := &holder{option: o, bought: new(int), price: max(o.Price*(1+markup), math.SmallestNonzeroFloat32), free: l.fillable(o.room)}
			for d := range fit.Slots {
				h.free[d] = max(h.free[d]-l.ambition().idleShare*float64(o.room[d]), 0)
			}
			h.takes = lo.Filter(admitted, func(id shapeID, _ int) bool { return o.On[l.shapes[id].menu] && l.shapes[id].suits(o.site, h.free) })
			if h.yield = is.likelyFill(o, &is.mix) / h.price; len(h.takes) > 0 {
				wares = append(wares, h)
			}
		}
	}
	return wares
}

// funds returns how dear a node is worth bidding for, and what a command can expect to spend. Under a small budget that buys a small node, and the nodes that beat it may as well stay.
//
// The bids reach up to what the dearest nodes together could pay where pods come and go, as more nodes keep coming to pay with.
// So they do under a floor, where a large node can be had only in a merge: once the small ones have gone, the chance has too.
func (l *listing) funds() (reach, usual float64) {
	var prices []float64
	count, boldness := 0, l.Turnover
	for n := range l.island.removable {
		if n.waste() > l.margin(n) {
			prices, count = append(prices, n.Price), max(count, min(l.Budgets[n.Pool], usualNodes))
			boldness = lo.Ternary(n.Floored, 1, boldness)
		}
	}
	most := sumOfHighest(prices, count)
	usual = min(most, max(lo.Max(prices), fundsShare*float64(count)*lo.Mean(prices)))
	return usual + (most-usual)*boldness, usual
}

// fillable returns as much of a node's free room as can be filled.
func (l *listing) fillable(free fit.Vector) []float64 {
	room := lo.Map(free, func(amount int64, _ int) float64 { return float64(max(amount, 0)) })
	mix := l.island.mix.load
	if l.Scheduler == nil || mix[fit.CPU] == 0 || mix[fit.Memory] == 0 {
		return room
	}
	share := mixLeeway*min(room[fit.CPU]/float64(mix[fit.CPU]), room[fit.Memory]/float64(mix[fit.Memory])) + sortedPods/float64(mix[fit.Slots])
	for d := range fit.Slots {
		room[d] = min(room[d], share*float64(mix[d]))
	}
	return room
}
