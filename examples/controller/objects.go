package main

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dovetail/dovetail/nodepool"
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
	if name == "" {
		return false, nil
	}
	if err := from.Get(ctx, client.ObjectKey{Name: name}, into); err != nil {
		return false, client.IgnoreNotFound(err)
	}
	return into.GetDeletionTimestamp() == nil, nil
}

// remove deletes this very object, and never a successor of the same name.
func remove(ctx context.Context, c client.Client, object client.Object) error {
	uid := object.GetUID()
	return client.IgnoreNotFound(c.Delete(ctx, object, client.Preconditions{UID: &uid}))
}

func statusField(object *unstructured.Unstructured, name string) string {
	value, _, _ := unstructured.NestedString(object.Object, "status", name) // the CRD guarantees the type
	return value
}

// falseCondition reports whether a condition of the object is False, and its message.
func falseCondition(object *unstructured.Unstructured, conditionType string) (message string, isFalse bool) {
	conditions, _, _ := unstructured.NestedSlice(object.Object, "status", "conditions")
	for _, item := range conditions {
		if c, ok := item.(map[string]any); ok && c["type"] == conditionType {
			message, _ = c["message"].(string)
			return message, c["status"] == string(corev1.ConditionFalse)
		}
	}
	return "", false
}

// takesPods reports whether the node is ready and initialized.
func takesPods(node *corev1.Node) bool {
	return node.Labels[nodepool.LabelInitialized] == "true" &&
		slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		})
}
