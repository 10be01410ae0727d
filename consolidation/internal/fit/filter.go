package fit

import "github.com/samber/lo"

// Rule is a reason for which a node refuses a pod.
type Rule uint8

// The rules. A braked State alone applies Headroom and Preference.
const (
	None Rule = iota
	Draining
	Cordon
	Taint
	NodeAffinity
	HostPort
	Room
	VolumeLimit
	VolumeAffinity
	Spread
	PodAffinity
	PodAntiAffinity
	ExistingAntiAffinity
	DeclaredFeature
	Vetoed
	Headroom
	Preference
	// notAdmitted stands for Cordon, Taint, NodeAffinity, VolumeAffinity, DeclaredFeature and Vetoed, which are compiled into one bit.
	notAdmitted
)

// Fits reports whether the pod, which must be nowhere, passes every filter on the node.
func (s *State) Fits(p PodID, n NodeID) bool {
	rule, _ := s.filter(p, n)
	return rule == None
}

// filter runs the cheapest tests first. If a rule fails in the node's whole
// domain, and so on every node of its kind, it says that too.
func (s *State) filter(p PodID, n NodeID) (rule Rule, wholeKind bool) {
	c, nd := s.m.class(p), &s.nodes[n]
	switch {
	case !s.Free(n).Holds(c.requests):
		return Room, false
	case nd.status != up:
		return Draining, false
	case !s.m.profiles[c.profile].admits.has(n, nd.kind):
		return notAdmitted, false
	case s.m.pods[p].attaches && !s.m.attached[p].fit(s, n):
		return VolumeLimit, false
	}
	if c.topological {
		if rule, id := s.broken(&c.hard, n); rule != None {
			return rule, id != noCounter && s.m.counters[id].key >= 0
		}
	}
	if s.braked {
		return s.brakes(c, n), false
	}
	return None, false
}

// broken returns the first rule that fails on the node, and the counter behind it if there is just one.
func (s *State) broken(r *rules, n NodeID) (Rule, counterID) {
	if id := s.occupied(r.ports, n); id != noCounter {
		return HostPort, id
	}
	for _, spread := range r.spread {
		if !spread.holds(s, n) {
			return Spread, spread.counter
		}
	}
	for _, affinity := range r.affinity {
		if !affinity.holds(s, n) {
			return PodAffinity, lo.Ternary(len(affinity.counters) == 1, affinity.counters[0], noCounter)
		}
	}
	if id := s.occupied(r.antiAffinity, n); id != noCounter {
		return PodAntiAffinity, id
	}
	if id := s.occupied(r.existingAntiAffinity, n); id != noCounter {
		return ExistingAntiAffinity, id
	}
	return None, noCounter
}

func (s *State) brakes(c *class, n NodeID) Rule {
	nd, free := &s.nodes[n], s.Free(n)
	for d, keep := range nd.headroom {
		if keep > 0 && free[d]-c.requests[d] < keep {
			return Headroom
		}
	}
	if s.m.in.Preferences == RespectPreferences {
		if rule, _ := s.broken(&c.soft, n); rule != None || !s.m.profiles[c.profile].prefers.has(n, nd.kind) {
			return Preference
		}
	}
	if len(c.apart) > 0 && concentrates(s, c.apart, n) || c.balance != nil && !c.balance.holds(s, n) {
		return Preference
	}
	return None
}

// Admits reports whether the node could take the pod if it held no others.
func (s *State) Admits(p PodID, n NodeID) bool {
	return s.m.profile(p).admits.has(n, s.nodes[n].kind) && s.nodes[n].allocatable.Holds(s.m.Requests(p))
}
