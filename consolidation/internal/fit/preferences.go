package fit

import (
	"cmp"
	"slices"

	"github.com/dovetail/dovetail/scheduling"
)

// Preferences says which soft constraints a braked State enforces.
type Preferences uint8

const (
	// KeepApart only stops a group that prefers to spread from ending up on one node or in
	// one zone, and a workload that is balanced over zones from becoming less so.
	KeepApart Preferences = iota
	// IgnorePreferences enforces none.
	IgnorePreferences
	// RespectPreferences enforces them all. Of preferred node affinities, which
	// often list alternatives, that is the heaviest.
	RespectPreferences
)

func (c *counterCompiler) keepApart(cl *class, topologyKey string, s selection) {
	if c.m.in.Preferences != IgnorePreferences && c.index.picks(s, cl.example) &&
		(topologyKey == scheduling.LabelHostname || topologyKey == scheduling.LabelZone) {
		cl.apart = append(cl.apart, c.countSelected(c.keyOf(topologyKey), c.everywhere(topologyKey), s))
	}
}

// everywhere returns a scope of all nodes, for its overlooking terminating pods.
func (c *counterCompiler) everywhere(topologyKey string) scopeID {
	return c.scopeOf(&scheduling.Pod{}, &scheduling.SpreadConstraint{TopologyKey: topologyKey, IgnoreNodeAffinity: true}, []string{topologyKey})
}

// concentrates reports whether a pod on the node would be the last of a group that was spread, joining all the others.
func concentrates(s *State, groups []counterID, n NodeID) bool {
	for _, id := range groups {
		placed := s.tallies[id].total
		if was := s.spreadOut[id]; was > 0 && placed+1 >= was && s.countAt(id, n) == placed {
			return true
		}
	}
	return false
}

// spreadOutGroups returns the sizes of the groups that are now in several domains.
func spreadOutGroups(s *State) map[counterID]int32 {
	sizes := map[counterID]int32{}
	for i := range s.m.classes {
		for _, id := range s.m.classes[i].apart {
			if s.tallies[id].domains > 1 {
				sizes[id] = s.tallies[id].total
			}
		}
	}
	return sizes
}

func meetsPreferences(p *scheduling.Pod, n *scheduling.Node) bool {
	if softTaints(p, n) > 0 {
		return false
	}
	byWeight := func(a, b scheduling.NodePreference) int { return cmp.Compare(a.Weight, b.Weight) }
	return len(p.NodePreferences) == 0 || slices.MaxFunc(p.NodePreferences, byWeight).Term.Matches(n)
}

// Picky reports whether a braked State enforces any preference of the pod.
func (m *Model) Picky(p PodID) bool {
	return m.in.Preferences == RespectPreferences || len(m.class(p).apart) > 0 || m.class(p).balance != nil
}
