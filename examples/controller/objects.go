package main

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Karpenter's kinds are handled as unstructured objects, so that none of its code is needed.
var (
	nodePoolKind    = schema.GroupVersionKind{Group: "karpenter.sh", Version: "v1", Kind: "NodePool"}
	nodeClaimKind   = schema.GroupVersionKind{Group: "karpenter.sh", Version: "v1", Kind: "NodeClaim"}
	nodeOverlayKind = schema.GroupVersionKind{Group: "karpenter.sh", Version: "v1alpha1", Kind: "NodeOverlay"}
)

func newObject(kind schema.GroupVersionKind, name string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kind)
	object.SetName(name)
	return object
}

func newList(kind schema.GroupVersionKind) *unstructured.UnstructuredList {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	return list
}

// find reads a cluster-scoped object, and reports whether it exists and is not being deleted.
func find(ctx context.Context, from client.Reader, name string, into client.Object) (bool, error) {
	if err := from.Get(ctx, client.ObjectKey{Name: name}, into); err != nil {
		return false, client.IgnoreNotFound(err)
	}
	return into.GetDeletionTimestamp() == nil, nil
}

func statusField(object *unstructured.Unstructured, name string) string {
	value, _, _ := unstructured.NestedString(object.Object, "status", name) // the CRD guarantees the type
	return value
}

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}
