package kube_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/kube"
	"github.com/dovetail/dovetail/consolidation/plantest"
	"github.com/dovetail/dovetail/internal/manifest"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

func member(name, group, labels string) string {
	return groupNode(name, "agentpool: "+group+", node.kubernetes.io/instance-type: small, "+labels, "")
}

func autoscalerStatus(status string) string {
	return fmt.Sprintf("{kind: ConfigMap, metadata: {name: cluster-autoscaler-status, namespace: kube-system}, data: {status: %q}}", status)
}

func scaledGroup(name string, least, most int) string {
	return fmt.Sprintf("- {name: %s, health: {status: Healthy, minSize: %d, maxSize: %d}}\n", name, least, most)
}

const statusInProse = `Cluster-autoscaler status at 2023-05-01 10:00:00 +0000 UTC:
NodeGroups:
  Name:        web.k8s.example.com
  Health:      Healthy (ready=1 unready=0 (resourceUnready=0) registered=1 cloudProviderTarget=1 (minSize=2, maxSize=9))
`

// sizes spells out each pool's bounds.
func sizes(c consolidation.Cluster) string {
	return strings.Join(lo.Map(c.NodePools, func(p nodepool.NodePool, _ int) string { return p.Name + "=" + manifest.FormatGroupSize(p.Group) }), " ")
}

func ExampleReader_groupSizes() {
	reader := kube.Reader{GroupSizes: map[string]nodepool.Group{"web": {MinSize: 2}}}
	err := reader.Read("cluster.yaml", strings.NewReader(`
{kind: Node, metadata: {name: a, labels: {eks.amazonaws.com/nodegroup: web}}}
---
{kind: Pod, metadata: {name: web-1}, spec: {nodeName: a, containers: [{name: main}]}}`))
	if err != nil {
		panic(err)
	}
	cluster, _, err := reader.Cluster()
	if err != nil {
		panic(err)
	}
	fmt.Println(cluster.NodePools[0].Name, "keeps", cluster.NodePools[0].Group.MinSize, "nodes")
	// Output: web keeps 2 nodes
}

func TestAGroupHasTheSizesThatClusterAutoscalerGivesIt(t *testing.T) {
	for status, want := range map[string]string{
		"nodeGroups:\n" + scaledGroup("web", 2, 9):                                           "web=2:9",
		"nodeGroups:\n" + scaledGroup("eks-web-1ac4b7e2-0c1d-4e5f-8a9b-0123456789ab", 2, 9):  "web=2:9",
		"nodeGroups:\n" + scaledGroup("eksctl-prod-nodegroup-web-NodeGroup-1A2B3C", 2, 9):    "web=2:9",
		"nodeGroups:\n" + scaledGroup("aks-web-12345678-vmss", 2, 9):                         "web=2:9",
		"nodeGroups:\n" + scaledGroup("web.a", 1, 3) + scaledGroup("web.b", 1, 3):            "web=2:6",
		"nodeGroups:\n" + scaledGroup("eks-web2-1ac4b7e2-0c1d-4e5f-8a9b-0123456789ab", 2, 9): "web=0:",
		statusInProse: "web=2:9",
	} {
		c, warnings := mustRead(t, documents(pod("a", ""), member("node-a", "web", ""), autoscalerStatus(status)))
		assert.Equal(t, want, sizes(c), status)
		assert.Equal(t, want == "web=0:", strings.Contains(fmt.Sprint(warnings), "a minimum of 2, but its name does not tell"), status)
		assert.Equal(t, want == "web=0:", strings.Contains(fmt.Sprint(warnings), "known to be web, so that may shrink to nothing"), status)
		assert.Equal(t, want, sizes(throughSnapshot(t, c)), status)
	}
}

func TestEachZoneOfAGKEPoolIsAGroupIfItIsScaledAsOne(t *testing.T) {
	const groups = "https://www.googleapis.com/compute/v1/projects/shop/zones/z/instanceGroups/"
	c, _ := mustRead(t, documents(pod("a", ""),
		member("gke-prod-web-0123abcd-x1", "web", "topology.kubernetes.io/zone: a"), member("gke-prod-web-4567abcd-x2", "web", "topology.kubernetes.io/zone: b"),
		autoscalerStatus("nodeGroups:\n"+scaledGroup(groups+"gke-prod-web-0123abcd-grp", 1, 3)+scaledGroup(groups+"gke-prod-web-4567abcd-grp", 1, 4))))
	assert.Equal(t, "web-a=1:3 web-b=1:4", sizes(c))
}

func TestAGivenSizeWinsButAnAKSSystemPoolKeepsANode(t *testing.T) {
	dump := documents(pod("a", ""), member("node-a", "web", ""), member("node-b", "system", "kubernetes.azure.com/mode: system"),
		autoscalerStatus("nodeGroups:\n"+scaledGroup("web", 2, 9)))
	c, _, err := readWith(&kube.Reader{GroupSizes: map[string]nodepool.Group{"web": {MinSize: 3}, "system": {MaxSize: lo.ToPtr(5)}}}, dump)
	require.NoError(t, err)
	assert.Equal(t, "system=1:5 web=3:", sizes(c))

	_, _, err = readWith(&kube.Reader{GroupSizes: map[string]nodepool.Group{"wbe": {}}}, dump)
	assert.EqualError(t, err, `a size is given for "wbe", which is no node group; the groups are: system, web`)
}

