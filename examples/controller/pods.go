package main

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

const (
	podNodeField = "spec.nodeName"
	// criticalPriority is that of system-cluster-critical.
	criticalPriority = 2_000_000_000
	// kubeletPatience is how long after its grace period a pod may linger before its kubelet is taken for dead.
	kubeletPatience = time.Minute
)

func podsOn(ctx context.Context, from client.Reader, node string) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := from.List(ctx, &pods, client.MatchingFields{podNodeField: node})
	return pods.Items, err
}

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func ownedBy(pod *corev1.Pod, kind string) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && owner.Kind == kind
}

func isMirror(pod *corev1.Pod) bool {
	_, annotated := pod.Annotations[corev1.MirrorPodAnnotationKey]
	return annotated || ownedBy(pod, scheduling.KindNode)
}

// isWorkload reports whether the pod is on its node for its own sake, and has not finished.
func isWorkload(pod *corev1.Pod) bool {
	return !finished(pod) && !isMirror(pod) && !ownedBy(pod, scheduling.KindDaemonSet)
}

// mustLeave reports whether a drain waits for the pod. One that tolerates the taint
// could come straight back, and so ends with its node.
func mustLeave(pod *corev1.Pod, now time.Time) bool {
	if pod.DeletionTimestamp != nil {
		return !finished(pod) && now.Before(pod.DeletionTimestamp.Add(kubeletPatience))
	}
	return !finished(pod) && !isMirror(pod) && !slices.ContainsFunc(pod.Spec.Tolerations, toleratesDisruption)
}

func toleratesDisruption(t corev1.Toleration) bool {
	return (t.Effect == "" || t.Effect == disruptedTaint.effect) &&
		(t.Key == "" || t.Key == disruptedTaint.key) &&
		(t.Operator == corev1.TolerationOpExists || t.Value == "")
}

// asksToStay reads do-not-disrupt, which is "true" or a duration from the pod's start.
func asksToStay(pod *corev1.Pod, now time.Time) bool {
	if finished(pod) || pod.DeletionTimestamp != nil {
		return false
	}
	value := pod.Annotations[nodepool.AnnotationDoNotDisrupt]
	if period, err := time.ParseDuration(value); err == nil && period > 0 {
		return pod.Status.StartTime == nil || now.Before(pod.Status.StartTime.Add(period))
	}
	return value == "true"
}

// evictionWave orders a drain, so that what other pods rely on goes after them:
// workloads, then daemons, then critical workloads, then critical daemons.
func evictionWave(pod *corev1.Pod) int {
	wave := 0
	if pod.Spec.Priority != nil && *pod.Spec.Priority >= criticalPriority {
		wave = 2
	}
	if ownedBy(pod, scheduling.KindDaemonSet) {
		wave++
	}
	return wave
}
