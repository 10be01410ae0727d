package main

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	karpenterLease = "karpenter-leader-election"
	// karpenterSilence is how long its Lease must go unrenewed. It outlasts a restart or an upgrade.
	karpenterSilence = 5 * time.Minute
	karpenterIndex   = "isKarpenter"

	nodePoolCRD = "nodepools.karpenter.sh"
	// ownCRDAnnotation is on the CRDs in deploy/crds. Applying Karpenter's takes it off.
	ownCRDAnnotation = "dovetail/without-karpenter"
)

// karpenterGuard keeps the controller from acting alone while Karpenter runs.
// Each would spend the same budgets, and take the other's taints off.
type karpenterGuard struct{ cache client.Reader }

func newKarpenterGuard(ctx context.Context, mgr ctrl.Manager) (*karpenterGuard, error) {
	err := mgr.GetFieldIndexer().IndexField(ctx, &corev1.Pod{}, karpenterIndex, indexKarpenterPods)
	return &karpenterGuard{cache: mgr.GetCache()}, err
}

func indexKarpenterPods(object client.Object) []string {
	if pod, ok := object.(*corev1.Pod); ok && pod.Labels["app.kubernetes.io/name"] == "karpenter" && !finished(pod) {
		return []string{"true"}
	}
	return nil
}

func newCRD() *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"}}
}

// objection says why the controller must not act now, or is empty. Not knowing is an objection too.
func (g *karpenterGuard) objection(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	for _, look := range []func(context.Context) (string, error){g.lease, g.pod, g.foreignCRD} {
		sign, err := look(ctx)
		if err != nil {
			return fmt.Sprintf("cannot tell whether Karpenter runs: %v", err)
		}
		if sign != "" {
			return sign
		}
	}
	return ""
}

func (g *karpenterGuard) lease(ctx context.Context) (string, error) {
	var leases coordinationv1.LeaseList
	err := g.cache.List(ctx, &leases)
	for _, lease := range leases.Items {
		if renewed := lease.Spec.RenewTime; lease.Name == karpenterLease && renewed != nil && time.Since(renewed.Time) < karpenterSilence {
			return fmt.Sprintf("Karpenter runs: Lease %s/%s is being renewed", lease.Namespace, lease.Name), nil
		}
	}
	return "", err
}

// pod finds a Karpenter whose leader election is off or renamed.
func (g *karpenterGuard) pod(ctx context.Context) (string, error) {
	var pods corev1.PodList
	if err := g.cache.List(ctx, &pods, client.MatchingFields{karpenterIndex: "true"}); err != nil || len(pods.Items) == 0 {
		return "", err
	}
	return "Karpenter runs: it has pods in namespace " + pods.Items[0].Namespace, nil
}

// foreignCRD finds a Karpenter that a cloud runs out of sight.
func (g *karpenterGuard) foreignCRD(ctx context.Context) (string, error) {
	crd := newCRD()
	if found, err := find(ctx, g.cache, nodePoolCRD, crd); err != nil || found && crd.Annotations[ownCRDAnnotation] == "true" {
		return "", err
	}
	return "Karpenter may run: the CRD " + nodePoolCRD + " is not the one that comes with this controller", nil
}
