package scheduling

// Node labels that Kubernetes defines.
const (
	LabelHostname     = "kubernetes.io/hostname"
	LabelArch         = "kubernetes.io/arch"
	LabelOS           = "kubernetes.io/os"
	LabelZone         = "topology.kubernetes.io/zone"
	LabelRegion       = "topology.kubernetes.io/region"
	LabelInstanceType = "node.kubernetes.io/instance-type"
)

// Pod annotations that the planner reads.
const (
	// AnnotationDeletionCost raises or lowers what it costs to evict a pod.
	AnnotationDeletionCost = "controller.kubernetes.io/pod-deletion-cost"
	// AnnotationSafeToEvict is "false" on a pod that must stay, "on-completion" on one that must stay
	// until it ends, and "true" on one that may go whatever else would make that unsafe.
	AnnotationSafeToEvict = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	// AnnotationSafeLocalVolumes lists, with commas, those of the pod's LocalVolumes that may be lost.
	AnnotationSafeLocalVolumes = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
	// AnnotationDaemonSetPod is "true" on a pod that some other controller than a DaemonSet runs on each node.
	AnnotationDaemonSetPod = "cluster-autoscaler.kubernetes.io/daemonset-pod"
)
