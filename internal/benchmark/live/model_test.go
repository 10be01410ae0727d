package live

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/internal/deployed"
	"github.com/dovetail/dovetail/internal/manifest"
	"github.com/dovetail/dovetail/scheduling"
)

// dataVolume is the claim template from which a StatefulSet arrives at package synth's names of volumes.
const dataVolume = "data"

// bringToLife builds a cluster of package synth that has one pool, with every pod on the node that it has in the model.
// The pool does not consolidate yet.
//
// The ages of nodes and pods are left out. So are the pool's requirements, as kwok's
// types lack the labels for them: the catalog is cut to what they permit instead.
func bringToLife(tb testing.TB, model consolidation.Cluster) (r *rig, pool string) {
	tb.Helper()
	require.Len(tb, model.NodePools, 1)
	pool = model.NodePools[0].Name
	objects := objectsOf(tb, model)
	r = newRigWithoutScheduler(tb, model.Catalog.Filter(model.NodePools[0].Template.Requirements))

	r.addPool(tb, pool, like(ofType[*karpv1.NodePool](objects)[0]))
	nodes := r.addNodes(tb, pool, lo.Map(model.Nodes, func(n scheduling.Node, _ int) machine { return machineOf(n.Labels) })...)
	liveNodes := lo.SliceToMap(lo.Range(len(nodes)), func(i int) (string, string) { return model.Nodes[i].Name, nodes[i] })

	r.createSurroundings(tb, objects)
	workloads := lo.PartitionBy(lo.Reject(ofType[*corev1.Pod](objects), func(pod *corev1.Pod, _ int) bool { return isDaemon(pod) }), workloadOf)
	claims := lo.KeyBy(ofType[*corev1.PersistentVolumeClaim](objects), (*corev1.PersistentVolumeClaim).GetName)
	for _, replicas := range workloads {
		r.create(tb, ownerOf(replicas, claims))
	}
	for _, replicas := range workloads {
		r.bindLike(tb, replicas, liveNodes)
	}
	r.StartScheduler(tb, "")
	r.awaitControllers(tb, len(nodes))
	for _, replicas := range workloads {
		r.awaitReady(tb, workloadOf(replicas[0]), len(replicas))
	}
	return r, pool
}

// like gives a pool the labels and the budgets of another.
func like(model *karpv1.NodePool) poolEdit {
	return func(pool *karpv1.NodePool) {
		pool.Spec.Template.Labels, pool.Spec.Disruption.Budgets = model.Spec.Template.Labels, model.Spec.Disruption.Budgets
	}
}

// createSurroundings creates the objects that can be taken from the model as they are.
func (r *rig) createSurroundings(tb testing.TB, objects []client.Object) {
	tb.Helper()
	for _, claim := range ofType[*corev1.PersistentVolumeClaim](objects) {
		claim.Annotations = nil // one that says it is bound already is taken for lost, as its volume does not know its UID
	}
	for _, object := range objects {
		switch object.(type) {
		case *corev1.Namespace, *corev1.PersistentVolume, *corev1.PersistentVolumeClaim, *appsv1.DaemonSet, *policyv1.PodDisruptionBudget:
			require.NoError(tb, client.IgnoreAlreadyExists(r.client.Create(tb.Context(), object))) // kube-system is there already
		}
	}
}

