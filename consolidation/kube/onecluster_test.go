package kube_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/consolidation/kube"
)

func nodeAt(name, providerID, labels string) string {
	return fmt.Sprintf(`{kind: Node, metadata: {name: %s, resourceVersion: "7", labels: {%s}}, spec: {providerID: %q}}`, name, labels, providerID)
}

func TestTheNodesOfTwoClustersAreRefused(t *testing.T) {
	for want, nodes := range map[string][2]string{
		"the cloud is aws for Node b in 1.yaml, and gce for Node c in ": {nodeAt("b", "aws:///zone-a/i-1", ""), nodeAt("c", "gce://shop/zone-a/c", "")},
		"the label kubernetes.azure.com/cluster is prod for Node b": {
			nodeAt("b", "", "kubernetes.azure.com/cluster: prod"), nodeAt("c", "", "kubernetes.azure.com/cluster: test"),
		},
		"the project is prod for Node b": {
			nodeAt("b", "gce://prod/a/b", "cloud.google.com/gke-nodepool: a"), nodeAt("c", "gce://test/a/c", "cloud.google.com/gke-nodepool: a"),
		},
		"the region is north for Node b": {
			nodeAt("b", "", "karpenter.sh/nodepool: a, topology.kubernetes.io/region: north"),
			nodeAt("c", "", "karpenter.sh/nodepool: a, topology.kubernetes.io/region: south"),
		},
		"the region is east for Node b": {
			nodeAt("b", "", "eks.amazonaws.com/nodegroup: a, topology.kubernetes.io/region: east"),
			nodeAt("c", "", "eks.amazonaws.com/nodegroup: a, topology.kubernetes.io/region: west"),
		},
	} {
		for _, sources := range [][]string{
			{documents(sample(), nodes[0]), nodes[1]},
			{documents(sample(), nodes[0], nodes[1])},
			{documents(sample(), toJSON(kubectlList([]fields{parse(nodes[0]), parse(nodes[1])})))},
			{documents(sample(), toJSON(listOf("Node", parse(nodes[0]))), toJSON(listOf("Node", parse(nodes[1]))))},
		} {
			_, _, err := read(sources...)
			assert.ErrorContains(t, err, "the input holds two clusters: "+want)
		}
	}
}

func TestSourcesThatAreEachAWholeClusterAreRefused(t *testing.T) {
	cluster := func(node, namespace string) string {
		return documents(member(node, "web", ""), strings.NewReplacer("node-a", node, "shop", namespace).Replace(pod("dns-"+node, "")))
	}
	_, _, err := read(cluster("a", "kube-system"), cluster("b", "kube-system"))
	require.ErrorContains(t, err, "two clusters: 1.yaml and 2.yaml each have nodes with pods of kube-system, and no node in common")

	_, warnings := mustRead(t, cluster("a", "kube-system"), cluster("b", "shop"))
	assert.Contains(t, warnings, "1.yaml and 2.yaml each have nodes with pods, and no node in common; they are taken for one cluster")
	mustRead(t, documents(cluster("a", "kube-system"), cluster("c", "shop")), documents(cluster("b", "kube-system"), cluster("c", "shop")))
}

func TestALandmarkWithTwoUIDsIsRefused(t *testing.T) {
	for name, object := range map[string]string{
		"Namespace kube-system":      "{kind: Namespace, metadata: {name: kube-system, uid: UID}}",
		"Service default/kubernetes": "{kind: Service, metadata: {name: kubernetes, uid: UID}}",
	} {
		one, other := strings.Replace(object, "UID", "a", 1), strings.Replace(object, "UID", "b", 1)
		for _, sources := range [][]string{{one, other}, {documents(one, other)}} {
			_, _, err := read(sources...)
			assert.ErrorContains(t, err, name+": the input holds two clusters: this object has another UID in 1.yaml, line 1")
		}
		mustRead(t, sample(), one, one, strings.Replace(object, "uid: UID", "labels: {edited: 'true'}", 1))
	}
	mustRead(t, sample(), "{kind: Namespace, metadata: {name: shop, uid: a}}", "{kind: Namespace, metadata: {name: shop, uid: b}}")
}

