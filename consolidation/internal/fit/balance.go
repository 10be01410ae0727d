package fit

import (
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/scheduling"
)

// podsPerSkew lets a large workload count as balanced at a skew of more than one: 34, 33 and 31 pods are.
const podsPerSkew = 20

// balance is how a workload is spread over zones, which a braked State keeps as even as it is.
// With 3, 2 and 2 pods, no zone may have more than 3, and only one pod may be the third of its zone.
type balance struct {
	counter      counterID
	fewest, most int32
	zones        int32
	extra        int32 // the pods beyond the fewest, in all zones together
}

// seeksBalance leaves out the pods whose own rule says how uneven they may be.
func seeksBalance(in *Input, p *scheduling.Pod) bool {
	return in.Preferences != IgnorePreferences && spreadsByDefault(p) && !slices.ContainsFunc(p.Spread, func(sc scheduling.SpreadConstraint) bool {
		return sc.TopologyKey == scheduling.LabelZone && !sc.ScheduleAnyway
	})
}

// compileBalance gives a rule to each workload that has about as many pods in each of its zones, and several zones.
func (c *counterCompiler) compileBalance() {
	m := c.m
	if m.in.Preferences == IgnorePreferences {
		return
	}
	workloads := lo.PartitionBy(lo.Filter(lo.RangeFrom(ClassID(0), len(m.classes)), func(id ClassID, _ int) bool {
		return m.classes[id].movable && seeksBalance(&m.in, m.classes[id].example)
	}), func(id ClassID) workload { return workloadOf(m.classes[id].example) })
	key, scope := c.keyOf(scheduling.LabelZone), c.everywhere(scheduling.LabelZone)
	for i, counts := range countByZone(m, workloads) {
		waiting, counts := counts[0], lo.Compact(counts[1:])
		fewest, most, total := lo.Min(counts), lo.Max(counts), lo.Sum(counts)
		if len(counts) < 2 || most-fewest > max(total/podsPerSkew, 1) {
			continue
		}
		// Pods that wait are seated wherever they fit, and that must not keep the others out of their own zones.
		zones := int32(len(counts))
		rule := &balance{m.newCounter(key, scope), fewest, most + waiting, zones + waiting, total - fewest*zones + waiting}
		for _, id := range workloads[i] {
			cl := &m.classes[id]
			cl.balance, cl.counted = rule, append(slices.Clip(cl.counted), rule.counter) // the census has the same slice
		}
	}
}

// countByZone returns how many pods of each set of classes wait for a node, and then how many are in each zone, but for terminating ones.
func countByZone(m *Model, sets [][]ClassID) [][]int32 {
	zones := map[string]int32{}
	zoneOf := lo.Map(m.in.Nodes, func(n *scheduling.Node, _ int) int32 {
		name, zoned := n.Labels[scheduling.LabelZone]
		if !zoned {
			return noDomain
		}
		zone, _ := intern(zones, name)
		return zone
	})
	counts, ofClass := make([][]int32, len(sets)), make([][]int32, len(m.classes))
	for i, set := range sets {
		counts[i] = make([]int32, 1+len(zones))
		for _, id := range set {
			ofClass[id] = counts[i]
		}
	}
	for _, p := range m.pods {
		count := ofClass[p.class]
		if count == nil || p.terminating {
			continue
		}
		if p.home == Nowhere || m.in.Vacated != nil && m.in.Vacated(p.home) {
			count[0]++
		}
		if p.home != Nowhere && zoneOf[p.home] != noDomain {
			count[1+zoneOf[p.home]]++
		}
	}
	return counts
}

// holds reports whether the workload can still end up as even as it was, with one more pod on the node.
func (b *balance) holds(s *State, n NodeID) bool {
	here := s.countAt(b.counter, n)
	switch {
	case s.domain(s.m.counters[b.counter].key, n) == noDomain:
		return true
	case here == 0 && b.most > 2 && s.tallies[b.counter].domains >= b.zones:
		return false // one pod in a further zone would be far fewer than the others have
	case here < b.fewest || here >= b.most:
		return here < b.fewest
	}
	extra := int32(0)
	for _, zone := range s.tallies[b.counter].slots {
		extra += max(zone.count-b.fewest, 0)
	}
	return extra < b.extra
}

func (b *balance) counters() []counterID {
	if b == nil {
		return nil
	}
	return []counterID{b.counter}
}
