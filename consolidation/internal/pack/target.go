package pack

import (
	"cmp"
	"math"
	"slices"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

const (
	// inertia favours the fuller of two equally good nodes, by this share of its pods' value.
	inertia = 0.015
	// reachableFill is how full the nodes that stay can be expected to get.
	reachableFill = 0.98
	// parLatitude is how far, for par, the mix of pods on a new node is taken to be steerable.
	parLatitude = 1.2
	// fundShare is how much of the price of the dearest doomed nodes a command can be expected to spend on one new node.
	fundShare = 0.9
)

// rating is a removable node, judged as it would be if it were filled.
type rating struct {
	*node
	holds, dearness float64
}

// chooseTarget dooms the nodes that would be a poor buy even when full, and those that the pods will not need.
func (is *island) chooseTarget(a *Appraisal) {
	var order []rating
	needed := 0.0
	for _, n := range is.nodes {
		var usable, stranded float64
		if n.Receives {
			usable, stranded = is.split(a.State.Free(n.id))
		}
		needed += n.value
		switch {
		case n.Leaving:
			n.doomed = true
		case n.Removable:
			holds := n.value + usable*is.premiumOf(n.load, n.value)
			order, n.doomed = append(order, rating{n, holds, dearness(n.Price, n.toll, n.value, holds+a.temper.pardon*stranded)}), true
		default:
			needed -= reachableFill * usable
		}
	}
	slices.SortStableFunc(order, func(x, y rating) int { return cmp.Compare(x.dearness, y.dearness) })
	// Par depends on what the doomed nodes can pay for, and they on par.
	for range 2 {
		is.setPar(a)
		left := needed
		for _, n := range order {
			// A node that the others leave too little to fill is dearer for it, and at less than half it is surplus.
			unfilled := max(n.holds*reachableFill/left, 1)
			if n.doomed = left < n.holds/2 || n.dearness*unfilled > is.parAt(n.site, n.Menu)+a.temper.doomAt; !n.doomed {
				left -= reachableFill * n.holds
			}
		}
	}
}

// dearness is what it costs to keep a node, for each unit of value that it can hold.
func dearness(price, toll, value, holds float64) float64 {
	if holds <= 0 {
		return 2 + price
	}
	return (price - toll - inertia*value) / holds
}

// premiumOf returns the average premium of some pods, from their load and value.
func (t *tariff) premiumOf(load fit.Vector, value float64) float64 {
	if worth := t.worth(load); worth > 0 {
		return value / worth
	}
	return 1
}

// outlet is where and how a replacement is bought.
type outlet struct {
	site fit.SiteID
	menu Menu
}

// parAt returns the dearness that a replacement can be expected to reach. It is infinite if there is none.
func (is *island) parAt(site fit.SiteID, menu Menu) float64 {
	if par, ok := is.par[outlet{site, menu}]; ok {
		return par
	}
	return math.Inf(1)
}

// setPar finds the best buy for the island's mix of pods, of those that one command's nodes can pay for.
// Under a small budget that is a small node, and the nodes that beat it may as well stay.
func (is *island) setPar(a *Appraisal) {
	mix := batch{load: a.vector()}
	prices, slots := map[outlet][]float64{}, map[outlet]int{}
	for _, n := range is.nodes {
		if !n.Removable {
			continue
		}
		at := outlet{n.site, n.Menu}
		if mix.load.Add(n.load); n.doomed {
			prices[at], slots[at] = append(prices[at], n.Price), max(slots[at], min(a.Budgets[n.Pool], maxNodes))
		}
		mix.value += n.value
	}
	if is.par == nil {
		is.par = map[outlet]float64{}
	}
	for at, own := range prices {
		slices.Sort(own)
		funds := 0.0
		for _, price := range own[max(len(own)-slots[at], 0):] {
			funds += price
		}
		here, anywhere := math.Inf(1), math.Inf(1)
		for _, sh := range is.shelves {
			for _, o := range sh.menus[at.menu] {
				if o.Price < funds*fundShare {
					par := o.Price / max(is.likelyFill(o, &mix, parLatitude), o.worth/2)
					if anywhere = min(anywhere, par); sh.site == at.site {
						here = min(here, par)
					}
				}
			}
		}
		if is.par[at] = here; math.IsInf(here, 1) {
			is.par[at] = anywhere
		}
	}
}

// likelyFill returns the value that the option would hold of pods like the batch's, if their mix can be steered by the latitude.
func (t *tariff) likelyFill(o *option, b *batch, latitude float64) float64 {
	holds := min(o.worth*t.premiumOf(b.load, b.value), b.value)
	for d, amount := range b.load {
		if amount > 0 {
			holds = min(holds, latitude*b.value*float64(o.room[d])/float64(amount))
		}
	}
	return max(holds, math.SmallestNonzeroFloat64)
}

// Doomed reports whether the target does without the node.
func (a *Appraisal) Doomed(n fit.NodeID) bool { return a.nodes[n].doomed }
