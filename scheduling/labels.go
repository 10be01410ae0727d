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
	// AnnotationSafeToEvict is "false" on a pod that must stay, and "true" on one that may go although no controller owns it.
	AnnotationSafeToEvict = "cluster-autoscaler.kubernetes.io/safe-to-evict"
)
