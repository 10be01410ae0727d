package driver

import (
	"context"
	"fmt"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/consolidation/kube"
	"github.com/dovetail/dovetail/nodepool"
)

// annotationHeld marks a do-not-disrupt as the driver's, which keeps Karpenter from deleting
// a replacement as empty. Its value is the claim's name. Karpenter copies both to the node.
const annotationHeld = "dovetail/held"

func (d *Driver) launch(ctx context.Context, a execute.Action) error {
	d.mutex.Lock()
	failure, asked := d.launches[a.NodeClaim]
	d.mutex.Unlock()
	if failure != "" {
		return nil
	}
	failure, err := lo.Ternary(asked, d.findClaim, d.createClaim)(ctx, a)
	if err == nil {
		d.mutex.Lock()
		defer d.mutex.Unlock()
		d.launches[a.NodeClaim] = failure
	}
	return err
}

// createClaim returns a failure if to ask again would be of no use.
func (d *Driver) createClaim(ctx context.Context, a execute.Action) (failure string, err error) {
	claim, err := kube.NodeClaim(*a.Pool, *a.Replacement)
	if err != nil {
		return err.Error(), nil
	}
	if d.config.Beside == Karpenter && claim.GetAnnotations()[nodepool.AnnotationDoNotDisrupt] != "true" {
		claim.SetAnnotations(lo.Assign(claim.GetAnnotations(), map[string]string{nodepool.AnnotationDoNotDisrupt: "true", annotationHeld: a.NodeClaim}))
	}
	switch _, err = d.api.claims.Create(ctx, claim, metav1.CreateOptions{}); {
	case apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err): // the last is how a webhook says no
		return err.Error(), nil
	case apierrors.IsAlreadyExists(err):
		return "", nil
	}
	return "", err
}

// findClaim notices one that came and went between two observations, as it does when Karpenter finds no capacity.
func (d *Driver) findClaim(ctx context.Context, a execute.Action) (failure string, err error) {
	claim, err := d.api.claim(ctx, a.NodeClaim)
	return lo.Ternary(claim == nil, "its NodeClaim was deleted", ""), err
}

// claim returns nil if there is none of that name.
func (a *api) claim(ctx context.Context, name string) (*unstructured.Unstructured, error) {
	claim, err := a.claims.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, unlessGone(err)
	}
	return claim, nil
}

// claimStatus is what the driver reads of a NodeClaim's status.
type claimStatus struct {
	NodeName   string             `json:"nodeName"`
	ProviderID string             `json:"providerID"`
	Conditions []metav1.Condition `json:"conditions"`
}

func statusOf(claim *unstructured.Unstructured) (status claimStatus) {
	fields, _ := claim.Object["status"].(map[string]any)
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &status) // the CRD guarantees the types
	return status
}

func (s claimStatus) describes(node *corev1.Node) bool {
	return s.NodeName == node.Name || s.ProviderID != "" && s.ProviderID == node.Spec.ProviderID
}

// failure is not empty once a launch has been tried in vain. Karpenter would go on
// trying, but it provisions nothing in the whole cluster while a claim is not launched.
func (s claimStatus) failure() string {
	launched, _ := lo.Find(s.Conditions, func(c metav1.Condition) bool { return c.Type == "Launched" })
	tried := launched.Reason != "" && launched.Reason != "AwaitingReconciliation"
	if launched.Status == metav1.ConditionFalse || launched.Status == metav1.ConditionUnknown && tried {
		return lo.CoalesceOrEmpty(launched.Message, launched.Reason, "Launched is False")
	}
	return ""
}

// unsettledLaunches lists what is still held, and those awaited launches that have failed.
func unsettledLaunches(objects kube.Objects, awaited []string, asked map[string]string) map[string]execute.Launched {
	launches := map[string]execute.Launched{}
	for i := range objects.Nodes {
		if n := &objects.Nodes[i]; n.Annotations[annotationHeld] != "" && n.DeletionTimestamp == nil {
			launches[n.Annotations[annotationHeld]] = execute.Launched{Node: n.Name}
		}
	}
	for _, claim := range lo.ToSlicePtr(objects.NodeClaims) {
		name, held := claim.GetName(), claim.GetAnnotations()[annotationHeld] != ""
		if claim.GetDeletionTimestamp() != nil || !held && !slices.Contains(awaited, name) {
			continue
		}
		if failure := statusOf(claim).failure(); held || failure != "" {
			launches[name] = execute.Launched{Node: launches[name].Node, Failure: failure}
		}
	}
	for name, failure := range asked {
		if failure != "" {
			launches[name] = execute.Launched{Failure: failure}
		}
	}
	return launches
}

// keep lets go of the claim first. If Karpenter is just then copying from it, the next observation finds the node held.
func (d *Driver) keep(ctx context.Context, a execute.Action) error {
	d.forgetLaunch(a.NodeClaim)
	if d.config.Beside == ClusterAutoscaler {
		return nil
	}
	claim, err := d.api.claim(ctx, a.NodeClaim)
	if err == nil && claim != nil {
		err = d.api.unholdClaim(ctx, claim)
	}
	if err != nil || a.Node == "" {
		return err
	}
	node, err := d.api.node(ctx, a.Node)
	if node == nil || string(node.UID) != a.UID || node.Annotations[annotationHeld] == "" {
		return err
	}
	return d.api.patchNode(ctx, node.Name, unhold())
}

func (a *api) unholdClaim(ctx context.Context, claim *unstructured.Unstructured) error {
	if claim.GetAnnotations()[annotationHeld] == "" {
		return nil
	}
	if _, err := a.claims.Patch(ctx, claim.GetName(), types.MergePatchType, unhold().bytes(), metav1.PatchOptions{}); unlessGone(err) != nil {
		return fmt.Errorf("NodeClaim %s: %w", claim.GetName(), err)
	}
	return nil
}

func unhold() patch {
	return patch{"metadata": patch{"annotations": patch{annotationHeld: nil, nodepool.AnnotationDoNotDisrupt: nil}}}
}

func (d *Driver) forgetLaunch(name string) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	delete(d.launches, name)
}
