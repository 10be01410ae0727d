package kube_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/kube"
	"github.com/dovetail/dovetail/consolidation/plantest"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// The module in internal/benchmark holds the hash to Karpenter's own code.
const launchingPool = `
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: default
  uid: pool-uid
  annotations: {karpenter.sh/nodepool-hash: "123", karpenter.sh/nodepool-hash-version: v9}
spec:
  template:
    metadata: {labels: {team: shop}, annotations: {note: x}}
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: private}
      taints: [{key: dedicated, value: shop, effect: NoSchedule}]
      startupTaints: [{key: starting, effect: NoExecute}]
      terminationGracePeriod: 48h
      requirements:
      - {key: karpenter.k8s.aws/instance-family, operator: Exists, minValues: 2}
      - {key: node.kubernetes.io/instance-type, operator: NotIn, values: [t3.nano], minValues: 2}
      - {key: karpenter.sh/capacity-type, operator: In, values: [spot, on-demand]}
      - {key: tier, operator: In, values: [gold, silver]}
`

func replacement() consolidation.Replacement {
	return consolidation.Replacement{
		Name: "default-abc", NodePool: "default", InstanceTypes: []string{"m6a.large", "m5.large"}, Zones: []string{"a", "b"},
		CapacityTypes: []cloudprovider.CapacityType{cloudprovider.Spot}, Labels: map[string]string{"tier": "gold"},
		Requests: scheduling.Resources{"cpu": 1500, "memory": scheduling.GiB, "pods": 3},
	}
}

func TestNodeClaimIsWhatKarpenterWouldMake(t *testing.T) {
	got, err := kube.NodeClaim(readPool(t, launchingPool), replacement())
	require.NoError(t, err)
	assert.YAMLEq(t, `
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata:
  name: default-abc
  labels: {karpenter.sh/nodepool: default, karpenter.k8s.aws/ec2nodeclass: private, team: shop, tier: gold}
  annotations: {karpenter.sh/nodepool-hash: "123", karpenter.sh/nodepool-hash-version: v9, note: x}
  ownerReferences: [{apiVersion: karpenter.sh/v1, kind: NodePool, name: default, uid: pool-uid, blockOwnerDeletion: true}]
spec:
  nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: private}
  taints: [{key: dedicated, value: shop, effect: NoSchedule}]
  startupTaints: [{key: starting, effect: NoExecute}]
  expireAfter: 720h
  terminationGracePeriod: 48h
  resources: {requests: {cpu: 1500m, memory: 1Gi, pods: "3"}}
  requirements:
  - {key: karpenter.k8s.aws/instance-family, operator: Exists, minValues: 2}
  - {key: karpenter.k8s.aws/ec2nodeclass, operator: In, values: [private]}
  - {key: karpenter.sh/capacity-type, operator: In, values: [spot]}
  - {key: karpenter.sh/nodepool, operator: In, values: [default]}
  - {key: node.kubernetes.io/instance-type, operator: In, values: [m6a.large, m5.large], minValues: 2}
  - {key: team, operator: In, values: [shop]}
  - {key: tier, operator: In, values: [gold]}
  - {key: topology.kubernetes.io/zone, operator: In, values: [a, b]}
`, toYAML(got.DeepCopy().Object))
}

func TestNodeClaimOfAPoolThatKarpenterHasNotSeen(t *testing.T) {
	hashes := map[string]bool{}
	for _, spec := range []string{"", "expireAfter: Never", "expireAfter: 0s", "taints: []", "terminationGracePeriod: 1h"} {
		got, err := kube.NodeClaim(readPool(t, pool("template: {spec: {requirements: [], "+spec+"}}")), replacement())
		require.NoError(t, err)
		assert.Empty(t, got.GetOwnerReferences())
		assert.Equal(t, "v3", got.GetAnnotations()["karpenter.sh/nodepool-hash-version"])
		hashes[got.GetAnnotations()["karpenter.sh/nodepool-hash"]] = true
		if strings.HasPrefix(spec, "expireAfter") {
			assert.Contains(t, toYAML(got), spec)
		}
	}
	assert.Len(t, hashes, 5)
}

func TestNodeClaimRefusesWhatCannotBeLaunched(t *testing.T) {
	for want, spoil := range map[string]func(*nodepool.NodePool, *consolidation.Replacement){
		"it has no name":             func(_ *nodepool.NodePool, r *consolidation.Replacement) { r.Name = "" },
		"needs at least one":         func(_ *nodepool.NodePool, r *consolidation.Replacement) { r.Zones = nil },
		`"default", not "other"`:     func(p *nodepool.NodePool, _ *consolidation.Replacement) { p.Name = "other" },
		"NodePool default: a fault":  func(p *nodepool.NodePool, _ *consolidation.Replacement) { p.Invalid = "a fault" },
		"Karpenter does not know it": func(p *nodepool.NodePool, _ *consolidation.Replacement) { p.Inferred = true },
	} {
		pool, r := readPool(t, launchingPool), replacement()
		spoil(&pool, &r)
		_, err := kube.NodeClaim(pool, r)
		require.ErrorContains(t, err, want)
	}
}

func TestNodeClaimSaysThatAnOverlaySetThePrice(t *testing.T) {
	var b plantest.Builder
	b.Type("small", 2, 8, 0.1)
	b.Type("large", 8, 32, 0.4)
	b.Pool("default").Template.NodeClass = nodepool.NodeClassRef{Group: "karpenter.k8s.aws", Kind: "EC2NodeClass", Name: "default"}
	b.Node("a", "default", "large")
	b.Pod("web-1", "a", 500, 512)
	for overlaid, want := range map[string]string{"small": "true", "large": ""} {
		c := b.Cluster()
		c.Overlays = []cloudprovider.Overlay{{Name: "discount", Requirements: scheduling.Requirements{in(scheduling.LabelInstanceType, overlaid)}, PriceAdjustment: "-10%"}}
		claim, err := kube.NodeClaim(c.NodePools[0], planOf(t, c).Commands[0].Replacements[0])
		require.NoError(t, err)
		assert.Equal(t, want, claim.GetAnnotations()["karpenter.sh/price-overlay-applied"], overlaid)
	}
}
