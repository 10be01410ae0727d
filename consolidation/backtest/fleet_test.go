package backtest_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/backtest"
	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/scheduling"
)

// watching does the actions at the start, and then only notes a figure at each tick.
func watching(figures *[]int, figure func(consolidation.Cluster) int, actions ...execute.Action) backtest.Options {
	return backtest.Options{Autoscaler: func(ctx context.Context, fleet execute.Driver, _ bool) (busy bool, err error) {
		_, seen, err := fleet.Observe(ctx)
		for _, a := range lo.Ternary(len(*figures) == 0, actions, nil) {
			lo.Must0(fleet.Do(ctx, a))
		}
		*figures = append(*figures, figure(seen.Cluster))
		return true, err
	}}
}

func TestADrainObeysAPodDisruptionBudget(t *testing.T) {
	for budget, want := range map[string][]int{"2": {2, 0, 0, 2, 2, 2}, "1": {2, 1, 1, 1, 1, 2}, "0": {2, 2, 2, 2, 2, 2}} {
		b := shop(1)
		b.Node("spare", "pool", "box")
		b.PDB("web", budget)
		var ready []int

		result := play(t, b.Cluster(), script(3*time.Minute), watching(&ready, readyPods, execute.Action{Verb: execute.Delete, Node: "a"}))

		assert.Equal(t, want, ready, budget)
		assert.Equal(t, lo.Ternary(budget == "0", 0, 2), result.Evictions, budget)
	}
}

func TestARolloutReplacesEveryPodAndKeepsThreeQuartersReady(t *testing.T) {
	b := shop(4)
	b.Node("spare", "pool", "box")
	var ready []int

	result := play(t, b.Cluster(), script(10*time.Minute, backtest.Change{At: time.Minute, Workload: "web", Rollout: true}), watching(&ready, readyPods))

	assert.Equal(t, 6, lo.Min(ready))
	assert.Equal(t, 8, readyPods(result.Final))
	assert.Equal(t, map[string]int{"web-at.60": 8}, lo.CountValuesBy(result.Final.Pods, func(p scheduling.Pod) string { return p.Owner.Name }))
	assert.Zero(t, result.Evictions)
}

func TestTheScaleInOrderSparesAnEviction(t *testing.T) {
	b := shop(1)
	b.Node("b", "pool", "box")
	b.Pod("web-2", "b", 2000, 256)
	load := script(time.Hour, scale(10*time.Minute, 2))

	heeded := play(t, b.Cluster(), load, backtest.Options{})
	ignored := play(t, b.Cluster(), load, backtest.Options{IgnoreScaleInOrder: true})

	assert.Equal(t, []int{0, 1}, []int{heeded.Evictions, ignored.Evictions})
	assert.Len(t, heeded.Final.Nodes, 1)
	assert.Len(t, ignored.Final.Nodes, 1)
}

func TestAStatefulSetScalesByOrdinalAndKeepsItsVolumes(t *testing.T) {
	b := shop(1)
	for i := range 2 {
		db := b.Pod(fmt.Sprint("db-", i), "a", 0, 0)
		db.Owner.Kind, db.Volumes = scheduling.KindStatefulSet, []scheduling.Volume{{Name: fmt.Sprint("data-", i), ReadWriteOnce: true}}
	}
	volumesAfter := func(replicas ...int) map[string]string {
		changes := lo.Map(replicas, func(n, i int) backtest.Change {
			return backtest.Change{At: time.Duration(i) * time.Minute, Workload: "default/db", Replicas: n}
		})
		return lo.FilterSliceToMap(play(t, b.Cluster(), script(10*time.Minute, changes...), backtest.Options{}).Final.Pods, func(p scheduling.Pod) (string, string, bool) {
			return p.Name, lo.FirstOrEmpty(p.Volumes).Name, len(p.Volumes) > 0
		})
	}

	assert.Equal(t, map[string]string{"db-0": "data-0"}, volumesAfter(1))
	assert.Equal(t, map[string]string{"db-0": "data-0", "db-1": "data-1", "db-2": "data-0/db-2"}, volumesAfter(0, 3))
}

func TestAnExpiredNodeIsReplacedAtNoEviction(t *testing.T) {
	b := shop(1)
	claim := b.Claim("a")
	claim.Created, claim.ExpireAfter = b.Cluster().Now, 20*time.Minute

	result := play(t, b.Cluster(), script(time.Hour), backtest.Options{})

	assert.Equal(t, backtest.Counts{Launches: 1, Interruptions: 1}, result.Counts)
	assert.NotContains(t, nodesOf(result.Final), "a")
	assert.Equal(t, 2, readyPods(result.Final))
}

