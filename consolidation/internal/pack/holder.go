package pack

import (
	"cmp"
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

const (
	// fundsShare is how much of the price of a budget's worth of average nodes a command can spend on one bin. At 0.4, zones costs 2% more.
	fundsShare = 0.7
	// mostInertia is the most by which inertia raises the value of a node's pods.
	mostInertia = 0.2
	// fewPods is the number at which inertia is halved: such a node is soon undone, and in a small cluster every node is large.
	fewPods = 30
	// A scheduler fills room with pods as they come, whatever their shape. Of the more plentiful of CPU and memory it uses mixLeeway
	// times their share, and sortedPods more that go by what still fits; idleShare of a node stays free. Where new nodes
	// are taken to be filled at will, tight and spot take twice the evictions.
	mixLeeway  = 1.1
	sortedPods = 2
	idleShare  = 0.01
)

// holder is a node that exists, or one that can be bought, as an auction sees it.
type holder struct {
	node   *node
	option *option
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
func (is *island) newAuction(a *Appraisal, seed uint64) *auction {
	order := lo.RangeFrom(shapeID(0), len(is.shapes))
	slices.SortStableFunc(order, func(x, y shapeID) int { return cmp.Compare(is.shapes[x].need[0], is.shapes[y].need[0]) })
	var holders []*holder
	for _, n := range is.nodes {
		if n.Removable || n.Receives && !n.Leaving {
			n.holder = is.holderOf(a, n, order)
			holders = append(holders, n.holder)
		}
	}
	return openAuction(is.shapes, holders, is.wares(a, order), seed)
}

func (is *island) holderOf(a *Appraisal, n *node, order []shapeID) *holder {
	h := &holder{node: n, free: make([]float64, len(a.boundless)), holds: n.value, yield: math.Inf(1)}
	if n.Receives && !n.Leaving {
		h.free = is.fillable(a, a.State.Free(n.id), a.State.Allocatable(n.id))
		for _, id := range order {
			s := &is.shapes[id]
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
		h.own = lo.Map(n.Pods, func(p fit.PodID, _ int) shapeID { return a.shapeOf[p] })
		if h.price = n.Price - n.MinSaving - n.margin; n.value > 0 && !n.PricesEvictions {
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
func (is *island) wares(a *Appraisal, order []shapeID) (wares []*holder) {
	funds := is.funds(a)
	for _, fam := range is.families {
		admitted := lo.Filter(order, func(id shapeID, _ int) bool { return slices.Contains(is.shapes[id].reach.families, fam) })
		for _, o := range fam.options {
			if o.bought = 0; o.Price >= funds {
				continue
			}
			h := &holder{option: o, price: max(o.Price*(1+a.ambition().markup), math.SmallestNonzeroFloat32), free: is.fillable(a, o.room, o.room)}
			h.takes = lo.Filter(admitted, func(id shapeID, _ int) bool { return o.On[is.shapes[id].menu] && is.shapes[id].suits(o.site, h.free) })
			if h.yield = is.likelyFill(o, &is.mix) / h.price; len(h.takes) > 0 {
				wares = append(wares, h)
			}
		}
	}
	return wares
}

// funds returns what a command can expect to spend. Under a small budget that buys a small node, and the nodes that beat it may as well stay.
func (is *island) funds(a *Appraisal) float64 {
	var prices []float64
	count := 0
	for n := range is.removable {
		if n.waste() > n.margin {
			prices, count = append(prices, n.Price), max(count, min(a.Budgets[n.Pool], usualNodes))
		}
	}
	return min(sumOfHighest(prices, count), max(lo.Max(prices), fundsShare*float64(count)*lo.Mean(prices)))
}

// fillable returns as much of a node's free room as can be filled.
func (is *island) fillable(a *Appraisal, free, size fit.Vector) []float64 {
	room := lo.Map(free, func(amount int64, _ int) float64 { return float64(max(amount, 0)) })
	mix := is.mix.load
	if a.Scheduler == nil || mix[fit.CPU] == 0 || mix[fit.Memory] == 0 {
		return room
	}
	share := mixLeeway*min(room[fit.CPU]/float64(mix[fit.CPU]), room[fit.Memory]/float64(mix[fit.Memory])) + sortedPods/float64(mix[fit.Slots])
	for d := range fit.Slots {
		room[d] = max(min(room[d], share*float64(mix[d]))-idleShare*float64(size[d]), 0)
	}
	return room
}