func TestAStatusThatCannotBeReadIsAProminentWarning(t *testing.T) {
	_, warnings, err := read(documents(pod("a", ""), budget("minAvailable: 1"), member("node-a", "web", ""), autoscalerStatus("nodeGroups: [{health: {minSize: -1}}]")))
	require.NoError(t, err)
	assert.Regexp(t, "ConfigMap cluster-autoscaler-status: data.status: .*the sizes of node groups are not known", alarms(warnings))
}

func FuzzAutoscalerStatus(f *testing.F) {
	f.Add("nodeGroups:\n"+scaledGroup("web", 2, 9), "web")
	f.Add(statusInProse, "we(b")
	f.Fuzz(func(t *testing.T, status, group string) {
		node := fields{"kind": "Node", "metadata": fields{"name": "node-a", "labels": fields{"agentpool": group}}}
		configMap := fields{"kind": "ConfigMap", "metadata": fields{"name": "cluster-autoscaler-status"}, "data": fields{"status": status}}
		c, _, err := read(toJSON(node) + toJSON(configMap) + toJSON(parse(pod("a", ""))))
		require.NoError(t, err)
		for _, pool := range c.NodePools {
			size, err := manifest.ParseGroupSize(manifest.FormatGroupSize(pool.Group))
			require.NoError(t, err)
			require.Equal(t, *pool.Group, size)
		}
	})
}

func TestWithoutAGroupLabelTheWorkersAreOnePool(t *testing.T) {
	master, fargate := groupNode("master", "node-role.kubernetes.io/control-plane: ''", ""), groupNode("fargate", "eks.amazonaws.com/compute-type: fargate", "")
	poolsOfNodes := func(c consolidation.Cluster) []string {
		return lo.Map(c.Nodes, func(n scheduling.Node, _ int) string { return n.Labels[nodepool.LabelNodePool] })
	}
	c, warnings := mustRead(t, documents(pod("a", ""), groupNode("node-a", "", ""), master, fargate))
	assert.Equal(t, []string{"workers", "", ""}, poolsOfNodes(c))
	assert.Contains(t, fmt.Sprint(warnings), "no node has a node-group label")

	c, _ = mustRead(t, documents(pod("a", ""), master))
	assert.Equal(t, []string{"control-plane"}, poolsOfNodes(c))

	c, _, err := readWith(&kube.Reader{PoolLabel: "node-role.kubernetes.io/worker"}, documents(pod("a", ""), groupNode("node-a", "node-role.kubernetes.io/worker: ''", ""), master))
	require.NoError(t, err)
	assert.Equal(t, []string{"worker", ""}, poolsOfNodes(c))
}

func TestNoPodCanSelectALabelThatWasMadeUp(t *testing.T) {
	outsideKarpenter := pod("a", "containers: [{resources: {requests: {cpu: 1}}}], affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "+
		"{nodeSelectorTerms: [{matchExpressions: [{key: karpenter.sh/nodepool, operator: DoesNotExist}]}]}}}")
	c, _ := mustRead(t, documents(outsideKarpenter, member("node-a", "web", "topology.kubernetes.io/zone: zone-a"), member("node-b", "web", "topology.kubernetes.io/zone: zone-a")))
	var b plantest.Builder
	size := b.Type("small", 2, 8, 0.1).Allocatable
	c.Catalog, c.Now, c.Nodes[0].Allocatable, c.Nodes[1].Allocatable = b.Cluster().Catalog, at("2026-06-01T12:00:00Z"), size, size
	c.Nodes[1].Annotations[nodepool.AnnotationDoNotDisrupt], c.Pods[0].Owner = "true", scheduling.Owner{Kind: scheduling.KindReplicaSet, Name: "a"}
	for _, c := range []consolidation.Cluster{c, throughSnapshot(t, c)} {
		plan := planOf(t, c)
		require.Len(t, plan.Commands, 1)
		assert.Equal(t, []consolidation.Move{{Pod: "shop/a", From: "node-a", To: "node-b"}}, plan.Commands[0].Moves)
	}
}

func TestANodeWithoutAClaimIsNotKarpenters(t *testing.T) {
	c, warnings := mustRead(t, sample(), groupNode("stray", "karpenter.sh/nodepool: default", ""))
	assert.Equal(t, []string{"Node stray is left alone: it has a NodePool's label but no NodeClaim, as other nodes do"}, warnings)
	for _, c := range []consolidation.Cluster{c, throughSnapshot(t, c)} {
		assert.Equal(t, []bool{false, true}, lo.Map(c.Nodes, func(n scheduling.Node, _ int) bool { return n.Unmanaged }))
	}
	c, _ = mustRead(t, dumpWithout("NodeClaim"))
	assert.False(t, c.Nodes[0].Unmanaged, "with no claim at all, the dump lacks them")
}
