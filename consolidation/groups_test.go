package consolidation_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/plantest"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// newGroup is newOversized as a node group of small and large machines in zone-a.
func newGroup() *scene {
	s := newScene()
	s.pool.Group = &nodepool.Group{}
	s.require(scheduling.LabelInstanceType, scheduling.In, "small", "large")
	s.a, s.web = s.Node("a", "default", "large"), s.Pod("web-1", "a", 1000, 1024)
	return s
}

func ExampleCluster_nodeGroups() {
	var b plantest.Builder
	b.Type("large", 8, 32, 0.40)
	b.Pool("workers").Group = &nodepool.Group{MinSize: 2}
	for _, name := range []string{"a", "b", "c"} {
		b.Node(name, "workers", "large")
	}

	planner, err := consolidation.NewPlanner(consolidation.Options{DeleteOnly: true})
	if err != nil {
		panic(err)
	}
	plan, err := planner.Plan(context.Background(), b.Cluster())
	if err != nil {
		panic(err)
	}
	fmt.Println("delete", plan.Commands[0].Nodes)
	fmt.Println(plan.Kept[0].Node+":", plan.Kept[0].Message)
	// Output:
	// delete [a]
	// b: node group workers would have fewer than its minimum of 2 nodes
}

func TestAnExpendablePodIsLeftOutOfTheLowerBound(t *testing.T) {
	s := newGroup()
	s.web.Priority = -11
	s.require(scheduling.LabelZone, scheduling.In, "zone-a")
	s.require(nodepool.LabelCapacityType, scheduling.In, "on-demand")
	s.a.Labels[nodepool.LabelNodePool], s.a.Labels[nodepool.LabelInitialized], s.Pool("karpenter").NotReady = "karpenter", "true", true
	simulation := s.simulate(t)
	assert.Zero(t, simulation.CostAfter)
	assert.Zero(t, simulation.LowerBound)
}

func TestAReplacementThatTheCloudHasNamedIsRecognised(t *testing.T) {
	s := newGroup()
	cmd := s.command(t)
	s.running(cmd)
	launched := s.Node("ip-10-0-0-7", "default", "small")
	launched.Created = s.Now
	assert.Equal(t, "a: Deleting; ip-10-0-0-7: Nominated", outline(lo.Must(s.planner(t).Plan(t.Context(), s.cluster()))))
	require.NoError(t, s.planner(t).Validate(t.Context(), s.cluster(), cmd))

	launched.Allocatable[scheduling.CPU] = 900
	var refusal *consolidation.RefusalError
	require.ErrorAs(t, s.planner(t).Validate(t.Context(), s.cluster(), cmd), &refusal, "it is judged as it came up")
	assert.Equal(t, consolidation.CodeUnschedulable, refusal.Code)
}

func TestAReplacementThatCannotBeRecognisedIsWarnedOf(t *testing.T) {
	s := newOversized()
	s.running(s.command(t))
	s.Node("ip-10-0-0-7", "default", "small")
	assert.Contains(t, fmt.Sprint(s.plan(t).Warnings), "if it is node ip-10-0-0-7")
}

func TestDeleteOnlyRefusesACommandThatLaunches(t *testing.T) {
	s := newOversized()
	s.options.DeleteOnly = true
	assert.ErrorContains(t, s.planner(t).Validate(t.Context(), s.cluster(), newOversized().command(t)), "only deletions are allowed")
}
