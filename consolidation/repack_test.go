package consolidation_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// newSplittable has one large node whose five cores of pods would fit on a medium and a small one.
func newSplittable() *scene {
	s := newScene()
	s.a = s.loaded("a", "default", "large", 2500, 2000)
	s.options.Placement = consolidation.PlacementExact
	return s
}

const split = "single-node a -> medium small"

// newThreeIntoTwo has three large nodes of five cores of pods each. No node has room for another's
// pod, and no two fit on one new node for less, but two of the next size hold them all.
func newThreeIntoTwo() *scene {
	s := newScene()
	soldOut(s.small)
	soldOut(s.medium)
	soldOut(s.large)
	s.Type("xlarge", 11, 44, 0.50)
	for _, name := range []string{"a", "b", "c"} {
		s.loaded(name, "default", "large", 3500, 3500)
	}
	return s
}

func TestRepackTurnsAnyNodesIntoAny(t *testing.T) {
	repack, prefix := consolidation.Repack(), consolidation.Prefix()
	play(t, newThreeIntoTwo, []variant{
		{"three into two", using(repack, asItIs), "multi-node a b c -> xlarge xlarge"},
		{"which prefix cannot", using(prefix, asItIs), "a: NotCheaper; b: NotCheaper; c: NotCheaper"},
	})
	play(t, newSplittable, []variant{
		{"one into two", using(repack, asItIs), split},
		{"which prefix cannot either", using(prefix, asItIs), "a: NotCheaper"},
		{"and which is a single-node command to a policy", using(repack, func(s *scene) {
			s.pool.Disruption.Policy = nodepool.WhenUnderutilized
		}), "a: Policy"},
	})
}

func TestRepackPairsPodsThatNeedDifferentThings(t *testing.T) {
	s := newScene()
	s.options.Placement = consolidation.PlacementExact
	s.Type("compute", 4, 4, 0.15)
	s.Type("memory", 1, 16, 0.12)
	for i := range 3 {
		s.Pod(fmt.Sprint("encoder-", i), s.Node(fmt.Sprint("c", i), "default", "compute").Name, 3200, 2*1024)
		s.Pod(fmt.Sprint("cache-", i), s.Node(fmt.Sprint("m", i), "default", "memory").Name, 700, 13*1024)
	}

	assert.InDelta(t, 0.60, s.simulate(t).CostAfter, 1e-9, "each pair fills four cores and 16 GiB")
}

func TestRepackChoosesByPricePerUsefulRoom(t *testing.T) {
	s := newScene()
	s.options.Placement = consolidation.PlacementExact
	s.DaemonSet("agent", 1000, 1)
	for i := range 14 {
		s.loaded(fmt.Sprint("node", i), "default", "small", 1000)
	}

	simulation := s.simulate(t)

	assert.InDelta(t, 0.80, simulation.CostAfter, 1e-9, "two large nodes pay for the agent twice, not fourteen times")
	assert.Equal(t, 14, simulation.Evictions, "no pod moves twice")
}

func TestRepackChangesArchitectureWhereThePodsAllow(t *testing.T) {
	s := newScene()
	s.Type("arm", 4, 16, 0.15).Labels[scheduling.LabelArch] = "arm64"
	s.loaded("a", "default", "medium", 4000)
	s.Node("b", "default", "medium")
	s.Pod("legacy-1", "b", 4000, 1).NodeSelector = map[string]string{scheduling.LabelArch: "amd64"}

	assert.Equal(t, "single-node a -> arm; b: NotCheaper", outline(s.plan(t)))
}

func TestRepackCannotDodgeARuleByBundling(t *testing.T) {
	start := func() *scene { // a merges with nothing: its pod needs zone-a, and the others zone-b
		s := newScene()
		s.options.Search, s.options.SpotToSpot = consolidation.Repack(), true
		s.Spot("small", 0.03)
		s.Spot("large", 0.12)
		for name, zone := range map[string]string{"a": "zone-a", "b": "zone-b", "c": "zone-b"} {
			s.Node(name, "default", "large", zone, "spot")
			s.Pod("web-"+name, name, 1000, 1).NodeSelector = map[string]string{scheduling.LabelZone: zone}
		}
		return s
	}
	play(t, start, []variant{
		{"the spot floor", asItIs, "multi-node b c -> small/spot; a: SpotFlexibility"},
		{"a policy", func(s *scene) {
			s.options.MinSpotTypes, s.pool.Disruption.Policy = 1, nodepool.WhenUnderutilized
		}, "multi-node b c -> small/spot; a: Policy"},
	})
}

func TestAPolicyOfMergesAloneStillDeletesNodesThatFillTheSameNode(t *testing.T) {
	start := func() *scene {
		s := newScene()
		s.options.Search, s.pool.Disruption.Policy = consolidation.Repack(), nodepool.WhenUnderutilized
		soldOut(s.small)
		soldOut(s.medium)
		soldOut(s.large)
		s.loaded("a", "default", "medium", 500)
		s.loaded("b", "default", "medium", 500)
		s.loaded("c", "default", "medium", 500).Annotations = map[string]string{nodepool.AnnotationDoNotDisrupt: "true"}
		return s
	}
	play(t, start, []variant{{"two into the third", asItIs, "multi-node a b => c; c: DoNotDisrupt"}})
}

func TestAConvergedClusterSitsOutSmallPriceChanges(t *testing.T) {
	s := newScene()
	s.options.SpotToSpot, s.options.MinSpotTypes = true, 1
	for i := range 6 {
		s.Spot(s.Type(fmt.Sprint("twin", i), 4, 16, 0.20).Name, 0.07)
	}
	for i := range 12 {
		s.Pod(fmt.Sprint("web-", i), s.Node(fmt.Sprint("node", i), "default", "twin0", "spot").Name, 1000, 1024)
	}
	settled := s.simulate(t).Final
	for i, it := range settled.Catalog.InstanceTypes {
		for j := range it.Offerings {
			it.Offerings[j].Price *= 1 + 0.0049*float64((i+j)%3-1)
		}
	}

	plan, err := s.planner(t).Plan(t.Context(), settled)

	require.NoError(t, err)
	assert.Len(t, settled.Nodes, 3)
	assert.Empty(t, plan.Commands)
}
