package main

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dovetail/dovetail/nodepool"
)

// taint is one that the controller puts on nodes.
type taint struct {
	key    string
	effect corev1.TaintEffect
}

var (
	// disruptedTaint keeps new pods off a node that is about to go.
	disruptedTaint = taint{nodepool.TaintDisrupted, corev1.TaintEffectNoSchedule}
	// avoidTaint steers evicted pods away from the nodes that a later plan is likely to remove, so that they move only once.
	avoidTaint = taint{"dovetail/avoid", corev1.TaintEffectPreferNoSchedule}
)

func (t taint) is(other corev1.Taint) bool { return t == taint{other.Key, other.Effect} }

func (t taint) isOn(node *corev1.Node) bool { return slices.ContainsFunc(node.Spec.Taints, t.is) }

func (t taint) add(ctx context.Context, c client.Client, node *corev1.Node) error {
	if t.isOn(node) {
		return nil
	}
	return setTaints(ctx, c, node, append(slices.Clone(node.Spec.Taints), corev1.Taint{Key: t.key, Effect: t.effect}))
}

func (t taint) remove(ctx context.Context, c client.Client, node *corev1.Node) error {
	if !t.isOn(node) {
		return nil
	}
	return setTaints(ctx, c, node, slices.DeleteFunc(slices.Clone(node.Spec.Taints), t.is))
}

// setTaints fails if the node has changed since it was read, because a patch replaces the whole list.
func setTaints(ctx context.Context, c client.Client, node *corev1.Node, taints []corev1.Taint) error {
	patch := client.MergeFromWithOptions(node.DeepCopy(), client.MergeFromWithOptimisticLock{})
	node.Spec.Taints = taints
	return c.Patch(ctx, node, patch)
}
