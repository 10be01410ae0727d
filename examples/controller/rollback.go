package main

import (
	"context"
	"errors"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail/dovetail/consolidation"
)

// rollBack puts the command's remaining nodes back into service, then gives up the
// replacements that are of no use. It evicts nothing.
func (e *executor) rollBack(ctx context.Context, r *record) error {
	for _, target := range r.Command.Targets {
		if err := e.restore(ctx, target); err != nil {
			return err
		}
	}
	var waiting error
	for _, replacement := range r.Command.Replacements {
		var s *setback
		switch err := e.discard(ctx, r, replacement.Name); {
		case errors.As(err, &s):
			waiting = err
		case err != nil:
			return err
		}
	}
	return waiting
}

func (e *executor) restore(ctx context.Context, target consolidation.Target) error {
	node, found, err := findTarget(ctx, e.client, target)
	if err != nil || !found {
		return err
	}
	// A node whose claim is deleted is past saving, and must stay closed to pods.
	if found, err := find(ctx, e.client, target.NodeClaim, newObject(nodeClaimKind, target.NodeClaim)); err != nil || !found {
		return err
	}
	return disruptedTaint.remove(ctx, e.client, node)
}

// discard deletes a replacement, unless it is in use. That one is left to later plans.
func (e *executor) discard(ctx context.Context, r *record, name string) error {
	claim, node := newObject(nodeClaimKind, name), &corev1.Node{}
	if found, err := find(ctx, e.client, name, claim); err != nil || !found || !r.created(claim) {
		return err
	}
	registered, err := find(ctx, e.client, statusField(claim, "nodeName"), node)
	if err != nil {
		return err
	}
	if !registered {
		return remove(ctx, e.client, claim)
	}
	pods, err := podsOn(ctx, e.client, node.Name)
	scalesUp := len(r.Command.Targets) == 0
	switch {
	case err != nil:
		return err
	case lo.SomeBy(lo.ToSlicePtr(pods), isWorkload), scalesUp && takesPods(node):
		return disruptedTaint.remove(ctx, e.client, node)
	case disruptedTaint.isOn(node):
		return remove(ctx, e.client, claim)
	}
	// The scheduler may be binding a pod to it this moment: close it, and look again.
	if err := disruptedTaint.add(ctx, e.client, node); err != nil {
		return err
	}
	return waitFor("node %s was only just tainted", node.Name)
}
