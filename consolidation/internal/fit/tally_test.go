package fit

import (
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// tallyFacts is all that a tally knows, whatever slots it is in.
type tallyFacts struct {
	counts                 map[int32]int32
	domains, total, lowest int32
}

func factsOf(t *tally) tallyFacts {
	f := tallyFacts{counts: map[int32]int32{}, domains: t.domains, total: t.total}
	for _, s := range t.slots {
		if s.count != 0 {
			f.counts[s.domain], f.lowest = t.count(s.domain), t.lowest()
		}
	}
	return f
}

func TestATallyCountsAsAMapDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// The neighbour shares an allocation with the tally, and must not notice it grow.
		tallies := make([]tally, 2)
		tallies[0].grow()
		tallies[1].add(7, 1)
		tallies = cloneTallies(tallies)
		counter, twin := &tallies[0], map[int32]int32{}
		for range 100 {
			domain, delta := rapid.Int32Range(0, 24).Draw(t, "domain"), int32(1)
			if twin[domain] > 0 && rapid.Bool().Draw(t, "remove") {
				delta = -1
			}
			counter.add(domain, delta)
			if twin[domain] += delta; twin[domain] == 0 {
				delete(twin, domain)
			}
			require.Equal(t, twin[domain], counter.count(domain))
			require.Equal(t, tallyFacts{twin, int32(len(twin)), lo.Sum(lo.Values(twin)), lo.Min(lo.Values(twin))}, factsOf(counter))
		}
		require.Equal(t, map[int32]int32{7: 1}, factsOf(&tallies[1]).counts)
	})
}
