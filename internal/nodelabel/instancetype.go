package nodelabel

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/scheduling"
)

// Karpenter's AWS provider describes an instance type under keys with EC2Prefix, and EKS Auto Mode says the same under AutoModePrefix.
const (
	EC2Prefix      = "karpenter.k8s.aws/instance-"
	AutoModePrefix = "eks.amazonaws.com/instance-"
	// Family is the label that all sizes of an EC2 machine share.
	Family = EC2Prefix + "family"
)

// distributions give their own name as the instance type of every machine.
var distributions = []string{"k3s", "rke2"}

// gpus are the resources that tell a machine with a GPU from one without.
var gpus = []scheduling.ResourceName{"nvidia.com/gpu", "amd.com/gpu"}

// Value returns a stable label, which an old node has only under its beta key.
func Value(labels map[string]string, key string) string {
	return cmp.Or(labels[key], labels[betaKeys[key]])
}

// InstanceType returns the name by which a catalog knows the node: its label or,
// where no cloud has given it one, its size, as in "4cpu-16gi" or "8cpu-32gi-1gpu-arm64".
func InstanceType(n *scheduling.Node) string {
	if name := Value(n.Labels, scheduling.LabelInstanceType); name != "" && !slices.Contains(distributions, name) {
		return name
	}
	amount := func(name scheduling.ResourceName) int64 { return max(n.Capacity[name], n.Allocatable[name]) }
	inUnits := func(name scheduling.ResourceName, unit float64) int64 {
		return int64(math.Ceil(float64(amount(name)) / unit))
	}
	name := fmt.Sprintf("%dcpu-%dgi", inUnits(scheduling.CPU, scheduling.Core), inUnits(scheduling.Memory, scheduling.GiB))
	for _, gpu := range gpus {
		if count := amount(gpu); count > 0 {
			name += fmt.Sprintf("-%dgpu", count)
		}
	}
	for _, trait := range []string{Value(n.Labels, scheduling.LabelArch), Value(n.Labels, scheduling.LabelOS)} {
		if trait != "" && trait != "amd64" && trait != "linux" {
			name += "-" + trait
		}
	}
	return name
}

// Differences counts the ways, at most two, in which a node is not the one that was asked for: its type, and its zone.
func Differences(n *scheduling.Node, types, zones []string) int {
	return lo.Count([]bool{slices.Contains(types, InstanceType(n)), slices.Contains(zones, n.Labels[scheduling.LabelZone])}, false)
}
