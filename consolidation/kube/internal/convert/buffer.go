package convert

import (
	"cmp"
	"strings"

	"github.com/dovetail/dovetail/internal/manifest"
	"github.com/dovetail/dovetail/scheduling"
)

// Buffer is a CapacityBuffer whose Template is still a reference.
type Buffer struct {
	scheduling.CapacityBuffer
	// It has the name of a PodTemplate, or else a workload, or neither if its size cannot be told.
	PodTemplate string
	Workload    scheduling.Owner
	Invalid     string
}

// CapacityBuffer converts a buffer. One that its controller has refused holds no room.
func CapacityBuffer(in *manifest.CapacityBuffer, f Faults) Buffer {
	buffer := Buffer{CapacityBuffer: scheduling.CapacityBuffer{Namespace: Namespace(&in.Metadata), Name: in.Metadata.Name}, Invalid: f.String()}
	replicas := in.Status.Replicas
	if replicas == nil && in.Spec.Percentage == 0 { // limits could only lower it
		replicas = in.Spec.Replicas
	}
	switch ready, _ := condition(in.Status.Conditions, "ReadyForProvisioning"); {
	case strings.EqualFold(ready.Status, "False") || in.Metadata.Deleted != "":
	case replicas == nil || len(f) > 0:
		buffer.Replicas = 1
	default:
		buffer.Replicas, buffer.PodTemplate = *replicas, cmp.Or(in.Spec.PodTemplate.Name, in.Status.PodTemplate.Name)
		buffer.Workload = scheduling.Owner(in.Spec.Scalable)
	}
	return buffer
}

// Owns reports whether the pod is one of the buffer's workload, and so shows what its pods are like.
func (b *Buffer) Owns(p *scheduling.Pod) bool {
	owner := b.Workload
	if owner.Kind == "Deployment" {
		owner = scheduling.Owner{Kind: scheduling.KindReplicaSet, Name: owner.Name + "-" + p.Labels["pod-template-hash"]}
	}
	return owner.Kind != "" && p.Owner == owner && p.Namespace == b.Namespace
}

// PodTemplate returns the pod that a template describes.
func (c *Pods) PodTemplate(in *manifest.PodTemplate, f Faults) scheduling.Pod {
	return c.convert(&in.Template.Metadata, &in.Template.Spec, &manifest.PodStatus{}, f).Pod
}
