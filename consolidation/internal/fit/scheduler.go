package fit

import (
	"math/rand/v2"
	"slices"
)

// Sample says how many nodes are scored for a pod. kube-scheduler also scores only a sample of a large cluster.
// This one leans to the nodes that its resource scores favour, which if anything uses up the large holes too early.
type Sample uint8

const (
	// SmallSample is for searches. On web-1000, 6, 18 and 54 nodes put 46%, 54% and 83% of the pods
	// on a node with the top score of all, for 10, 18 and 51 visits a pod.
	SmallSample Sample = iota
	// FullSample is the least that kube-scheduler scores. Judged by the small one alone, five times as many plans of web-1000 strand a pod.
	FullSample
)

// Size returns about how many nodes the sample has.
func (s Sample) Size() int { return [...]int{SmallSample: 18, FullSample: 100}[s] }

// The figures are of one plan of a synth cluster. A hit is a pod placed on a node with the top score of all.
const (
	// minSamplePerKind keeps a choice within each kind when kinds are many.
	// On spot-1000, 1, 3 and 9 give 63%, 63% and 65% hits, for 19, 19 and 26 visits.
	minSamplePerKind = 3
	// visitsPerSample is how many nodes are visited for each one wanted, as long as some node has been found.
	// On anti-affinity-2000, 1, 4 and 16 give 78%, 79% and 65% hits, for 18, 24 and 43 visits.
	visitsPerSample = 4
	// maxVisits is how many nodes of each kind Choose visits before it gives up.
	// On anti-affinity-2000, it overlooks a node in 20 of 2,722 calls with 16, and in none with 128.
	maxVisits = 128
)

// Scheduler places pods as kube-scheduler would, on a given set of nodes.
//
// It keeps the nodes of each kind sorted by how full they are. The default
// resource scores add up to a function of the fuller of CPU and memory, so the
// best nodes are at the front and the rest need not be visited.
type Scheduler struct {
	scorer
	sampleSize int
	s          *State
	rankings   [][]rankedNode // by kind
	kinds      []KindID       // whose rankings are in use
	sample     []NodeID
	usable     []KindID
	opened     [][]rankedNode // the rankings as Open left them
	// shortlists are for the classes that the front of the rankings had no node for.
	shortlists map[shortlistKey]shortlist
}

type shortlistKey struct {
	class ClassID
	kind  KindID
}

// shortlist has all nodes of a kind that might still take a class. Placing pods only ever shortens it.
type shortlist struct {
	tried   []NodeID
	untried []rankedNode
}

// rankedNode is a node's rank in the upper half, and the node in the lower, so that they sort by rank.
type rankedNode uint64

func (entry rankedNode) node() NodeID { return NodeID(uint32(entry)) }

// NewScheduler returns a scheduler that scores by the LeastAllocated strategy, or by MostAllocated.
func NewScheduler(mostAllocated bool) *Scheduler {
	return &Scheduler{scorer: scorer{mostAllocated: mostAllocated}, shortlists: map[shortlistKey]shortlist{}}
}

// Open makes the scheduler place pods in the state, on those of the nodes that are up.
func (sc *Scheduler) Open(s *State, nodes []NodeID, sample Sample) {
	sc.s, sc.sampleSize = s, sample.Size()
	clear(sc.shortlists)
	for _, k := range sc.kinds {
		sc.rankings[k] = sc.rankings[k][:0]
	}
	sc.kinds = sc.kinds[:0]
	if len(sc.rankings) < len(s.m.kinds) {
		sc.rankings, sc.opened = make([][]rankedNode, len(s.m.kinds)), make([][]rankedNode, len(s.m.kinds))
	}
	for _, n := range nodes {
		if k := s.Kind(n); s.Up(n) {
			if len(sc.rankings[k]) == 0 {
				sc.kinds = append(sc.kinds, k)
			}
			sc.rankings[k] = append(sc.rankings[k], sc.ranked(n))
		}
	}
	for _, k := range sc.kinds {
		slices.Sort(sc.rankings[k])
		sc.rankings[k] = slices.Compact(sc.rankings[k])
		sc.opened[k] = append(sc.opened[k][:0], sc.rankings[k]...)
	}
}

func (sc *Scheduler) ranked(n NodeID) rankedNode {
	const scale = 1 << 20
	rank := int64(sc.s.freeShare(n) * scale)
	if !sc.mostAllocated {
		rank = scale - rank
	}
	return rankedNode(rank)<<32 | rankedNode(n)
}

// Choose returns the best node for the pod among those allowed, or Nowhere. Ties go to the
// node met first. In a large cluster it gives up early, and may overlook a node that fits.
func (sc *Scheduler) Choose(p PodID, allowed func(NodeID) bool) NodeID {
	population, visited := sc.sampleFront(p, allowed)
	if len(sc.sample) == 0 && visited < population {
		visited = sc.takeSample(p, 1, maxVisits, allowed)
	}
	return sc.best(p, population, visited, nil)
}

