package live

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/dovetail/dovetail/cloudprovider"
)

const (
	// podDelay is how long a pod takes to start, and to stop.
	podDelay   = 300 * time.Millisecond
	podWorkers = 4
)

// kubelets stands in for the kubelet of every node.
type kubelets struct {
	client  client.Client
	catalog cloudprovider.Catalog
	held    sync.Map // of workload names
}

func newKubelets(tb testing.TB, manager ctrl.Manager, catalog cloudprovider.Catalog) *kubelets {
	tb.Helper()
	k := &kubelets{client: manager.GetClient(), catalog: catalog}
	require.NoError(tb, ctrl.NewControllerManagedBy(manager).
		For(&corev1.Node{}).
		Complete(reconcile.AsReconciler(k.client, nodeKubelet{k})))
	require.NoError(tb, ctrl.NewControllerManagedBy(manager).
		Named("pod").
		Watches(&corev1.Pod{}, boundPodsAfterDelay()).
		WithOptions(controller.Options{MaxConcurrentReconciles: podWorkers}).
		Complete(reconcile.AsReconciler(k.client, podKubelet{k})))
	return k
}

// holdUnready makes the workload's new pods run without becoming ready, until release is called.
func (k *kubelets) holdUnready(workload string) (release func()) {
	k.held.Store(workload, true)
	return func() { k.held.Delete(workload) }
}

type nodeKubelet struct{ *kubelets }

// Reconcile makes a new node ready. It also corrects the capacity, where kwok puts the claim's requests.
func (k nodeKubelet) Reconcile(ctx context.Context, node *corev1.Node) (reconcile.Result, error) {
	if node.Status.Phase == corev1.NodeRunning {
		return reconcile.Result{}, nil
	}
	patch, now := client.StrategicMergeFrom(node.DeepCopy()), metav1.Now()
	node.Status.Phase = corev1.NodeRunning
	node.Status.Capacity = resourceList(machineOf(node.Labels).typeIn(k.catalog).Capacity)
	node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{
		Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastHeartbeatTime: now, LastTransitionTime: now,
	})
	return reconcile.Result{}, client.IgnoreNotFound(k.client.Status().Patch(ctx, node, patch))
}

type podKubelet struct{ *kubelets }

// Reconcile starts a bound pod, or finishes its deletion.
func (k podKubelet) Reconcile(ctx context.Context, pod *corev1.Pod) (reconcile.Result, error) {
	switch {
	case pod.Spec.NodeName == "" || isReady(pod):
		return reconcile.Result{}, nil
	case pod.DeletionTimestamp != nil:
		// A StatefulSet's next pod has the same name.
		err := k.client.Delete(ctx, pod, client.GracePeriodSeconds(0), client.Preconditions{UID: &pod.UID})
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	_, held := k.held.Load(workloadOf(pod))
	result := reconcile.Result{RequeueAfter: lo.Ternary(held, podDelay, 0)}
	if held && pod.Status.Phase == corev1.PodRunning {
		return result, nil
	}
	return result, client.IgnoreNotFound(k.run(ctx, pod, !held))
}

func (k podKubelet) run(ctx context.Context, pod *corev1.Pod, ready bool) error {
	patch, now := client.StrategicMergeFrom(pod.DeepCopy(), client.MergeFromWithOptimisticLock{}), metav1.Now()
	pod.Status.Phase, pod.Status.StartTime = corev1.PodRunning, lo.CoalesceOrEmpty(pod.Status.StartTime, &now)
	pod.Status.Conditions = append(
		slices.DeleteFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady }),
		corev1.PodCondition{Type: corev1.PodReady, Status: lo.Ternary(ready, corev1.ConditionTrue, corev1.ConditionFalse), LastTransitionTime: now},
	)
	return k.client.Status().Patch(ctx, pod, patch)
}

func boundPodsAfterDelay() handler.EventHandler {
	type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]
	enqueue := func(object client.Object, q queue) {
		if pod, ok := object.(*corev1.Pod); ok && pod.Spec.NodeName != "" && !isReady(pod) {
			q.AddAfter(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(pod)}, podDelay)
		}
	}
	return handler.Funcs{
		CreateFunc: func(_ context.Context, e event.CreateEvent, q queue) { enqueue(e.Object, q) },
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) { enqueue(e.ObjectNew, q) },
	}
}
