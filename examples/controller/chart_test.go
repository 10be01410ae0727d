package main

import (
	"fmt"
	"slices"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dovetail/dovetail/internal/deployed"
	"github.com/dovetail/dovetail/nodepool"
)

func TestTheChartActsAloneAndHaltsWhenLaunchesKeepFailing(t *testing.T) {
	s := newStage(t)
	release := deployed.Install(t, s.ControlPlane, s.catalog, "beside=none", "act=true")
	before := s.build(t, fixture{pool: "web", types: []string{"large"}, replicas: 2})
	s.release(t, "web")
	controller := release.StartController(t, brisk...)
	after := s.awaitRest(t, "web", 2, cheaperThan(before.price))
	s.awaitEvent(t, before.nodes[0], fmt.Sprintf("saved %.4f/h of ", before.price-after.price))

	for _, pool := range []string{"first", "second", "third"} {
		assert.Zero(t, controller.Metric(t, "dovetail_halted"))
		nodes := s.build(t, fixture{pool: pool, types: []string{"large"}, replicas: 2}).nodes
		s.cloud.set(pool, weather{launchesFail: true})
		s.release(t, pool)
		s.awaitEvent(t, nodes[0], "DisruptionRolledBack")
	}
	s.awaitEvent(t, deployed.Namespace, reasonHalted+"/wait: 3 commands failed in a row")
	assert.InDelta(t, 1, controller.Metric(t, "dovetail_halted"), 0)
}

func TestTheChartGrowsAPoolFromNothingAndOrdersItsScaleIn(t *testing.T) {
	s := newStage(t)
	release := deployed.Install(t, s.ControlPlane, s.catalog, "beside=none", "act=true", "provision=true", "deletionCosts=true")
	s.apply(t, poolManifest("web", "on-demand", "disruption: {consolidateAfter: 1h}"), workloadManifests("web", 3))
	release.StartController(t, brisk...)
	first := s.awaitRest(t, "web", 3, ofTypes("small"))

	s.kubectl(t, "scale", "deployment", "web", "--replicas=5")
	second := lo.Without(s.awaitRest(t, "web", 5, ofTypes("small", "small")).nodes, first.nodes...)
	deployed.Eventually(t, func(c *assert.CollectT) {
		assert.Equal(c, "-100", s.kubectl(t, "get", "pods", "--selector=app=web", "--field-selector=spec.nodeName="+second[0],
			`--output=jsonpath={..annotations.controller\.kubernetes\.io/pod-deletion-cost}`))
	})

	s.kubectl(t, "scale", "deployment", "web", "--replicas=4")
	s.awaitRest(t, "web", 4, func(c *assert.CollectT, v poolView) {
		assert.Equal(c, first.nodes, v.occupied, "by itself, a ReplicaSet would take a pod from the crowded node")
	})
}

// groupNode is one of an EKS node group, as cluster-autoscaler scales.
func groupNode(group string, index int) string {
	return fmt.Sprintf(`
apiVersion: v1
kind: Node
metadata:
  name: %[1]s-%[2]d
  labels: {eks.amazonaws.com/nodegroup: %[1]s, kubernetes.io/hostname: %[1]s-%[2]d, kubernetes.io/arch: amd64, kubernetes.io/os: linux,
    node.kubernetes.io/instance-type: medium, topology.kubernetes.io/zone: zone-a}
status:
  allocatable: {cpu: "4", memory: 16Gi, pods: "30"}
  capacity: {cpu: "4", memory: 16Gi, pods: "30"}
  conditions: [{type: Ready, status: "True"}]
`, group, index)
}

const groupWorkload = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  replicas: 4
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      nodeSelector: {eks.amazonaws.com/nodegroup: %[1]s}
      containers: [{name: app, image: app, resources: {requests: {cpu: 450m}}}]
`

func TestBesideClusterAutoscalerItDrainsAndLeavesTheRestToIt(t *testing.T) {
	s := newStage(t)
	s.kubectl(t, "delete", "-k", "deploy/crds")
	for _, group := range []string{"ours", "theirs"} {
		s.apply(t, groupNode(group, 0), groupNode(group, 1), fmt.Sprintf(groupWorkload, group))
		deployed.Eventually(t, func(c *assert.CollectT) { assert.Len(c, s.view(t, c, group).serving, 4) })
		require.Len(t, s.view(t, t, group).occupied, 2)
	}
	theirs := s.view(t, t, "theirs")
	closed := func(c require.TestingT) []string {
		var nodes corev1.NodeList
		require.NoError(c, s.client.List(t.Context(), &nodes))
		return lo.FilterMap(nodes.Items, func(n corev1.Node, _ int) (string, bool) { return n.Name, tainted(&n, nodepool.TaintDrainingStatus) })
	}

	release := deployed.Install(t, s.ControlPlane, s.catalog, "beside=cluster-autoscaler", "act=true", "pools={ours}")
	controller := release.StartController(t, brisk...)
	deployed.Eventually(t, func(c *assert.CollectT) {
		ours := s.view(t, c, "ours")
		assert.Len(c, ours.serving, 4)
		assert.Len(c, ours.occupied, 1)
	})
	controller.AwaitRounds(t)
	emptied := lo.Without([]string{"ours-0", "ours-1"}, s.view(t, t, "ours").occupied...)
	require.Equal(t, emptied, closed(t), "it stays, and closed, until cluster-autoscaler removes it")
	assert.Contains(t, s.running(t, t), "Draining")

	var node corev1.Node
	require.NoError(t, s.client.Get(t.Context(), client.ObjectKey{Name: emptied[0]}, &node))
	require.NoError(t, s.client.Delete(t.Context(), &node))
	s.awaitEvent(t, emptied[0], "saved 0.1900/h of 0.1900/h planned")
	assert.Equal(t, theirs, s.view(t, t, "theirs"))
	assert.Empty(t, closed(t))
	assert.True(t, slices.ContainsFunc(theirs.occupied, func(name string) bool {
		return s.kubectl(t, "get", "events", "--output=name", "--field-selector=reason="+reasonAdvised+",involvedObject.name="+name) != ""
	}), "the other group still gets advice")
}
