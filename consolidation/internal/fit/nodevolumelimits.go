package fit

import (
	"math"
	"slices"

	"github.com/samber/lo"
)

const noLimit = math.MaxInt32

// attachment is a volume of a pod that counts against a driver's limit.
type attachment struct {
	driver int32
	// sharers counts the pods that use the volume on each node. It is noCounter if no other pod does.
	sharers counterID
}

// attachments are all those of one pod.
type attachments []attachment

// compileVolumes lists each pod's attachments. Counters 0 to len(drivers)-1 count attached volumes by driver.
func (m *Model) compileVolumes() {
	type volume struct{ driver, name string }
	uses := map[volume]int{}
	for p := range m.pods {
		if !m.pods[p].attaches {
			continue
		}
		m.withVolumes = append(m.withVolumes, PodID(p))
		for _, v := range m.objects[p].Volumes {
			if v.Driver != "" && !slices.Contains(m.drivers, v.Driver) {
				m.drivers = append(m.drivers, v.Driver)
				m.newCounter(keyNode, noScope)
			}
			uses[volume{v.Driver, v.Name}]++
		}
	}
	sharers := map[volume]counterID{}
	for _, p := range m.withVolumes {
		var list []attachment
		for _, v := range m.objects[p].Volumes {
			if v.Driver == "" {
				continue
			}
			a, id := attachment{int32(slices.Index(m.drivers, v.Driver)), noCounter}, volume{v.Driver, v.Name}
			if v.Name != "" && uses[id] > 1 {
				if _, ok := sharers[id]; !ok {
					sharers[id] = m.newCounter(keyNode, noScope)
				}
				a.sharers = sharers[id]
			}
			if a.sharers == noCounter || !slices.Contains(list, a) {
				list = append(list, a)
			}
		}
		if m.pods[p].attaches = len(list) > 0; m.pods[p].attaches {
			m.attached[p] = list
		}
	}
}

// WithVolumes returns the pods that have any, in order.
func (m *Model) WithVolumes() []PodID { return m.withVolumes }

func limitsByDriver(drivers []string, limits map[string]int) []int32 {
	list := make([]int32, len(drivers))
	for d, driver := range drivers {
		list[d] = int32(min(max(lo.ValueOr(limits, driver, noLimit), 0), noLimit))
	}
	return list
}

// reserveDaemonVolumes takes off the option's limits what the pods that come with it attach.
func (m *Model) reserveDaemonVolumes(o *option) {
	for _, id := range m.kinds[o.kind].daemons {
		for _, v := range m.classes[id].example.Volumes {
			if d := slices.Index(m.drivers, v.Driver); d >= 0 {
				o.volumeLimits[d] = max(o.volumeLimits[d]-1, 0)
			}
		}
	}
}

func (list attachments) count(s *State, n NodeID, delta int32) {
	for _, a := range list {
		if a.sharers != noCounter {
			t := &s.tallies[a.sharers]
			t.add(int32(n), delta)
			if others := t.count(int32(n)) - max(delta, 0); others > 0 {
				continue
			}
		}
		s.tallies[a.driver].add(int32(n), delta)
	}
}

func (list attachments) fit(s *State, n NodeID) bool {
	for d, limit := range s.nodes[n].volumeLimits {
		added := int32(0)
		for _, a := range list {
			if int(a.driver) == d && (a.sharers == noCounter || s.tallies[a.sharers].count(int32(n)) == 0) {
				added++
			}
		}
		if added > 0 && s.tallies[d].count(int32(n)) > limit-added {
			return false
		}
	}
	return true
}

// VolumeDemand counts by driver the volumes that the pods attach when they share a node. It is nil for none.
func (m *Model) VolumeDemand(pods []PodID) (demand []int32) {
	var seen []attachment
	for _, p := range pods {
		if !m.pods[p].attaches {
			continue
		}
		if demand == nil {
			demand = make([]int32, len(m.drivers))
		}
		for _, a := range m.attached[p] {
			if a.sharers == noCounter || !slices.Contains(seen, a) {
				demand[a.driver]++
				seen = append(seen, a)
			}
		}
	}
	return demand
}

// OptionAttaches reports whether the option's limits allow a VolumeDemand.
func (m *Model) OptionAttaches(o OptionID, demand []int32) bool {
	for d, count := range demand {
		if count > m.options[o].volumeLimits[d] {
			return false
		}
	}
	return true
}
