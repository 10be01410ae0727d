package live

import (
	"testing"

	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/dovetail/dovetail/internal/deployed"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// poolEdit changes a NodePool, before it is created or later.
type poolEdit func(*karpv1.NodePool)

// consolidating sets the policy and consolidateAfter, which is a duration or "Never".
func consolidating(policy karpv1.ConsolidationPolicy, after string) poolEdit {
	return func(pool *karpv1.NodePool) {
		pool.Spec.Disruption.ConsolidationPolicy = policy
		pool.Spec.Disruption.ConsolidateAfter = karpv1.MustParseNillableDuration(after)
	}
}

// withBudget replaces the budgets by one, such as "1" or "10%".
func withBudget(nodes string) poolEdit {
	return func(pool *karpv1.NodePool) { pool.Spec.Disruption.Budgets = []karpv1.Budget{{Nodes: nodes}} }
}

// optedIn leaves a pool's consolidation to Dovetail.
func optedIn(pool *karpv1.NodePool) {
	consolidating(karpv1.ConsolidationPolicyWhenEmpty, "0s")(pool)
	metav1.SetMetaDataAnnotation(&pool.ObjectMeta, nodepool.AnnotationPolicy, string(nodepool.WhenUnderutilizedOrCheaper))
}

// addPool creates a NodePool that may buy the whole catalog, and waits until Karpenter accepts it.
// Unless edits say otherwise, it never consolidates and its budget is 100%.
func (r *rig) addPool(tb testing.TB, name string, edits ...poolEdit) {
	tb.Helper()
	pool := &karpv1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: name}}
	pool.Spec.Template.Spec = karpv1.NodeClaimTemplateSpec{
		NodeClassRef: new(nodeClass),
		// Where a pool permits spot, Karpenter's replacements insist on it, and kwok panics if none is sold.
		Requirements: []karpv1.NodeSelectorRequirementWithMinValues{requireLabel(nodepool.LabelCapacityType, capacityTypesIn(r.catalog)...)},
	}
	for _, edit := range append([]poolEdit{consolidating(karpv1.ConsolidationPolicyWhenEmpty, karpv1.Never), withBudget("100%")}, edits...) {
		edit(pool)
	}
	r.create(tb, pool)
	deployed.Eventually(tb, func(c *assert.CollectT) {
		require.NoError(c, r.client.Get(tb.Context(), client.ObjectKeyFromObject(pool), pool))
		assert.True(c, pool.StatusConditions().IsTrue(status.ConditionReady), "the pool is not ready: %v", pool.Status.Conditions)
		assert.Contains(c, pool.Annotations, karpv1.NodePoolHashAnnotationKey)
	})
}

func (r *rig) patchPool(tb testing.TB, name string, edits ...poolEdit) {
	tb.Helper()
	pool := r.pool(tb, name)
	patch := client.MergeFrom(pool.DeepCopy())
	for _, edit := range edits {
		edit(pool)
	}
	require.NoError(tb, r.client.Patch(tb.Context(), pool, patch))
}

func (r *rig) pool(tb testing.TB, name string) *karpv1.NodePool {
	tb.Helper()
	pool := &karpv1.NodePool{}
	require.NoError(tb, r.client.Get(tb.Context(), client.ObjectKey{Name: name}, pool))
	return pool
}

// addNodes has Karpenter launch the machines, and returns the names of their nodes, in order, once all are initialized.
// kwok names a node otherwise than its claim, but gives it the claim's name as its hostname label.
func (r *rig) addNodes(tb testing.TB, poolName string, machines ...machine) (nodes []string) {
	tb.Helper()
	pool := r.pool(tb, poolName)
	claims := lo.Map(machines, func(m machine, _ int) *karpv1.NodeClaim {
		_, sold := m.priceIn(r.catalog)
		require.True(tb, sold, "the catalog lacks %+v", m)
		claim := claimFor(pool, m)
		require.NoError(tb, controllerutil.SetOwnerReference(pool, claim, r.client.Scheme(), controllerutil.WithBlockOwnerDeletion(true)))
		r.create(tb, claim)
		return claim
	})
	return lo.Map(claims, func(claim *karpv1.NodeClaim, _ int) string {
		deployed.Eventually(tb, func(c *assert.CollectT) {
			require.NoError(c, r.client.Get(tb.Context(), client.ObjectKeyFromObject(claim), claim))
			assert.True(c, claim.StatusConditions().IsTrue(karpv1.ConditionTypeInitialized), "%s is not initialized: %v", claim.Name, claim.Status.Conditions)
		})
		return claim.Status.NodeName
	})
}

