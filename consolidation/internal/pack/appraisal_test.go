package pack

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

func TestPricesComeFromTheTwoTypesThatBracketTheDemand(t *testing.T) {
	lean, ample, vast := machine{size{4, 8}, 20}, machine{size{4, 16}, 24}, machine{size{4, 32}, 40}
	a := Appraise(problemOf([]machine{lean, ample, vast}, slices.Repeat([]host{{machine: vast, pods: []size{{2, 6}}}}, 10)...))
	assert.InDeltaSlice(t, []float64{4, 0.5, 0}, a.islands[0].unit, 1e-9)
	assert.InDelta(t, 29, a.nodes[0].waste(), 1e-9)
}

func TestNoOptionIsWorthMoreThanItsPrice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := drawProblem(t)
		for _, is := range Appraise(p).islands {
			for _, o := range p.Options {
				require.LessOrEqual(t, is.worth(p.State.Model().OptionRoom(o.ID)), o.Price*(1+1e-12))
			}
		}
	})
}

func TestAFamilyKeepsTheCheapestOptionForEveryLoad(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := drawProblem(t)
		load := fit.Vector{rapid.Int64Range(1, 32).Draw(t, "cpu"), rapid.Int64Range(1, 32).Draw(t, "memory"), 1}
		var want []float64
		for _, o := range p.Options {
			if p.State.Model().OptionRoom(o.ID).Holds(load) {
				want = append(want, o.Price)
			}
		}
		a := Appraise(p)
		for _, is := range a.islands {
			s, options := &packer{Appraisal: a, island: is}, is.families[0].menus[0]
			if i := s.cheapest(options, load); len(want) == 0 {
				require.Len(t, options, i)
			} else {
				require.InDelta(t, slices.Min(want), options[i].Price, 0)
			}
		}
	})
}

func TestRoomWithoutItsCounterpartIsStranded(t *testing.T) {
	is := island{resourcePrices: resourcePrices{unit: []float64{1, 1}}, yield: []float64{2, 2}}
	for free, want := range map[size][2]float64{{4, 4}: {8, 0}, {10, 2}: {4, 8}, {10, 0}: {0, 10}, {-3, 5}: {0, 5}} {
		usable, stranded := is.split(fit.Vector{free.cpu, free.memory})
		assert.Equal(t, want, [2]float64{usable, stranded}, "%v", free)
	}
}

func TestLowerBound(t *testing.T) {
	box := machine{size{10, 10}, 10}
	ten := func(h host) []host { return slices.Repeat([]host{h}, 10) }
	tests := map[string]struct {
		hosts []host
		want  float64
	}{
		"small pods cost their share":        {ten(host{machine: box, pods: []size{{1, 1}}}), 10},
		"a large pod costs its whole node":   {ten(host{machine: box, pods: []size{{6, 6}}}), 100},
		"only two fit of those over a third": {ten(host{machine: box, pods: []size{{4, 1}}}), 50},
		"a fixed node's free room is free":   {append(ten(host{machine: box, pods: []size{{1, 1}}}), host{box, []size{{4, 4}}, true}), 14},
		"a bargain that exists is used once": {append(ten(host{machine: box, pods: []size{{2, 2}}}), host{machine{box.size, 1}, nil, false}), 11},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			assert.InDelta(t, tt.want, LowerBound(problemOf([]machine{box}, tt.hosts...), never), 1e-4)
		})
	}
}
