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
// With much less, holes look usable until it is too late to even them out. At 1 the cost is 1.5% higher.
const fillerShare = 0.62

// split divides the worth of free room into what pods can still use, and what is stranded.
func (is *island) split(free fit.Vector) (usable, stranded float64) {
	worth, usable := 0.0, math.Inf(1)
	for d, price := range is.unit {
		amount := float64(max(free[d], 0))
		worth += price * amount
		if most := amount * is.yield[d]; most < usable && is.yield[d] > 0 {
			usable = most
		}
	}
	if worth < usable {
		return worth, 0
	}
	return usable, worth - usable
}

// measureYields takes, for each resource, the fillerShare of the pods that need least of it for their worth.
func (is *island) measureYields(a *Appraisal) {
	classes := lo.Filter(is.classes, func(id fit.ClassID, _ int) bool { return a.classes[id].worth > 0 })
	worthOfAll := func(id fit.ClassID) float64 { return a.classes[id].worth * float64(a.classes[id].count) }
	worth := fillerShare * lo.SumBy(classes, worthOfAll)
	is.yield = make([]float64, len(is.unit))
	for d := range is.yield {
		need := func(id fit.ClassID) float64 { return float64(a.model.ClassRequests(id)[d]) / a.classes[id].worth }
		slices.SortFunc(classes, func(x, y fit.ClassID) int { return cmp.Compare(need(x), need(y)) })
		left, amount := worth, 0.0
		for _, id := range classes {
			taken := min(left, worthOfAll(id))
			left, amount = left-taken, amount+taken*need(id)
		}
		if amount > 0 {
			is.yield[d] = worth / amount
		}
	}
}
