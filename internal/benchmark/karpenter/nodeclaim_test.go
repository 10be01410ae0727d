package karpenter_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	kscheduling "sigs.k8s.io/karpenter/pkg/scheduling"
	"sigs.k8s.io/yaml"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/kube"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// These tests of package kube are here because only this module depends on Karpenter.
// A NodeClaim whose hash differs from its pool's would be replaced as drifted as soon as it was up.

const poolManifest = `
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default, uid: pool-uid}
spec:
  disruption: {consolidateAfter: 1m}
  template:
    metadata: %s
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements: [{key: kubernetes.io/arch, operator: In, values: [amd64]}]
      %s
`

func replacement() consolidation.Replacement {
	return consolidation.Replacement{
		Name: "default-abc", NodePool: "default", InstanceTypes: []string{"m6a.large", "m5.large"}, Zones: []string{"a"},
		CapacityTypes: []cloudprovider.CapacityType{cloudprovider.Spot},
		Requests:      scheduling.Resources{scheduling.CPU: 1500, scheduling.Memory: scheduling.GiB},
	}
}

func decodeStrictly[T any](t *testing.T, object *unstructured.Unstructured, err error) *T {
	t.Helper()
	require.NoError(t, err)
	var typed T
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object.Object, &typed, true))
	return &typed
}

func TestNodeClaimOfAPoolThatWasRead(t *testing.T) {
	for name, template := range map[string]struct{ metadata, spec string }{
		"plain":         {"{}", "expireAfter: 720h"},
		"never expires": {"{}", "expireAfter: Never"},
		"odd spelling":  {"{}", "expireAfter: 90m0s"},
		"empty labels":  {"{labels: {}}", "expireAfter: 720h"},
		"empty taints":  {"{}", "expireAfter: 720h\n      taints: []"},
		"metadata":      {"{labels: {team: shop, tier: ''}, annotations: {note: x}}", "expireAfter: 720h"},
		"grace period":  {"{}", "expireAfter: 720h\n      terminationGracePeriod: 48h"},
		"no grace":      {"{}", "expireAfter: 720h\n      terminationGracePeriod: 0s"},
		"taints": {"{}", `expireAfter: 720h
      taints: [{key: b, effect: NoExecute}, {key: a, value: x, effect: NoSchedule}]
      startupTaints: [{key: starting, effect: NoSchedule}]`},
	} {
		t.Run(name, func(t *testing.T) {
			manifest := fmt.Sprintf(poolManifest, template.metadata, template.spec)
			var theirs v1.NodePool
			require.NoError(t, yaml.UnmarshalStrict([]byte(manifest), &theirs))
			var reader kube.Reader
			require.NoError(t, reader.Read("pool.yaml", strings.NewReader(manifest)))

			object, err := kube.NodeClaim(reader.NodePools()[0].NodePool, replacement())
			checkClaim(t, decodeStrictly[v1.NodeClaim](t, object, err), &theirs)
		})
	}
}

func TestNodeClaimOfAPoolThatKarpenterHasSeen(t *testing.T) {
	var theirs v1.NodePool
	require.NoError(t, yaml.UnmarshalStrict(fmt.Appendf(nil, poolManifest, "{labels: {}}", "expireAfter: 720h\n      taints: []"), &theirs))
	theirs.Annotations = map[string]string{
		v1.NodePoolHashAnnotationKey: theirs.Hash(), v1.NodePoolHashVersionAnnotationKey: v1.NodePoolHashVersion,
	}
	manifest, err := yaml.Marshal(theirs)
	require.NoError(t, err)
	var reader kube.Reader
	require.NoError(t, reader.Read("pool.yaml", bytes.NewReader(manifest)))

	object, err := kube.NodeClaim(reader.NodePools()[0].NodePool, replacement())
	checkClaim(t, decodeStrictly[v1.NodeClaim](t, object, err), &theirs)
}

func TestNodeClaimOfAPoolLiteral(t *testing.T) {
	pool := nodepool.NodePool{Name: "default", UID: "pool-uid", Template: nodepool.Template{
		Labels:                 map[string]string{"team": "shop"},
		Requirements:           scheduling.Requirements{{Key: scheduling.LabelArch, Operator: scheduling.In, Values: []string{"amd64"}}},
		Taints:                 []scheduling.Taint{{Key: "dedicated", Value: "shop", Effect: scheduling.NoSchedule}},
		NodeClass:              nodepool.NodeClassRef{Group: "karpenter.k8s.aws", Kind: "EC2NodeClass", Name: "default"},
		ExpireAfter:            36 * time.Hour,
		TerminationGracePeriod: lo.ToPtr(time.Hour),
	}}
	object, err := kube.NodePoolManifest(pool)
	theirs := decodeStrictly[v1.NodePool](t, object, err)
	object, err = kube.NodeClaim(pool, replacement())
	checkClaim(t, decodeStrictly[v1.NodeClaim](t, object, err), theirs)
}

func checkClaim(t *testing.T, claim *v1.NodeClaim, pool *v1.NodePool) {
	t.Helper()
	assert.Equal(t, pool.Hash(), claim.Annotations[v1.NodePoolHashAnnotationKey])
	assert.Equal(t, v1.NodePoolHashVersion, claim.Annotations[v1.NodePoolHashVersionAnnotationKey])
	assert.Equal(t, "default-abc", claim.Name)
	assert.Equal(t, "default", claim.Labels[v1.NodePoolLabelKey])
	assert.Equal(t, "default", claim.Labels[v1.NodeClassLabelKey(pool.Spec.Template.Spec.NodeClassRef.GroupKind())])

	want := pool.Spec.Template.ToNodeClaim().Spec
	assert.Equal(t, want.NodeClassRef, claim.Spec.NodeClassRef)
	assert.ElementsMatch(t, want.Taints, claim.Spec.Taints)
	assert.ElementsMatch(t, want.StartupTaints, claim.Spec.StartupTaints)
	assert.Equal(t, want.ExpireAfter.Duration, claim.Spec.ExpireAfter.Duration)
	assert.Equal(t, want.TerminationGracePeriod, claim.Spec.TerminationGracePeriod)
	assert.EqualValues(t, 1500, claim.Spec.Resources.Requests.Cpu().MilliValue())

	requirements := kscheduling.NewNodeSelectorRequirementsWithMinValues(claim.Spec.Requirements...)
	for key, values := range map[string][]string{
		scheduling.LabelInstanceType: {"m6a.large", "m5.large"}, scheduling.LabelZone: {"a"},
		nodepool.LabelCapacityType: {"spot"}, scheduling.LabelArch: {"amd64"},
	} {
		assert.ElementsMatch(t, values, requirements.Get(key).Values(), key)
	}
}
