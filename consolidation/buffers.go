package consolidation

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dovetail/dovetail/scheduling"
)

// maxBufferPods bounds the places that are held for all buffers together. It is what Kubernetes supports in a cluster.
const maxBufferPods = 150_000

// readBuffers stands a pending pod in for each place in a CapacityBuffer, so that it is seated like any that waits.
func (r *run) readBuffers() {
	buffers := slices.SortedFunc(slices.Values(r.cluster.CapacityBuffers), func(a, b scheduling.CapacityBuffer) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	var places []scheduling.Pod
	for _, b := range buffers {
		key := b.Namespace + "/" + b.Name
		if b.Replicas <= 0 {
			continue
		}
		if b.Template == nil || b.Template.Validate() != nil || b.Replicas > maxBufferPods-len(places) {
			r.warnf("CapacityBuffer %s: the size of its room is not known, so no node is consolidated; is its PodTemplate or workload in the snapshot?", key)
			r.unsizedBuffer = cmp.Or(r.unsizedBuffer, key)
			continue
		}
		place := *b.Template
		place.Namespace, place.Owner = b.Namespace, scheduling.Owner{Kind: kindBuffer, Name: b.Name}
		place.NodeName, place.NominatedNodeName, place.Phase, place.Annotations = "", "", scheduling.Pending, nil
		place.Gated, place.Terminating, place.Volumes = false, false, nil
		for i := range b.Replicas {
			place.Name = fmt.Sprint(b.Name, "-", i+1)
			places = append(places, place)
		}
	}
	r.pods = append(slices.Clip(r.cluster.Pods), places...)
}

const kindBuffer = "CapacityBuffer"

func bufferRow(r *run, _ *node, _ Method) []*refusal {
	if r.unsizedBuffer != "" {
		return fails(CodeBuffer, "its room may be that of CapacityBuffer %s, whose size is not known", r.unsizedBuffer)
	}
	return nil
}

// waiter names a pod that has no node, for a message.
func waiter(p *scheduling.Pod) string {
	if p.Owner.Kind == kindBuffer {
		return "CapacityBuffer " + p.Namespace + "/" + p.Owner.Name
	}
	return "waiting pod " + p.Key()
}
