package pack

import (
	"cmp"
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

// Appraisal is a Problem with a value on each pod.
type Appraisal struct {
	Problem
	model    *fit.Model
	islands  []*island
	islandOf []*island // by fit.KindID; nil if no pod that can move could use it
	nodes    []node    // by fit.NodeID
	classes  []class   // by fit.ClassID
	// movable lists the classes that have pods on removable nodes, or waiting ones.
	movable   []fit.ClassID
	boundless fit.Vector
	unbraked  bool        // headroom and preferences do not apply
	removable map[int]int // by pool: how many nodes with pods may go
	stocked   bool        // some option has a limited stock
}

type node struct {
	*Node
	id     fit.NodeID
	island *island // nil if no pod that can move could use it
	site   fit.SiteID
	load   fit.Vector // of its Pods, if it is removable
	value  float64    // of the same
	grain  float64    // the value of one of them, on average over their value
	// minSaving is what the pass at hand asks for evicting its pods.
	minSaving float64
}

func (n *node) waste() float64 { return n.Price - n.value }

type class struct {
	sample fit.PodID
	count  int
	island *island
	reach  *reach
	// worth is what its requests cost at the island's unit prices. Value adds the
	// premium for a pod that the best buys refuse, or are too small for.
	worth, value float64
	// homeless means that no option holds it.
	homeless bool
	// rank orders the pods of a trial: see rankClasses.
	rank uint32
}

// Appraise prices the problem. It keeps the problem's slices. Its State must not change before ChooseTarget has returned.
func Appraise(p Problem) *Appraisal {
	a := newAppraisal(p, true)
	a.setValues()
	a.rankClasses()
	for _, is := range a.islands {
		is.measureYields(a)
	}
	return a
}

func newAppraisal(p Problem, braked bool) *Appraisal {
	m := p.State.Model()
	a := &Appraisal{Problem: p, model: m, boundless: m.Boundless(), unbraked: !braked}
	a.stocked = slices.ContainsFunc(p.Options, func(o Option) bool { return o.Stock > 0 })
	a.takeInventory()
	a.findIslands()
	return a
}

func (a *Appraisal) setValues() {
	for _, is := range a.islands {
		is.setPrices(a)
	}
	a.valueClasses()
	for i := range a.nodes {
		if n := &a.nodes[i]; n.Removable {
			for _, p := range n.Pods {
				value := a.class(p).value
				n.value, n.grain = n.value+value, n.grain+value*value
			}
			n.grain /= max(n.value, math.SmallestNonzeroFloat64)
		}
	}
	for _, is := range a.islands {
		is.mix = podSet{load: a.vector()}
		for _, n := range is.nodes {
			is.mix.load.Add(n.load)
			is.mix.value += n.value
		}
	}
}

func (a *Appraisal) class(p fit.PodID) *class { return &a.classes[a.model.Class(p)] }

func (a *Appraisal) vector() fit.Vector { return make(fit.Vector, len(a.boundless)) }

func (a *Appraisal) takeInventory() {
	a.nodes, a.classes = make([]node, len(a.Nodes)), make([]class, a.model.NumClasses())
	a.removable = map[int]int{}
	width := len(a.boundless)
	loads := make(fit.Vector, len(a.Nodes)*width)
	for i := range a.Nodes {
		id := fit.NodeID(i)
		n := &a.nodes[i]
		*n = node{Node: &a.Nodes[i], id: id, site: a.model.Site(a.State.Kind(id)), load: loads[i*width:][:width:width]}
		if !n.Removable {
			continue
		}
		a.removable[n.Pool] += min(len(n.Pods), 1)
		for _, p := range n.Pods {
			a.countMovable(p)
			n.load.Add(a.model.Requests(p))
		}
	}
	for _, p := range a.Waiting {
		a.countMovable(p)
	}
}

func (a *Appraisal) countMovable(p fit.PodID) {
	c := a.class(p)
	if c.count++; c.count == 1 {
		c.sample, a.movable = p, append(a.movable, a.model.Class(p))
	}
}

// room returns what the node has for pods that can move, its own among them.
func (a *Appraisal) room(n *node) fit.Vector {
	room := slices.Clone(n.load)
	if n.Receives {
		for d, free := range a.State.Free(n.id) {
			room[d] += max(free, 0)
		}
	}
	return room
}

func (a *Appraisal) valueClasses() {
	for _, id := range a.movable {
		c, requests := &a.classes[id], a.model.ClassRequests(id)
		premium := math.Inf(1)
		for _, fam := range c.reach.families {
			premium = min(premium, fam.premiumFor(requests))
		}
		if c.homeless = math.IsInf(premium, 1); c.homeless {
			premium = 1
		}
		c.worth = c.island.worth(requests)
		c.value = c.worth * premium
	}
}

// rankClasses puts first the pods that only a hole can take, and then the largest.
func (a *Appraisal) rankClasses() {
	size := func(id fit.ClassID) float64 {
		return lo.Ternary(a.classes[id].homeless, math.Inf(1), a.classes[id].value)
	}
	order := slices.SortedFunc(slices.Values(a.movable), func(x, y fit.ClassID) int {
		return cmp.Or(cmp.Compare(size(y), size(x)), cmp.Compare(a.classes[y].value, a.classes[x].value), cmp.Compare(x, y))
	})
	for rank, id := range order {
		a.classes[id].rank = uint32(rank)
	}
}