// claimFor has the pool's template and hash, so that it has not drifted. It has no generateName, which marks Karpenter's own.
func claimFor(pool *karpv1.NodePool, m machine) *karpv1.NodeClaim {
	claim := pool.Spec.Template.DeepCopy().ToNodeClaim()
	claim.Name = pool.Name + "-given-" + rand.String(8)
	claim.Labels = lo.Assign(claim.Labels, map[string]string{
		nodepool.LabelNodePool:                          pool.Name,
		karpv1.NodeClassLabelKey(nodeClass.GroupKind()): nodeClass.Name,
	})
	claim.Annotations = lo.Assign(claim.Annotations,
		lo.PickByKeys(pool.Annotations, []string{karpv1.NodePoolHashAnnotationKey, karpv1.NodePoolHashVersionAnnotationKey}))
	claim.Spec.Requirements = []karpv1.NodeSelectorRequirementWithMinValues{
		requireLabel(scheduling.LabelInstanceType, m.instanceType),
		requireLabel(scheduling.LabelZone, m.zone),
		requireLabel(nodepool.LabelCapacityType, string(m.capacityType)),
	}
	return claim
}

func requireLabel(key string, values ...string) karpv1.NodeSelectorRequirementWithMinValues {
	return karpv1.NodeSelectorRequirementWithMinValues{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values}
}

// workload is a Deployment in the default namespace, whose pods keep to one pool.
type workload struct {
	name, pool string
	replicas   int32
	// cpu is the request of each pod, such as "500m".
	cpu string
	// maxUnavailable, such as "1" or "25%", gives the workload a PodDisruptionBudget.
	maxUnavailable string
}

// deploy creates the workload, and waits until all its pods are ready.
func (r *rig) deploy(tb testing.TB, w workload) {
	tb.Helper()
	meta := metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: w.name}
	template := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{labelWorkload: w.name}},
		Spec: corev1.PodSpec{
			NodeSelector: map[string]string{nodepool.LabelNodePool: w.pool},
			Containers: []corev1.Container{{
				Name: "main", Image: "none",
				Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(w.cpu)}},
			}},
		},
	}
	if w.maxUnavailable != "" {
		r.create(tb, &policyv1.PodDisruptionBudget{ObjectMeta: meta, Spec: policyv1.PodDisruptionBudgetSpec{
			Selector: selectorOf(w.name), MaxUnavailable: new(intstr.Parse(w.maxUnavailable)),
		}})
	}
	r.create(tb, &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Replicas: &w.replicas, Selector: selectorOf(w.name), Template: template}})
	r.awaitReady(tb, w.name, int(w.replicas))
}

// scale does not wait for the pods.
func (r *rig) scale(tb testing.TB, workload string, replicas int32) {
	tb.Helper()
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: workload}}
	patch := client.MergeFrom(deployment.DeepCopy())
	deployment.Spec.Replicas = &replicas
	require.NoError(tb, r.client.Patch(tb.Context(), deployment, patch))
}

func (r *rig) awaitReady(tb testing.TB, workload string, pods int) {
	tb.Helper()
	deployed.Eventually(tb, func(c *assert.CollectT) {
		assert.Equal(c, pods, r.history.readyCount(workload), "ready pods of %s", workload)
	})
}

func selectorOf(workload string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{labelWorkload: workload}}
}
