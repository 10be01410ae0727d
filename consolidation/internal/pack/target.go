package pack

import (
	"math"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/internal/parallel"
)

// maxShapes is about how many an auction tells apart.
const maxShapes = 256

// A cap on evictions is met by a price for each, which is narrowed down to a factor of capPrecision.
// It lies between what the dearest node costs for each of its pods, and capFloor of what the cheapest does.
const (
	capPrecision = 1.05
	capFloor     = 1.0 / 32
)

// ambition is how hard the search tries, which depends on who places the pods.
type ambition struct {
	// evictionShare is what an eviction must save, as a share of the value of the island's average pod.
	evictionShare float64
	// turns, times the root of an island's nodes, is how many its auction has.
	turns float64
	// markup is added to what is bought, as a share of its price, for being filled less well than planned.
	markup float64
	// inertia times its share of the island is what a node's pods are worth more on it than elsewhere. An auction errs by about
	// one node, so without it each plan would give up large nodes that the last had bought.
	inertia float64
	// buysFirst launches the target's nodes before it fills the holes, while the budgets and the waste can still pay for large ones.
	buysFirst bool
}

var (
	// At an evictionShare of 0.165, web-5000 costs 0.4% more for 7% fewer evictions. With a third of the turns, web-1000 costs 0.3% more.
	// Without buysFirst, zones costs 0.7% more.
	exactAmbition = ambition{evictionShare: 0.15, turns: 500, inertia: 1, buysFirst: true}
	// A scheduler fills nodes less well, so a target that costs as little needs more evictions. Without inertia, spot takes 77% more of them.
	scheduledAmbition = ambition{evictionShare: 0.07, turns: 85, markup: 0.01, inertia: 2}
)

// leastTurns is how many each node of a large island gets.
const leastTurns = 4

func (a *Appraisal) ambition() ambition {
	return lo.Ternary(a.Scheduler == nil, exactAmbition, scheduledAmbition)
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

// ChooseTarget decides which nodes are to stay, which to buy, and what each is to take.
func (a *Appraisal) ChooseTarget(q Quest) {
	a.onEachIsland(func(is *island) { is.shapes = is.sortIntoShapes(a, maxShapes, a.originOf) })
	if a.aimAt(0, q) <= q.Evictions {
		return
	}
	perPod := lo.FilterMap(a.Nodes, func(n Node, _ int) (float64, bool) {
		return n.Price / float64(len(n.Pods)), n.Price > 0 && len(n.Pods) > 0
	})
	low, high := capFloor*lo.Min(perPod), lo.Max(perPod)
	for high > capPrecision*low && !q.Stop() {
		if middle := math.Sqrt(low * high); a.aimAt(middle, q) <= q.Evictions {
			high = middle
		} else {
			low = middle
		}
	}
	a.aimAt(high, q)
}

// Leaving reports whether the node is likely to be removed, in this plan or a later one.
func (a *Appraisal) Leaving(n fit.NodeID) bool { return a.nodes[n].leaving }

// aimAt chooses the target at which an eviction costs at least so much, and returns its evictions.
func (a *Appraisal) aimAt(evictionPrice float64, q Quest) (evictions int) {
	a.onEachIsland(func(is *island) {
		is.setMargins(a, evictionPrice)
		is.target = is.newAuction(a, q.Seed)
		size := float64(len(is.target.holders))
		is.target.run(int(q.Effort*max(a.ambition().turns*math.Sqrt(size), leastTurns*size)), q.Stop)
		for _, n := range is.nodes {
			n.leaving = n.Leaving || n.holder != nil && !n.holder.open
		}
	})
	return lo.SumBy(a.nodes, func(n node) int { return lo.Ternary(n.leaving && n.Removable, len(n.Pods), 0) })
}

func (a *Appraisal) onEachIsland(do func(*island)) {
	parallel.For(len(a.islands), parallel.Workers(len(a.islands)), func(_, i int) { do(a.islands[i]) })
}

// originOf keeps a pod whose zone matters to others in its own. Commands whose pods do not stray cannot upset each other's spread.
func (a *Appraisal) originOf(p fit.PodID, n *node) (origin, bool) {
	return origin{reach: a.class(p).reach, menu: n.Menu, site: lo.Ternary(a.model.Zonal(p), n.site, anySite)}, true
}

// setMargins prices the evictions of the nodes that have no price of their own for them, and all at no less than so much.
func (is *island) setMargins(a *Appraisal, least float64) {
	usual := a.ambition().evictionShare * is.mix.value / float64(max(is.mix.load[fit.Slots], 1))
	for n := range is.removable {
		n.margin = max(lo.Ternary(n.PricesEvictions, 0, usual), least) * float64(len(n.Pods))
	}
}
