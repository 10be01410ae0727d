package pack

import (
	"cmp"
	"math"
	"slices"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

// Free room is worth something only if pods of its shape exist: CPU needs the memory to go with it.

const (
	// fillerShare is the share of all pods, by value, that can be counted on to fill a lopsided hole.
	// With much less, holes look usable until it is too late to even them out.
	fillerShare = 0.62
	// smallShare is the share of all pods, by number, that must fit a hole for it to be of any use.
	smallShare = 0.1
	// maxSampled bounds the classes from which those two are estimated.
	maxSampled = 512
)

// shapes describes an island's pods.
type shapes struct {
	// yield is the worth that a unit of each resource brings in with the pods that need least
	// of it, and meanYield with all pods. Zero means that they need none.
	yield, meanYield []float64
	// smallPod is the size of a small pod.
	smallPod fit.Vector
}

// split divides the worth of free room into what pods can still use, and what is stranded.
func (is *island) split(free fit.Vector) (usable, stranded float64) {
	worth, usable := is.fillable(free, is.yield)
	if !free.Holds(is.smallPod) {
		return 0, worth
	}
	return usable, worth - usable
}

// imbalance returns the worth of the free room that an average mix of pods would leave unused.
func (is *island) imbalance(free fit.Vector) float64 {
	worth, usable := is.fillable(free, is.meanYield)
	return worth - usable
}

func (is *island) fillable(free fit.Vector, yield []float64) (worth, usable float64) {
	usable = math.Inf(1)
	for d, price := range is.unit {
		amount := float64(max(free[d], 0))
		worth += price * amount
		if most := amount * yield[d]; most < usable && yield[d] > 0 {
			usable = most
		}
	}
	if worth < usable {
		return worth, worth
	}
	return worth, usable
}

func (is *island) studyPods(a *Appraisal) {
	width := len(is.unit)
	is.shapes = shapes{make([]float64, width), make([]float64, width), a.vector()}
	stride := len(is.classes)/maxSampled + 1
	var needs, sizes distribution
	for d := range width {
		needs, sizes = needs[:0], sizes[:0]
		for i := 0; i < len(is.classes); i += stride {
			c, amount := &a.classes[is.classes[i]], float64(a.model.ClassRequests(is.classes[i])[d])
			sizes = append(sizes, point{amount, float64(c.count)})
			if c.worth > 0 {
				needs = append(needs, point{amount / c.worth, c.worth * float64(c.count)})
			}
		}
		if need, _ := needs.lowest(fillerShare); need > 0 {
			is.yield[d] = 1 / need
		}
		if need, _ := needs.lowest(1); need > 0 {
			is.meanYield[d] = 1 / need
		}
		_, small := sizes.lowest(smallShare)
		is.smallPod[d] = int64(small)
	}
}

type (
	distribution []point
	point        struct{ at, weight float64 }
)

// lowest returns the mean and the highest of the lowest points, up to that share of the weight.
func (points distribution) lowest(share float64) (mean, highest float64) {
	slices.SortFunc(points, func(x, y point) int { return cmp.Compare(x.at, y.at) })
	wanted := 0.0
	for _, p := range points {
		wanted += share * p.weight
	}
	for left, i := wanted, 0; left > 0 && i < len(points); i++ {
		taken := min(left, points[i].weight)
		left, mean, highest = left-taken, mean+points[i].at*taken/wanted, points[i].at
	}
	return mean, highest
}
