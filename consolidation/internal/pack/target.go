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

// Target is the cluster that the search is heading for.
type Target struct {
	*Appraisal
	// Aims are the passes that lead there, in order.
	Aims     []Aim
	auctions []*auction // by island
	leaving  []bool     // by fit.NodeID
	register
	// evictions is what the way there takes, and evictionPrice the least that each must save, to keep within a cap.
	evictions     int
	evictionPrice float64
}

// register finds each pod and node in its island's auction.
type register struct {
	shapeOf  []shapeID // by fit.PodID
	holderOf []*holder // by fit.NodeID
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

func (a *Appraisal) leavesAnyway(n fit.NodeID) bool { return a.Nodes[n].Leaving }

// NoTarget does without only the nodes that go in any case. It is for a Free pass.
func (a *Appraisal) NoTarget() *Target {
	return &Target{Appraisal: a, leaving: lo.Map(a.Nodes, func(n Node, _ int) bool { return n.Leaving })}
}

// ChooseTarget decides which nodes are to stay, which to buy, and what each is to take. If it is stopped, it returns NoTarget.
func (a *Appraisal) ChooseTarget(q Quest) *Target {
	if q.Stop() {
		return a.NoTarget()
	}
	pods := eachIsland(a, func(is *island) shaping { return is.sortIntoShapes(a, maxShapes, a.originOf) })
	if q.Stop() {
		return a.NoTarget()
	}
	t := a.targetAt(0, pods, q)
	if t.evictions > q.Evictions {
		t = a.targetWithinCap(pods, q)
	}
	if q.Stop() {
		return a.NoTarget()
	}
	t.register, t.Aims = t.newRegister(), []Aim{Strict, Free}
	if a.Small() && lo.EveryBy(lo.Keys(a.removable), func(pool int) bool { return a.removable[pool] <= a.Budgets[pool] }) {
		t.Aims = []Aim{Free} // one plan can go straight to the end, and the target only says which holes to fill last
	}
	return t
}

func (t *Target) newRegister() register {
	r := register{make([]shapeID, t.model.NumPods()), make([]*holder, len(t.nodes))}
	for _, au := range t.auctions {
		for _, h := range au.holders {
			if h.node != nil {
				r.holderOf[h.node.id] = h
				for i, id := range h.own {
					r.shapeOf[h.node.Pods[i]] = id
				}
			}
		}
	}
	return r
}

// targetAt holds an auction on each island, whose pods are given by its index.
func (a *Appraisal) targetAt(evictionPrice float64, pods []shaping, q Quest) *Target {
	t := a.NoTarget()
	t.evictionPrice, t.auctions = evictionPrice, eachIsland(a, func(is *island) *auction {
		au := is.newAuction(a, pods[is.index], evictionPrice, q)
		au.run(int(q.Effort*a.ambition().turnsOn(is)), q.Stop)
		return au
	})
	for _, au := range t.auctions {
		for _, h := range au.holders {
			if n := h.node; n != nil && n.Removable && (!h.open || n.Leaving) {
				t.leaving[n.id], t.evictions = true, t.evictions+len(n.Pods)
			}
		}
	}
	return t
}

// targetWithinCap returns the target at the lowest price that keeps to the cap.
func (a *Appraisal) targetWithinCap(pods []shaping, q Quest) *Target {
	perPod := lo.FilterMap(a.Nodes, func(n Node, _ int) (float64, bool) {
		return n.Price / float64(len(n.Pods)), n.Price > 0 && len(n.Pods) > 0
	})
	low, best := capFloor*lo.Min(perPod), a.targetAt(lo.Max(perPod), pods, q)
	for q.Evictions > 0 && best.evictionPrice > capPrecision*low && !q.Stop() {
		if t := a.targetAt(math.Sqrt(low*best.evictionPrice), pods, q); t.evictions <= q.Evictions {
			best = t
		} else {
			low = t.evictionPrice
		}
	}
	return best
}

// Capped reports whether the cap on evictions has kept it from a cheaper one.
func (t *Target) Capped() bool { return t.evictionPrice > 0 }

// Leaving reports whether the node is likely to be removed, in this plan or a later one.
func (t *Target) Leaving(n fit.NodeID) bool { return t.leaving[n] }

// originOf keeps a pod whose zone matters to others in its own. Commands whose pods keep to it cannot upset each other's spread.
func (a *Appraisal) originOf(p fit.PodID, n *node) (origin, bool) {
	return origin{reach: a.class(p).reach, menu: n.Menu, site: lo.Ternary(a.model.Zonal(p), n.site, anySite)}, true
}
