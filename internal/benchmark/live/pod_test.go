package live

import (
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dovetail/dovetail/internal/deployed"
	"github.com/dovetail/dovetail/scheduling"
)

// labelWorkload names a pod's workload, here as in package synth.
const labelWorkload = "app.kubernetes.io/name"

func workloadOf(pod *corev1.Pod) string { return pod.Labels[labelWorkload] }

func isDaemon(pod *corev1.Pod) bool {
	return lo.FromPtr(metav1.GetControllerOf(pod)).Kind == scheduling.KindDaemonSet
}

// isDovetails is true of the canary, and of the chart's pods, which never get a node.
func isDovetails(pod *corev1.Pod) bool { return pod.Namespace == deployed.Namespace }

// isReady is false from the moment that a pod is told to stop.
func isReady(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && conditionOf(pod, corev1.PodReady).Status == corev1.ConditionTrue
}

func isUnschedulable(pod *corev1.Pod) bool {
	return conditionOf(pod, corev1.PodScheduled).Reason == corev1.PodReasonUnschedulable
}

func isEvicted(pod *corev1.Pod) bool {
	return conditionOf(pod, corev1.DisruptionTarget).Reason == "EvictionByEvictionAPI"
}

func conditionOf(pod *corev1.Pod, conditionType corev1.PodConditionType) corev1.PodCondition {
	return lo.FindOrElse(pod.Status.Conditions, corev1.PodCondition{}, func(c corev1.PodCondition) bool { return c.Type == conditionType })
}
