package fit

import (
	"math/rand/v2"
	"slices"
)

const (
	// sampleSize is about how many nodes are scored for a pod. kube-scheduler also scores
	// only a sample of a large cluster. This one leans to the nodes that its resource
	// scores favour, which if anything uses up the large holes too early.
	sampleSize = 18
	// minSamplePerKind keeps a choice within each kind when kinds are many.
	minSamplePerKind = 3
	// patience is how many nodes are visited for each one wanted, as long as some node has been found.
	patience = 4
	// farthest is how many nodes of each kind Choose visits before it gives up.
	farthest = 128
)

// Scheduler places pods as kube-scheduler would, on a given set of nodes.
//
// It keeps the nodes of each kind sorted by how full they are. The default
// resource scores add up to a function of the fuller of CPU and memory, so the
// best nodes are at the front and the rest need not be visited.
type Scheduler struct {
	scorer
	s       *State
	lanes   [][]seat // by kind
	kinds   []KindID // whose lanes are in use
	sample  []NodeID
	usable  []KindID
	opening []seat // the lanes as Open left them
	// shortlists holds, for each class that the front of the lanes had no node for, all that might still take it.
	// Placing pods only ever shortens them.
	shortlists map[ClassID][]NodeID
}

// seat is a node's rank in the upper half, and the node in the lower, so that seats sort by rank.
type seat uint64

func (st seat) node() NodeID { return NodeID(uint32(st)) }

// NewScheduler returns a scheduler that scores by the LeastAllocated strategy, or by MostAllocated.
func NewScheduler(mostAllocated bool) *Scheduler {
	return &Scheduler{scorer: scorer{mostAllocated: mostAllocated}, shortlists: map[ClassID][]NodeID{}}
}

// Open makes the scheduler place pods in the state, on those of the nodes that are up.
func (sc *Scheduler) Open(s *State, nodes []NodeID) {
	sc.s = s
	clear(sc.shortlists)
	for _, k := range sc.kinds {
		sc.lanes[k] = sc.lanes[k][:0]
	}
	if sc.kinds = sc.kinds[:0]; len(sc.lanes) < len(s.m.kinds) {
		sc.lanes = make([][]seat, len(s.m.kinds))
	}
	for _, n := range nodes {
		if k := s.Kind(n); s.Up(n) {
			if len(sc.lanes[k]) == 0 {
				sc.kinds = append(sc.kinds, k)
			}
			sc.lanes[k] = append(sc.lanes[k], sc.seatOf(n))
		}
	}
	for _, k := range sc.kinds {
		slices.Sort(sc.lanes[k])
		sc.lanes[k] = slices.Compact(sc.lanes[k])
	}
}

func (sc *Scheduler) seatOf(n NodeID) seat {
	const scale = 1 << 20
	rank := int64(sc.s.freeShare(n) * scale)
	if !sc.mostAllocated {
		rank = scale - rank
	}
	return seat(rank)<<32 | seat(n)
}

// Choose returns the best node for the pod among those allowed, or Nowhere. Ties go to the
// node met first. In a large cluster it gives up early, and may overlook a node that fits.
func (sc *Scheduler) Choose(p PodID, allowed func(NodeID) bool) NodeID {
	population, visited := sc.sampleFront(p, allowed)
	if len(sc.sample) == 0 && visited < population {
		visited = sc.takeSample(p, 1, farthest, allowed)
	}
	return sc.best(p, population, visited, nil)
}

// schedule is Choose among all nodes, with ties broken at random. It overlooks no node,
// as long as no pod has been lifted and no node admitted since Open.
func (sc *Scheduler) schedule(p PodID, random *rand.Rand) NodeID {
	population, visited := sc.sampleFront(p, nil)
	if len(sc.sample) == 0 && visited < population {
		visited = sc.sampleShortlist(p)
	}
	return sc.best(p, population, visited, random)
}

func (sc *Scheduler) sampleFront(p PodID, allowed func(NodeID) bool) (population, visited int) {
	admits := &sc.s.m.profile(p).admits
	sc.usable, sc.sample = sc.usable[:0], sc.sample[:0]
	for _, k := range sc.kinds {
		if admits.kinds.has(int32(k)) || admits.exceptions != nil {
			sc.usable = append(sc.usable, k)
			population += len(sc.lanes[k])
		}
	}
	if population == 0 {
		return 0, 0
	}
	wanted := max(sampleSize/len(sc.usable), minSamplePerKind)
	if population <= 2*sampleSize {
		wanted = population
	}
	return population, sc.takeSample(p, wanted, patience*wanted, allowed)
}

