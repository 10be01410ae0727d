package pack

import (
	"fmt"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/internal/parallel"
)

// island is a part of the cluster that no pod can leave. Each has its own prices.
type island struct {
	index    int
	nodes    []*node
	classes  []fit.ClassID
	families []*family
	resourcePrices
	// mix has the load and the value of all pods that can move.
	mix podSet
	// yield is the worth that a unit of each resource brings in with the pods that need least
	// of it. Zero means that they need none.
	yield []float64
}

func (is *island) removable(yield func(*node) bool) {
	for _, n := range is.nodes {
		if n.Removable && !yield(n) {
			return
		}
	}
}

// reach is where the pods of some classes could go, if there were room.
type reach struct {
	kinds    []fit.KindID
	families []*family
}

// reachKey tells apart pods that differ in their rules, or in the kinds of resource that they ask for.
type reachKey struct {
	profile fit.ProfileID
	asks    uint64
}

// dimensionsOf has a bit for each resource of which there is some. Resources beyond the 64th share the last.
func dimensionsOf(v fit.Vector) (mask uint64) {
	for d, amount := range v {
		if amount > 0 {
			mask |= 1 << min(d, 63)
		}
	}
	return mask
}

// Island returns a number for the part of the cluster that the kind is in, or -1. Prices matter only within one.
func (a *Appraisal) Island(k fit.KindID) int {
	if is := a.islandOf[k]; is != nil {
		return is.index
	}
	return -1
}

// eachIsland works on the islands side by side, and returns the results by their index.
func eachIsland[T any](a *Appraisal, do func(*island) T) []T {
	results := make([]T, len(a.islands))
	parallel.For(len(results), parallel.Workers(len(results)), func(_, i int) { results[i] = do(a.islands[i]) })
	return results
}

// findIslands joins the kinds of node that some pod could move between.
func (a *Appraisal) findIslands() {
	reaches := a.findReaches()
	sets := partition(lo.Range(a.model.NumKinds()))
	for _, r := range reaches {
		for _, k := range r.kinds {
			sets.join(int(r.kinds[0]), int(k))
		}
	}
	for i := range a.nodes {
		if n := &a.nodes[i]; n.Removable {
			for _, p := range n.Pods {
				sets.join(int(a.State.Kind(n.id)), int(a.class(p).reach.kinds[0]))
			}
		}
	}

	byRoot := make([]*island, a.model.NumKinds())
	for _, id := range a.movable {
		c := &a.classes[id]
		root := sets.find(int(c.reach.kinds[0]))
		if byRoot[root] == nil {
			byRoot[root] = &island{index: len(a.islands)}
			a.islands = append(a.islands, byRoot[root])
		}
		c.island, byRoot[root].classes = byRoot[root], append(byRoot[root].classes, id)
	}
	a.islandOf = lo.Times(len(byRoot), func(k int) *island { return byRoot[sets.find(k)] })
	for i := range a.nodes {
		n := &a.nodes[i]
		if n.island = a.islandOf[a.State.Kind(n.id)]; n.island != nil {
			n.island.nodes = append(n.island.nodes, n)
		}
	}
	a.groupFamilies(reaches)
}

func (a *Appraisal) findReaches() (all []*reach) {
	has := make([]uint64, a.model.NumKinds())
	for _, o := range a.Options {
		has[a.model.OptionKind(o.ID)] |= dimensionsOf(a.model.OptionRoom(o.ID))
	}
	for i := range a.nodes {
		has[a.State.Kind(fit.NodeID(i))] |= dimensionsOf(a.State.Allocatable(fit.NodeID(i)))
	}
	known, byKinds := map[reachKey]*reach{}, map[string]*reach{}
	for _, id := range a.movable {
		c := &a.classes[id]
		key := reachKey{a.model.Profile(c.sample), dimensionsOf(a.model.ClassRequests(id))}
		if c.reach = known[key]; c.reach != nil {
			continue
		}
		c.reach = &reach{}
		for k := range a.model.KindsAdmitting(c.sample) {
			if key.asks&^has[k] == 0 {
				c.reach.kinds = append(c.reach.kinds, k)
			}
		}
		if len(c.reach.kinds) == 0 {
			c.reach.kinds = []fit.KindID{a.State.Kind(a.model.Home(c.sample))}
		}
		kinds := fmt.Sprint(c.reach.kinds)
		if byKinds[kinds] == nil {
			byKinds[kinds], all = c.reach, append(all, c.reach)
		}
		c.reach, known[key] = byKinds[kinds], byKinds[kinds]
	}
	return all
}
