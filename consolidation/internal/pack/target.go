package pack

import (
	"math"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

// maxShapes is about how many an auction tells apart.
const maxShapes = 256

// A cap on evictions is met by a price for each, which is narrowed down to a factor of capPrecision.
// It lies between what the dearest node costs for each of its pods, and capFloor of what the cheapest does.
const (
	capPrecision = 1.05
	capFloor     = 1.0 / 32
)

// target is the cluster that the search is heading for.
type target struct {
	auctions []*auction // by island
	// evictionPrice is the least that each eviction must save, to keep within a cap.
	evictionPrice float64
}

// Quest is how to look for a target.
type Quest struct {
	Seed   uint64
	Effort float64
	// Evictions is the most that the way there may take.
	Evictions int
	// Stop must be safe for concurrent calls.
	Stop func() bool
}

// ChooseTarget decides which nodes are to stay, which to buy, and what each is to take. It returns the passes to make, in order: none if it is stopped.
func (a *Appraisal) ChooseTarget(q Quest) []Aim {
	if q.Stop() {
		return nil
	}
	pods := eachIsland(a, func(is *island) shaping { return is.sortIntoShapes(a, maxShapes, a.originOf) })
	if q.Stop() {
		return nil
	}
	aim := func(evictionPrice float64) target {
		return target{evictionPrice: evictionPrice, auctions: eachIsland(a, func(is *island) *auction {
			au := is.newAuction(a, pods[is.index], evictionPrice, q)
			au.run(int(q.Effort*a.ambition().turnsOn(is)), q.Stop)
			return au
		})}
	}
	if a.target = aim(0); a.target.evictions() > q.Evictions {
		a.target = a.aimWithinCap(aim, q)
	}
	if q.Stop() {
		return nil
	}
	for n := range a.target.leaving {
		n.leaving = true
	}
	if a.Small() && lo.EveryBy(lo.Keys(a.removable), func(pool int) bool { return a.removable[pool] <= a.Budgets[pool] }) {
		return []Aim{Free} // one plan can go straight to the end, and the target only says which holes to fill last
	}
	return []Aim{Strict, Free}
}

// aimWithinCap returns the target at the lowest price that keeps to the cap.
func (a *Appraisal) aimWithinCap(aim func(evictionPrice float64) target, q Quest) target {
	perPod := lo.FilterMap(a.Nodes, func(n Node, _ int) (float64, bool) {
		return n.Price / float64(len(n.Pods)), n.Price > 0 && len(n.Pods) > 0
	})
	low, best := capFloor*lo.Min(perPod), aim(lo.Max(perPod))
	for best.evictionPrice > capPrecision*low && !q.Stop() {
		if t := aim(math.Sqrt(low * best.evictionPrice)); t.evictions() <= q.Evictions {
			best = t
		} else {
			low = t.evictionPrice
		}
	}
	return best
}

// leaving yields the nodes that the target does without.
func (t target) leaving(yield func(*node) bool) {
	for _, au := range t.auctions {
		for _, h := range au.holders {
			if h.node != nil && (!h.open || h.node.Leaving) && !yield(h.node) {
				return
			}
		}
	}
}

func (t target) evictions() (count int) {
	for n := range t.leaving {
		count += len(n.Pods)
	}
	return count
}

// Leaving reports whether the node is likely to be removed, in this plan or a later one.
func (a *Appraisal) Leaving(n fit.NodeID) bool { return a.nodes[n].leaving }

// originOf keeps a pod whose zone matters to others in its own. Commands whose pods do not stray cannot upset each other's spread.
func (a *Appraisal) originOf(p fit.PodID, n *node) (origin, bool) {
	return origin{reach: a.class(p).reach, menu: n.Menu, site: lo.Ternary(a.model.Zonal(p), n.site, anySite)}, true
}
