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

// mixFreedom is how far the shape of some pods can be steered by picking among them.
const mixFreedom = 1.1

// premiumOf returns the average premium of some pods, from their load and value.
func (r *resourcePrices) premiumOf(load fit.Vector, value float64) float64 {
	if worth := r.worth(load); worth > 0 {
		return value / worth
	}
	return 1
}

// likelyFill returns the value that the option would hold of pods like the set's, if their mix can be steered.
func (r *resourcePrices) likelyFill(o *option, b *podSet) float64 {
	holds := min(o.worth*r.premiumOf(b.load, b.value), b.value)
	for d, amount := range b.load {
		if amount > 0 {
			holds = min(holds, mixFreedom*b.value*float64(o.room[d])/float64(amount))
		}
	}
	return max(holds, math.SmallestNonzeroFloat64)
}

// Holds returns the value of the pods that an option can be expected to hold, or 0 if none has a use for it.
// With it, the caller can compare options that the search itself would pass over.
func (a *Appraisal) Holds(id fit.OptionID) float64 {
	is, room := a.islandOf[a.model.OptionKind(id)], a.model.OptionRoom(id)
	if is == nil {
		return 0
	}
	return is.likelyFill(&option{room: room, worth: is.worth(room)}, &is.mix)
}
