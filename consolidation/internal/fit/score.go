package fit

import (
	"math"
	"slices"

	"github.com/samber/lo"
)

// The weights of kube-scheduler's default profile. The two resource scores weigh 1.
const (
	weightTaints       = 3
	weightNodeAffinity = 2
	weightSpread       = 2
	weightPodAffinity  = 2
	maxScore           = 100
)

// What the allocation score assumes of a pod that requests no CPU or no memory.
var assumedRequests = [2]int64{CPU: 100, Memory: 200 << 20}

// paddingOf returns what scoring adds for CPU or memory that is not requested.
func paddingOf(requests Vector) (padding [2]int64) {
	for d, assumed := range assumedRequests {
		if requests[d] == 0 {
			padding[d] = assumed
		}
	}
	return padding
}

// scoring is what other pods do to the scores of a class.
type scoring struct {
	spread    []spreadRule
	byDefault bool // spread is kube-scheduler's default, which overlooks missing labels
	terms     []weightedTerm
}

// weightedTerm adds weight to a node's affinity score for each pod counted in its domain.
type weightedTerm struct {
	counter counterID
	weight  int32
}

// scorer ranks the nodes on which a pod fits. Most scores are relative to the other nodes ranked.
type scorer struct {
	mostAllocated bool
	totals, raw   []int32
	skews         []float64
	domains       []int32
}

// score returns the total of each node. The result is valid until the next call.
// The nodes may be only some of those on which the pod fits, which are population in all. The state must have caught up.
func (sc *scorer) score(s *State, p PodID, nodes []NodeID, population int) []int32 {
	c := s.m.class(p)
	sc.totals, sc.raw = sc.totals[:0], slices.Grow(sc.raw[:0], len(nodes))[:len(nodes)]
	for _, n := range nodes {
		sc.totals = append(sc.totals, sc.resources(s, c.requests, n))
	}
	pr := &s.m.profiles[c.profile]
	if pr.softTaints != nil {
		for i, n := range nodes {
			sc.raw[i] = pr.softTaints[s.Kind(n)]
		}
		sc.addScaled(-weightTaints, 0)
	}
	if len(pr.preferences) > 0 {
		clear(sc.raw)
		for i, n := range nodes {
			for j := range pr.preferences {
				if pr.preferences[j].nodes.has(n, s.Kind(n)) {
					sc.raw[i] += pr.preferences[j].weight
				}
			}
		}
		sc.addScaled(weightNodeAffinity, 0)
	}
	if len(c.scoring.terms) > 0 {
		clear(sc.raw)
		for i, n := range nodes {
			for _, term := range c.scoring.terms {
				sc.raw[i] += term.weight * s.countAt(term.counter, n)
			}
		}
		sc.addScaled(weightPodAffinity, slices.Min(sc.raw))
	}
	if len(c.scoring.spread) > 0 {
		sc.addSpread(s, &c.scoring, nodes, population)
	}
	return sc.totals
}

// resources is upstream's NodeResourcesFit plus NodeResourcesBalancedAllocation: from 0 to twice maxScore.
func (sc *scorer) resources(s *State, requests Vector, n NodeID) int32 {
	nd, free, padding := &s.nodes[n], s.Free(n), paddingOf(requests)
	var used [2]float64
	var allocation int32
	for d := range used {
		size := max(nd.size[d], 1)
		left := min(max(free[d]-requests[d], 0), size)
		used[d] = 1 - float64(left)/float64(size)
		left = max(left-nd.padding[d]-padding[d], 0)
		if sc.mostAllocated {
			left = size - left
		}
		allocation += int32(float64(left) * maxScore / float64(size))
	}
	if requests[CPU] == 0 && requests[Memory] == 0 {
		return allocation / 2
	}
	return allocation/2 + int32((1-math.Abs(used[CPU]-used[Memory])/2)*maxScore)
}

// addScaled adds the raw scores, stretched so that floor is 0 and the highest is maxScore.
func (sc *scorer) addScaled(weight, floor int32) {
	if span := int64(slices.Max(sc.raw) - floor); span > 0 {
		for i, raw := range sc.raw {
			sc.totals[i] += weight * int32(maxScore*int64(raw-floor)/span)
		}
	}
}

func (sc *scorer) addSpread(s *State, scoring *scoring, nodes []NodeID, population int) {
	sc.skews = slices.Grow(sc.skews[:0], len(nodes))[:len(nodes)]
	clear(sc.skews)
	for _, r := range scoring.spread {
		key, t := s.m.counters[r.counter].key, &s.tallies[r.counter]
		weight := topologyWeight(sc.countDomains(s, key, nodes, population))
		last, count := int32(noDomain), int32(0)
		for i, n := range nodes {
			domain := s.domain(key, n)
			if domain == noDomain {
				if !scoring.byDefault {
					sc.skews[i] = math.Inf(-1) // it scores nothing
				}
				continue
			}
			if domain != last {
				last, count = domain, t.count(domain)
			}
			sc.skews[i] += float64(count)*weight + float64(r.maxSkew-1)
		}
	}
	lowest, highest := int32(math.MaxInt32), int32(0)
	for i, skew := range sc.skews {
		if skew >= 0 {
			sc.raw[i] = int32(skew + 0.5)
			lowest, highest = min(lowest, sc.raw[i]), max(highest, sc.raw[i])
		}
	}
	for i, raw := range sc.raw {
		switch {
		case sc.skews[i] < 0:
		case raw == lowest:
			sc.totals[i] += weightSpread * maxScore
		default:
			sc.totals[i] += weightSpread * (maxScore * (highest + lowest - raw) / highest)
		}
	}
}

func (sc *scorer) countDomains(s *State, key keyID, nodes []NodeID, population int) int {
	if key < 0 {
		return population
	}
	sc.domains = sc.domains[:0]
	last := KindID(-1)
	for _, n := range nodes {
		if k := s.Kind(n); k != last {
			last = k
			if domain := s.domain(key, n); !slices.Contains(sc.domains, domain) {
				sc.domains = append(sc.domains, domain)
			}
		}
	}
	return len(sc.domains)
}

// topologyWeight makes a pod weigh more where domains are many, and so counts are low.
func topologyWeight(domains int) float64 { return math.Log(float64(domains + 2)) }

// Favourites returns the nodes to which kube-scheduler would give the pod the highest score, of all on which it fits.
func (s *State) Favourites(p PodID, mostAllocated bool) []NodeID {
	feasible := lo.Filter(lo.RangeFrom(NodeID(0), len(s.nodes)), func(n NodeID, _ int) bool { return s.Fits(p, n) })
	if len(feasible) == 0 {
		return nil
	}
	s.catchUp()
	totals := (&scorer{mostAllocated: mostAllocated}).score(s, p, feasible, len(feasible))
	top := slices.Max(totals)
	return lo.Filter(feasible, func(_ NodeID, i int) bool { return totals[i] == top })
}
