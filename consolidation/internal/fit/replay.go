package fit

import (
	"cmp"
	"math/rand/v2"
	"slices"
)

// leanings say how much later large pods come in each arrival order, in turn:
// at 0 the order is random, and at 1 a pod's size matters as much as its luck.
// Large pods are stranded when they come late, so a few leaning orders find
// what would take very many random ones.
var leanings = []float64{1.5, 0, 0.5, 0}

// Replay is a trial of how kube-scheduler would place some pods, which must be nowhere.
type Replay struct {
	Pods  []PodID
	Nodes []NodeID
	// Seed and the order's number decide each arrival order.
	Seed uint64
	// Abandon, if not nil, is asked now and then whether to give up. The result then means nothing.
	Abandon func() bool
}

// Replay places the pods in one arrival order and returns those left Pending. It leaves no trace in the state.
func (sc *Scheduler) Replay(s *State, r Replay, order int) (stranded []PodID) {
	sc.Open(s, r.Nodes)
	return sc.replay(r, order)
}

// ReplayUntilStranded tries the first count orders, and stops at one that strands a pod. It returns how many it tried.
func (sc *Scheduler) ReplayUntilStranded(s *State, r Replay, count int) (stranded []PodID, tried int) {
	sc.Open(s, r.Nodes)
	sc.opening = sc.opening[:0]
	for _, k := range sc.kinds {
		sc.opening = append(sc.opening, sc.lanes[k]...)
	}
	for ; tried < count && len(stranded) == 0; tried++ {
		seats := sc.opening
		for _, k := range sc.kinds {
			seats = seats[copy(sc.lanes[k], seats):]
		}
		clear(sc.shortlists)
		stranded = sc.replay(r, tried)
	}
	return stranded, tried
}

func (sc *Scheduler) replay(r Replay, order int) (stranded []PodID) {
	s := sc.s
	defer s.Rollback(s.Mark())
	defer s.Brake(s.Brake(false)) // kube-scheduler knows no brakes
	random := rand.New(rand.NewPCG(r.Seed, uint64(order)))
	pending := s.m.arrivals(r.Pods, leanings[order%len(leanings)], random)
	// One pod's arrival can make way for another, so those refused are tried until none is placed.
	for {
		stranded = pending[:0]
		for i, p := range pending {
			if (i+1)%itemsPerTask == 0 && r.Abandon != nil && r.Abandon() {
				return nil
			}
			if n := sc.schedule(p, random); n != Nowhere {
				sc.Place(p, n)
			} else {
				stranded = append(stranded, p)
			}
		}
		if len(stranded) == len(pending) || !slices.ContainsFunc(stranded, s.m.Topological) {
			return stranded
		}
		pending = stranded
	}
}

func (m *Model) arrivals(pods []PodID, leaning float64, random *rand.Rand) []PodID {
	largest := make(Vector, len(m.resources))
	for _, p := range pods {
		largest.RaiseTo(m.Requests(p))
	}
	times := make([]uint64, len(pods))
	for i, p := range pods {
		size := 0.0
		for d, amount := range m.Requests(p) {
			if d != Slots && amount > 0 {
				size = max(size, float64(amount)/float64(largest[d]))
			}
		}
		times[i] = uint64((random.Float64()+leaning*size)*(1<<24))<<32 | uint64(p)
	}
	slices.Sort(times)
	order := make([]PodID, len(pods))
	for i, t := range times {
		order[i] = PodID(uint32(t))
	}
	return order
}

// Abounds reports whether each pod of the change fits on more of the nodes than its
// other pods and some rivals can take, so that no order of arrival need be tried. It leaves no trace.
func (s *State) Abounds(c *Change, nodes []NodeID, rivals int) bool {
	if len(nodes) < len(c.Moves)+rivals {
		return false
	}
	defer s.Rollback(s.Mark())
	defer s.Brake(s.Brake(false))
	firstBin, last := s.Prepare(c), ClassID(-1)
	for _, mv := range c.Moves {
		class := s.m.class(mv.Pod)
		if class.affine {
			return false
		}
		if s.m.Class(mv.Pod) != last || class.topological || s.m.pods[mv.Pod].attaches {
			missing := len(c.Moves) + rivals
			for i := 0; missing > 0; i++ {
				if len(nodes)-i < missing {
					return false
				}
				if s.Fits(mv.Pod, nodes[i]) {
					missing--
				}
			}
		}
		// Which zones are open to a pod depends on those before it.
		if last = s.m.Class(mv.Pod); class.zonal {
			s.Place(mv.Pod, mv.To.Node(firstBin))
		}
	}
	return true
}

// SortByRoom puts first the nodes with the most CPU free, which is where Abounds is quickest to succeed.
func (s *State) SortByRoom(nodes []NodeID) {
	slices.SortFunc(nodes, func(a, b NodeID) int { return cmp.Or(cmp.Compare(s.Free(b)[CPU], s.Free(a)[CPU]), int(a-b)) })
}
