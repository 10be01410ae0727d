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
	index        *classIndex
	topologyKeys []string                        // by keyID
	services     map[string][]scheduling.Service // by namespace
	counterIDs   map[string]counterID
	scopeIDs     map[string]scopeID
	key          key // scratch
}

// compileSelectors matches all that selects pods: the watches, and the rules between pods.
func (c *Compiler) compileSelectors() {
	m := c.m
	counters := &counterCompiler{m: m, topologyKeys: c.read.topology, counterIDs: map[string]counterID{}, scopeIDs: map[string]scopeID{}}
	if volumeCounters := len(m.counters); !c.census.restoreTies(m) {
		if !counters.compileTies(c.read.pod) {
			return
		}
		c.census.keepTies(m, volumeCounters)
	}
	var enforced []bool
	m.in.inTurn(
		counters.compileBalance, // which depends on where the pods are, so the census cannot keep it
		func() { enforced = markTopological(m) },
		func() { setScoredApart(m, enforced) },
	)
}

// compileTies reports false if it is abandoned. It must look at no node, nor at where a pod is.
func (c *counterCompiler) compileTies(podKeys keySet) bool {
	m := c.m
	c.index, c.services = indexClasses(m, podKeys), lo.GroupBy(m.in.Services, func(s scheduling.Service) string { return s.Namespace })
	for i, w := range m.in.Watches {
		if m.in.abandonedAt(i) {
			return false
		}
		for _, id := range c.index.match(selection{Namespaces: []string{w.Namespace}, Selector: w.Selector}) {
			m.classes[id].watches = append(m.classes[id].watches, int32(i))
		}
	}
	if m.in.abandoned() { // the index is not whole then
		return false
	}
	c.compilePorts()
	for id := range ClassID(len(m.classes)) {
		if m.in.abandonedAt(int(id)) {
			return false
		}
		c.compileReverseAffinity(id) // even a faulty pod keeps others away
		if m.classes[id].movable && m.classes[id].fault == nil {
			c.compileAffinity(id)
			c.compileSpread(id)
		}
	}
	return true
}

// placeCounters finds the nodes of each scope, and the number of each counter's members.
func (c *Compiler) placeCounters() {
	m := c.m
	for id := range m.scopes {
		sc := &m.scopes[id]
		sc.nodes = c.nodes.where(sc.includes, c.nodes.namedBy(sc.of))
		for k := range members[KindID](sc.nodes.kinds) {
			m.kinds[k].scopes = append(m.kinds[k].scopes, scopeID(id))
		}
	}
	m.members = make([]int32, len(m.counters))
	for i := range m.classes {
		for _, ids := range [...][]counterID{m.classes[i].counted, m.classes[i].scored} {
			for _, id := range ids {
				m.members[id] += m.classes[i].pods
			}
		}
	}
}

// mostDomains returns in how many a counter is expected to have pods.
func (m *Model) mostDomains(id int) int {
	const usualZones = 3
	return min(int(m.members[id]), lo.Ternary(m.counters[id].key < 0, len(m.nodes), usualZones))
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
	hostnames := lo.EveryBy(m.in.Nodes, func(n *scheduling.Node) bool { return lo.HasKey(n.Labels, scheduling.LabelHostname) })
	mark := func(cl *class, id counterID) {
		cl.topological, cl.zonal = true, cl.zonal || m.counters[id].key >= 0
	}
	for i := range m.classes {
		cl := &m.classes[i]
		for _, id := range slices.Concat(cl.hard.counters(), cl.soft.counters(), cl.apart, cl.balance.counters()) {
			enforced[id] = true
			mark(cl, id)
		}
		byNode := func(id counterID) bool { return m.counters[id].key < 0 }
		cl.solitary = len(cl.hard.ports) > 0 || slices.ContainsFunc(cl.hard.antiAffinity, byNode) || slices.ContainsFunc(cl.soft.antiAffinity, byNode)
		for _, id := range slices.Concat(cl.hard.ports, cl.hard.antiAffinity) {
			if key := m.counters[id].key; slices.Contains(cl.counted, id) && (key == keyNode || key == keyHostname && hostnames) {
				cl.exclusion = ExclusionID(id + 1)
			}
		}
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