func TestTheCloudTakesBackSpotNodesWhateverTheBudgetSays(t *testing.T) {
	b := shop(1)
	b.Spot("box", 0.5)
	b.Node("spot", "pool", "box", "spot")
	b.Pod("api-0", "spot", 4000, 256)
	b.PDB("api", "0")

	result := play(t, b.Cluster(), backtest.Load{For: 3 * time.Hour, Interruptions: 100}, backtest.Options{Executor: execute.Options{MaxNodesPerHour: 1}})

	assert.NotContains(t, nodesOf(result.Final), "spot")
	assert.Greater(t, result.Interruptions, 5)
	assert.Positive(t, result.PendingPodSeconds)
}

func TestSpotPricesMoveWithinTheirSwing(t *testing.T) {
	b := shop(0)
	b.Spot("box", 0.5)
	b.Node("spot", "pool", "box", "spot")
	b.Pod("api-0", "spot", 4000, 256)

	result := play(t, b.Cluster(), backtest.Load{For: day, PriceSwing: 0.2}, backtest.Options{Interval: day})

	costs := lo.Map(result.Samples, func(s backtest.Sample, _ int) float64 { return s.Cost })
	assert.InDelta(t, 0.5, costs[0], 0)
	assert.Greater(t, len(lo.Uniq(costs)), 20)
	assert.InDelta(t, 0.5, lo.Min(costs), 0.1)
	assert.InDelta(t, 0.5, lo.Max(costs), 0.1)
}

func TestTheModelSwingsAroundTheClusterAndALongerOneBeginsAlike(t *testing.T) {
	cluster := shop(25).Cluster()
	seed := lo.Must(lo.Find(lo.RangeFrom(uint64(0), 10), func(seed uint64) bool { return len(backtest.Model(cluster, day, seed).Changes) > 1 }))
	scalings := func(span time.Duration) []backtest.Change {
		return lo.Reject(backtest.Model(cluster, span, seed).Changes, func(c backtest.Change, _ int) bool { return c.Rollout })
	}

	first := scalings(day)

	peak := lo.MaxBy(first, func(a, b backtest.Change) bool { return a.Replicas > b.Replicas })
	assert.InDelta(t, 6, peak.At.Hours(), 5)
	assert.InDelta(t, 75, peak.Replicas, 20)
	assert.InDelta(t, 50, lo.MeanBy(first, func(c backtest.Change) int { return c.Replicas }), 8)
	require.Equal(t, first, scalings(2 * day)[:len(first)])
}

func TestAPodIsTriedAgainOnceThePodThatItNeedsIsBound(t *testing.T) {
	b := shop(0)
	b.Node("a", "pool", "box")
	b.Pod("cache-0", "", 100, 64)
	follower := b.Pod("api-0", "", 100, 64)
	follower.Priority, follower.Affinity = 1, []scheduling.PodAffinityTerm{{
		TopologyKey: scheduling.LabelHostname, Selector: &scheduling.Selector{MatchLabels: map[string]string{"app": "cache"}},
	}}

	assert.Zero(t, play(t, b.Cluster(), script(time.Hour), backtest.Options{}).PendingPodSeconds)
}

func TestADaemonSetOfLargeNodesHoldsNoRoomOnASmallReplacement(t *testing.T) {
	b := shop(0)
	b.Type("small", 2, 8, 0.25)
	b.Node("a", "pool", "box")
	b.Pod("web-0", "a", 1000, 256)
	logs := &b.DaemonSet("logs", 1500, 64).Template
	logs.NodeSelector = map[string]string{scheduling.LabelInstanceType: "box"}
	cluster := b.Cluster()
	cluster.Pods = lo.Map(cluster.Pods, func(p scheduling.Pod, _ int) scheduling.Pod {
		p.NodeSelector = nil // it is the DaemonSet that says where its pods are due
		return p
	})

	result := play(t, cluster, script(time.Hour), backtest.Options{})

	assert.Equal(t, backtest.Counts{Evictions: 1, Launches: 1}, result.Counts)
}

func TestADeploymentIsKnownByItsReplicaSetsName(t *testing.T) {
	b := shop(1)
	b.Pod("api-0", "a", 0, 0).Owner.Name = "api-6d4c8f7b9"
	changes := []backtest.Change{{Workload: "default/api", Replicas: 3}, {Workload: "default/retired"}}

	result := play(t, b.Cluster(), script(time.Hour, changes...), backtest.Options{})

	assert.Equal(t, 2+3, readyPods(result.Final))
	assert.Contains(t, result.Warnings, `the load gives 0 replicas to 1 workload that the cluster has no pod of; the first is "default/retired"`)
	load := script(time.Hour, backtest.Change{Workload: "default/apj", Replicas: 1, Line: 2}, backtest.Change{Workload: "x", Replicas: 1, Line: 3})
	assert.Regexp(t, `^line 2: .*; did you mean default/Deployment/api\?\nline 3: `, load.Check(b.Cluster().Pods))
}
