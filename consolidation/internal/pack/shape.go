package pack

import (
	"cmp"
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

// Free room is worth something only if pods of its shape exist: CPU needs the memory to go with it.

// fillerShare is the share of all pods, by value, that can be counted on to fill a lopsided hole.
// With much less, holes look usable until it is too late to even them out.
const fillerShare = 0.62

// split divides the worth of free room into what pods can still use, and what is stranded.
func (is *island) split(free fit.Vector) (usable, stranded float64) {
	return is.splitBy(free, is.yield)
}

func (is *island) splitBy(free fit.Vector, yield []float64) (usable, stranded float64) {
	worth, usable := 0.0, math.Inf(1)
	for d, price := range is.unit {
		amount := float64(max(free[d], 0))
		worth += price * amount
		if most := amount * yield[d]; most < usable && yield[d] > 0 {
			usable = most
		}
	}
	if worth < usable {
		return worth, 0
	}
	return usable, worth - usable
}

// measureYields sets yield and meanYield.
func (is *island) measureYields(a *Appraisal) {
	classes := lo.Filter(is.classes, func(id fit.ClassID, _ int) bool { return a.classes[id].worth > 0 })
	for d := range is.unit {
		needs := lo.Map(classes, func(id fit.ClassID, _ int) need {
			c := &a.classes[id]
			return need{float64(a.model.ClassRequests(id)[d]) / c.worth, c.worth * float64(c.count)}
		})
		slices.SortFunc(needs, func(x, y need) int { return cmp.Compare(x.perWorth, y.perWorth) })
		is.yield, is.meanYield = append(is.yield, yieldOf(needs, fillerShare)), append(is.meanYield, yieldOf(needs, 1))
	}
}

// need is how much of one resource some pods ask for, for each unit of their worth.
type need struct{ perWorth, worth float64 }

// yieldOf returns the worth for each unit of the resource, over that share of the pods from the first on.
func yieldOf(needs []need, share float64) float64 {
	worth := share * lo.SumBy(needs, func(n need) float64 { return n.worth })
	left, amount := worth, 0.0
	for _, n := range needs {
		taken := min(left, n.worth)
		left, amount = left-taken, amount+n.perWorth*taken
	}
	if amount == 0 {
		return 0
	}
	return worth / amount
}
