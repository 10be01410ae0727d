package karpenter

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/utils/disruption"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/internal/manifest"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// objectsOf returns the cluster as an API server would hold it, once Karpenter's other controllers had caught up.
func objectsOf(cluster consolidation.Cluster, clock clock.Clock) ([]client.Object, error) {
	cluster.Overlays = nil // the provider has applied them
	var list bytes.Buffer
	if err := manifest.Write(&list, withBudgetStatuses(withClaims(cluster))); err != nil {
		return nil, err
	}
	objects, err := decode(list.Bytes())
	if err != nil {
		return nil, err
	}
	pools := lo.KeyBy(ofType[*v1.NodePool](objects), (*v1.NodePool).GetName)
	for _, pool := range cluster.NodePools {
		completePool(pools[pool.Name], &pool)
	}
	for _, claim := range ofType[*v1.NodeClaim](objects) {
		completeClaim(claim, pools[claim.Labels[v1.NodePoolLabelKey]], clock)
	}
	for _, pod := range ofType[*corev1.Pod](objects) {
		pod.UID = types.UID(pod.Namespace + "/" + pod.Name) // Karpenter's scheduler keys pods by UID
		if pod.Spec.NodeName == "" && len(pod.Spec.SchedulingGates) == 0 {
			pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable})
		}
	}
	return objects, nil
}

// withBudgetStatuses gives each PDB a status, without which Karpenter takes it to allow nothing.
func withBudgetStatuses(cluster consolidation.Cluster) consolidation.Cluster {
	cluster.PodDisruptionBudgets = lo.Map(cluster.PodDisruptionBudgets, func(b scheduling.PodDisruptionBudget, _ int) scheduling.PodDisruptionBudget {
		if b.Status != nil {
			return b
		}
		var pods, healthy int
		for i := range cluster.Pods {
			if pod := &cluster.Pods[i]; pod.Namespace == b.Namespace && !pod.Finished() && b.Selector.Matches(pod.Labels) {
				pods++
				healthy += lo.Ternary(pod.NodeName != "" && !pod.Unready && !pod.Terminating, 1, 0)
			}
		}
		if status, err := b.StatusFor(pods, healthy); err == nil { // a faulty budget should allow nothing
			b.Status = &status
		}
		return b
	})
	return cluster
}

// withClaims gives each node of a pool a provider ID and a NodeClaim, which Dovetail can do without.
func withClaims(cluster consolidation.Cluster) consolidation.Cluster {
	cluster.Nodes, cluster.NodeClaims = slices.Clone(cluster.Nodes), slices.Clone(cluster.NodeClaims)
	byProviderID, byNodeName := map[string]int{}, map[string]int{}
	for i, claim := range cluster.NodeClaims {
		byProviderID[claim.ProviderID], byNodeName[claim.NodeName] = i, i
	}
	for i := range cluster.Nodes {
		node := &cluster.Nodes[i]
		node.ProviderID = lo.CoalesceOrEmpty(node.ProviderID, "benchmark://"+node.Name)
		if _, ok := byProviderID[node.ProviderID]; ok {
			continue
		}
		if claim, ok := byNodeName[node.Name]; ok {
			cluster.NodeClaims[claim].ProviderID = node.ProviderID
		} else if node.Labels[nodepool.LabelNodePool] != "" {
			cluster.NodeClaims = append(cluster.NodeClaims, claimOf(node))
		}
	}
	return cluster
}

func claimOf(node *scheduling.Node) nodepool.NodeClaim {
	return nodepool.NodeClaim{
		Name: node.Name, Labels: node.Labels, Created: node.Created, Initialized: node.Created,
		NodeName: node.Name, ProviderID: node.ProviderID, Capacity: node.Capacity, Allocatable: node.Allocatable,
	}
}

func decode(list []byte) ([]client.Object, error) {
	var parsed struct{ Items []json.RawMessage }
	if err := json.Unmarshal(list, &parsed); err != nil {
		return nil, err
	}
	decoder := scheme.Codecs.UniversalDeserializer() // Karpenter's API registers itself in this scheme
	objects := make([]client.Object, len(parsed.Items))
	for i, item := range parsed.Items {
		decoded, err := runtime.Decode(decoder, item)
		object, ok := decoded.(client.Object)
		if !ok {
			return nil, fmt.Errorf("decoding %.200s: %w", item, err)
		}
		objects[i] = object
	}
	return objects, nil
}

func ofType[T client.Object](objects []client.Object) []T {
	return lo.FilterMap(objects, func(object client.Object, _ int) (T, bool) {
		typed, ok := object.(T)
		return typed, ok
	})
}

func nodeClassOf(pool *nodepool.NodePool) *v1.NodeClassReference {
	ref := pool.Template.NodeClass
	return &v1.NodeClassReference{
		Group: lo.CoalesceOrEmpty(ref.Group, "example.com"),
		Kind:  lo.CoalesceOrEmpty(ref.Kind, "NodeClass"),
		Name:  lo.CoalesceOrEmpty(ref.Name, "default"),
	}
}

// completePool applies the CRD's defaults, and the verdict of the readiness controller.
func completePool(pool *v1.NodePool, model *nodepool.NodePool) {
	pool.Spec.Template.Spec.NodeClassRef = nodeClassOf(model)
	rules := &pool.Spec.Disruption
	if model.Disruption.ConsolidateAfter != nodepool.Never {
		rules.ConsolidateAfter = v1.NillableDuration{Duration: &model.Disruption.ConsolidateAfter}
	}
	if model.Disruption.Budgets == nil {
		rules.Budgets = []v1.Budget{{}}
	}
	for i := range rules.Budgets {
		rules.Budgets[i].Nodes = lo.CoalesceOrEmpty(rules.Budgets[i].Nodes, "10%")
	}
	pool.Status.Conditions = lo.Map(
		[]string{status.ConditionReady, v1.ConditionTypeValidationSucceeded, v1.ConditionTypeNodeClassReady},
		func(name string, _ int) status.Condition {
			return status.Condition{Type: name, Status: lo.Ternary(model.NotReady, metav1.ConditionFalse, metav1.ConditionTrue)}
		})
}

// completeClaim gives the verdict of the controller that marks claims as consolidatable.
func completeClaim(claim *v1.NodeClaim, pool *v1.NodePool, clock clock.Clock) {
	if pool == nil {
		return
	}
	claim.Spec.NodeClassRef = pool.Spec.Template.Spec.NodeClassRef
	if pool.Spec.Disruption.ConsolidateAfter.Duration != nil && !disruption.IsUnderConsolidateAfter(pool, claim, clock) {
		claim.StatusConditions().SetTrue(v1.ConditionTypeConsolidatable)
	}
}