func TestOneClusterMayHaveNodesOfManySorts(t *testing.T) {
	_, warnings := mustRead(t, sample(), documents(
		nodeAt("ec2", "aws:///east-a/i-1", "eks.amazonaws.com/nodegroup: a, topology.kubernetes.io/region: east, alpha.eksctl.io/cluster-name: prod"),
		nodeAt("fargate", "aws:///east-a/1/fargate-ip-10-0-0-1", "eks.amazonaws.com/compute-type: fargate"),
		nodeAt("hybrid", "eks-hybrid:///east/prod/hybrid", "topology.kubernetes.io/region: basement"),
		nodeAt("virtual", "azure:///virtual", "type: virtual-kubelet"),
		nodeAt("simulated", "kwok://simulated", ""),
		nodeAt("metal", "", ""),
		nodeAt("edited", "gce://shop/zone-a/edited", ""),
	), nodeAt("edited", "aws:///east-a/i-2", ""))
	assert.NotContains(t, strings.Join(warnings, "\n"), "cluster, although")
}

func TestNodesThatAnAPIServerListedTogetherAreOneCluster(t *testing.T) {
	one, other := parse(nodeAt("b", "aws:///zone-a/i-1", "")), parse(nodeAt("c", "gce://shop/zone-a/c", ""))
	firstPage := lo.Assign(listOf("Node", one), fields{"metadata": fields{"continue": "c"}})
	for _, dump := range []string{
		toJSON(firstPage) + toJSON(listOf("Node", other)),
		toJSON(kubectlList([]fields{one, other, parse("{kind: Namespace, metadata: {name: kube-system, uid: a}}")})),
	} {
		_, warnings := mustRead(t, sample(), dump)
		assert.Contains(t, warnings, "the nodes came in one list, and so are taken for one cluster, although "+
			"the cloud is aws for Node b in 2.yaml, and gce for Node c in 2.yaml")
	}
}

func TestASavedSnapshotOfNodesInTwoCloudsOpens(t *testing.T) {
	c, _ := mustRead(t, sample(), documents(nodeAt("b", "aws:///zone-a/i-1", ""), nodeAt("c", "", "")))
	c.Nodes[2].ProviderID = "gce://shop/zone-a/c"
	assert.Len(t, throughSnapshot(t, c).Nodes, 3)

	nodes := lo.Filter(parse(snapshotOf(t, c))["items"].([]any), func(item any, _ int) bool { return item.(fields)["kind"] == "Node" })
	_, _, err := read(toJSON(fields{"apiVersion": "v1", "kind": "List", "items": nodes}))
	assert.ErrorContains(t, err, "two clusters", "without its pools, it is a list that was merged by hand")
}

func TestOfAnObjectAtTwoMomentsTheLaterCounts(t *testing.T) {
	captured := func(uid string, version, priority int) string {
		return strings.Replace(pod("a", fmt.Sprint("priority: ", priority)), "name: a,", fmt.Sprintf("name: a, uid: %s, resourceVersion: '%d',", uid, version), 1)
	}
	earlier, later := captured("x", 99, 1), captured("x", 100, 2)
	for _, twice := range []string{documents(earlier, later), documents(later, earlier, earlier)} {
		c, warnings, err := read(sample(), twice)
		require.NoError(t, err)
		assert.EqualValues(t, 2, c.Pods[1].Priority)
		assert.Equal(t, []kube.Warning{{Message: "Pod shop/a is there as it was at two times, and the later counts; if the input holds two dumps, give only one"}}, warnings)
	}

	c, _ := mustRead(t, sample(), later, earlier)
	assert.EqualValues(t, 1, c.Pods[1].Priority, "a later source wins all the same")
	_, _, err := read(documents(earlier, captured("x", 99, 2)))
	require.ErrorContains(t, err, "duplicate: a different object of this name")
	_, _, err = read(documents(earlier, captured("y", 100, 2)))
	require.ErrorContains(t, err, "has another UID in 1.yaml, line 1; the input may hold two clusters")
}
