package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
)

// drain empties the command's nodes side by side, and deletes each one's NodeClaim when it is empty.
func (e *executor) drain(ctx context.Context, r *record) error {
	// No pod is evicted while its new home is missing.
	if err := e.awaitReplacements(ctx, r); err != nil {
		return err
	}
	var waiting error
	for _, target := range r.Command.Targets {
		var s *setback
		switch err := e.retire(ctx, r, target); {
		case errors.As(err, &s) && !s.final:
			waiting = err
		case err != nil:
			return err
		}
	}
	return waiting
}

// retire returns nil once the cache shows that the target's NodeClaim is going.
func (e *executor) retire(ctx context.Context, r *record, target consolidation.Target) error {
	claim := newObject(nodeClaimKind, target.NodeClaim)
	if found, err := find(ctx, e.cache, target.NodeClaim, claim); err != nil || !found {
		return err
	}
	if target.Node == "" {
		if string(claim.GetUID()) != target.UID || statusField(claim, "nodeName") != "" {
			return giveUp("NodeClaim %s is no longer the one without a node", target.NodeClaim)
		}
	} else if err := e.vacate(ctx, r, target); err != nil {
		return err
	}
	if err := remove(ctx, e.client, claim); err != nil {
		return err
	}
	return waitFor("NodeClaim %s is not yet seen to go", target.NodeClaim)
}

// vacate evicts what it can, and returns nil once nothing keeps the node.
func (e *executor) vacate(ctx context.Context, r *record, target consolidation.Target) error {
	node := &corev1.Node{}
	if err := e.client.Get(ctx, client.ObjectKey{Name: target.Node}, node); err != nil {
		return client.IgnoreNotFound(err)
	}
	if string(node.UID) != target.UID {
		return giveUp("another node has taken the name %s", node.Name)
	}
	if r.Command.Reason != nodepool.ReasonReplicas && node.Annotations[nodepool.AnnotationDoNotDisrupt] == "true" {
		return giveUp("node %s has %s", node.Name, nodepool.AnnotationDoNotDisrupt)
	}
	if !disruptedTaint.isOn(node) {
		return errors.Join(waitFor("node %s had lost its taint", node.Name), disruptedTaint.add(ctx, e.client, node))
	}
	if grace, ok := r.Grace[target.NodeClaim]; ok && e.now().Sub(r.Since) >= grace {
		return nil
	}
	pods, err := podsOn(ctx, e.client, node.Name)
	if err != nil {
		return err
	}
	return e.evictNextWave(ctx, pods)
}

func (e *executor) evictNextWave(ctx context.Context, onNode []corev1.Pod) error {
	now := e.now()
	remaining := lo.Filter(lo.ToSlicePtr(onNode), func(pod *corev1.Pod, _ int) bool {
		return mustLeave(pod, now) || asksToStay(pod, now)
	})
	if len(remaining) == 0 {
		return nil
	}
	wave := slices.Min(lo.Map(remaining, func(pod *corev1.Pod, _ int) int { return evictionWave(pod) }))
	waiting := waitFor("pods on node %s are terminating", remaining[0].Spec.NodeName)
	for _, pod := range remaining {
		if evictionWave(pod) != wave || pod.DeletionTimestamp != nil {
			continue
		}
		if asksToStay(pod, now) {
			waiting = waitFor("pod %s/%s has %s", pod.Namespace, pod.Name, nodepool.AnnotationDoNotDisrupt)
		} else if err := e.evict(ctx, pod); err != nil {
			waiting = waitFor("%v", err)
		}
	}
	return waiting
}

// evict goes through the Eviction API, which has the last word on PodDisruptionBudgets.
func (e *executor) evict(ctx context.Context, pod *corev1.Pod) error {
	err := e.client.SubResource("eviction").Create(ctx, pod, &policyv1.Eviction{
		DeleteOptions: &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID))},
	})
	switch {
	case err == nil:
		e.metrics.evictions.Inc()
		return nil
	case apierrors.IsNotFound(err), apierrors.IsConflict(err): // it has gone by itself
		return nil
	case !apierrors.IsTooManyRequests(err): // that is how a PodDisruptionBudget says "not yet"
		e.log.Warn("an eviction failed", "pod", pod.Namespace+"/"+pod.Name, "error", err)
	}
	return fmt.Errorf("evicting pod %s/%s: %w", pod.Namespace, pod.Name, err)
}
