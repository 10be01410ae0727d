package pack

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

const (
	// roundingMargin keeps the bound below the optimum when the two are equal but for floating-point error.
	roundingMargin = 1e-9
	// stepsPerResource is how many sizes of pod get a step. With none the bound is 13% lower on dlrm.
	// On openb it is 2.2% lower with 4, and 0.2% higher with 24.
	stepsPerResource = 12
	// dearClasses is how many of the classes with the highest premiums are tested against each node. The next is assumed to fit.
	// That keeps the work linear. On openb, 8 give the same bound as all.
	dearClasses = 256
)

// LowerBound returns a cost that no choice of removable nodes and options gets below.
//
// No option holds pods of more value than its price. So the pods cost at least
// their value, less whatever the nodes that exist and the options in limited
// stock hold beyond their own price.
func LowerBound(p Problem) float64 {
	a := newAppraisal(p, false)
	best := make([]float64, len(a.islands))
	// Any prices give a true bound, so it is the better of those without steps and with.
	for range 2 {
		a.setValues()
		for i, is := range a.islands {
			best[i] = max(best[i], is.lowerBound(a))
			is.chooseSteps(a)
		}
	}
	fixed := lo.SumBy(p.Nodes, func(n Node) float64 { return lo.Ternary(n.Removable, 0, n.Price) })
	return (fixed + lo.Sum(best)) * (1 - roundingMargin)
}

// chooseSteps takes the sizes in which most of each resource is asked for.
func (is *island) chooseSteps(a *Appraisal) {
	is.steps = nil
	for d := range a.boundless {
		asked := map[int64]float64{}
		for _, id := range is.classes {
			if size := a.model.ClassRequests(id)[d]; size > 1 {
				asked[size] += float64(size) * float64(a.classes[id].count)
			}
		}
		sizes := slices.SortedFunc(maps.Keys(asked), func(x, y int64) int { return cmp.Or(cmp.Compare(asked[y], asked[x]), cmp.Compare(y, x)) })
		for _, size := range sizes[:min(len(sizes), stepsPerResource)] {
			is.steps = append(is.steps, step{dimension: d, size: size})
		}
	}
}

// supply is room that is there to be had at a price, but only once.
type supply struct {
	// It holds pods of at most that worth, and that premium.
	worth, premium, price float64
}

func (is *island) lowerBound(a *Appraisal) (bound float64) {
	// A pod that names nodes might leave for another island.
	classes := slices.DeleteFunc(slices.Clone(is.classes), func(id fit.ClassID) bool {
		return a.classes[id].worth == 0 || a.model.NamesNodes(a.classes[id].sample)
	})
	premium := func(id fit.ClassID) float64 { return a.classes[id].value / a.classes[id].worth }
	slices.SortStableFunc(classes, func(x, y fit.ClassID) int { return cmp.Compare(premium(y), premium(x)) })
	highestPremium := func(room fit.Vector, admits func(fit.PodID) bool) float64 {
		for i, id := range classes {
			if i == dearClasses || room.Holds(a.model.ClassRequests(id)) && admits(a.classes[id].sample) {
				return premium(id)
			}
		}
		return 0
	}

	var supplies []supply
	for _, n := range is.nodes {
		room := a.room(n)
		admits := func(p fit.PodID) bool {
			return a.State.Admits(p, n.id) || slices.ContainsFunc(n.Pods, func(own fit.PodID) bool { return a.model.Class(own) == a.model.Class(p) })
		}
		supplies = append(supplies, supply{is.worth(room), highestPremium(room, admits), lo.Ternary(n.Removable, n.Price, 0)})
	}
	for _, fam := range is.families {
		for _, o := range fam.options {
			if stock := float64(o.Stock); stock > 0 {
				supplies = append(supplies, supply{o.worth * stock, highestPremium(o.room, func(fit.PodID) bool { return true }), o.Price * stock})
			}
		}
	}
	// Premiums raise the pods' value, but also what the supplies must be assumed to hold, so it is tried without and with.
	for _, most := range []float64{1, math.Inf(1)} {
		value := lo.SumBy(classes, func(id fit.ClassID) float64 {
			return a.classes[id].worth * min(premium(id), most) * float64(a.classes[id].count)
		})
		bound = max(bound, cheapestCover(value, supplies, most))
	}
	return bound
}

// cheapestCover returns the cost of holding pods of that value: in the supplies that are bargains, best first, and the rest at par.
func cheapestCover(value float64, supplies []supply, premiumCap float64) (cost float64) {
	holds := func(s supply) float64 { return s.worth * min(s.premium, premiumCap) }
	supplies = slices.DeleteFunc(slices.Clone(supplies), func(s supply) bool { return holds(s) <= s.price })
	slices.SortFunc(supplies, func(x, y supply) int { return cmp.Compare(x.price/holds(x), y.price/holds(y)) })
	for _, s := range supplies {
		taken := min(value, holds(s))
		value, cost = value-taken, cost+taken*s.price/holds(s)
	}
	return cost + value
}
