package pack

import (
	"cmp"
	"slices"

	"github.com/dovetail/dovetail/internal/fit"
)

var (
	// usualLoss is the share of its price that a well-chosen new node loses for good, to its size and its shape.
	usualLoss = tune("usualLoss", 0.015)
	// inertia favours the fuller of two equally good nodes, by this share of its pods' value.
	inertia = tune("inertia", 0.01)
	// reachableFill is how full the nodes that stay can be expected to get.
	reachableFill = tune("reachableFill", 0.98)
)

// chooseTarget dooms the nodes that would be a poor buy even when full, and those that the pods will not need.
func (is *island) chooseTarget(a *Appraisal) {
	type rated struct {
		*node
		holds, dearness float64
	}
	var order []rated
	needed := 0.0
	for _, n := range is.nodes {
		usable := 0.0
		if n.Receives {
			usable, _ = is.split(a.State.Free(n.id))
		}
		needed += n.value
		switch {
		case n.Leaving:
			n.doomed = true
		case n.Removable:
			holds := n.value + usable*is.premiumOf(n.load, n.value)
			order = append(order, rated{n, holds, dearness(n.Price, n.Toll, n.value, holds)})
		default:
			needed -= reachableFill * usable
		}
	}
	slices.SortStableFunc(order, func(x, y rated) int { return cmp.Compare(x.dearness, y.dearness) })
	for _, n := range order {
		// A node is surplus when the others leave it less than half of what it could hold.
		if n.doomed = needed < n.holds/2 || n.dearness > 1+usualLoss && is.sells(n.Menu); !n.doomed {
			needed -= reachableFill * n.holds
		}
	}
}

// dearness is what it costs to keep a node, for each unit of value that it can hold.
func dearness(price, toll, value, holds float64) float64 {
	if holds <= 0 {
		return 2 + price
	}
	return (price - toll - inertia*value) / holds
}

// premiumOf returns the average premium of some pods, from their load and value.
func (t *tariff) premiumOf(load fit.Vector, value float64) float64 {
	if worth := t.worth(load); worth > 0 {
		return value / worth
	}
	return 1
}

func (is *island) sells(menu Menu) bool {
	return slices.ContainsFunc(is.shelves, func(sh *shelf) bool { return len(sh.menus[menu]) > 0 })
}

// Doomed reports whether the target does without the node.
func (a *Appraisal) Doomed(n fit.NodeID) bool { return a.nodes[n].doomed }
