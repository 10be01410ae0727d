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
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/nodepool"
)

// withdrawPause lets Karpenter finish a registration that copies from a claim, and a webhook its last answer.
const withdrawPause = 2 * time.Second

// Withdraw takes off every taint, gate and annotation that a driver has put on, and deletes the record.
// Stop the executor first. It evicts nothing and stops no machine, so a replacement stays as an ordinary node.
func (d *Driver) Withdraw(ctx context.Context) error {
	// A record that cannot be read stays, and keeps nothing else from being undone.
	record, unread := d.load(ctx)
	cleanPasses := 0
	err := wait.PollUntilContextCancel(ctx, withdrawPause, true, func(ctx context.Context) (bool, error) {
		pods, podErr := d.ReleaseGates(ctx, 0)
		machines, err := d.restoreMachines(ctx, record)
		cleanPasses = lo.Ternary(pods+machines == 0, cleanPasses+1, 0)
		return cleanPasses == 2, errors.Join(podErr, err)
	})
	if err := errors.Join(unread, err, d.removeCanary(ctx)); err != nil {
		return err
	}
	stored, err := d.storedRecords(ctx)
	for i := range stored {
		err = errors.Join(err, d.api.remove(ctx, d.config.Namespace, "configmaps", stored[i].Name))
	}
	return err
}

// restoreMachines returns how many claims and nodes needed it.
func (d *Driver) restoreMachines(ctx context.Context, record execute.Record) (found int, err error) {
	claims, err := d.api.claims.List(ctx, metav1.ListOptions{})
	if unlessGone(err) != nil { // a cluster may lack the CRD
		return 0, err
	}
	var faults []error
	commanded, replacements := map[string]bool{}, replacementsOf(record)
	for _, running := range record.Running() {
		commanded = lo.Assign(commanded, lo.SliceToMap(running.Command.Nodes, func(node string) (string, bool) { return node, true }))
	}
	for _, claim := range lo.ToSlicePtr(lo.FromPtr(claims).Items) {
		node := statusOf(claim).NodeName
		commanded[node] = claim.GetDeletionTimestamp() == nil && (commanded[node] || slices.Contains(replacements, claim.GetName()))
		if claim.GetAnnotations()[annotationHeld] != "" {
			found, faults = found+1, append(faults, d.api.unholdClaim(ctx, claim))
		}
	}

	var nodes corev1.NodeList
	faults = append(faults, d.api.core.Get().Resource("nodes").Do(ctx).Into(&nodes))
	for _, node := range lo.ToSlicePtr(nodes.Items) {
		own := func(t corev1.Taint) bool {
			// Alone, the driver uses Karpenter's key. It must stay on a machine that is being stopped.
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
