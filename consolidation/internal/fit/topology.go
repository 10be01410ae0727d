package fit

import (
	"slices"

	"github.com/dovetail/dovetail/scheduling"
)

// keyID is an index into Compiler.topologyKeys, or one of the keys under which each node stands alone.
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
	scope   scopeID
	members int32 // the pods that could ever be counted, DaemonSets on new nodes aside
}

// rules are the conditions that other pods put on a class.
type rules struct {
	ports  []counterID // must be zero
	avoid  []counterID // must be zero: its own anti-affinity
	shuns  []counterID // must be zero: the anti-affinity of others
	need   []counterID // must not be zero
	leads  bool        // it meets its own affinity, so the first pod may go anywhere
	spread []spreadRule
}

func (r *rules) counters() []counterID {
	all := slices.Concat(r.ports, r.avoid, r.shuns, r.need)
	for _, s := range r.spread {
		all = append(all, s.counter)
	}
	return all
}

func (c *Compiler) keyOf(topologyKey string) keyID {
	if topologyKey == scheduling.LabelHostname {
		return keyHostname
	}
	i, _ := slices.BinarySearch(c.topologyKeys, topologyKey)
	return keyID(i)
}

func (c *Compiler) numberDomains() {
	for _, name := range c.topologyKeys {
		ids := map[string]int32{}
		for k := range c.m.kinds {
			kd, id := &c.m.kinds[k], int32(noDomain)
			if value, ok := kd.specimen.Labels[name]; ok {
				if id, ok = ids[value]; !ok {
					id = int32(len(ids))
					ids[value] = id
				}
			}
			kd.domains = append(kd.domains, id)
		}
	}
	sites := map[string]SiteID{}
	for k := range c.m.kinds {
		c.key.start(c.m.kinds[k].domains)
		c.m.kinds[k].site, _ = intern(sites, &c.key)
	}
}

// Site returns where nodes of the kind are.
func (m *Model) Site(k KindID) SiteID { return m.kinds[k].site }

// Solitary reports whether the pod keeps others off its node, by anti-affinity or a host port.
func (m *Model) Solitary(p PodID) bool { return m.class(p).solitary }

// SameDomains reports whether nodes of the two kinds share every topology domain wider than a node.
func (m *Model) SameDomains(a, b KindID) bool { return m.kinds[a].site == m.kinds[b].site }

func (c *Compiler) newCounter(ct counter) counterID {
	c.m.counters = append(c.m.counters, ct)
	return counterID(len(c.m.counters) - 1)
}

// sharedCounter returns the counter that c.key and ct describe, and makes it if there is none.
func (c *Compiler) sharedCounter(ct counter) (id counterID, isNew bool) {
	c.key.add(ct.key, ct.scope)
	if id, ok := c.counterIDs[string(c.key.bytes)]; ok {
		return id, false
	}
	id = c.newCounter(ct)
	c.counterIDs[string(c.key.bytes)] = id
	return id, true
}

func (c *Compiler) enrol(id counterID, member ClassID) {
	if cl := &c.m.classes[member]; !slices.Contains(cl.counted, id) {
		cl.counted = append(cl.counted, id)
		c.m.counters[id].members += cl.size
	}
}

// countSelected returns the counter of the pods that all the selections pick.
func (c *Compiler) countSelected(ct counter, selections ...selection) counterID {
	c.key.start("selected", selections)
	id, isNew := c.sharedCounter(ct)
	if isNew {
		for _, member := range c.index.match(selections[0]) {
			if c.picksAll(selections[1:], c.m.classes[member].sample) {
				c.enrol(id, member)
			}
		}
	}
	return id
}

func (c *Compiler) picksAll(selections []selection, p *scheduling.Pod) bool {
	return !slices.ContainsFunc(selections, func(s selection) bool { return !c.index.picks(s, p) })
}

// compileTopology turns every rule between pods into counters.
func (c *Compiler) compileTopology() {
	m := c.m
	c.index = c.indexClasses()
	for i, w := range m.in.Watches {
		for _, id := range c.index.match(selection{Namespaces: []string{w.Namespace}, Selector: w.Selector}) {
			m.classes[id].watches = append(m.classes[id].watches, int32(i))
		}
	}
	c.compilePorts()
	for i := range m.classes {
		if i%1024 == 0 && c.abandoned() {
			return
		}
		c.compileReverseAffinity(ClassID(i)) // even a faulty pod keeps others away
		if m.classes[i].movable && m.classes[i].fault == nil {
			c.compileAffinity(ClassID(i))
			c.compileSpread(ClassID(i))
		}
	}
	c.markTopological()
}

func (c *Compiler) markTopological() {
	m := c.m
	enforced, needed := make([]bool, len(m.counters)), make([]bool, len(m.counters))
	mark := func(cl *class, id counterID) {
		cl.topological, cl.zonal = true, cl.zonal || m.counters[id].key >= 0
	}
	for i := range m.classes {
		cl := &m.classes[i]
		for _, id := range slices.Concat(cl.must.counters(), cl.wish.counters(), cl.apart) {
			enforced[id] = true
			mark(cl, id)
		}
		byNode := func(id counterID) bool { return m.counters[id].key < 0 }
		cl.solitary = len(cl.must.ports) > 0 || slices.ContainsFunc(cl.must.avoid, byNode) || slices.ContainsFunc(cl.wish.avoid, byNode)
		for _, id := range slices.Concat(cl.must.need, cl.wish.need) {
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
