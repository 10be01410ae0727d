// Package manifest writes the model as Kubernetes JSON, with the standard library alone.
//
// Its structs are the part of each Kubernetes kind that the planner uses. The
// snapshot reader decodes into the same structs, which is what their decode tags
// are for. Quantities, times and durations stay text here, so that a bad one is
// a fault of one field, and not of the file.
package manifest

// Annotations that carry what the model knows and Kubernetes has no field for.
const (
	AnnotationInvalid     = "dovetail/invalid"
	AnnotationUnsupported = "dovetail/unsupported"
	AnnotationInferred    = "dovetail/inferred"
)

// AnnotationMirror marks the API server's copy of a pod that a kubelet runs from a file.
const AnnotationMirror = "kubernetes.io/config.mirror"

// LabelNamespaceName is the label that the API server gives every namespace.
const LabelNamespaceName = "kubernetes.io/metadata.name"

// The API versions of Karpenter's kinds.
const (
	KarpenterV1       = "karpenter.sh/v1"
	KarpenterV1Beta1  = "karpenter.sh/v1beta1"
	KarpenterV1Alpha1 = "karpenter.sh/v1alpha1"
)
