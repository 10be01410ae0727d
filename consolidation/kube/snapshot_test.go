package kube_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/kube"
	"github.com/dovetail/dovetail/consolidation/plantest"
	"github.com/dovetail/dovetail/internal/safeguard"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

func snapshotOf(t require.TestingT, c consolidation.Cluster) string {
	var text strings.Builder
	require.NoError(t, kube.WriteSnapshot(&text, c))
	return text.String()
}

func throughSnapshot(t require.TestingT, c consolidation.Cluster) consolidation.Cluster {
	// The empty list says that no pods means none.
	again, _ := mustRead(t, snapshotOf(t, c)+`{"kind": "PodList", "items": []}`)
	again.Now, again.Catalog, again.InFlight = c.Now, c.Catalog, c.InFlight
	return again
}

// decisions spells out the cluster's plan, with each node, pod and pool as its place in the cluster's lists.
func decisions(t require.TestingT, c consolidation.Cluster) []string {
	node := func(name string) int {
		return slices.IndexFunc(c.Nodes, func(n scheduling.Node) bool { return n.Name == name })
	}
	plan := planOf(t, c)
	lines := lo.Map(plan.Kept, func(k consolidation.Kept, _ int) string { return fmt.Sprintln("keep", node(k.Node), k.Code) })
	for _, command := range plan.Commands {
		lines = append(lines, fmt.Sprintln(command.Method, command.Savings, lo.Map(command.Nodes, func(name string, _ int) int { return node(name) })))
		for _, r := range command.Replacements {
			pool := slices.IndexFunc(c.NodePools, func(p nodepool.NodePool) bool { return p.Name == r.NodePool })
			lines = append(lines, fmt.Sprintln("launch", pool, r.InstanceTypes, r.Zones, r.CapacityTypes, r.Requests))
		}
		for _, m := range command.Moves {
			pod := slices.IndexFunc(c.Pods, func(p scheduling.Pod) bool { return p.Key() == m.Pod })
			launch := slices.IndexFunc(command.Replacements, func(r consolidation.Replacement) bool { return r.Name == m.To })
			lines = append(lines, fmt.Sprintln("move", pod, node(m.To), launch))
		}
	}
	return lines
}

func TestASnapshotGivesTheSamePlanAndSoDoesAnAnonymousOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := plantest.Clusters(plantest.Shape{MinNodes: 3}).Draw(t, "cluster")
		before, want := toJSON(c), decisions(t, c)
		require.Equal(t, want, decisions(t, throughSnapshot(t, c)))
		require.Equal(t, want, decisions(t, throughSnapshot(t, kube.Anonymize(c))))
		require.JSONEq(t, before, toJSON(c), "the cluster has been changed")
	})
}

func TestASnapshotHoldsOnlyWhatThePlannerReads(t *testing.T) {
	c, _ := mustRead(t, sample())
	snapshot := snapshotOf(t, c)
	assert.NotContains(t, snapshot, "hunter2")
	assert.Contains(t, snapshot, `"karpenter.sh/do-not-disrupt":"10m"`)
}

func TestASnapshotKeepsFaultsAndInferredPools(t *testing.T) {
	for name, test := range faultyObjects {
		c, _ := mustRead(t, documents(sample(), otherPool), test.object)
		assert.Equal(t, consolidation.CodeInvalid, planSample(t, throughSnapshot(t, c)).Kept[0].Code, name)
	}
	c, _ := mustRead(t, documents(pod("a", "schedulerName: volcano"), groupNode("node-a", "agentpool: main", "")))
	again := throughSnapshot(t, c)
	assert.True(t, again.NodePools[0].Inferred)
	assert.Equal(t, `the scheduler "volcano"`, again.Pods[0].Unsupported)
}

