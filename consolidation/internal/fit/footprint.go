package fit

import (
	"slices"

	"github.com/samber/lo"
)

// Cell is something that one change can alter, and another's moves can rest on:
// that a count rises in one domain or changes in any, or that a scope gains a node in one domain or in a new one.
type Cell struct {
	id     int32 // a counterID, or the complement of a scopeID
	domain int32
}

const (
	anyDomain = noDomain - 1 - iota
	newDomain
)

// Footprint is how a change bears on others, beyond the room that it takes. One whose Writes
// are not among another's Reads cannot make that one's moves fail, whether it runs before or after.
//
// Host ports and anti-affinity by node are left out. They cut both ways, so they hold for
// any subset of some changes if they hold for each alone and for all together.
type Footprint struct{ Reads, Writes map[Cell]bool }

func NewFootprint() Footprint { return Footprint{map[Cell]bool{}, map[Cell]bool{}} }

// Trace adds what the change would read and write in the state, which it leaves as it is.
func (f Footprint) Trace(s *State, c *Change) {
	defer s.Rollback(s.Mark())
	deltas := map[Cell]int32{}
	count := func(cl *class, n NodeID, delta int32, terminating bool) {
		if !cl.topological {
			return
		}
		for _, id := range cl.counted {
			ct := &s.m.counters[id]
			if scoped := ct.scope != noScope; scoped && !terminating && s.inScope(ct.scope, n) || !scoped && (ct.key >= 0 || cl.affine) {
				deltas[Cell{int32(id), s.domain(ct.key, n)}] += delta
			}
		}
	}
	firstBin := NodeID(len(s.nodes))
	for _, b := range c.Bins {
		n := s.Launch(b.Option, b.Room)
		for _, id := range s.m.kinds[s.Kind(n)].scopes {
			domain := s.domain(s.m.scopes[id].key, n)
			f.Writes[Cell{^int32(id), lo.Ternary(s.scopeNodes[id].count(domain) == 1, newDomain, domain)}] = true
		}
		for _, id := range s.m.kinds[s.Kind(n)].daemons {
			count(&s.m.classes[id], n, 1, false)
		}
	}
	for _, n := range c.Nodes {
		for p, end := s.m.Residents(n); p < end; p++ {
			count(s.m.class(p), n, -1, s.m.pods[p].terminating)
		}
	}
	s.vacate(c)
	for _, mv := range c.Moves {
		if cl, n := s.m.class(mv.Pod), mv.To.Node(firstBin); cl.topological {
			f.read(s, c, cl, n, n >= firstBin)
			count(cl, n, 1, false)
			s.Place(mv.Pod, n)
		}
	}
	for cell, delta := range deltas {
		if delta != 0 {
			f.Writes[Cell{cell.id, anyDomain}] = true
		}
		if delta > 0 {
			f.Writes[cell] = true
		}
	}
}

// read adds what the filters look at when a pod of the class goes to the node. No other change can fill a bin.
func (f Footprint) read(s *State, c *Change, cl *class, n NodeID, bin bool) {
	here := func(id counterID) {
		if key := s.m.counters[id].key; key >= 0 || !bin {
			f.Reads[Cell{int32(id), s.domain(key, n)}] = true
		}
	}
	for _, r := range []*rules{&cl.hard, &cl.soft} {
		for _, id := range slices.Concat(r.antiAffinity, r.existingAntiAffinity) {
			if s.m.counters[id].key >= 0 {
				here(id)
			}
		}
		for _, id := range r.affinityCounters() {
			f.Reads[Cell{int32(id), anyDomain}] = true
		}
		for _, rule := range r.spread {
			if ct := &s.m.counters[rule.counter]; ct.key < 0 && s.countAt(rule.counter, n)+rule.self <= rule.maxSkew {
				here(rule.counter) // it holds however few the other nodes have
			} else {
				f.Reads[Cell{int32(rule.counter), anyDomain}] = true
				f.readDomains(s, c, ct.scope)
			}
		}
	}
	for _, id := range cl.apart {
		here(id)
	}
	if cl.balance != nil {
		f.Reads[Cell{int32(cl.balance.counter), anyDomain}] = true
	}
}

// readDomains adds that the scope gains no domain, nor keeps one that might go with the change's own nodes.
func (f Footprint) readDomains(s *State, c *Change, id scopeID) {
	f.Reads[Cell{^int32(id), newDomain}] = true
	for _, n := range c.Nodes {
		if domain := s.domain(s.m.scopes[id].key, n); int(s.scopeNodes[id].count(domain)) <= len(c.Nodes) {
			f.Reads[Cell{^int32(id), domain}] = true
		}
	}
}
