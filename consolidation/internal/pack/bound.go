package pack

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

// Give each pod any value at all. If no option holds pods of more value than its price, then the pods cost at least their
// value, less whatever the nodes that exist and the options in limited stock hold beyond their own price.

// roundingMargin keeps the bound below the optimum when the two are equal but for floating-point error.
const roundingMargin = 1e-9

// QuickBound returns a cost that no choice of removable nodes and options gets below. It
// values pods by their requests, which is close for small ones, and takes a small part of LowerBound's time.
func QuickBound(p Problem) float64 {
	return boundBy(p, (*island).boundByWorth)
}

// LowerBound is the better, on each island, of QuickBound and one that knows that pods cannot be split.
// If it is stopped, it returns a weaker one. stop must be safe for concurrent calls.
func LowerBound(p Problem, stop func() bool) float64 {
	return boundBy(p, func(is *island, a *Appraisal) float64 { return max(is.boundByWorth(a), is.boundByFills(a, stop)) })
}

func boundBy(p Problem, method func(*island, *Appraisal) float64) float64 {
	a := newAppraisal(p, false)
	a.setValues()
	bounds := eachIsland(a, func(is *island) float64 { return method(is, a) })
	fixed := lo.SumBy(p.Nodes, func(n Node) float64 { return lo.Ternary(n.Removable, 0, n.Price) })
	return (fixed + lo.Sum(bounds)) * (1 - roundingMargin)
}

// supply is room that is there to be had at a price, but only once.
type supply struct{ holds, price float64 }

// staysOnIsland is false for a pod that names nodes, which might be of another island.
func (a *Appraisal) staysOnIsland(p fit.PodID) bool { return !a.model.NamesNodes(p) }

func (is *island) boundByWorth(a *Appraisal) float64 {
	value := lo.SumBy(is.classes, func(id fit.ClassID) float64 {
		c := &a.classes[id]
		return lo.Ternary(a.staysOnIsland(c.sample), min(c.worth, c.value)*float64(c.count), 0)
	})
	supplies := lo.Map(is.nodes, func(n *node, _ int) supply { return supply{is.worth(a.room(n)), lo.Ternary(n.Removable, n.Price, 0)} })
	for _, fam := range is.families {
		for _, o := range fam.options {
			supplies = append(supplies, supply{o.worth * float64(o.Stock), o.Price * float64(o.Stock)})
		}
	}
	return cheapestCover(value, supplies, 1)
}

// cheapestCover returns the cost of holding pods of that value: in the supplies that are bargains, best first, and the rest at par.
func cheapestCover(value float64, supplies []supply, par float64) (cost float64) {
	supplies = lo.Filter(supplies, func(s supply, _ int) bool { return s.holds*par > s.price })
	slices.SortFunc(supplies, func(x, y supply) int { return cmp.Compare(x.price/x.holds, y.price/y.holds) })
	for _, s := range supplies {
		taken := min(value, s.holds)
		value, cost = value-taken, cost+taken*s.price/s.holds
	}
	return cost + value*par
}
