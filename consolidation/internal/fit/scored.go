package fit

import (
	"slices"

	"github.com/samber/lo"
)

// Most counters are read by scores alone, as each workload has two for its default spread, and most what-ifs
// score nothing. So a State counts its moves into those only when a score is asked for: they lag behind its log.

// setScoredApart takes the counters that only scores read out of each class's counted ones.
func setScoredApart(m *Model, enforced []bool) {
	scored := make([]bool, len(m.counters))
	note := func(id counterID) { scored[id] = !enforced[id] && m.counters[id].scope == noScope }
	for i := range m.classes {
		for _, rule := range m.classes[i].scoring.spread {
			note(rule.counter)
		}
		for _, term := range m.classes[i].scoring.terms {
			note(term.counter)
		}
	}
	lists := make([]counterID, 0, lo.SumBy(lo.ToSlicePtr(m.classes), func(cl *class) int { return len(cl.counted) })) // side by side, for the cache
	take := func(ids []counterID, ofScores bool) []counterID {
		from := len(lists)
		for _, id := range ids {
			if scored[id] == ofScores {
				lists = append(lists, id)
			}
		}
		return slices.Clip(lists[from:])
	}
	for i := range m.classes {
		cl := &m.classes[i]
		cl.counted, cl.scored = take(cl.counted, false), take(cl.counted, true)
	}
}

// catchUp brings the scored counters up to date.
func (s *State) catchUp() {
	for _, st := range s.log[s.caughtUp:] {
		s.countStep(st, 1)
	}
	s.caughtUp = len(s.log)
}

// countStep adds a move to the scored counters, or with sign -1 takes it off. Other steps are counted as they are made.
func (s *State) countStep(st step, sign int32) {
	switch st.action { //nolint:exhaustive // see above
	case placed:
		s.countScored(s.m.class(st.pod), st.node, sign)
	case lifted:
		s.countScored(s.m.class(st.pod), st.node, -sign)
	}
}

func (s *State) countScored(c *class, n NodeID, delta int32) {
	for _, id := range c.scored {
		if domain := s.domain(s.m.counters[id].key, n); domain != noDomain {
			s.tallies[id].add(domain, delta)
		}
	}
}
