package consolidation_test

import (
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

func TestASimulationDoesNotForgetAPoolThatItHasEmptied(t *testing.T) {
	s := newScene()
	s.Node("idle", "tight", "large").Allocatable[scheduling.Pods] = 0
	s.loaded("a", "default", "large", 500)
	s.loaded("b", "default", "large", 7600)
	s.require(scheduling.LabelInstanceType, scheduling.In, "large")
	simulation := s.simulate(t)
	assert.Equal(t, []string{"a", "b"}, lo.Map(simulation.Final.Nodes, func(n scheduling.Node, _ int) string { return n.Name }))
	assert.LessOrEqual(t, simulation.LowerBound, simulation.CostAfter)
}

func TestExplainSaysWhereEachAssumptionCameFrom(t *testing.T) {
	s := newOversized()
	b := s.Node("b", "default", "large", "zone-b")
	b.Annotations[nodepool.AnnotationDoNotDisrupt], b.Cordoned = "true", true
	for _, n := range []*scheduling.Node{s.a, b} {
		n.Labels["ready"], n.Allocatable[scheduling.CPU] = "true", 7000
		s.Pod("proxy-"+n.Name, n.Name, 100, 64).Owner = scheduling.Owner{Kind: scheduling.KindNode, Name: n.Name}
	}
	s.pool.Template.NodeClass = nodepool.NodeClassRef{Group: "karpenter.k8s.aws", Kind: "EC2NodeClass", Name: "default"}
	class := nodepool.NodeClass{NodeClassRef: s.pool.Template.NodeClass, Zones: []string{"zone-a"}, Kubelet: nodepool.Kubelet{MaxPods: 20}}
	s.edit(func(c *consolidation.Cluster) { c.NodeClasses = []nodepool.NodeClass{class} })

	e, err := s.planner(t).Explain(t.Context(), s.cluster(), "a")

	require.NoError(t, err)
	assert.Equal(t, []string{
		"is in a zone with a subnet: zone-a <- EC2NodeClass default",
		"has the labels ready=true <- the pool's 2 nodes",
		"has cpu 7 as large, not 8 <- the least that a running node of the type reports",
		"has cpu 1 as small, not 2 (and likewise as 1 more) <- the pool's 2 nodes, carried over to other types",
		"has pods 20 as large, not 110 (and likewise as 2 more) <- EC2NodeClass default",
		"runs the static pod default/proxy (cpu=100m,memory=64Mi) <- the pool's 2 nodes",
		"is otherwise as listed <- the catalog and the pool's template",
	}, lo.Map(e.Assumptions, func(a consolidation.Assumption, _ int) string { return a.Claim + " <- " + a.Source }))
}