func TestAnonymizeLeavesNoName(t *testing.T) {
	c, _ := mustRead(t, sample(), documents(
		`{kind: Pod, metadata: {name: acme, namespace: acme, labels: {acme: acme}, ownerReferences: [{kind: acmeJob, name: acme, controller: true}]},
spec: {schedulerName: acme, nodeSelector: {kubernetes.io/role: acme}, tolerations: [{key: acme, value: acme}],
containers: [{ports: [{hostPort: 80, hostIP: 192.0.2.7}]}], topologySpreadConstraints: [{topologyKey: topology.acme.example/zone, maxSkew: 1}]}}`,
		"{kind: Node, metadata: {name: acme, uid: acme, labels: {eks.amazonaws.com/nodegroup: acme}}, spec: {providerID: acme}, status: {capacity: {cpu: acme}}}",
		"{kind: NodePool, metadata: {name: acme}, spec: {template: {metadata: {annotations: {acme: acme}}, spec: {nodeClassRef: {name: acme}}}}}"))
	snapshot := snapshotOf(t, kube.Anonymize(c))
	for _, secret := range []string{"acme", "192.0.2.7", "shop", "sales", "db-0", "node-a", "pv-1", "pool-uid", "discount", "logs"} {
		assert.NotContains(t, snapshot, secret)
	}
	assert.Contains(t, snapshot, `"node.kubernetes.io/instance-type":"m5.large"`)
}

func TestAnonymizeRenamesRunningCommandsAsItDoesTheirObjects(t *testing.T) {
	var b plantest.Builder
	b.Type("small", 2, 8, 0.1)
	b.Type("large", 8, 32, 0.4)
	b.Pool("acme")
	b.Node("acme-1", "acme", "large")
	b.Pod("acme-web", "acme-1", 500, 512)
	c := b.Cluster()
	c.InFlight = planOf(t, c).Commands
	require.Len(t, c.InFlight, 1)
	c.InFlight[0].Replacements[0].Node = "acme-2"

	anonymous := kube.Anonymize(c)
	assert.NotContains(t, toJSON(anonymous.InFlight), "acme")
	command := anonymous.InFlight[0]
	assert.Equal(t, []consolidation.Move{{Pod: anonymous.Pods[0].Key(), From: anonymous.Nodes[0].Name, To: command.Replacements[0].Name}}, command.Moves)
	assert.Empty(t, planOf(t, anonymous).Commands)
}

func TestAnonymizeKeepsTheTaintsOfADrain(t *testing.T) {
	for _, key := range []string{nodepool.TaintDisrupted, nodepool.TaintToBeDeleted, nodepool.TaintDraining, nodepool.TaintDrainingStatus} {
		draining := scheduling.Node{Name: "a", Taints: []scheduling.Taint{{Key: key, Effect: scheduling.NoSchedule}}}
		assert.Equal(t, draining.Taints, kube.Anonymize(consolidation.Cluster{Nodes: []scheduling.Node{draining}}).Nodes[0].Taints)
	}
}

func TestAnonymizeKeepsWhichLabelsAPoolCanGiveItsNodes(t *testing.T) {
	for key, commands := range map[string]int{"tier": 1, "eks.amazonaws.com/compute-type": 0} {
		var b plantest.Builder
		b.Type("small", 2, 8, 0.1)
		pool := b.Pool("default")
		pool.Replicas, pool.Template.Requirements = lo.ToPtr(1), scheduling.Requirements{in(key, "a")}
		assert.Len(t, planOf(t, b.Cluster()).Commands, commands, key)
		assert.Len(t, planOf(t, kube.Anonymize(b.Cluster())).Commands, commands, key)
	}
}

func TestAnonymizeKeepsAZoneOrTypeThatNoNodeHasYet(t *testing.T) {
	var b plantest.Builder
	b.Type("small", 2, 8, 0.1)
	b.Type("large", 8, 32, 0.4)
	b.Pool("default")
	node := b.Node("a", "default", "large")
	node.Labels["acme/place"], node.Labels["acme/shape"] = "zone-a", "large"
	b.Pod("web", "a", 500, 512).NodeAffinity = scheduling.NodeAffinity{{
		MatchExpressions: scheduling.Requirements{in("acme/place", "zone-a", "zone-b"), in("acme/shape", "large", "small")},
	}}
	commands := planOf(t, kube.Anonymize(b.Cluster())).Commands
	require.Len(t, commands, 1)
	assert.Equal(t, []string{"small"}, commands[0].Replacements[0].InstanceTypes)
	assert.Equal(t, []string{"zone-a", "zone-b"}, commands[0].Replacements[0].Zones)
}

