package fit

import (
	"slices"

	"github.com/dovetail/dovetail/scheduling"
)

// keyID is an index into labelKeys.topology, or one of the keys under which each node stands alone.
type keyID int32

const (
	keyHostname keyID = -1
	keyNode     keyID = -2 // needs no label
)

const noDomain = -1

type counterID int32

const noCounter counterID = -1

// counter describes a tally of pods by the domain of their node.
type counter struct {
	key keyID
	// scope, if any, limits it to some nodes. Only spread has one, and spread overlooks terminating pods.
	scope scopeID
}

type scopeID int32

const noScope scopeID = -1

// scope is the nodes that take part in a spread constraint. Its tally counts them by domain.
type scope struct {
	key      keyID
	of       *scheduling.Pod // one that has the constraint
	includes func(*scheduling.Node) bool
	nodes    nodeSet // that it includes
	draining bool    // whether a node stays in it while it drains
}

// rules are the conditions that other pods put on a class.
type rules struct {
	ports                []counterID // must be zero
	antiAffinity         []counterID // must be zero
	existingAntiAffinity []counterID // must be zero: that of other pods
	affinity             []affinityRule
	spread               []spreadRule
}

func (r *rules) affinityCounters() (all []counterID) {
	for _, a := range r.affinity {
		all = append(all, a.counters...)
	}
	return all
}

func (r *rules) counters() []counterID {
	all := slices.Concat(r.ports, r.antiAffinity, r.existingAntiAffinity, r.affinityCounters())
	for _, s := range r.spread {
		all = append(all, s.counter)
	}
	return all
}

func (m *Model) newCounter(key keyID, scope scopeID) counterID {
	m.counters = append(m.counters, counter{key: key, scope: scope})
	return counterID(len(m.counters) - 1)
}

func (s *State) domain(key keyID, n NodeID) int32 {
	switch key {
	case keyNode:
		return int32(n)
	case keyHostname:
		return s.nodes[n].host
	default:
		return s.m.kinds[s.nodes[n].kind].domains[key]
	}
}

// countAt returns the counter's count in the node's domain, which is 0 if the node is in none.
func (s *State) countAt(id counterID, n NodeID) int32 {
	if domain := s.domain(s.m.counters[id].key, n); domain != noDomain {
		return s.tallies[id].count(domain)
	}
	return 0
}

// occupied returns the first of the counters that is not zero at the node, or noCounter.
func (s *State) occupied(ids []counterID, n NodeID) counterID {
	for _, id := range ids {
		if s.countAt(id, n) > 0 {
			return id
		}
	}
	return noCounter
}

// count adds a pod of the class to its counters, or takes it off.
func (s *State) count(c *class, n NodeID, delta int32, terminating bool) {
	for _, id := range c.counted {
		ct := &s.m.counters[id]
		if ct.scope != noScope && (terminating || !s.inScope(ct.scope, n)) {
			continue
		}
		if domain := s.domain(ct.key, n); domain != noDomain {
			s.tallies[id].add(domain, delta)
		}
	}
}

func (s *State) inScope(id scopeID, n NodeID) bool {
	sc, nd := &s.m.scopes[id], &s.nodes[n]
	return (nd.status == up || nd.status == draining && sc.draining) && sc.nodes.has(n, nd.kind)
}

// countNode adds the node to the domains of its scopes, or takes it off.
func (s *State) countNode(n NodeID, delta int32) {
	count := func(id scopeID) {
		if s.inScope(id, n) {
			s.scopeNodes[id].add(s.domain(s.m.scopes[id].key, n), delta)
		}
	}
	if int(n) < len(s.m.nodes) && s.m.nodes[n].named {
		for id := range s.m.scopes {
			count(scopeID(id))
		}
		return
	}
	for _, id := range s.m.kinds[s.nodes[n].kind].scopes {
		count(id)
	}
}
