package pack

import (
	"cmp"
	"math"
	"slices"
)

// roundingMargin keeps the bound below the optimum when the two are equal but for floating-point error.
const roundingMargin = 1e-9

// premiumCaps are tried in turn. Premiums raise the pods' value, but also what the existing nodes must be assumed to hold.
var premiumCaps = []float64{1, 1.02, 1.05, 1.1, 1.25, 1.5, 2, 4}

// LowerBound returns a cost that no choice of removable nodes and options gets below.
//
// No option holds pods of more value than its price. So the pods cost at least
// their value, less whatever the nodes that exist and the options in limited
// stock hold beyond their own price.
func LowerBound(p Problem) float64 {
	a := appraise(p, false)
	bound := 0.0
	for i := range a.nodes {
		if n := &a.nodes[i]; !n.Removable {
			bound += n.Price
		}
	}
	for _, is := range a.islands {
		best := 0.0
		for _, most := range premiumCaps {
			best = max(best, is.lowerBound(a, most))
		}
		bound += best
	}
	return bound * (1 - roundingMargin)
}

// supply is room that is there to be had at a price, but only once.
type supply struct{ holds, price float64 }

func (is *island) lowerBound(a *Appraisal, premiumCap float64) float64 {
	value, highest := 0.0, 0.0
	for _, id := range is.classes {
		// A pod that names nodes might leave for another island.
		if c := &a.classes[id]; !a.model.NamesNodes(c.sample) && c.worth > 0 {
			premium := min(c.value/c.worth, premiumCap)
			value, highest = value+c.worth*premium*float64(c.count), max(highest, premium)
		}
	}
	var supplies []supply
	for _, n := range is.nodes {
		s := supply{holds: highest * is.worth(a.room(n))}
		if n.Removable {
			s.price = n.Price
		}
		supplies = append(supplies, s)
	}
	for _, sh := range is.shelves {
		for _, o := range sh.options {
			if o.Stock > 0 {
				supplies = append(supplies, supply{highest * o.worth * float64(o.Stock), o.Price * float64(o.Stock)})
			}
		}
	}
	return cheapestCover(value, supplies)
}

// cheapestCover returns the cost of holding pods of that value: in the supplies that are bargains, best first, and the rest at par.
func cheapestCover(value float64, supplies []supply) (cost float64) {
	supplies = slices.DeleteFunc(supplies, func(s supply) bool { return s.holds <= s.price })
	slices.SortFunc(supplies, func(x, y supply) int { return cmp.Compare(x.price/x.holds, y.price/y.holds) })
	for _, s := range supplies {
		taken := math.Min(value, s.holds)
		value, cost = value-taken, cost+taken*s.price/s.holds
	}
	return cost + value
}
