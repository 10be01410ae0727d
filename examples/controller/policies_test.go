package main

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/kube/driver"
	"github.com/dovetail/dovetail/nodepool"
)

// tenantCluster has a pool with the annotations given. Its one node, far too
// large, runs a Job that is nearly done and another pod, in two namespaces of one team.
const tenantCluster = `
{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: web, annotations: {%s}}, spec: {template: {spec: {requirements: []}}}}
---
{apiVersion: v1, kind: Node, status: {allocatable: {cpu: "16", memory: 60Gi, pods: "50"}, conditions: [{type: Ready, status: "True"}]},
 metadata: {name: a, labels: {karpenter.sh/nodepool: web, karpenter.sh/initialized: "true", karpenter.sh/capacity-type: on-demand,
  node.kubernetes.io/instance-type: m5.4xlarge, topology.kubernetes.io/zone: us-east-1a}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: front, labels: {team: shop}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: back, labels: {team: shop}}}
---
{apiVersion: v1, kind: Pod, spec: {nodeName: a, containers: [{name: main}]},
 metadata: {name: web-1, namespace: front, ownerReferences: [{kind: ReplicaSet, name: web, controller: true}]}}
---
{apiVersion: v1, kind: Pod, spec: {nodeName: a, containers: [{name: main}]},
 metadata: {name: report-1, namespace: back, annotations: {dovetail/progress: "90"}, ownerReferences: [{kind: Job, name: report, controller: true}]}}`

func observe(t *testing.T, annotations string) consolidation.Cluster {
	t.Helper()
	api := newFakeAPI(t)
	for text := range strings.SplitSeq(fmt.Sprintf(tenantCluster, annotations), "---") {
		var object unstructured.Unstructured
		require.NoError(t, yaml.Unmarshal([]byte(text), &object))
		require.NoError(t, api.Create(t.Context(), &object))
	}
	kinds := meta.NewDefaultRESTMapper([]schema.GroupVersion{nodePoolKind.GroupVersion()})
	kinds.Add(nodePoolKind, meta.RESTScopeRoot)
	watches := newObserver(driver.Alone)
	watches.cache, watches.kinds = api, kinds
	watches.pods = func(ctx context.Context) ([]*corev1.Pod, error) {
		var pods corev1.PodList
		err := api.List(ctx, &pods)
		return lo.ToSlicePtr(pods.Items), err
	}
	objects, err := watches.objects(t.Context())
	require.NoError(t, err)
	cluster, warnings, err := objects.Cluster()
	require.NoError(t, err)
	require.Empty(t, warnings)
	cluster.Now, cluster.Catalog = time.Now(), new(catalogFile).forCluster(cluster)
	return cluster
}

func TestPoliciesJudgeWhatTheControllerObserves(t *testing.T) {
	for _, c := range []struct {
		annotations string
		forAll      consolidation.Policy
		refusal     string
	}{
		{},
		{annotations: "dovetail/consolidation-policy: Gentle", refusal: "policy Gentle: pod back/report-1 of Job report is 90% done"},
		{annotations: `dovetail/max-evictions: "1", dovetail/tenant-label: team`, refusal: "tenant shop would have 2 of its pods evicted"},
		{forAll: consolidation.SpareJobs(50), refusal: "policy for all pools: pod back/report-1"},
	} {
		s, err := parseSettings(nil, t.Output())
		require.NoError(t, err)
		s.executor.Planner.Policy = c.forAll
		plan, err := lo.Must(consolidation.NewPlanner(s.executor.Planner)).Plan(t.Context(), observe(t, c.annotations))
		require.NoError(t, err)
		if c.refusal == "" {
			assert.Len(t, plan.Commands, 1)
		} else if assert.Len(t, plan.Kept, 1, c.refusal) {
			assert.Contains(t, plan.Kept[0].Message, c.refusal)
		}
	}
}

func TestAPoolIsReadyIfItsPolicyIsPluggedIn(t *testing.T) {
	r := &poolReporter{policies: lo.Keys(namedPolicies())}
	for name, want := range map[string]metav1.ConditionStatus{"Gentle": metav1.ConditionTrue, "Gentel": metav1.ConditionFalse} {
		pool := nodepool.NodePool{Name: "web", Annotations: map[string]string{nodepool.AnnotationPolicy: name}}
		assert.Equal(t, want, r.readiness(&pool).Status, name)
	}
}
