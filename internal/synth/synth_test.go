package synth_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/internal/synth"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

func allShapes() []synth.Shape { return append(synth.Realistic(), synth.Awkward()...) }

func generate(t *testing.T, shape synth.Shape, nodes int, seed uint64) consolidation.Cluster {
	t.Helper()
	cluster, err := synth.Generate(shape, nodes, seed)
	require.NoError(t, err)
	return cluster
}

func ExampleGenerate() {
	cluster, err := synth.Generate(synth.Pools, 200, 0)
	fmt.Println(len(cluster.Nodes), "nodes in", len(cluster.NodePools), "pools", err)
	// Output: 200 nodes in 7 pools <nil>
}

func TestEveryConstraintHolds(t *testing.T) {
	for _, shape := range allShapes() {
		for seed, nodes := range []int{1, 2, 7, 40, 300} {
			t.Run(fmt.Sprintf("%s-%d", shape, nodes), func(t *testing.T) {
				cluster := generate(t, shape, nodes, uint64(seed))
				require.Len(t, cluster.Nodes, nodes)
				assert.Len(t, lo.UniqBy(cluster.Pods, func(p scheduling.Pod) string { return p.Key() }), len(cluster.Pods))
				checkLaunches(t, cluster)
				checkNodes(t, cluster)
				checkWorkloads(t, cluster)
			})
		}
	}
}

// checkLaunches checks that each node is one that its pool could have bought.
func checkLaunches(t *testing.T, cluster consolidation.Cluster) {
	t.Helper()
	pools := lo.KeyBy(cluster.NodePools, func(p nodepool.NodePool) string { return p.Name })
	types := lo.KeyBy(cluster.Catalog.InstanceTypes, func(it cloudprovider.InstanceType) string { return it.Name })
	require.Len(t, types, len(cluster.Catalog.InstanceTypes))
	for i, node := range cluster.Nodes {
		require.Contains(t, pools, node.Labels[nodepool.LabelNodePool])
		require.True(t, pools[node.Labels[nodepool.LabelNodePool]].Template.Requirements.Matches(node.Labels), node.Name)
		require.Equal(t, node.ProviderID, cluster.NodeClaims[i].ProviderID)
		instanceType := types[node.Labels[scheduling.LabelInstanceType]]
		require.Equal(t, instanceType.Allocatable, node.Allocatable)
		require.True(t, slices.ContainsFunc(instanceType.Offerings, func(o cloudprovider.Offering) bool {
			return o.Zone == node.Labels[scheduling.LabelZone] && string(o.CapacityType) == node.Labels[nodepool.LabelCapacityType] && o.Price > 0
		}), node.Name)
	}
}

func checkNodes(t *testing.T, cluster consolidation.Cluster) {
	t.Helper()
	podsOn := lo.GroupBy(cluster.Pods, func(p scheduling.Pod) string { return p.NodeName })
	require.Len(t, podsOn, len(cluster.Nodes))
	for _, node := range cluster.Nodes {
		pods := podsOn[node.Name]
		used := scheduling.Resources{scheduling.Pods: int64(len(pods))}
		var ports []scheduling.HostPort
		for _, pod := range pods {
			reachable := lo.EveryBy(pod.Volumes, func(v scheduling.Volume) bool { return v.NodeAffinity.Matches(&node) })
			require.True(t, pod.Selects(&node) && lo.EveryBy(node.Taints, pod.Tolerates) && reachable, pod.Name)
			ports = append(ports, pod.HostPorts...)
			for name, amount := range pod.Requests {
				used[name] += amount
			}
		}
		for name, amount := range used {
			require.LessOrEqual(t, amount, node.Allocatable[name], "%s of %s", name, node.Name)
		}
		require.Empty(t, lo.FindDuplicates(ports), node.Name)
		require.Len(t, cluster.DaemonSets, lo.CountBy(pods, func(p scheduling.Pod) bool { return p.TiedToNode() }))
	}
}

