package consolidation_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/consolidation"
)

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

// newBelowTheFloor has spot nodes with two pods each. A small node for each pod is the best buy, but there are too few types for that.
func newBelowTheFloor(nodes int) *scene {
	s := newScene()
	s.options.SpotToSpot = true
	s.Spot("small", 0.01)
	s.Spot("medium", 0.10)
	s.Spot("large", 0.12)
	for i := range nodes {
		name := s.Node(fmt.Sprint("node", i), "default", "medium", "spot").Name
		s.Pod(name+"-1", name, 1900, 1024)
		s.Pod(name+"-2", name, 1900, 1024)
	}
	return s
}

func TestRepackMergesSpotNodesThatTheFloorKeepsItFromSplitting(t *testing.T) {
	s := newBelowTheFloor(12)

	assert.InDelta(t, 6*0.12, s.simulate(t).CostAfter, 1e-9, "each pair becomes one large node")
}
