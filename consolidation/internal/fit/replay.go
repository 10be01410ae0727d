package fit

import (
	"math/rand/v2"
	"slices"

	"github.com/samber/lo"
)

// sizeBiases say how much later large pods come in each arrival order, in turn:
// at 0 the order is random, and at 1 a pod's size matters as much as its luck.
// Large pods are stranded when they come late, so biased orders find more of it: in a
// simulation of web-200, 453 of 677 trials strand a pod, and 399 with as many random orders.
var sizeBiases = []float64{1.5, 0, 0.5, 0}

// podsPerLook is how many pods a replay places between asking whether to give up: a few milliseconds of work at most.
const podsPerLook = 64

// Replay is a trial of how kube-scheduler would place some pods, which must be nowhere.
type Replay struct {
	Pods  []PodID
	Nodes []NodeID
	// Seed and the order's number decide each arrival order.
	Seed uint64
	// Abandon, if not nil, is asked now and then whether to give up. The result then means nothing.
	Abandon func() bool
}

func (r *Replay) abandoned() bool { return r.Abandon != nil && r.Abandon() }

// Replays returns a function that places the pods in one arrival order, and returns those left Pending.
// It leaves no trace in the state, and serves until the scheduler is used for something else.
func (sc *Scheduler) Replays(s *State, r Replay) func(order int) (stranded []PodID) {
	sc.Open(s, r.Nodes)
	return func(order int) []PodID {
		if r.abandoned() {
			return nil
		}
		return sc.replay(r, order)
	}
}

// ReplayUntilStranded tries the first count orders, and stops at one that strands a pod. It returns how many it tried.
func (sc *Scheduler) ReplayUntilStranded(s *State, r Replay, count int) (stranded []PodID, tried int) {
	for strandedIn := sc.Replays(s, r); tried < count && len(stranded) == 0; tried++ {
		stranded = strandedIn(tried)
	}
	return stranded, tried
}

func (sc *Scheduler) replay(r Replay, order int) (stranded []PodID) {
	s := sc.s
	defer sc.rollback(s.Mark())
	defer s.Brake(s.Brake(false)) // kube-scheduler knows no brakes
	random := rand.New(rand.NewPCG(r.Seed, uint64(order)))
	pending := arrivals(s.m, r.Pods, sizeBiases[order%len(sizeBiases)], random)
	// One pod's arrival can make way for another, so those refused are tried until none is placed.
	for {
		stranded = pending[:0]
		for i, p := range pending {
			if (i+1)%podsPerLook == 0 && r.abandoned() {
				return nil
			}
			if n := sc.choose(p, Limits{}, random); n != Nowhere {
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

// arrivals measures a pod by how far it is above the smallest, since what all ask for alike makes none of them large.
func arrivals(m *Model, pods []PodID, sizeBias float64, random *rand.Rand) []PodID {
	smallest, largest := m.Boundless(), make(Vector, len(m.resources))
	for _, p := range pods {
		smallest.LowerTo(m.Requests(p))
		largest.RaiseTo(m.Requests(p))
	}
	times := make([]uint64, len(pods))
	for i, p := range pods {
		size := 0.0
		for d, amount := range m.Requests(p) {
			if amount > smallest[d] {
				size = max(size, float64(amount-smallest[d])/float64(largest[d]))
			}
		}
		times[i] = uint64((random.Float64()+sizeBias*size)*(1<<24))<<32 | uint64(p)
	}
	slices.Sort(times)
	return lo.Map(times, func(t uint64, _ int) PodID { return PodID(uint32(t)) })
}
