package plantest_test

import (
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/consolidation/plantest"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

func TestBuilderGivesNodesTheirOfferingAndTemplate(t *testing.T) {
	var b plantest.Builder
	b.Type("small", 2, 8, 0.10)
	b.Spot("small", 0.03)
	b.Pool("batch").Template.Taints = []scheduling.Taint{{Key: "batch", Effect: scheduling.NoSchedule}}
	b.Node("a", "batch", "small", "spot", "zone-b")
	b.Node("b", "", "small")
	b.DaemonSet("agent", 100, 64)
	b.Pod("web-api-1", "b", 500, 512)

	cluster := b.Cluster()

	require.Len(t, cluster.Nodes, 2)
	assert.Subset(t, cluster.Nodes[0].Labels, map[string]string{
		nodepool.LabelNodePool: "batch", nodepool.LabelCapacityType: "spot", scheduling.LabelZone: "zone-b",
	})
	assert.NotContains(t, cluster.Nodes[1].Labels, nodepool.LabelNodePool)
	assert.Equal(t, []string{"default/web-api-1", "default/agent-b"},
		lo.Map(cluster.Pods, func(p scheduling.Pod, _ int) string { return p.Key() }), "the taint keeps the agent off a")
	assert.Equal(t, "web-api", cluster.Pods[0].Owner.Name)
}

func TestBuiltClusterIgnoresLaterEdits(t *testing.T) {
	var b plantest.Builder
	b.Type("small", 2, 8, 0.10)
	node := b.Node("a", "default", "small")
	before := b.Cluster()

	node.Labels["team"] = "shop"

	assert.NotContains(t, before.Nodes[0].Labels, "team")
	assert.Contains(t, b.Cluster().Nodes[0].Labels, "team")
	assert.NotNil(t, before.NodePools[0].Disruption.Budgets, "nil would mean the default budget")
}

func TestBuilderNamesWhatIsMissing(t *testing.T) {
	var b plantest.Builder
	b.Type("small", 2, 8, 0.10)

	assert.PanicsWithValue(t, `plantest: no instance type "huge" has been added`, func() { b.Node("a", "default", "huge") })
	assert.PanicsWithValue(t, `plantest: node a: instance type small has no offering ["spot"]`, func() { b.Node("a", "default", "small", "spot") })
	assert.PanicsWithValue(t, `plantest: no node "a" has been added`, func() { b.Claim("a") })
}
