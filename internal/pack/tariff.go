package pack

import (
	"cmp"
	"math"
	"slices"

	"github.com/dovetail/dovetail/internal/fit"
)

const (
	// leastDemand keeps a resource priced when the holes of nodes that stay could, on paper, hold all of it.
	leastDemand = 0.1
	// thriftyShare is the share of all pods, by value, that can be counted on to fill a lopsided hole.
	// smallShare is the share of all pods, by number, that must fit a hole for it to be of any use.
	smallShare = 0.1
	// maxSampled bounds the classes from which those two are estimated.
	maxSampled = 512
)

var thriftyShare = tune("thriftyShare", 0.7)

// lean returns the worth of the free room that an average mix of pods would leave unused.
func (t *tariff) lean(free fit.Vector) float64 {
	worth, usable := 0.0, math.Inf(1)
	for d, price := range t.unit {
		amount := float64(max(free[d], 0))
		if worth += price * amount; t.meanYield[d] > 0 && amount*t.meanYield[d] < usable {
			usable = amount * t.meanYield[d]
		}
	}
	return max(worth-usable, 0)
}

// tariff says what resources are worth on one island.
type tariff struct {
	// unit is a price for each resource, at which no option is worth more than it costs.
	unit []float64
	// steps have prices in the same way. Only the lower bound uses them.
	steps []step
	// yield is the most worth that a unit of each resource can bring in, with the pods that need least of it.
	yield, meanYield []float64
	// grain is the size of a small pod.
	grain fit.Vector
	// lump is the value of a typical pod, with each counted by its value.
	lump float64
}

// step is a resource counted in whole lumps of one size. No node holds more lumps than its room
// has, so this is a resource like any other, and one that knows that large pods cannot be split.
type step struct {
	dimension int
	size      int64
	price     float64
}

func (st step) lumps(v fit.Vector) int64 { return max(v[st.dimension], 0) / st.size }

// stepped returns v with a further dimension for each step.
func (t *tariff) stepped(v fit.Vector) fit.Vector {
	v = slices.Clip(v)
	for _, st := range t.steps {
		v = append(v, st.lumps(v))
	}
	return v
}

func (t *tariff) worth(v fit.Vector) (sum float64) {
	for d, price := range t.unit {
		sum += price * float64(max(v[d], 0))
	}
	for _, st := range t.steps {
		sum += st.price * float64(st.lumps(v))
	}
	return sum
}

// split divides the worth of free room into what pods can still use, and what is stranded:
// CPU without the memory to go with it, say.
func (t *tariff) split(free fit.Vector) (usable, stranded float64) {
	worth, usable := 0.0, math.Inf(1)
	for d, price := range t.unit {
		amount := float64(max(free[d], 0))
		worth += price * amount
		if free[d] < t.grain[d] && t.grain[d] > 0 {
			usable = 0
		} else if most := amount * t.yield[d]; most < usable && t.yield[d] > 0 {
			usable = most
		}
	}
	if worth < usable {
		return worth, 0
	}
	return usable, worth - usable
}

// setPrices finds the dual of "the cheapest fractional mix of options that covers the demand".
func (is *island) setPrices(a *Appraisal) {
	demand := is.demand(a)
	var rooms []fit.Vector
	var prices []float64
	for _, sh := range is.shelves {
		for _, o := range sh.options {
			if o.Stock == 0 && o.Price > 0 {
				rooms, prices = append(rooms, is.stepped(o.room)), append(prices, o.Price)
			}
		}
	}
	if len(rooms) == 0 {
		// Nothing can be bought, so the nodes are measured against each other.
		for _, n := range is.nodes {
			if n.Removable && n.Price > 0 {
				rooms, prices = append(rooms, is.stepped(a.room(n))), append(prices, n.Price)
			}
		}
	}
	unit, width := unitPrices(demand, rooms, prices), len(a.boundless)
	is.unit = unit[:width]
	for i, price := range unit[width:] {
		is.steps[i].price = price
	}
	for _, sh := range is.shelves {
		sh.appraise(&is.tariff)
	}
}

