package main

import (
	"context"
	"errors"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/kube"
)

// recordAnnotation holds the UID of the record that created a NodeClaim.
// The name alone would not do: the same command, tried twice, uses the same names.
const recordAnnotation = "dovetail/record-uid"

func (r *record) created(claim *unstructured.Unstructured) bool {
	return claim.GetAnnotations()[recordAnnotation] == string(r.stored.UID)
}

// findTarget reads the target's node, unless it is going, or another has taken its name.
func findTarget(ctx context.Context, from client.Reader, target consolidation.Target) (*corev1.Node, bool, error) {
	node := &corev1.Node{}
	found, err := find(ctx, from, target.Node, node)
	return node, found && string(node.UID) == target.UID, err
}

// launch taints the command's nodes and creates its NodeClaims.
func (e *executor) launch(ctx context.Context, r *record) error {
	for _, target := range r.Command.Targets {
		if target.Node == "" {
			continue
		}
		node, found, err := findTarget(ctx, e.client, target)
		if err != nil {
			return err
		}
		if !found {
			return giveUp("node %s is gone", target.Node)
		}
		if err := disruptedTaint.add(ctx, e.client, node); err != nil {
			return err
		}
	}
	if len(r.Command.Replacements) == 0 {
		return nil
	}
	cluster, _, err := e.snapshot(ctx)
	if err != nil {
		return err
	}
	for _, replacement := range r.Command.Replacements {
		if err := e.createClaim(ctx, r, cluster, replacement); err != nil {
			return err
		}
	}
	return nil
}

func (e *executor) createClaim(ctx context.Context, r *record, cluster consolidation.Cluster, replacement consolidation.Replacement) error {
	pool, found := poolNamed(cluster, replacement.NodePool)
	if !found || pool.Deleting {
		return giveUp("NodePool %s is gone", replacement.NodePool)
	}
	claim, err := kube.NodeClaim(pool, replacement)
	if err != nil {
		return giveUp("%v", err)
	}
	claim.SetAnnotations(lo.Assign(claim.GetAnnotations(), map[string]string{recordAnnotation: string(r.stored.UID)}))
	err = e.client.Create(ctx, claim)
	if apierrors.IsInvalid(err) {
		return giveUp("%v", err)
	}
	return client.IgnoreAlreadyExists(err) // whose it is, awaitReplacement checks
}

// awaitReplacements returns nil if every replacement takes pods. A failed launch outranks a slow one.
func (e *executor) awaitReplacements(ctx context.Context, r *record) error {
	var slow *setback
	for _, replacement := range r.Command.Replacements {
		var s *setback
		switch err := e.awaitReplacement(ctx, r, replacement.Name); {
		case err == nil:
		case !errors.As(err, &s) || s.final:
			return err
		case slow == nil:
			slow = s
		default:
			slow.launches = append(slow.launches, s.launches...)
		}
	}
	if slow != nil {
		return slow
	}
	return nil
}

func (e *executor) awaitReplacement(ctx context.Context, r *record, name string) error {
	blame := func(s *setback) error {
		s.launches = []string{name}
		return s
	}
	claim := newObject(nodeClaimKind, name)
	found, err := find(ctx, e.client, name, claim)
	if err != nil {
		return err
	}
	if !found {
		return blame(giveUp("NodeClaim %s was deleted", name))
	}
	if !r.created(claim) {
		return giveUp("NodeClaim %s belongs to another command", name)
	}
	if message, failed := falseCondition(claim, "Launched"); failed {
		return blame(giveUp("NodeClaim %s failed to launch: %s", name, message))
	}

	// Readiness is taken from the cache, so that no later plan can miss the new node.
	node, cached := &corev1.Node{}, newObject(nodeClaimKind, name)
	if _, err := find(ctx, e.cache, name, cached); err != nil {
		return err
	}
	if found, err = find(ctx, e.cache, statusField(cached, "nodeName"), node); err != nil {
		return err
	}
	if !found || cached.GetUID() != claim.GetUID() || !takesPods(node) {
		return blame(waitFor("NodeClaim %s has no ready, initialized node", name))
	}
	return nil
}
