package consolidation_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/internal/synth"
)

func TestACapOnEvictionsHoldsOverAWholeSimulation(t *testing.T) {
	cluster, err := synth.Generate(synth.Web, 100, 0)
	require.NoError(t, err)
	simulate := func(most int) consolidation.Simulation {
		planner, err := consolidation.NewPlanner(consolidation.Options{Placement: consolidation.PlacementExact, EvictionCap: most})
		require.NoError(t, err)
		simulation, err := consolidation.Simulate(t.Context(), planner, cluster, consolidation.SimulateOptions{})
		require.NoError(t, err)
		require.True(t, simulation.Converged)
		return simulation
	}
	free := simulate(0)
	capped := simulate(free.Evictions / 2)

	assert.LessOrEqual(t, capped.Evictions, free.Evictions/2)
	assert.Greater(t, len(capped.Rounds), 2, "one plan alone could not show that the cap is for all")
	assert.Greater(t, capped.CostBefore-capped.CostAfter, 0.65*(free.CostBefore-free.CostAfter), "the best evictions come first")
}