// schedule is Choose among all nodes, with ties broken at random. It overlooks no node,
// as long as no pod has been lifted and no node admitted since Open.
func (sc *Scheduler) schedule(p PodID, random *rand.Rand) NodeID {
	population, visited := sc.sampleFront(p, nil)
	if len(sc.sample) == 0 && visited < population {
		visited = sc.sampleShortlists(p)
	}
	return sc.best(p, population, visited, random)
}

func (sc *Scheduler) sampleFront(p PodID, allowed func(NodeID) bool) (population, visited int) {
	admits := &sc.s.m.profile(p).admits
	sc.usable, sc.sample = sc.usable[:0], sc.sample[:0]
	for _, k := range sc.kinds {
		if admits.kinds.has(int32(k)) || admits.exceptions != nil {
			sc.usable = append(sc.usable, k)
			population += len(sc.rankings[k])
		}
	}
	if population == 0 {
		return 0, 0
	}
	wanted := max(sc.sampleSize/len(sc.usable), minSamplePerKind)
	if population <= 2*sc.sampleSize {
		wanted = population
	}
	return population, sc.takeSample(p, wanted, visitsPerSample*wanted, allowed)
}

func (sc *Scheduler) sampleShortlists(p PodID) (visited int) {
	for i := 0; i < len(sc.usable) && len(sc.sample) < minSamplePerKind; i++ {
		visited += sc.sampleShortlist(p, sc.usable[i])
	}
	return visited
}

func (sc *Scheduler) sampleShortlist(p PodID, k KindID) (visited int) {
	of := shortlistKey{sc.s.m.Class(p), k}
	list, known := sc.shortlists[of]
	if !known {
		list.untried = sc.opened[k]
	}
	for i, wholeKind := 0, false; len(sc.sample) < minSamplePerKind && !wholeKind; i++ {
		if i == len(list.tried) && !list.extend(sc.s, sc.s.m.Requests(p)) {
			break
		}
		visited++
		var rule Rule
		switch rule, wholeKind = sc.s.filter(p, list.tried[i]); rule { //nolint:exhaustive // the others can pass for a later pod
		case None:
			sc.sample = append(sc.sample, list.tried[i])
		case Room, HostPort, PodAntiAffinity, ExistingAntiAffinity, notAdmitted:
			list.tried[i] = list.tried[0] // it swaps places with the first, which is then cut off
			list.tried, i = list.tried[1:], i-1
		}
	}
	sc.shortlists[of] = list
	return visited
}

// extend takes up the next node that has the room, and reports whether there is one.
func (l *shortlist) extend(s *State, requests Vector) bool {
	for i, entry := range l.untried {
		if s.Free(entry.node()).Holds(requests) {
			l.tried, l.untried = append(l.tried, entry.node()), l.untried[i+1:]
			return true
		}
	}
	l.untried = nil
	return false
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

// takeSample collects, from the front of each ranking, up to wanted nodes that fit the pod, visiting at most limit.
func (sc *Scheduler) takeSample(p PodID, wanted, limit int, allowed func(NodeID) bool) (visited int) {
	sc.sample = sc.sample[:0]
	requests := sc.s.m.Requests(p)
	for _, k := range sc.usable {
		enough := len(sc.sample) + wanted
		for _, entry := range sc.rankings[k][:min(limit, len(sc.rankings[k]))] {
			visited++
			n := entry.node()
			if !sc.s.Free(n).Holds(requests) || allowed != nil && !allowed(n) {
				continue
			}
			rule, wholeKind := sc.s.filter(p, n)
			if rule == None {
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
	was := sc.ranked(n)
	sc.s.Place(p, n)
	sc.rerank(n, was)
}

// Lift takes the pod off its node.
func (sc *Scheduler) Lift(p PodID) {
	n := sc.s.At(p)
	was := sc.ranked(n)
	sc.s.Lift(p)
	sc.rerank(n, was)
}

func (sc *Scheduler) rerank(n NodeID, was rankedNode) {
	ranking, now := sc.rankings[sc.s.Kind(n)], sc.ranked(n)
	from, listed := slices.BinarySearch(ranking, was)
	if !listed {
		return
	}
	to, _ := slices.BinarySearch(ranking, now)
	if to > from {
		to--
		copy(ranking[from:to], ranking[from+1:])
	} else {
		copy(ranking[to+1:from+1], ranking[to:from])
	}
	ranking[to] = now
}

// Admit adds a node to those that the scheduler uses.
func (sc *Scheduler) Admit(n NodeID) {
	k, entry := sc.s.Kind(n), sc.ranked(n)
	if !slices.Contains(sc.kinds, k) {
		sc.kinds = append(sc.kinds, k)
	}
	if at, listed := slices.BinarySearch(sc.rankings[k], entry); !listed {
		sc.rankings[k] = slices.Insert(sc.rankings[k], at, entry)
	}
}

// Dismiss takes a node out of those that the scheduler uses.
func (sc *Scheduler) Dismiss(n NodeID) {
	k := sc.s.Kind(n)
	if at, listed := slices.BinarySearch(sc.rankings[k], sc.ranked(n)); listed {
		sc.rankings[k] = slices.Delete(sc.rankings[k], at, at+1)
	}
}
