package karpenter_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/internal/benchmark/karpenter"
	"github.com/dovetail/dovetail/internal/synth"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

func machine(name string, cores int64, price float64) cloudprovider.InstanceType {
	return cloudprovider.InstanceType{
		Name:        name,
		Allocatable: scheduling.Resources{scheduling.CPU: cores * scheduling.Core, scheduling.Memory: 16 * scheduling.GiB, scheduling.Pods: 20},
		Offerings:   []cloudprovider.Offering{{Zone: "a", Price: price}},
	}
}

// largeNodes returns nodes of 8 cores at 8 an hour, each with a pod of 1 core. A node of 4 cores costs 3.
// It is as short as Dovetail allows: no claims, provider IDs or node class.
func largeNodes(count int) consolidation.Cluster {
	large := machine("large", 8, 8)
	c := consolidation.Cluster{
		Now: time.Date(2026, time.June, 1, 12, 0, 0, 0, time.UTC),
		NodePools: []nodepool.NodePool{{
			Name: "default",
			Template: nodepool.Template{Requirements: scheduling.Requirements{
				{Key: nodepool.LabelCapacityType, Operator: scheduling.In, Values: []string{"on-demand"}},
			}},
			Disruption: nodepool.Disruption{Budgets: []nodepool.Budget{{Nodes: "100%"}}},
		}},
		Catalog: cloudprovider.Catalog{InstanceTypes: []cloudprovider.InstanceType{large, machine("small", 4, 3)}},
	}
	for i := range count {
		name := fmt.Sprintf("node-%d", i)
		c.Nodes = append(c.Nodes, scheduling.Node{
			Name: name, Created: c.Now.Add(-time.Hour), Capacity: large.Allocatable, Allocatable: large.Allocatable,
			Labels: map[string]string{
				scheduling.LabelHostname: name, scheduling.LabelInstanceType: "large", scheduling.LabelZone: "a",
				nodepool.LabelNodePool: "default", nodepool.LabelCapacityType: "on-demand",
				nodepool.LabelRegistered: "true", nodepool.LabelInitialized: "true",
			},
		})
		c.Pods = append(c.Pods, scheduling.Pod{
			Namespace: "shop", Name: fmt.Sprintf("web-%d", i), NodeName: name, Labels: map[string]string{"app": "web"},
			Owner:    scheduling.Owner{Kind: scheduling.KindReplicaSet, Name: "web"},
			Requests: scheduling.Resources{scheduling.CPU: scheduling.Core},
		})
	}
	return c
}

func ExampleSimulate() {
	result, err := karpenter.Simulate(context.Background(), largeNodes(3), false)
	fmt.Println(result.CostBefore, "to", result.CostAfter, "with", result.Evictions, "evictions", err)
	// Output: 24 to 3 with 3 evictions <nil>
}

