package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
)

// poolStatus is the status of a NodePool. The scale subresource reports Nodes as the current replicas.
type poolStatus struct {
	Nodes      int                `json:"nodes"`
	ReadyNodes int                `json:"readyNodes"`
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// poolReporter keeps the status of NodePools, where no Karpenter does.
type poolReporter struct {
	client client.Client
	cache  client.Reader
	// policies are the custom ones that a pool may name.
	policies []nodepool.PolicyName
}

func (r *poolReporter) report(ctx context.Context, cluster consolidation.Cluster) error {
	var faults []error
	for i := range cluster.NodePools {
		pool := &cluster.NodePools[i]
		if err := r.reportPool(ctx, pool, pool.Scale(cluster.Nodes, cluster.NodeClaims)); err != nil {
			faults = append(faults, fmt.Errorf("NodePool %s: status: %w", pool.Name, err))
		}
	}
	return errors.Join(faults...)
}

func (r *poolReporter) reportPool(ctx context.Context, pool *nodepool.NodePool, scale nodepool.Scale) error {
	object := newObject(nodePoolKind, pool.Name)
	if found, err := find(ctx, r.cache, pool.Name, object); err != nil || !found {
		return err
	}
	var stored struct {
		Status poolStatus `json:"status"`
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &stored); err != nil {
		return err
	}
	status := poolStatus{Nodes: scale.Current, ReadyNodes: scale.Ready, Conditions: slices.Clone(stored.Status.Conditions)}
	meta.SetStatusCondition(&status.Conditions, r.readiness(pool))
	if equality.Semantic.DeepEqual(status, stored.Status) {
		return nil
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&status)
	if err != nil {
		return err
	}
	patch := client.MergeFrom(object.DeepCopy())
	object.Object["status"] = fields
	return client.IgnoreNotFound(r.client.Status().Patch(ctx, object, patch))
}

// readiness shows the faults that the CRD cannot catch, such as a bad cron expression or annotation.
func (r *poolReporter) readiness(pool *nodepool.NodePool) metav1.Condition {
	if err := pool.Validate(r.policies...); err != nil {
		return metav1.Condition{Type: "Ready", Status: metav1.ConditionFalse, Reason: "Invalid", Message: err.Error()}
	}
	return metav1.Condition{Type: "Ready", Status: metav1.ConditionTrue, Reason: "Valid"}
}
