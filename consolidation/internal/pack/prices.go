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
}

func (r *resourcePrices) worth(v fit.Vector) (sum float64) {
	for d, price := range r.unit {
		sum += price * float64(max(v[d], 0))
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
				rooms, prices = append(rooms, o.room), append(prices, o.Price)
			}
		}
	}
	if len(rooms) == 0 {
		// Nothing can be bought, so the nodes are measured against each other.
		for _, n := range is.nodes {
			if n.Removable && n.Price > 0 {
				rooms, prices = append(rooms, a.room(n)), append(prices, n.Price)
			}
		}
	}
	is.unit = unitPrices(demand, rooms, prices)
	for _, fam := range is.families {
		fam.appraise(&is.resourcePrices)
	}
}

// demand is what the pods that can move ask for, less the holes that cost nothing to fill.
func (is *island) demand(a *Appraisal) []float64 {
	width := len(a.boundless)
	load, holes := make([]float64, width), make([]float64, width)
	for _, id := range is.classes {
		for d, amount := range a.model.ClassRequests(id) {
			load[d] += float64(amount) * float64(a.classes[id].count)
		}
	}
	for _, n := range is.nodes {
		if !n.Removable && n.Receives {
			for d, free := range a.State.Free(n.id) {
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
	unit, _ := maximize(slices.Repeat([]float64{1}, width), rows, slices.Repeat([]float64{1}, len(rows)))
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
