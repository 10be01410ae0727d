package backtest_test

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/backtest"
	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/consolidation/plantest"
	"github.com/dovetail/dovetail/internal/synth"
	"github.com/dovetail/dovetail/scheduling"
)

func TestAScriptedLoadHasTheAnswerThatIsWorkedOutByHand(t *testing.T) {
	// Four more replicas need two more nodes from 1:00, and wait 90 seconds for them. At 2:00 four go, from two nodes.
	// The empty nodes are closed at once, deleted a tick later, and gone after another: they are paid for 61 minutes.
	result := play(t, shop(1).Cluster(), script(4*time.Hour, scale(time.Hour, 6), scale(2*time.Hour, 2)), backtest.Options{})

	assert.InDelta(t, (4+2*61.0/60)/4, result.Cost, 1e-9)
	assert.Equal(t, backtest.Counts{Launches: 2}, result.Counts)
	assert.InDelta(t, 4*90, result.PendingPodSeconds, 0)
	assert.Len(t, result.Final.Nodes, 1)
	require.Len(t, result.Samples, 48)
	assert.Equal(t, backtest.Sample{Time: shop(1).Cluster().Now.Add(65 * time.Minute), Cost: 3, PendingPods: 1.2, Nodes: 3, Pods: 6, Counts: result.Counts}, result.Samples[12])
}

func TestASteadyLoadCostsWhatTheClusterDoes(t *testing.T) {
	result := play(t, shop(3).Cluster(), script(47*time.Minute+10*time.Second), backtest.Options{})

	assert.InDelta(t, 3, result.Cost, 0)
	assert.InDelta(t, 2830, result.Seconds, 0)
	assert.Zero(t, result.Counts)
}

func TestPodsWaitForAsLongAsALaunchTakes(t *testing.T) {
	result := play(t, shop(1).Cluster(), script(time.Hour, scale(time.Minute, 3)), backtest.Options{LaunchTime: 12 * time.Minute})

	assert.InDelta(t, 720, result.PendingPodSeconds, 0)
	assert.Equal(t, 1, result.Launches, "the plans in between count on the node that is starting")
}

func TestPodsThatNoNodeCanHoldAreToldOf(t *testing.T) {
	b := shop(1)
	b.Pod("giant-0", "", 64_000, 256)

	result := play(t, b.Cluster(), script(time.Hour), backtest.Options{})

	assert.InDelta(t, 3600, result.PendingPodSeconds, 0)
	assert.Contains(t, result.Warnings, "1 pod had waited for over half an hour in the end, and cost nothing; the first is default/giant-0")
}

func TestTheSameSeedGivesTheSameBytesInAnyOrderOfInput(t *testing.T) {
	cluster := lo.Must(synth.Generate(synth.Spot, 12, 0))
	before := lo.Must(json.Marshal(cluster))
	bytesOf := func(c consolidation.Cluster, seed uint64) string {
		return string(lo.Must(json.Marshal(lo.Must(backtest.Run(t.Context(), c, backtest.Model(c, 3*time.Hour, seed), backtest.Options{})))))
	}
	reversed := cluster
	reversed.Nodes, reversed.Pods = slices.Clone(cluster.Nodes), slices.Clone(cluster.Pods)
	slices.Reverse(reversed.Nodes)
	slices.Reverse(reversed.Pods)

	first := bytesOf(cluster, 1)

	assert.Equal(t, first, bytesOf(reversed, 1))
	assert.NotEqual(t, first, bytesOf(cluster, 2))
	assert.Equal(t, before, lo.Must(json.Marshal(cluster)), "the input is unchanged")
}

func TestEveryPlanOfAGeneratedClusterKeepsTheInvariants(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cluster := plantest.Clusters(plantest.Shape{MaxNodes: 8}).Draw(t, "cluster")
		options := backtest.Options{Interval: 10 * time.Minute, Executor: execute.Options{Audit: plantest.Audit()}}
		options.Executor.Planner.Placement = rapid.SampledFrom([]consolidation.Placement{consolidation.PlacementScheduler, consolidation.PlacementExact}).Draw(t, "placement")
		load := backtest.Model(cluster, 30*time.Minute, rapid.Uint64().Draw(t, "seed"))
		load.Interruptions = 10

		result, err := backtest.Run(t.Context(), cluster, load, options)

		require.NoError(t, err)
		require.Len(t, lo.UniqBy(lo.ToSlicePtr(result.Final.Pods), (*scheduling.Pod).Key), len(result.Final.Pods))
	})
}

func TestABrokenInvariantEndsTheRunAndSaysWhen(t *testing.T) {
	noLaunches := plantest.Invariant{Name: "no-launches", Check: func(c plantest.Case) error {
		return lo.Ternary(len(c.Plan.Commands) > 0, errors.New("there is one"), nil)
	}}

	_, err := backtest.Run(t.Context(), shop(1).Cluster(), script(time.Hour, scale(20*time.Minute, 3)), backtest.Options{Executor: execute.Options{Audit: plantest.Audit(noLaunches)}})

	require.EqualError(t, err, "after 20m0s: no-launches: there is one")
}

func TestAnEndedContextGivesWhatWasPlayed(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())

	result, err := backtest.Run(ctx, shop(2).Cluster(), script(day), backtest.Options{OnSample: func(backtest.Sample) { cancel() }})

	require.NoError(t, err)
	assert.True(t, result.Incomplete)
	assert.InDelta(t, 300, result.Seconds, 0)
	assert.InDelta(t, 2, result.Cost, 0)
}

func TestBadArgumentsAreNamed(t *testing.T) {
	b := shop(1)
	b.Pod("db-0", "a", 0, 0).Owner = scheduling.Owner{Kind: scheduling.KindStatefulSet, Name: "db"}
	b.Pod("migration-0", "a", 0, 0).Owner = scheduling.Owner{Kind: "Job", Name: "db"}
	for want, c := range map[string]struct {
		load    backtest.Load
		options backtest.Options
	}{
		"Load.For: 0s is not between":                       {},
		"Load.PriceSwing: 2 is not":                         {load: backtest.Load{For: day, PriceSwing: 2}},
		"Load.Changes[1].replicas: -1 is not":               {load: script(day, scale(0, 1), scale(0, -1))},
		`line 7: workload: the cluster has no pod of "wbe"`: {load: script(day, backtest.Change{Workload: "wbe", Replicas: 1, Line: 7})},
		"could be default/StatefulSet/db or default/Job/db": {load: script(day, backtest.Change{Workload: "default/db"})},
		"only a Deployment can be rolled out":               {load: script(day, backtest.Change{Workload: "default/job/db", Rollout: true})},
		"Options.Interval: -1ns is negative":                {script(day), backtest.Options{Interval: -1}},
		"Options.DeleteOnly: would leave new pods":          {script(day), backtest.Options{Executor: execute.Options{Planner: consolidation.Options{DeleteOnly: true}}}},
	} {
		_, err := backtest.Run(t.Context(), b.Cluster(), c.load, c.options)
		require.ErrorContains(t, err, want)
		require.ErrorAs(t, err, new(*scheduling.InputError))
	}
}

func BenchmarkADayOf200Nodes(b *testing.B) {
	cluster := lo.Must(synth.Generate(synth.Web, 200, 0))
	for b.Loop() {
		lo.Must(backtest.Run(b.Context(), cluster, backtest.Model(cluster, day, 0), backtest.Options{}))
	}
}
