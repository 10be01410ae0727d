package consolidation_test

import (
	"context"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/plantest"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// newPaced has three nodes that each shrink to small, one in a round.
func newPaced() *scene {
	s := newScene()
	s.options.Search = consolidation.Prefix()
	s.budgets(nodepool.Budget{Nodes: "1"})
	s.pool.Disruption.ConsolidateAfter = time.Hour
	for _, name := range []string{"a", "b", "c"} {
		s.Node(name, "default", "large")
		s.Pod("web-"+name, name, 1500, 1).HostPorts = []scheduling.HostPort{{Port: 80}}
	}
	return s
}

func TestSimulatePlansUntilAPlanIsEmpty(t *testing.T) {
	s := newPaced()
	var costs []float64
	options := consolidation.SimulateOptions{OnRound: func(r consolidation.Round) { costs = append(costs, r.CostAfter) }}

	simulation, err := consolidation.Simulate(t.Context(), s.planner(t), s.cluster(), options)

	require.NoError(t, err)
	assert.True(t, simulation.Converged)
	assert.Equal(t, []float64{0.9, 0.6, 0.3, 0.3}, costs)
	assert.Equal(t, []float64{1.2, 0.3}, []float64{simulation.CostBefore, simulation.CostAfter})
	assert.Equal(t, 3, simulation.Evictions)
	assert.Equal(t, consolidation.CodeNotCheaper, simulation.Kept[0].Code, "a new node has waited out consolidateAfter")
	assert.GreaterOrEqual(t, simulation.LowerBound, 0.225-1e-3, "4.5 cores at 0.05")
	assert.LessOrEqual(t, simulation.LowerBound, 0.3)
}

func TestASimulationThatIsStoppedHasNotConverged(t *testing.T) {
	s := newPaced()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for _, options := range []consolidation.SimulateOptions{{MaxRounds: 1}, {OnRound: func(consolidation.Round) { cancel() }}} {
		simulation, err := consolidation.Simulate(ctx, s.planner(t), s.cluster(), options)

		require.NoError(t, err)
		assert.False(t, simulation.Converged)
		assert.InDelta(t, 0.9, simulation.CostAfter, 1e-9)
	}
}

func TestAPlanThatTimesOutEndsASimulationUnconverged(t *testing.T) {
	s := newPaced()
	s.options.Search = consolidation.SearchFunc(func(ctx context.Context, _ *consolidation.WhatIf) error {
		<-ctx.Done()
		return ctx.Err()
	})

	simulation, err := consolidation.Simulate(t.Context(), s.planner(t), s.cluster(), consolidation.SimulateOptions{PlanTimeout: time.Millisecond})

	require.NoError(t, err)
	assert.False(t, simulation.Converged)
	assert.True(t, simulation.Rounds[0].Incomplete)
}

func TestCostsCountOnlyPricedNodesOfPools(t *testing.T) {
	s := newScene()
	s.spare("x", "large").Cordoned = true
	s.loaded("a", "default", "small", 2000)
	s.loaded("b", "default", "small", 2000).Labels[scheduling.LabelInstanceType] = "retired"

	simulation := s.simulate(t)

	assert.InDelta(t, 0.10, simulation.CostBefore, 1e-9)
	assert.Equal(t, []string{"1 node has no price in the catalog, and counted as 0; the first is b"}, simulation.Warnings)
}

func TestApplyCarriesOutACommand(t *testing.T) {
	s := newOversized()
	s.DaemonSet("agent", 100, 1)
	s.Claim("a")
	s.web.Unready = true
	cmd := s.command(t)
	s.running(cmd)
	before := s.cluster()

	after, err := before.Apply(cmd)

	require.NoError(t, err)
	name := cmd.Replacements[0].Name
	assert.Equal(t, map[string]float64{name: 0.10}, after.NodePrices())
	assert.Equal(t, []string{name}, lo.Map(after.NodeClaims, func(c nodepool.NodeClaim, _ int) string { return c.NodeName }))
	assert.Equal(t, map[string]string{"web-1": name, "agent-" + name: name},
		lo.Associate(after.Pods, func(p scheduling.Pod) (string, string) { return p.Name, p.NodeName }))
	assert.False(t, after.Pods[0].Unready)
	assert.Empty(t, after.InFlight)
	assert.Equal(t, s.cluster(), before)

	_, err = after.Apply(cmd)
	require.ErrorContains(t, err, `there is no node "a"`)
}

func TestTheLowerBoundAllowsForAReservationThatIsGivenBack(t *testing.T) {
	s := newOversized()
	s.medium.Offerings = append(s.medium.Offerings, cloudprovider.Offering{Zone: "zone-a", CapacityType: cloudprovider.Reserved, ReservationID: "r"})
	s.Pool("gpu").Template.Taints = noSchedule("gpu")
	s.Node("idle", "gpu", "medium", "reserved")
	simulation := s.simulate(t)
	assert.Zero(t, simulation.CostAfter)
	assert.Zero(t, simulation.LowerBound)
}

func TestANodeThatIsGoingLeavesItsCommitmentToTheOthers(t *testing.T) {
	var b plantest.Builder
	b.Type("m", 4, 16, 0.2)
	b.Spot("m", 0.06)
	b.Node("going", "default", "m").Deleting = true
	b.Node("a", "default", "m", "spot")
	b.Pod("web-1", "a", 3000, 512)
	cluster := b.Cluster()
	cluster.Catalog.Commitments = []cloudprovider.Commitment{{Name: "plan", Hourly: 0.12, Rate: 0.6}}

	sim, err := consolidation.Simulate(t.Context(), lo.Must(consolidation.NewPlanner(consolidation.Options{})), cluster, consolidation.SimulateOptions{})

	require.NoError(t, err)
	assert.InDelta(t, 0.12+0.2+0.06, sim.CostBefore, 1e-9)
	assert.Equal(t, "single-node a -> m", outlineCommand(sim.Rounds[0].Commands[0]), "before the drain has ended")
	assert.InDelta(t, 0.12, sim.CostAfter, 1e-9)
	assert.Equal(t, []consolidation.CommitmentUse{{Name: "plan", Used: 0.12}}, sim.Commitments)
}