// demand is what the pods that can move ask for, less the holes that cost nothing to fill.
func (is *island) demand(a *Appraisal) []float64 {
	width := len(a.boundless) + len(is.steps)
	load, holes := make([]float64, width), make([]float64, width)
	for _, id := range is.classes {
		for d, amount := range is.stepped(a.model.ClassRequests(id)) {
			load[d] += float64(amount) * float64(a.classes[id].count)
		}
	}
	for _, n := range is.nodes {
		if !n.Removable && n.Receives {
			for d, free := range is.stepped(a.State.Free(n.id)) {
				holes[d] += float64(max(free, 0))
			}
		}
	}
	for d := range load {
		load[d] = max(load[d]-holes[d], leastDemand*load[d])
	}
	return load
}

// unitPrices returns the prices that make the demand dearest, without making any room worth more than its price.
func unitPrices(demand []float64, rooms []fit.Vector, prices []float64) []float64 {
	// Each variable is what all the demand for a resource costs, in a unit that keeps the entries near 1.
	width, largest := len(demand), 0.0
	rows, cells := make([][]float64, len(rooms)), make([]float64, len(rooms)*width)
	for i, room := range rooms {
		rows[i] = cells[i*width:][:width]
		scarcest := math.Inf(1)
		for d, amount := range demand {
			if amount > 0 && room[d] > 0 {
				rows[i][d] = float64(room[d]) / amount / prices[i]
				scarcest = min(scarcest, rows[i][d])
			}
		}
		if !math.IsInf(scarcest, 1) {
			largest = max(largest, scarcest)
		}
	}
	if largest == 0 {
		return make([]float64, width)
	}
	for i := range cells {
		cells[i] /= largest
	}
	unit := maximize(rows, width)
	for d, amount := range demand {
		if amount > 0 {
			unit[d] /= amount * largest
		}
	}
	// Rounding in the simplex must not leave a room worth more than its price.
	excess := 1.0
	for i, room := range rooms {
		worth := 0.0
		for d, price := range unit {
			worth += price * float64(room[d])
		}
		excess = max(excess, worth/prices[i])
	}
	for d := range unit {
		unit[d] /= excess
	}
	return unit
}

// studyPods sets the tariff's yield and grain.
func (is *island) studyPods(a *Appraisal) {
	type point struct{ at, weight float64 }
	quantile := func(points []point, share float64) float64 {
		slices.SortFunc(points, func(x, y point) int { return cmp.Compare(x.at, y.at) })
		total := 0.0
		for _, p := range points {
			total += p.weight
		}
		left := share * total
		for _, p := range points {
			if left -= p.weight; left <= 0 {
				return p.at
			}
		}
		return 0
	}
	tailMean := func(points []point, share float64) float64 {
		slices.SortFunc(points, func(x, y point) int { return cmp.Compare(x.at, y.at) })
		total, sum := 0.0, 0.0
		for _, p := range points {
			total += p.weight
		}
		left := share * total
		for _, p := range points {
			taken := min(left, p.weight)
			left, sum = left-taken, sum+taken*p.at
		}
		if sum == 0 {
			return 0
		}
		return sum / (share * total)
	}
	is.yield, is.grain = make([]float64, len(is.unit)), a.vector()
	var values, squares float64
	for _, id := range is.classes {
		c := &a.classes[id]
		values, squares = values+c.value*float64(c.count), squares+c.value*c.value*float64(c.count)
	}
	if values > 0 {
		is.lump = squares / values
	}
	is.meanYield = make([]float64, len(is.unit))
	{
		load, worth := a.vector(), 0.0
		for _, n := range is.nodes {
			load.Add(n.load)
		}
		worth = is.worth(load)
		for d, amount := range load {
			if amount > 0 {
				is.meanYield[d] = worth / float64(amount)
			}
		}
	}
	stride := len(is.classes)/maxSampled + 1
	var needs, sizes []point
	for d := range is.unit {
		needs, sizes = needs[:0], sizes[:0]
		for i := 0; i < len(is.classes); i += stride {
			c, amount := &a.classes[is.classes[i]], float64(a.model.ClassRequests(is.classes[i])[d])
			sizes = append(sizes, point{amount, float64(c.count)})
			if c.worth > 0 {
				needs = append(needs, point{amount / c.worth, c.worth * float64(c.count)})
			}
		}
		if need := tailMean(needs, thriftyShare); need > 0 {
			is.yield[d] = 1 / need
		}
		is.grain[d] = int64(quantile(sizes, smallShare))
	}
}
