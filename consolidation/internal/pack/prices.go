package pack

import (
	"math"
	"slices"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

// leastDemand keeps a resource priced when the holes of nodes that stay could, on paper, hold all of it.
// Leaving the holes out altogether lowers the bound on 22 of 150 generated clusters, by 2.8% over all.
const leastDemand = 0.1

// resourcePrices says what resources are worth on one island.
type resourcePrices struct {
	// unit is a price for each resource, at which no option is worth more than it costs.
	unit []float64
	// steps have prices in the same way. Only the lower bound uses them.
	steps []step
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
func (t *resourcePrices) stepped(v fit.Vector) fit.Vector {
	v = slices.Clip(v)
	for _, st := range t.steps {
		v = append(v, st.lumps(v))
	}
	return v
}

func (t *resourcePrices) worth(v fit.Vector) (sum float64) {
	for d, price := range t.unit {
		sum += price * float64(max(v[d], 0))
	}
	for _, st := range t.steps {
		sum += st.price * float64(st.lumps(v))
	}
	return sum
}

// setPrices finds the dual of "the cheapest fractional mix of options that covers the demand".
func (is *island) setPrices(a *Appraisal) {
	demand := is.demand(a)
	var rooms []fit.Vector
	var prices []float64
	for _, fam := range is.families {
		for _, o := range fam.options {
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
	for _, fam := range is.families {
		fam.appraise(&is.resourcePrices)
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
		excess = max(excess, (&resourcePrices{unit: unit}).worth(room)/prices[i])
	}
	for d := range unit {
		unit[d] /= excess
	}
	return unit
}
