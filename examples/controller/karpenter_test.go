package main

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
)

func TestSignsOfKarpenter(t *testing.T) {
	lease := func(age time.Duration) client.Object {
		return &coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{Namespace: "anywhere", Name: karpenterLease},
			Spec:       coordinationv1.LeaseSpec{RenewTime: &metav1.MicroTime{Time: time.Now().Add(-age)}},
		}
	}
	pod := func(phase corev1.PodPhase) client.Object {
		return &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "anywhere", Name: "k", Labels: map[string]string{"app.kubernetes.io/name": "karpenter"}},
			Status:     corev1.PodStatus{Phase: phase},
		}
	}
	ours := map[string]string{ownCRDAnnotation: "true"}
	for name, test := range map[string]struct {
		crdAnnotations map[string]string
		object         client.Object
		want           string
	}{
		"a Lease between two leaders": {ours, lease(time.Minute), "Karpenter runs: Lease anywhere/karpenter-leader-election is being renewed"},
		"a Lease left behind":         {ours, lease(time.Hour), ""},
		"a pod":                       {ours, pod(corev1.PodPending), "Karpenter runs: it has pods in namespace anywhere"},
		"a finished pod":              {ours, pod(corev1.PodFailed), ""},
		"its CRD": {nil, lease(time.Hour),
			"Karpenter may run: the CRD nodepools.karpenter.sh is not the one that comes with this controller"},
	} {
		t.Run(name, func(t *testing.T) {
			api, crd := newFakeAPI(t), newObject(newCRD().GroupVersionKind(), nodePoolCRD)
			crd.SetAnnotations(test.crdAnnotations)
			require.NoError(t, api.Create(t.Context(), crd))
			require.NoError(t, api.Create(t.Context(), test.object))
			assert.Equal(t, test.want, (&karpenterGuard{cache: api}).objection(t.Context()))
		})
	}
}

func TestNotKnowingWhetherKarpenterRunsIsAnObjection(t *testing.T) {
	guard := &karpenterGuard{cache: interceptor.NewClient(newFakeAPI(t), interceptor.Funcs{
		List: func(context.Context, client.WithWatch, client.ObjectList, ...client.ListOption) error {
			return errors.New("connection lost")
		},
	})}
	assert.Equal(t, "cannot tell whether Karpenter runs: connection lost", guard.objection(t.Context()))
}

func newFakeAPI(t *testing.T) client.WithWatch {
	t.Helper()
	kinds := runtime.NewScheme()
	require.NoError(t, scheme.AddToScheme(kinds))
	return fake.NewClientBuilder().WithScheme(kinds).WithIndex(&corev1.Pod{}, karpenterIndex, indexKarpenterPods).Build()
}