func TestPricesProgressAndSafeguardsSurviveASnapshot(t *testing.T) {
	ofNode := map[string]string{nodepool.AnnotationPrice: "0.5", nodepool.AnnotationPaidUntil: "2026-07-01T00:00:00Z"}
	ofPod := map[string]string{nodepool.AnnotationProgress: "90", nodepool.AnnotationExpectedDuration: "45m"}
	ofPool := map[string]string{
		safeguard.MaxEvictions: "2", safeguard.TenantLabel: "kubernetes.io/metadata.name", safeguard.SpareJobsPercent: "80",
		safeguard.OneZoneAtATime: "true", safeguard.RestartPrice: "0.1", safeguard.MinOnDemandPercent: "30",
		safeguard.OpenWindow: "Mon-Fri 22:00-06:00 UTC",
	}
	require.ElementsMatch(t, safeguard.Annotations, lo.Keys(ofPool))
	o := typed(sampleObjects())
	o.Nodes[0].Annotations, o.Pods[0].Annotations = ofNode, ofPod
	o.NodePools[0].SetAnnotations(ofPool)
	c, _, err := o.Cluster()
	require.NoError(t, err)
	for _, again := range []consolidation.Cluster{c, throughSnapshot(t, c), throughSnapshot(t, kube.Anonymize(c))} {
		assert.Equal(t, ofNode, again.Nodes[0].Annotations)
		assert.Equal(t, ofPod, again.Pods[0].Annotations)
		assert.Equal(t, c.Pods[0].Started, again.Pods[0].Started)
		assert.Equal(t, ofPool, again.NodePools[0].Annotations)
	}
}

func TestAnonymizeRenamesTheTenantLabelAsOnNamespaces(t *testing.T) {
	for label, want := range map[string]consolidation.Code{" acme.example/team": consolidation.CodePolicy, "acme team": consolidation.CodeInvalid} {
		var b plantest.Builder
		b.Type("small", 2, 8, 0.1)
		b.Type("large", 8, 32, 0.4)
		b.Pool("other")
		b.Pool("default").Annotations = map[string]string{safeguard.MaxEvictions: "1", safeguard.TenantLabel: label}
		b.Node("a", "default", "large")
		b.Pod("web", "a", 500, 512).Namespace = "front"
		b.Pod("db", "a", 500, 512).Namespace = "back"
		c, team := b.Cluster(), map[string]string{"acme.example/team": "acme"}
		c.Namespaces = []scheduling.Namespace{{Name: "front", Labels: team}, {Name: "back", Labels: team}}

		anonymous := throughSnapshot(t, kube.Anonymize(c))
		assert.NotContains(t, snapshotOf(t, anonymous), "acme")
		for _, cluster := range []consolidation.Cluster{c, anonymous} {
			kept := planOf(t, cluster).Kept
			require.Len(t, kept, 1)
			assert.Equal(t, want, kept[0].Code)
		}
	}
}

func TestAnonymizeKeepsCommitmentsButForTheirNames(t *testing.T) {
	var c consolidation.Cluster
	c.Catalog.Commitments = []cloudprovider.Commitment{{Name: "acme-z", Hourly: 2, Rate: 0.7, Family: "m5"}, {Name: "acme-a", Hourly: 1, Rate: 0.6}}
	assert.Equal(t, []cloudprovider.Commitment{{Name: "commitment-2", Hourly: 2, Rate: 0.7, Family: "m5"}, {Name: "commitment-1", Hourly: 1, Rate: 0.6}},
		kube.Anonymize(c).Catalog.Commitments)
}
