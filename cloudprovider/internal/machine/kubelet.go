// Package machine works out what a machine looks like as a node: how much of it
// is left for pods, and the labels that Karpenter gives it on EC2.
package machine

import (
	"maps"

	"github.com/dovetail/dovetail/internal/arith"
	"github.com/dovetail/dovetail/scheduling"
)

// Extended resources, as the vendors' device plug-ins name them.
const (
	NvidiaGPU   scheduling.ResourceName = "nvidia.com/gpu"
	AMDGPU      scheduling.ResourceName = "amd.com/gpu"
	HabanaGaudi scheduling.ResourceName = "habana.ai/gaudi"
	Neuron      scheduling.ResourceName = "aws.amazon.com/neuron"
)

// ReservedMemory is what EKS sets aside for the kubelet and runtime of a node with room for that many pods.
func ReservedMemory(pods int64) int64 { return (255 + 11*pods) * scheduling.MiB }

// Allocatable takes from capacity what EKS reserves, and the kubelet's default eviction thresholds.
func Allocatable(capacity scheduling.Resources, reservedMemory int64) scheduling.Resources {
	left := maps.Clone(capacity)
	take := func(name scheduling.ResourceName, amount int64) {
		if have, ok := left[name]; ok {
			left[name] = max(0, have-amount)
		}
	}
	take(scheduling.CPU, reservedCPU(capacity[scheduling.CPU]))
	take(scheduling.Memory, reservedMemory+100*scheduling.MiB)
	take(scheduling.EphemeralStorage, scheduling.GiB+arith.CeilDiv(capacity[scheduling.EphemeralStorage], 10))
	return left
}

// reservedCPU is 6% of the first core, 1% of the second, 0.5% of the next two and 0.25% of the rest.
func reservedCPU(cpu int64) int64 {
	const core = scheduling.Core
	between := func(from, to int64) int64 { return max(0, min(cpu, to)-from) }
	return between(0, core)*6/100 + between(core, 2*core)/100 + between(2*core, 4*core)/200 + between(4*core, cpu)/400
}
