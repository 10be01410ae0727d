package fit

import (
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/scheduling"
)

// counterCompiler turns the rules between pods into counters, one for all rules that count the same.
// Each filter's file has its part.
type counterCompiler struct {
	m            *Model
	nodes        nodeIndex
	index        *classIndex
	topologyKeys []string                        // by keyID
	services     map[string][]scheduling.Service // by namespace
	counterIDs   map[string]counterID
	scopeIDs     map[string]scopeID
	key          key // scratch
}

func compileCounters(m *Model, nodes nodeIndex, index *classIndex, topologyKeys []string) {
	c := &counterCompiler{
		m: m, nodes: nodes, index: index, topologyKeys: topologyKeys,
		services:   lo.GroupBy(m.in.Services, func(s scheduling.Service) string { return s.Namespace }),
		counterIDs: map[string]counterID{},
		scopeIDs:   map[string]scopeID{},
	}
	c.compilePorts()
	for id := range ClassID(len(m.classes)) {
		if id%itemsPerTask == 0 && m.in.abandoned() {
			return
		}
		c.compileReverseAffinity(id) // even a faulty pod keeps others away
		if m.classes[id].movable && m.classes[id].fault == nil {
			c.compileAffinity(id)
			c.compileSpread(id)
		}
	}
	setScoredApart(m, markTopological(m))
}

func (c *counterCompiler) keyOf(topologyKey string) keyID {
	if topologyKey == scheduling.LabelHostname {
		return keyHostname
	}
	i, _ := slices.BinarySearch(c.topologyKeys, topologyKey)
	return keyID(i)
}

// sharedCounter returns the counter of the pods that c.key describes, and makes it if there is none.
func (c *counterCompiler) sharedCounter(key keyID, scope scopeID) (id counterID, isNew bool) {
	c.key.add(key, scope)
	if id, ok := c.counterIDs[string(c.key.bytes)]; ok {
		return id, false
	}
	id = c.m.newCounter(key, scope)
	c.counterIDs[string(c.key.bytes)] = id
	return id, true
}

func (c *counterCompiler) addMember(id counterID, member ClassID) {
	if cl := &c.m.classes[member]; !slices.Contains(cl.counted, id) {
		cl.counted = append(cl.counted, id)
		c.m.counters[id].members += cl.size
	}
}

// countSelected returns the counter of the pods that all the selections pick.
func (c *counterCompiler) countSelected(key keyID, scope scopeID, selections ...selection) counterID {
	c.key.start("selected", selections)
	id, isNew := c.sharedCounter(key, scope)
	if isNew {
		for _, member := range c.index.match(selections[0]) {
			if c.index.picksAll(selections[1:], c.m.classes[member].example) {
				c.addMember(id, member)
			}
		}
	}
	return id
}

// markTopological returns, by counter, whether a filter or a brake reads it.
func markTopological(m *Model) []bool {
	enforced, needed := make([]bool, len(m.counters)), make([]bool, len(m.counters))
	mark := func(cl *class, id counterID) {
		cl.topological, cl.zonal = true, cl.zonal || m.counters[id].key >= 0
	}
	for i := range m.classes {
		cl := &m.classes[i]
		for _, id := range slices.Concat(cl.hard.counters(), cl.soft.counters(), cl.apart) {
			enforced[id] = true
			mark(cl, id)
		}
		byNode := func(id counterID) bool { return m.counters[id].key < 0 }
		cl.solitary = len(cl.hard.ports) > 0 || slices.ContainsFunc(cl.hard.antiAffinity, byNode) || slices.ContainsFunc(cl.soft.antiAffinity, byNode)
		for _, id := range slices.Concat(cl.hard.affinityCounters(), cl.soft.affinityCounters()) {
			needed[id], cl.affine = true, true
		}
	}
	for i := range m.classes {
		for _, id := range m.classes[i].counted {
			if enforced[id] {
				mark(&m.classes[i], id)
				m.classes[i].affine = m.classes[i].affine || needed[id]
			}
		}
	}
	return enforced
}
