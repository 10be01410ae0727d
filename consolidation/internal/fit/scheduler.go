package fit

import "math/rand/v2"

// Scheduler places pods as kube-scheduler would, on a given set of nodes.
//
// It chooses among all of them. kube-scheduler by default looks at only a share of a large
// cluster, but that is still hundreds of nodes, and strands the same pods about as often.
type Scheduler struct {
	scorer
	s       *State
	rosters []roster // by kind
	kinds   []KindID // whose rosters have nodes
	places  []int32  // by node: where it is in its roster, counting from 1, or 0
	// These are for the pod at hand.
	boards     []*board
	contenders []NodeID
}

// Limits narrow a choice of node. Either may be nil.
type Limits struct {
	Kind func(KindID) bool
	Node func(NodeID) bool
}

func (l Limits) allowKind(k KindID) bool { return l.Kind == nil || l.Kind(k) }
func (l Limits) allowNode(n NodeID) bool { return l.Node == nil || l.Node(n) }

// NewScheduler returns a scheduler that scores by the LeastAllocated strategy, or by MostAllocated.
func NewScheduler(mostAllocated bool) *Scheduler {
	return &Scheduler{scorer: scorer{mostAllocated: mostAllocated}}
}

// Open makes the scheduler place pods in the state, on those of the nodes that are up.
// From then on, pods must come to those nodes and leave them by its Place and Lift.
func (sc *Scheduler) Open(s *State, nodes []NodeID) {
	for _, k := range sc.kinds {
		for _, n := range sc.rosters[k].nodes {
			sc.places[n] = 0
		}
		sc.rosters[k].reset()
	}
	sc.s, sc.kinds = s, sc.kinds[:0]
	sc.rosters, sc.places = extended(sc.rosters, len(s.m.kinds)), extended(sc.places, len(s.nodes))
	for _, n := range nodes {
		if r := &sc.rosters[s.Kind(n)]; s.Up(n) && !sc.uses(n) {
			if len(r.nodes) == 0 {
				sc.kinds = append(sc.kinds, s.Kind(n))
			}
			r.nodes = append(r.nodes, n)
			sc.places[n] = int32(len(r.nodes))
		}
	}
}

// extended returns the list with zero values added, so that it is at least that long.
func extended[T any](list []T, length int) []T {
	return append(list, make([]T, max(length-len(list), 0))...)
}

func (sc *Scheduler) uses(n NodeID) bool { return sc.places[n] > 0 }

// Place puts the pod on the node.
func (sc *Scheduler) Place(p PodID, n NodeID) {
	sc.touch(n)
	sc.s.Place(p, n)
}

// Lift takes the pod off its node.
func (sc *Scheduler) Lift(p PodID) {
	sc.touch(sc.s.At(p))
	sc.s.Lift(p)
}

// rollback undoes what has been placed and lifted since the state's mark.
func (sc *Scheduler) rollback(mark int) {
	for _, st := range sc.s.log[mark:] {
		sc.touch(st.node)
	}
	sc.s.Rollback(mark)
}

// touch notes that the node's room changes.
func (sc *Scheduler) touch(n NodeID) {
	if sc.uses(n) {
		r := &sc.rosters[sc.s.Kind(n)]
		r.changed = append(r.changed, sc.places[n]-1)
	}
}

// Choose returns the node with the best score for the pod, or Nowhere if it fits on none. Ties go to the node met first.
func (sc *Scheduler) Choose(p PodID, within Limits) NodeID { return sc.choose(p, within, nil) }

// choose is Choose with ties between the contenders broken at random, if that is not nil.
func (sc *Scheduler) choose(p PodID, within Limits, random *rand.Rand) NodeID {
	population := sc.findContenders(p, within, random)
	switch len(sc.contenders) {
	case 0:
		return Nowhere
	case 1:
		return sc.contenders[0]
	}
	totals := sc.score(sc.s, p, sc.contenders, population)
	best, ties := 0, 1
	for i := 1; i < len(totals); i++ {
		if totals[i] > totals[best] {
			best, ties = i, 1
		} else if totals[i] == totals[best] && random != nil {
			if ties++; random.IntN(ties) == 0 {
				best = i
			}
		}
	}
	return sc.contenders[best]
}
