package pack

import (
	"cmp"
	"math"
	"slices"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

// Appraisal is a Problem with a value on each pod and a fate for each node.
type Appraisal struct {
	Problem
	model      *fit.Model
	thresholds thresholds
	islands    []*island
	nodes      []node  // by fit.NodeID
	classes    []class // by fit.ClassID
	// movable lists the classes that have pods on removable nodes.
	movable   []fit.ClassID
	boundless fit.Vector
	unbraked  bool        // headroom and preferences do not apply
	removable map[int]int // by pool: how many nodes with pods may go
	stocked   int         // the number of options with a limited stock
}

type node struct {
	*Node
	id     fit.NodeID
	island *island // nil if no pod that can move could use it
	site   fit.SiteID
	load   fit.Vector // of its Pods, if it is removable
	value  float64    // of the same
	// minSaving is the MinSaving and the margin for a full node, for the pass at hand.
	minSaving float64
	fullness  float64 // from 0 to 1: how much of that margin applies
	// leaving nodes are likely to be removed, in this plan or a later one.
	leaving bool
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
	// rank orders the pods of a trial: those with the fewest choices first, then the largest.
	rank uint32
}

// Appraise prices the problem. It keeps the problem's slices, and reads its State only during the call.
func Appraise(p Problem) *Appraisal {
	a := newAppraisal(p, true)
	a.setValues()
	if a.thresholds = exactThresholds; p.Scheduler != nil {
		a.thresholds = scheduledThresholds
	}
	a.rankClasses()
	a.measureFullness()
	a.setMinSavings(Strict)
	for _, is := range a.islands {
		is.studyPods(a)
		is.chooseTarget(a)
	}
	return a
}

func newAppraisal(p Problem, braked bool) *Appraisal {
	m := p.State.Model()
	a := &Appraisal{Problem: p, model: m, boundless: m.Boundless(), unbraked: !braked}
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
		n := &a.nodes[i]
		if n.value = 0; n.Removable {
			for _, pod := range n.Pods {
				n.value += a.class(pod).value
			}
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
			c := a.class(p)
			if c.count++; c.count == 1 {
				c.sample, a.movable = p, append(a.movable, a.model.Class(p))
			}
			n.load.Add(a.model.Requests(p))
		}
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

// rankClasses puts pods that exclude each other ahead of others: a hole saves each of them a node of its own.
func (a *Appraisal) rankClasses() {
	type ranked struct {
		tier  int
		value float64
		id    fit.ClassID
	}
	order := make([]ranked, len(a.movable))
	for i, id := range a.movable {
		c := &a.classes[id]
		order[i] = ranked{2, c.value, id}
		if c.homeless {
			order[i].tier = 0
		} else if a.model.Solitary(c.sample) {
			order[i].tier = 1
		}
	}
	slices.SortFunc(order, func(x, y ranked) int {
		if x.tier != y.tier {
			return x.tier - y.tier
		}
		if x.value != y.value {
			return cmp.Compare(y.value, x.value)
		}
		return int(x.id - y.id)
	})
	for rank, r := range order {
		a.classes[r.id].rank = uint32(rank)
	}
}
