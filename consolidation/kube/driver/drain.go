package driver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/scheduling"
)

func (d *Driver) closed(node *corev1.Node) bool {
	drain := &corev1.Taint{Key: d.config.Beside.drainTaint(), Effect: corev1.TaintEffectNoSchedule}
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(drain) })
}

func (d *Driver) retaint(ctx context.Context, a execute.Action) error {
	taint := corev1.Taint{Key: a.Taint.Key, Value: a.Taint.Value, Effect: corev1.TaintEffect(a.Taint.Effect)}
	same := func(t corev1.Taint) bool { return t.MatchTaint(&taint) }
	return d.api.editTaints(ctx, a.Node, a.UID, func(taints []corev1.Taint) []corev1.Taint {
		switch {
		case a.Verb == execute.Undo:
			return slices.DeleteFunc(taints, same)
		case slices.ContainsFunc(taints, same):
			return taints
		}
		return append(taints, taint)
	})
}

// editTaints reads the node afresh, since a patch replaces the whole list. edit may add or remove, not both.
func (a *api) editTaints(ctx context.Context, name, uid string, edit func([]corev1.Taint) []corev1.Taint) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		node, err := a.node(ctx, name)
		if node == nil || string(node.UID) != uid {
			return err
		}
		taints := edit(slices.Clone(node.Spec.Taints))
		if len(taints) == len(node.Spec.Taints) {
			return nil
		}
		return a.patchNode(ctx, name, patch{"metadata": patch{"resourceVersion": node.ResourceVersion}, "spec": patch{"taints": taints}})
	})
}

// evict goes through the Eviction API, which has the last word on PodDisruptionBudgets.
func (d *Driver) evict(ctx context.Context, a execute.Action) error {
	pod := d.lastSeen().pods[a.Pod]
	if pod == nil || pod.Spec.NodeName != a.Node {
		return nil
	}
	// The precondition would spare a namesake, but only after its budget was charged or, if it is Pending, after ten seconds of retries.
	if now, err := d.api.pod(ctx, pod.Namespace, pod.Name); now == nil || now.UID != pod.UID {
		return err
	}
	eviction := &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID))},
	}
	// client-go would wait out a budget's "not yet", and hold up the turn.
	err := d.api.core.Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").MaxRetries(0).Body(eviction).Do(ctx).Error()
	if apierrors.IsTooManyRequests(err) {
		return nil
	}
	return unlessOvertaken(err)
}

// delete asks the API server rather than the cache, as this is the one action that cannot be undone.
func (d *Driver) delete(ctx context.Context, a execute.Action) error {
	if d.config.Beside == ClusterAutoscaler { // it removes the empty node by itself
		return nil
	}
	if a.NodeClaim == "" {
		return errors.New("it has no NodeClaim")
	}
	claim, err := d.api.claim(ctx, a.NodeClaim)
	if err != nil {
		return err
	}
	d.forgetLaunch(a.NodeClaim)
	if claim == nil || claim.GetDeletionTimestamp() != nil {
		return nil
	}
	switch node, err := d.api.nodeOf(ctx, statusOf(claim), a.Node); {
	case err != nil:
		return err
	case node == nil:
	case string(node.UID) != a.UID: // a namesake, or a node that the launch has got since
		return nil
	case !a.Force:
		if err := d.checkEmptied(ctx, node); err != nil {
			return err
		}
	}
	unchanged := &metav1.Preconditions{UID: lo.ToPtr(claim.GetUID()), ResourceVersion: lo.ToPtr(claim.GetResourceVersion())}
	return unlessOvertaken(d.api.claims.Delete(ctx, a.NodeClaim, metav1.DeleteOptions{Preconditions: unchanged}))
}

// nodeOf returns a claim's node, or nil. A claim names it only some time after it has joined.
func (a *api) nodeOf(ctx context.Context, status claimStatus, expected string) (*corev1.Node, error) {
	if name := lo.CoalesceOrEmpty(status.NodeName, expected); name != "" {
		return a.node(ctx, name)
	}
	if status.ProviderID == "" {
		return nil, nil
	}
	nodes, err := a.nodes(ctx)
	return lo.FindOrElse(nodes, nil, status.describes), err
}

func (d *Driver) checkEmptied(ctx context.Context, node *corev1.Node) error {
	if !d.closed(node) {
		return errors.New("it is open to pods")
	}
	pods, err := d.api.podsOn(ctx, node.Name)
	if pod, found := lo.Find(pods, d.occupies); found {
		return fmt.Errorf("it has pod %s", keyOf(pod))
	}
	return err
}

// occupies reports whether the pod is on its node for its own sake, and may still be at work.
// It must hold for no pod that an executor leaves on a node, or that node would never go.
func (d *Driver) occupies(pod *corev1.Pod) bool {
	owner := lo.FromPtr(metav1.GetControllerOfNoCopy(pod)).Kind
	tied := owner == scheduling.KindDaemonSet || owner == scheduling.KindNode ||
		lo.HasKey(pod.Annotations, corev1.MirrorPodAnnotationKey) || pod.Annotations[scheduling.AnnotationDaemonSetPod] == "true"
	finished := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	return !tied && !finished && !abandoned(pod, time.Now()) && !d.isCanary(pod)
}
