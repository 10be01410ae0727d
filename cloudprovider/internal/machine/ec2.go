package machine

import (
	"cmp"
	"maps"
	"regexp"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/internal/arith"
	"github.com/dovetail/dovetail/internal/nodelabel"
	"github.com/dovetail/dovetail/scheduling"
)

// Node labels on EC2.
const (
	// LabelPrefix starts the labels that describe an instance type.
	LabelPrefix = nodelabel.EC2Prefix
	LabelZoneID = "topology.k8s.aws/zone-id"
)

// The values of scheduling.LabelArch.
const (
	AMD64 = "amd64"
	ARM64 = "arm64"
)

const defaultDiskGiB = 20

// EC2 is an instance type as AWS advertises it.
type EC2 struct {
	Name            string
	Arch            string
	CPUs, MemoryMiB int64
	// NetworkPods is how many pods its network interfaces have addresses for.
	NetworkPods int64
	// MaxPods and DiskGiB are settings of the node. Zero leaves them at Karpenter's defaults.
	MaxPods, DiskGiB int64
	Devices          scheduling.Resources
	// Traits are further labels, without LabelPrefix. Empty ones are left out.
	Traits map[string]string
}

// InstanceType returns the type, without offerings, as Karpenter expects it of a Linux node.
func (m *EC2) InstanceType() cloudprovider.InstanceType {
	memory := m.MemoryMiB
	if m.Arch == ARM64 {
		memory = max(0, memory-64) // Graviton's contiguous memory allocator
	}
	memory -= arith.CeilDiv(memory*75, 1000) // the hypervisor's and kernel's share
	capacity := scheduling.Resources{
		scheduling.CPU:              m.CPUs * scheduling.Core,
		scheduling.Memory:           memory * scheduling.MiB,
		scheduling.EphemeralStorage: cmp.Or(m.DiskGiB, defaultDiskGiB) * scheduling.GiB,
		scheduling.Pods:             cmp.Or(m.MaxPods, m.NetworkPods),
	}
	maps.Copy(capacity, lo.OmitByValues(m.Devices, []int64{0}))
	labels := map[string]string{
		scheduling.LabelArch:   m.Arch,
		scheduling.LabelOS:     "linux",
		LabelPrefix + "cpu":    strconv.FormatInt(m.CPUs, 10),
		LabelPrefix + "memory": strconv.FormatInt(m.MemoryMiB, 10),
	}
	maps.Copy(labels, NameLabels(m.Name))
	for trait, value := range m.Traits {
		if value != "" {
			labels[LabelPrefix+trait] = value
		}
	}
	// Amazon Linux reserves for the network's limit even if maxPods is lower, and other images for maxPods.
	reserved := ReservedMemory(max(m.NetworkPods, m.MaxPods))
	return cloudprovider.InstanceType{Name: m.Name, Labels: labels, Capacity: capacity, Allocatable: Allocatable(capacity, reserved)}
}

// ec2Name captures family, category, generation and size. In "u-6tb1.metal" the generation is 1.
var ec2Name = regexp.MustCompile(`^(([a-z]+)(?:-\d+tb)?(\d+)[a-z0-9-]*)\.(nano|micro|small|medium|\d*x?large|metal[a-z0-9-]*)$`)

// NameLabels returns the labels that follow from a name such as "m6i.large", or nil if it is not one of EC2's.
func NameLabels(name string) map[string]string {
	parts := ec2Name.FindStringSubmatch(name)
	if parts == nil {
		return nil
	}
	return map[string]string{
		LabelPrefix + "family":          parts[1],
		LabelPrefix + "category":        parts[2],
		LabelPrefix + "generation":      parts[3],
		LabelPrefix + "size":            parts[4],
		LabelPrefix + "capability-flex": strconv.FormatBool(strings.Contains(parts[1], "-flex")),
	}
}
