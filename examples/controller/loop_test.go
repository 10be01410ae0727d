package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/consolidation/kube/driver"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

func TestEachNodeIsToldOfByThePlanForItsPool(t *testing.T) {
	seen := execute.Observation{OffLimits: []string{"theirs"}}
	for name, pool := range map[string]string{"goes": "ours", "stays": "ours", "would-go": "theirs", "would-stay": "theirs", "stray": ""} {
		seen.Cluster.Nodes = append(seen.Cluster.Nodes, scheduling.Node{Name: name, Labels: map[string]string{nodepool.LabelNodePool: pool}})
	}
	plan := func(goes, stays string, others ...string) consolidation.Plan {
		p := consolidation.Plan{
			Commands: []consolidation.Command{{Nodes: []string{goes}}},
			Kept:     []consolidation.Kept{{Node: stays, Code: consolidation.CodeNotCheaper}},
		}
		for _, node := range others {
			p.Kept = append(p.Kept, consolidation.Kept{Node: node, Code: consolidation.CodeUnmanaged})
		}
		return p
	}

	whole := join(seen, plan("goes", "stays", "would-go", "would-stay", "stray"), plan("would-go", "would-stay", "goes", "stays", "stray"))

	assert.Len(t, whole.Commands, 2)
	assert.ElementsMatch(t, []consolidation.Kept{
		{Node: "stays", Code: consolidation.CodeNotCheaper}, {Node: "would-stay", Code: consolidation.CodeNotCheaper}, {Node: "stray", Code: consolidation.CodeUnmanaged},
	}, whole.Kept)
}

func TestAPoolThatHasOnlyHalfOptedInIsWarnedOf(t *testing.T) {
	annotated, whenEmpty := map[string]string{nodepool.AnnotationPolicy: "WhenCheaper"}, nodepool.Disruption{Policy: nodepool.WhenEmpty}
	seen := execute.Observation{Cluster: consolidation.Cluster{NodePools: []nodepool.NodePool{
		{Name: "both", Annotations: annotated, Disruption: whenEmpty}, {Name: "annotated", Annotations: annotated},
		{Name: "listed", Disruption: whenEmpty}, {Name: "other", Disruption: whenEmpty},
	}}}
	l := &loop{settings: &settings{beside: driver.Karpenter, pools: []string{"both", "listed", "missing"}}}

	const needs = " is only advised: to opt in, it needs both consolidationPolicy WhenEmpty and the annotation dovetail/consolidation-policy"
	assert.Equal(t, []string{`--pools: there is no pool "missing"`, "NodePool annotated" + needs, "NodePool listed" + needs}, l.idlePools(seen))
}
