package main

import (
	"context"
	"fmt"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/dovetail/dovetail/scheduling"
)

const (
	claimNodeIndex = "status.nodeName"
	// podEventResolution limits the writes for a busy node. An event is recorded late, never dropped.
	podEventResolution = 10 * time.Second
)

// podEventClock keeps status.lastPodEventTime of NodeClaims, from which consolidateAfter counts.
type podEventClock struct {
	client client.Client
	cache  client.Reader
	guard  *karpenterGuard
}

func (c *podEventClock) register(ctx context.Context, mgr ctrl.Manager) error {
	if err := mgr.GetFieldIndexer().IndexField(ctx, newObject(nodeClaimKind, ""), claimNodeIndex, indexClaimsByNode); err != nil {
		return fmt.Errorf("watching NodeClaims (is deploy/crds applied?): %w", err)
	}
	toNode := handler.TypedEnqueueRequestsFromMapFunc(func(_ context.Context, pod *corev1.Pod) []ctrl.Request {
		if pod.Spec.NodeName == "" {
			return nil
		}
		return []ctrl.Request{{NamespacedName: types.NamespacedName{Name: pod.Spec.NodeName}}}
	})
	return ctrl.NewControllerManagedBy(mgr).
		Named("podevent").
		WatchesRawSource(source.Kind(mgr.GetCache(), &corev1.Pod{}, toNode, comingsAndGoings())).
		Complete(c)
}

func indexClaimsByNode(object client.Object) []string {
	if claim, ok := object.(*unstructured.Unstructured); ok {
		return []string{statusField(claim, "nodeName")}
	}
	return nil
}

// isWorkload reports whether the pod is on its node for its own sake, and has not finished.
func isWorkload(pod *corev1.Pod) bool {
	owner := lo.FromPtr(metav1.GetControllerOfNoCopy(pod)).Kind
	return !finished(pod) && owner != scheduling.KindDaemonSet && owner != scheduling.KindNode && !lo.HasKey(pod.Annotations, corev1.MirrorPodAnnotationKey)
}

func comingsAndGoings() predicate.TypedFuncs[*corev1.Pod] {
	present := func(pod *corev1.Pod) bool {
		return pod.Spec.NodeName != "" && pod.DeletionTimestamp == nil && isWorkload(pod)
	}
	return predicate.TypedFuncs[*corev1.Pod]{
		CreateFunc: func(e event.TypedCreateEvent[*corev1.Pod]) bool { return !e.IsInInitialList && present(e.Object) },
		UpdateFunc: func(e event.TypedUpdateEvent[*corev1.Pod]) bool { return present(e.ObjectOld) != present(e.ObjectNew) },
		DeleteFunc: func(e event.TypedDeleteEvent[*corev1.Pod]) bool { return isWorkload(e.Object) },
	}
}

// Reconcile records that a pod came to or left the named node just now.
func (c *podEventClock) Reconcile(ctx context.Context, node ctrl.Request) (ctrl.Result, error) {
	claims := newList(nodeClaimKind)
	err := c.cache.List(ctx, claims, client.MatchingFields{claimNodeIndex: node.Name})
	if err != nil || len(claims.Items) == 0 || c.guard.objection(ctx) != "" {
		return ctrl.Result{}, err
	}
	claim := &claims.Items[0]
	if last, err := time.Parse(time.RFC3339, statusField(claim, "lastPodEventTime")); err == nil {
		if remaining := podEventResolution - time.Since(last); remaining > 0 {
			return ctrl.Result{RequeueAfter: remaining}, nil
		}
	}
	patch := fmt.Appendf(nil, `{"status": {"lastPodEventTime": %q}}`, time.Now().UTC().Format(time.RFC3339))
	return ctrl.Result{}, client.IgnoreNotFound(c.client.Status().Patch(ctx, claim, client.RawPatch(types.MergePatchType, patch)))
}
