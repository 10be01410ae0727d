package consolidation_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/plantest"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// podGroup is some pods that ask for the same.
type podGroup struct {
	cpu, memory int64
	count       int
}

// exhaustiveOptimum returns the price of the cheapest nodes that hold the pods, by trying every way to
// divide the pods among nodes. That is the best end of any consolidation, as a node
// that exists costs the same as a new one, and one command may replace them all.
func exhaustiveOptimum(cluster consolidation.Cluster) float64 {
	var groups []podGroup
	for _, pods := range lo.PartitionBy(cluster.Pods, func(p scheduling.Pod) string { return fmt.Sprint(p.Requests) }) {
		groups = append(groups, podGroup{pods[0].Requests[scheduling.CPU], pods[0].Requests[scheduling.Memory], len(pods)})
	}
	// A set of pods is a number with one digit for each group: how many of the group it has.
	sets := [][]int{{}}
	for _, group := range groups {
		sets = lo.FlatMap(sets, func(set []int, _ int) [][]int {
			return lo.Times(group.count+1, func(n int) []int { return append(slices.Clone(set), n) })
		})
	}
	best := make([]float64, len(sets))
	for whole := 1; whole < len(sets); whole++ {
		best[whole] = cheapestSingleNode(cluster.Catalog, groups, sets[whole])
		for part := 1; part <= whole/2; part++ {
			if isSubset(sets[part], sets[whole]) {
				best[whole] = min(best[whole], best[part]+best[whole-part])
			}
		}
	}
	return best[len(sets)-1]
}

func isSubset(part, whole []int) bool {
	for i := range part {
		if part[i] > whole[i] {
			return false
		}
	}
	return true
}

func cheapestSingleNode(catalog cloudprovider.Catalog, groups []podGroup, set []int) float64 {
	var cpu, memory int64
	for i, n := range set {
		cpu += int64(n) * groups[i].cpu
		memory += int64(n) * groups[i].memory
	}
	cheapest := math.Inf(1)
	for _, it := range catalog.InstanceTypes {
		if room := it.Allocatable; cpu <= room[scheduling.CPU] && memory <= room[scheduling.Memory] && int64(lo.Sum(set)) <= room[scheduling.Pods] {
			cheapest = min(cheapest, it.Offerings[0].Price) // without spot, every zone has the same price
		}
	}
	return cheapest
}

func TestExhaustiveOptimumOfAKnownCluster(t *testing.T) {
	var b plantest.Builder
	b.Type("small", 2, 8, 0.10)
	b.Type("large", 8, 32, 0.35)
	b.Pod("big-1", "", 5000, 512)
	for i := range 5 {
		b.Pod(fmt.Sprint("web-", i), "", 1000, 512)
	}
	assert.InDelta(t, 0.45, exhaustiveOptimum(b.Cluster()), 1e-9, "ten cores fill one large and one small node")
}

func TestRepackIsNearTheOptimumOfSmallClusters(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes many clusters to measure a rate")
	}
	const clusters, maxPods, rounding = 200, 20, 1e-6
	generated := plantest.Clusters(plantest.Shape{
		MinNodes: 3, MaxNodes: 8, MaxPodsPerNode: 5, Without: plantest.AllFeatures,
		Policies: []nodepool.PolicyName{nodepool.WhenUnderutilizedOrCheaper},
	}).Filter(func(c consolidation.Cluster) bool { return len(c.Pods) >= 5 && len(c.Pods) <= maxPods })
	// The optimum pays nothing for evictions, so neither does the planner.
	planner := lo.Must(consolidation.NewPlanner(consolidation.Options{
		Search: consolidation.Repack(), Placement: consolidation.PlacementExact, Preferences: consolidation.PreferencesIgnore,
		Brakes: nodepool.Brakes{EvictionPrice: new(float64)},
	}))

	gaps := lo.Times(clusters, func(seed int) float64 {
		cluster := generated.Example(seed)
		optimum := exhaustiveOptimum(cluster)
		simulation, err := consolidation.Simulate(t.Context(), planner, cluster, consolidation.SimulateOptions{})
		require.NoError(t, err)
		require.GreaterOrEqual(t, simulation.CostAfter, optimum-rounding, "cluster %d ends below the optimum", seed)
		require.LessOrEqual(t, simulation.LowerBound, optimum+rounding, "cluster %d has a lower bound above the optimum", seed)
		return simulation.CostAfter/optimum - 1
	})

	optimal := lo.CountBy(gaps, func(gap float64) bool { return gap < rounding })
	t.Logf("optimal on %d of %d clusters; mean gap %.2f%%, worst %.1f%%", optimal, clusters, 100*lo.Mean(gaps), 100*lo.Max(gaps))
	assert.GreaterOrEqual(t, optimal, clusters*80/100)
	assert.Less(t, lo.Mean(gaps), 0.01)
}
