package consolidation_test

import (
	"context"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/plantest"
	"github.com/dovetail/dovetail/internal/synth"
	"github.com/dovetail/dovetail/scheduling"
)

func TestWhatASimulationKeepsBetweenRoundsChangesNoPlan(t *testing.T) {
	planner := lo.Must(consolidation.NewPlanner(consolidation.Options{SpotToSpot: true}))
	t.Run("generated", func(t *testing.T) {
		rapid.Check(t, func(t *rapid.T) {
			requireSameAfresh(t.Context(), t, planner, plantest.Clusters(plantest.Shape{MinNodes: 8, MaxNodes: 30}).Draw(t, "cluster"))
		})
	})
	t.Run("with a buffer", func(t *testing.T) {
		cluster := lo.Must(synth.Generate(synth.Web, 60, 0))
		room := scheduling.Pod{Requests: scheduling.Resources{scheduling.CPU: scheduling.Core}}
		cluster.CapacityBuffers = []scheduling.CapacityBuffer{{Name: "spare", Replicas: 5, Template: &room}}
		requireSameAfresh(t.Context(), t, planner, cluster)
	})
}

func requireSameAfresh(ctx context.Context, t require.TestingT, planner *consolidation.Planner, cluster consolidation.Cluster) {
	sim, err := consolidation.Simulate(ctx, planner, cluster, consolidation.SimulateOptions{MaxRounds: 6})
	require.NoError(t, err)
	afresh, err := consolidation.SimulateAfresh(ctx, planner, cluster, len(sim.Rounds))
	require.NoError(t, err)
	require.Len(t, afresh.Rounds, len(sim.Rounds))
	for i, round := range afresh.Rounds {
		require.Equal(t, round.Commands, sim.Rounds[i].Commands, "round %d", i+1)
	}
	require.Equal(t, afresh.Kept, sim.Kept)
	require.Equal(t, afresh.Final.Pods, sim.Final.Pods)
}
