package driver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/nodepool"
)

// withdrawPause lets Karpenter finish a registration that copies from a claim, and a webhook its last answer.
const withdrawPause = 2 * time.Second

// Withdraw takes off every taint, gate and annotation that a driver has put on, and deletes the record.
// Stop the executor first. It evicts nothing and stops no machine, so a replacement stays as an ordinary node.
//
// Without a record it does nothing: one is saved before any action, so whatever it found would be another installation's.
func (d *Driver) Withdraw(ctx context.Context) error {
	stored, err := d.storedRecords(ctx)
	if len(stored) == 0 {
		return err
	}
	// A record that cannot be read stays, and keeps nothing else from being undone.
	record, unread := recordIn(stored)
	cleanPasses := 0
	err = wait.PollUntilContextCancel(ctx, withdrawPause, true, func(ctx context.Context) (bool, error) {
		pods, podErr := d.ReleaseGates(ctx, 0)
		machines, err := d.restoreMachines(ctx, record)
		costs, costErr := d.api.withdrawCosts(ctx)
		cleanPasses = lo.Ternary(pods+machines+costs == 0, cleanPasses+1, 0)
		return cleanPasses == 2, errors.Join(podErr, err, costErr)
	})
	if err := errors.Join(unread, err, d.removeCanary(ctx)); err != nil {
		return err
	}
	for i := range stored {
		err = errors.Join(err, d.api.remove(ctx, d.config.Namespace, "configmaps", stored[i].Name))
	}
	return err
}

// restoreMachines returns how many claims and nodes needed it.
func (d *Driver) restoreMachines(ctx context.Context, record execute.Record) (found int, err error) {
	listed, err := d.api.claims.List(ctx, metav1.ListOptions{})
	if unlessGone(err) != nil { // a cluster may lack the CRD
		return 0, err
	}
	var faults []error
	claims := lo.ToSlicePtr(lo.FromPtr(listed).Items)
	for _, claim := range claims {
		if claim.GetAnnotations()[annotationHeld] != "" {
			found, faults = found+1, append(faults, d.api.unholdClaim(ctx, claim))
		}
	}

	nodes, err := d.api.nodes(ctx)
	faults = append(faults, err)
	commanded := commandedNodes(record, nodes, claims)
	for _, node := range nodes {
		own := func(t corev1.Taint) bool {
			// Alone, the driver uses Karpenter's key, so only the record tells whose it is.
			return t.Key == nodepool.TaintDisrupted && d.config.Beside == Alone && commanded[node.Name] ||
				slices.Contains([]string{execute.TaintAvoid, nodepool.TaintDraining, nodepool.TaintDrainingStatus}, t.Key)
		}
		held := node.Annotations[annotationHeld] != ""
		if !held && !slices.ContainsFunc(node.Spec.Taints, own) {
			continue
		}
		found++
		err := d.api.editTaints(ctx, node.Name, string(node.UID), func(taints []corev1.Taint) []corev1.Taint { return slices.DeleteFunc(taints, own) })
		if held {
			err = errors.Join(err, d.api.patchNode(ctx, node.Name, unhold()))
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("node %s: %w", node.Name, err))
		}
	}
	return found, errors.Join(faults...)
}

// commandedNodes returns the nodes that a running command may have closed, but for those whose machine is being stopped.
func commandedNodes(record execute.Record, nodes []*corev1.Node, claims []*unstructured.Unstructured) map[string]bool {
	targets := lo.FlatMap(record.Running(), func(s execute.Status, _ int) []string { return s.Command.Nodes })
	replacements := replacementsOf(record)
	var launched, deleted []claimStatus
	for _, claim := range claims {
		if claim.GetDeletionTimestamp() != nil {
			deleted = append(deleted, statusOf(claim))
		} else if slices.Contains(replacements, claim.GetName()) {
			launched = append(launched, statusOf(claim))
		}
	}
	return lo.SliceToMap(nodes, func(node *corev1.Node) (string, bool) {
		its := func(s claimStatus) bool { return s.describes(node) }
		stopping := node.DeletionTimestamp != nil || slices.ContainsFunc(deleted, its)
		return node.Name, !stopping && (slices.Contains(targets, node.Name) || slices.ContainsFunc(launched, its))
	})
}