// ownerOf returns the Deployment or StatefulSet that makes pods like these.
func ownerOf(replicas []*corev1.Pod, claims map[string]*corev1.PersistentVolumeClaim) client.Object {
	first := replicas[0].DeepCopy()
	meta := metav1.ObjectMeta{Namespace: first.Namespace, Name: workloadOf(first)}
	count, selector := int32(len(replicas)), selectorOf(meta.Name)
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: first.Labels, Annotations: first.Annotations}, Spec: first.Spec}
	template.Spec.NodeName, template.Spec.Volumes = "", nil
	if metav1.GetControllerOf(first).Kind != scheduling.KindStatefulSet {
		return &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Replicas: &count, Selector: selector, Template: template}}
	}
	claim := claims[first.Spec.Volumes[0].PersistentVolumeClaim.ClaimName].Spec
	return &appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{
		Replicas: &count, Selector: selector, Template: template, PodManagementPolicy: appsv1.ParallelPodManagement,
		VolumeClaimTemplates: []corev1.PersistentVolumeClaim{{
			ObjectMeta: metav1.ObjectMeta{Name: dataVolume},
			Spec:       corev1.PersistentVolumeClaimSpec{AccessModes: claim.AccessModes, Resources: claim.Resources},
		}},
	}}
}

// bindLike waits for a workload's pods, and binds them to the nodes of the model's replicas.
func (r *rig) bindLike(tb testing.TB, replicas []*corev1.Pod, liveNodes map[string]string) {
	tb.Helper()
	var pods corev1.PodList
	deployed.Eventually(tb, func(c *assert.CollectT) {
		require.NoError(c, r.client.List(tb.Context(), &pods, client.InNamespace(replicas[0].Namespace), client.MatchingLabels(replicas[0].Labels)))
		assert.Len(c, pods.Items, len(replicas))
	})
	byName := lo.KeyBy(replicas, (*corev1.Pod).GetName)
	for i, pod := range pods.Items {
		// A StatefulSet's pod must be where its namesake's volume is. A Deployment's are all alike.
		replica := lo.ValueOr(byName, pod.Name, replicas[i])
		binding := &corev1.Binding{Target: corev1.ObjectReference{Kind: scheduling.KindNode, Name: liveNodes[replica.Spec.NodeName]}}
		require.NoError(tb, r.client.SubResource("binding").Create(tb.Context(), &pod, binding))
	}
}

// awaitControllers waits until the volumes are bound, the DaemonSets run on all nodes, and every PodDisruptionBudget counts all its pods as healthy.
func (r *rig) awaitControllers(tb testing.TB, nodes int) {
	tb.Helper()
	deployed.Eventually(tb, func(c *assert.CollectT) {
		claims, sets, budgets := &corev1.PersistentVolumeClaimList{}, &appsv1.DaemonSetList{}, &policyv1.PodDisruptionBudgetList{}
		require.NoError(c, r.client.List(tb.Context(), claims))
		for _, claim := range claims.Items {
			require.Equal(c, corev1.ClaimBound, claim.Status.Phase, "claim %s", claim.Name)
		}
		require.NoError(c, r.client.List(tb.Context(), sets))
		for _, set := range sets.Items {
			require.EqualValues(c, nodes, set.Status.NumberReady, "ready pods of %s", set.Name)
		}
		require.NoError(c, r.client.List(tb.Context(), budgets))
		for _, budget := range budgets.Items {
			require.Positive(c, budget.Status.ExpectedPods, "pods of %s", budget.Name)
			require.Equal(c, budget.Status.ExpectedPods, budget.Status.CurrentHealthy, "healthy pods of %s", budget.Name)
		}
	})
}

// objectsOf returns the model as Kubernetes objects, in an order in which they can be created.
func objectsOf(tb testing.TB, model consolidation.Cluster) []client.Object {
	tb.Helper()
	var written bytes.Buffer
	require.NoError(tb, manifest.Write(&written, model))
	var list struct{ Items []json.RawMessage }
	require.NoError(tb, json.Unmarshal(written.Bytes(), &list))
	return lo.Map(list.Items, func(item json.RawMessage, _ int) client.Object {
		object, err := runtime.Decode(scheme.Codecs.UniversalDeserializer(), item)
		require.NoError(tb, err)
		return object.(client.Object)
	})
}

func ofType[T client.Object](objects []client.Object) []T {
	return lo.FilterMap(objects, func(object client.Object, _ int) (T, bool) {
		typed, ok := object.(T)
		return typed, ok
	})
}