func checkWorkloads(t *testing.T, cluster consolidation.Cluster) {
	t.Helper()
	nodes := lo.KeyBy(cluster.Nodes, func(n scheduling.Node) string { return n.Name })
	domains := map[string]int{
		scheduling.LabelHostname: len(nodes),
		scheduling.LabelZone:     len(lo.CountValuesBy(cluster.Nodes, func(n scheduling.Node) string { return n.Labels[scheduling.LabelZone] })),
	}
	workloads := lo.GroupBy(cluster.Pods, func(p scheduling.Pod) string { return p.Owner.Name })
	for name, pods := range workloads {
		perDomain := func(key string) []int {
			return slices.Collect(maps.Values(lo.CountValuesBy(pods, func(p scheduling.Pod) string { return nodes[p.NodeName].Labels[key] })))
		}
		for _, term := range pods[0].AntiAffinity {
			require.True(t, term.Selector.Matches(pods[0].Labels))
			require.Equal(t, 1, slices.Max(perDomain(term.TopologyKey)), name)
		}
		for _, spread := range pods[0].Spread {
			counts := perDomain(spread.TopologyKey)
			if len(counts) < domains[spread.TopologyKey] {
				counts = append(counts, 0)
			}
			require.True(t, spread.Selector.Matches(pods[0].Labels))
			require.LessOrEqual(t, slices.Max(counts)-slices.Min(counts), int(spread.MaxSkew), name)
		}
	}
	for _, budget := range cluster.PodDisruptionBudgets {
		pods := workloads[budget.Name]
		require.Len(t, pods, budget.Status.CurrentHealthy)
		require.True(t, budget.Namespace == pods[0].Namespace && budget.Selector.Matches(pods[0].Labels))
		require.Positive(t, budget.Status.DisruptionsAllowed)
	}
}

func TestOnlyTheSeedDecides(t *testing.T) {
	for _, shape := range allShapes() {
		cluster := generate(t, shape, 60, 1)
		assert.Equal(t, cluster, generate(t, shape, 60, 1), shape)
		assert.NotEqual(t, cluster.Pods, generate(t, shape, 60, 2).Pods, shape)
	}
}

func TestRealisticShapesAreFragmented(t *testing.T) {
	for _, shape := range synth.Realistic() {
		cluster := generate(t, shape, 200, 0)
		scarcest := lo.Ternary(shape == synth.GPU, "nvidia.com/gpu", scheduling.CPU)
		requested := lo.SumBy(cluster.Pods, func(p scheduling.Pod) int64 { return p.Requests[scarcest] })
		allocatable := lo.SumBy(cluster.Nodes, func(n scheduling.Node) int64 { return n.Allocatable[scarcest] })
		assert.InDelta(t, 0.625, float64(requested)/float64(allocatable), 0.125, shape)
	}
}

func TestLargeWebHasThirtyPodsPerNode(t *testing.T) {
	cluster := generate(t, synth.Web, 5000, 0)
	assert.InEpsilon(t, 150_000, len(cluster.Pods), 0.05)
	assert.Len(t, cluster.NodePools, 2)
	checkLaunches(t, cluster)
	checkNodes(t, cluster)
	checkWorkloads(t, cluster)
}

func TestAwkwardShapesAreAwkward(t *testing.T) {
	const nodes = 500
	podsOf := func(shape synth.Shape, keep func(scheduling.Pod) bool) []scheduling.Pod {
		return lo.Filter(generate(t, shape, nodes, 0).Pods, func(p scheduling.Pod, _ int) bool { return keep(p) })
	}
	owner := func(p scheduling.Pod) string { return p.Owner.Name }

	unique := podsOf(synth.UniquePods, func(p scheduling.Pod) bool { return p.NeedsHome() })
	assert.Greater(t, len(unique), 5*nodes)
	assert.Len(t, lo.UniqBy(unique, func(p scheduling.Pod) int64 { return p.Requests[scheduling.Memory] }), len(unique))

	spreading := podsOf(synth.ManySpreads, func(p scheduling.Pod) bool { return len(p.Spread) > 0 })
	assert.Greater(t, len(lo.UniqBy(spreading, owner)), 2*nodes)

	repelling := podsOf(synth.AntiAffinity, func(p scheduling.Pod) bool { return len(p.AntiAffinity) > 0 })
	assert.Equal(t, map[string]int{"everywhere": nodes}, lo.CountValuesBy(repelling, owner))

	assert.Greater(t, len(generate(t, synth.ManyPDBs, nodes, 0).PodDisruptionBudgets), 2*nodes)
	inUse := lo.UniqBy(generate(t, synth.ManyPools, nodes, 0).Nodes, func(n scheduling.Node) string { return n.Labels[nodepool.LabelNodePool] })
	assert.Len(t, inUse, nodes/10)
}

func TestBadArguments(t *testing.T) {
	_, err := synth.Generate("wob", 10, 0)
	require.ErrorContains(t, err, `unknown shape "wob": choose from [web spot`)
	_, err = synth.Generate(synth.Web, 0, 0)
	require.EqualError(t, err, "a cluster needs at least 1 node, not 0")
}