// Each case has its answer only if that part of the cluster reaches Karpenter.
func TestKarpenterSeesTheWholeCluster(t *testing.T) {
	web := &scheduling.Selector{MatchLabels: map[string]string{"app": "web"}}
	eachPod := func(change func(*scheduling.Pod)) func(*consolidation.Cluster) {
		return func(c *consolidation.Cluster) {
			for i := range c.Pods {
				change(&c.Pods[i])
			}
		}
	}
	tests := []struct {
		name   string
		change func(*consolidation.Cluster)
		cost   float64
	}{
		{"empty nodes", func(c *consolidation.Cluster) { c.Pods = nil }, 0},
		{"anti-affinity", eachPod(func(p *scheduling.Pod) {
			p.AntiAffinity = []scheduling.PodAffinityTerm{{TopologyKey: scheduling.LabelHostname, Selector: web}}
		}), 9},
		{"a volume", eachPod(func(p *scheduling.Pod) {
			p.Volumes = []scheduling.Volume{{Name: "data-" + p.Name, NodeAffinity: scheduling.NodeAffinity{{MatchExpressions: scheduling.Requirements{
				{Key: scheduling.LabelInstanceType, Operator: scheduling.In, Values: []string{"large"}},
			}}}}}
		}), 8},
		{"a DaemonSet", func(c *consolidation.Cluster) {
			c.DaemonSets = []scheduling.DaemonSet{{Namespace: "system", Name: "agent", Template: scheduling.Pod{
				Requests: scheduling.Resources{scheduling.CPU: 2 * scheduling.Core},
			}}}
		}, 8},
		{"a PDB", func(c *consolidation.Cluster) {
			c.PodDisruptionBudgets = []scheduling.PodDisruptionBudget{{Namespace: "shop", Name: "web", Selector: web, MaxUnavailable: "0"}}
		}, 24},
		{"a PDB without a status", func(c *consolidation.Cluster) {
			c.PodDisruptionBudgets = []scheduling.PodDisruptionBudget{{Namespace: "shop", Name: "web", Selector: web, MaxUnavailable: "1"}}
		}, 3},
		{"a closed budget", func(c *consolidation.Cluster) { c.NodePools[0].Disruption.Budgets[0].Nodes = "0" }, 24},
		{"consolidateAfter not passed", func(c *consolidation.Cluster) { c.NodePools[0].Disruption.ConsolidateAfter = 2 * time.Hour }, 24},
		{"consolidateAfter passed, also for replacements", func(c *consolidation.Cluster) {
			c.NodePools[0].Disruption = nodepool.Disruption{ConsolidateAfter: time.Minute}
		}, 3},
		{"an offering that is sold out", func(c *consolidation.Cluster) { c.Catalog.InstanceTypes[1].Offerings[0].Unavailable = true }, 8},
		{"a label of the catalog", func(c *consolidation.Cluster) {
			c.Catalog.InstanceTypes[1].Labels = map[string]string{"example.com/burstable": "true"}
			c.NodePools[0].Template.Requirements = scheduling.Requirements{{Key: "example.com/burstable", Operator: scheduling.DoesNotExist}}
		}, 8},
		{"a pool that allows spot, of which there is none", func(c *consolidation.Cluster) { c.NodePools[0].Template.Requirements = nil }, 3},
		{"an overlay", func(c *consolidation.Cluster) {
			c.Overlays = []cloudprovider.Overlay{{Name: "discount", Price: lo.ToPtr(1.0), Requirements: scheduling.Requirements{
				{Key: scheduling.LabelInstanceType, Operator: scheduling.In, Values: []string{"large"}},
			}}}
		}, 1},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			cluster := largeNodes(3)
			test.change(&cluster)
			result, err := karpenter.Simulate(t.Context(), cluster, false)
			require.NoError(t, err)
			assert.Empty(t, result.Warnings)
			assert.True(t, result.Converged)
			assert.InDelta(t, test.cost, result.CostAfter, 1e-9)
		})
	}
}

func TestSpotGate(t *testing.T) {
	for _, test := range []struct {
		global, pool bool
		cost         float64
	}{{false, false, 8}, {true, false, 3}, {false, true, 3}} {
		cluster := largeNodes(3)
		cluster.NodePools[0].Template.Requirements = nil
		for _, instanceType := range cluster.Catalog.InstanceTypes {
			instanceType.Offerings[0].CapacityType = cloudprovider.Spot
		}
		for _, node := range cluster.Nodes {
			node.Labels[nodepool.LabelCapacityType] = "spot"
		}
		if test.pool {
			cluster.NodePools[0].Disruption.SpotToSpot = &test.pool
		}
		result, err := karpenter.Simulate(t.Context(), cluster, test.global)
		require.NoError(t, err)
		assert.InDelta(t, test.cost, result.CostAfter, 1e-9, "%+v", test)
	}
}

func TestLoggedErrorsAreKept(t *testing.T) {
	cluster := largeNodes(1)
	cluster.NodePools[0].NotReady = true
	result, err := karpenter.Simulate(t.Context(), cluster, false)
	require.NoError(t, err)
	assert.Contains(t, fmt.Sprint(result.Warnings), "no nodepools found")
}

func TestRunThatIsCutShortHasNotConverged(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	result, err := karpenter.Simulate(ctx, largeNodes(3), false)
	require.NoError(t, err)
	assert.False(t, result.Converged)
	assert.InDelta(t, 24, result.CostAfter, 1e-9)
}

func TestGeneratedClusterEndsCheaperAndWhole(t *testing.T) {
	cluster, err := synth.Generate(synth.Web, 4, 0)
	require.NoError(t, err)
	result, err := karpenter.Simulate(t.Context(), cluster, false)
	require.NoError(t, err)
	assert.Empty(t, result.Warnings)
	assert.True(t, result.Converged)
	assert.Less(t, result.CostAfter, result.CostBefore)

	movable := func(p scheduling.Pod) bool { return p.NeedsHome() }
	assert.Equal(t, lo.CountBy(cluster.Pods, movable), lo.CountBy(result.Final.Pods, movable))
	for _, node := range result.Final.Nodes {
		for _, name := range []scheduling.ResourceName{scheduling.CPU, scheduling.Memory} {
			used := lo.SumBy(result.Final.Pods, func(p scheduling.Pod) int64 { return lo.Ternary(p.NodeName == node.Name, p.Requests[name], 0) })
			assert.LessOrEqual(t, used, node.Allocatable[name], "%s of %s", name, node.Name)
		}
	}
}
