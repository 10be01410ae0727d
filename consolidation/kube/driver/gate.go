package driver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail/dovetail/consolidation/execute"
)

// gate keeps kube-scheduler off a pod until it has been nominated.
var gate = corev1.PodSchedulingGate{Name: "dovetail/steering"}

func gated(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.Contains(pod.Spec.SchedulingGates, gate)
}

func (d *Driver) steer(ctx context.Context, a execute.Action) error {
	pod := d.lastSeen().pods[a.Pod]
	if pod == nil || pod.Spec.NodeName != "" || !gated(pod) && (a.To != "" || !stalled(pod)) {
		return nil
	}
	return unlessOvertaken(d.api.release(ctx, pod.DeepCopy(), a.To))
}

// stalled reports whether the scheduler has tried the pod in vain, or may not try it. Any other it may be binding this moment.
func stalled(pod *corev1.Pod) bool {
	return len(pod.Spec.SchedulingGates) > 0 || slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodScheduled && (c.Reason == corev1.PodReasonUnschedulable || c.Reason == corev1.PodReasonSchedulerError)
	})
}

// release nominates the node, or for "" none, and then takes the gate off. A nomination that is refused keeps no pod waiting.
func (a *api) release(ctx context.Context, pod *corev1.Pod, node string) error {
	var refusal error
	if pod.Status.NominatedNodeName != node {
		refusal = a.patchPod(ctx, pod, patch{"status": patch{"nominatedNodeName": lo.EmptyableToPtr(node)}}, "status")
		if refusal != nil && unlessOvertaken(refusal) == nil {
			return refusal
		}
	}
	if !gated(pod) {
		return refusal
	}
	return errors.Join(refusal, a.patchPod(ctx, pod, patch{"spec": patch{"schedulingGates": lo.Without(pod.Spec.SchedulingGates, gate)}}))
}

// ReleaseGates lets go of the pods that the webhook has held back for that long or longer, and returns how many it found.
// A working executor takes a turn or two, so allow it several.
func (d *Driver) ReleaseGates(ctx context.Context, age time.Duration) (found int, err error) {
	pods, err := d.api.podsOn(ctx, "")
	faults := []error{err}
	for _, pod := range pods {
		if !gated(pod) || age > 0 && time.Since(pod.CreationTimestamp.Time) < age {
			continue
		}
		found++
		if err := unlessOvertaken(d.api.release(ctx, pod, "")); err != nil {
			faults = append(faults, fmt.Errorf("pod %s: %w", keyOf(pod), err))
		}
	}
	return found, errors.Join(faults...)
}