func (sc *Scheduler) sampleShortlist(p PodID) (visited int) {
	class := sc.s.m.Class(p)
	list, known := sc.shortlists[class]
	if !known {
		requests := sc.s.m.Requests(p)
		for _, k := range sc.usable {
			for _, st := range sc.lanes[k] {
				if sc.s.Free(st.node()).Holds(requests) {
					list = append(list, st.node())
				}
			}
		}
	}
	// A node that is struck off swaps places with the first, which is then cut off.
	for i := 0; i < len(list) && len(sc.sample) < minSamplePerKind; i++ {
		visited++
		switch rule, _ := sc.s.filter(p, list[i]); rule { //nolint:exhaustive // the others can pass for a later pod
		case None:
			sc.sample = append(sc.sample, list[i])
		case Room, HostPort, PodAntiAffinity, ExistingAntiAffinity, notAdmitted:
			list[i] = list[0]
			list, i = list[1:], i-1
		}
	}
	sc.shortlists[class] = list
	return visited
}

func (sc *Scheduler) best(p PodID, population, visited int, random *rand.Rand) NodeID {
	switch len(sc.sample) {
	case 0:
		return Nowhere
	case 1:
		return sc.sample[0]
	}
	totals := sc.score(sc.s, p, sc.sample, population*len(sc.sample)/visited)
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
	return sc.sample[best]
}

// takeSample collects, from the front of each lane, up to wanted nodes that fit the pod, visiting at most limit.
func (sc *Scheduler) takeSample(p PodID, wanted, limit int, allowed func(NodeID) bool) (visited int) {
	sc.sample = sc.sample[:0]
	requests := sc.s.m.Requests(p)
	for _, k := range sc.usable {
		enough := len(sc.sample) + wanted
		for _, st := range sc.lanes[k][:min(limit, len(sc.lanes[k]))] {
			visited++
			n := st.node()
			if !sc.s.Free(n).Holds(requests) {
				continue
			}
			rule, wholeKind := sc.s.filter(p, n)
			if rule == None && (allowed == nil || allowed(n)) {
				sc.sample = append(sc.sample, n)
			}
			if wholeKind || len(sc.sample) == enough {
				break
			}
		}
	}
	return visited
}

// Place puts the pod on one of the scheduler's nodes.
func (sc *Scheduler) Place(p PodID, n NodeID) {
	was := sc.seatOf(n)
	sc.s.Place(p, n)
	sc.reseat(n, was)
}

// Lift takes the pod off its node.
func (sc *Scheduler) Lift(p PodID) {
	n := sc.s.At(p)
	was := sc.seatOf(n)
	sc.s.Lift(p)
	sc.reseat(n, was)
}

func (sc *Scheduler) reseat(n NodeID, was seat) {
	lane, now := sc.lanes[sc.s.Kind(n)], sc.seatOf(n)
	from, listed := slices.BinarySearch(lane, was)
	if !listed {
		return
	}
	to, _ := slices.BinarySearch(lane, now)
	if to > from {
		to--
		copy(lane[from:to], lane[from+1:])
	} else {
		copy(lane[to+1:from+1], lane[to:from])
	}
	lane[to] = now
}

// Admit adds a node to those that the scheduler uses.
func (sc *Scheduler) Admit(n NodeID) {
	k, st := sc.s.Kind(n), sc.seatOf(n)
	if !slices.Contains(sc.kinds, k) {
		sc.kinds = append(sc.kinds, k)
	}
	if at, listed := slices.BinarySearch(sc.lanes[k], st); !listed {
		sc.lanes[k] = slices.Insert(sc.lanes[k], at, st)
	}
}

// Dismiss takes a node out of those that the scheduler uses.
func (sc *Scheduler) Dismiss(n NodeID) {
	k := sc.s.Kind(n)
	if at, listed := slices.BinarySearch(sc.lanes[k], sc.seatOf(n)); listed {
		sc.lanes[k] = slices.Delete(sc.lanes[k], at, at+1)
	}
}
