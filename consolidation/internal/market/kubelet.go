package market

import (
	"cmp"
	"math"
	"reflect"
	"strconv"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/internal/arith"
	"github.com/dovetail/dovetail/internal/nodelabel"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

const (
	// memoryPerPod is what EKS reserves for each pod that a node has room for, and so for each beyond the catalog's limit.
	memoryPerPod = 11 * scheduling.MiB
	// The kubelet's default eviction thresholds.
	defaultMemoryThreshold = 100 * scheduling.MiB
	defaultDiskPercent     = 10
	// autoModeMaxPods is EKS Auto Mode's limit, whatever the type.
	autoModeMaxPods = 110
	// labelLocalDisks is the size of a type's own disks, in GB.
	labelLocalDisks = nodelabel.EC2Prefix + "local-nvme"
)

// kubelet is the settings that decide how much of a machine is left for pods.
type kubelet struct {
	*nodepool.Kubelet // the pool's own, or else its class's
	class             *nodepool.NodeClass
	autoMode          bool
}

func newKubelet(t template, class *nodepool.NodeClass, autoMode bool) kubelet {
	return kubelet{lo.Ternary(reflect.ValueOf(t.Kubelet).IsZero(), &class.Kubelet, &t.Kubelet), class, autoMode}
}

// states reports whether the pool or its node class says how much of the resource a node has.
func (k kubelet) states(name scheduling.ResourceName) bool {
	switch {
	case name == scheduling.Pods:
		return k.MaxPods > 0 || k.PodsPerCore > 0
	case name == scheduling.EphemeralStorage && k.class.InstanceStore:
		return false // it goes by the type
	case name == scheduling.EphemeralStorage && k.class.Disk > 0:
		return true
	}
	_, threshold := k.Threshold(name, 0)
	return threshold || lo.HasKey(k.KubeReserved, name) || lo.HasKey(k.SystemReserved, name)
}

// podLimit returns the type's, by the catalog and the kubelet's settings.
func (k kubelet) podLimit(t *cloudprovider.InstanceType) int64 {
	limit := cmp.Or(int64(k.MaxPods), t.Allocatable[scheduling.Pods])
	if k.autoMode {
		limit = min(limit, autoModeMaxPods)
	}
	if perCore := int64(min(k.PodsPerCore, math.MaxInt16)); perCore > 0 {
		cores := arith.CeilDiv(Capacity(t)[scheduling.CPU], scheduling.Core)
		limit = min(limit, perCore*cores)
	}
	return limit
}

// configured returns what the catalog and the settings leave pods of the type, were the kubelet to reserve for that many.
func (k kubelet) configured(t *cloudprovider.InstanceType, pods int64) scheduling.Resources {
	allocatable := with(t.Allocatable, scheduling.Pods, k.podLimit(t))
	for _, name := range []scheduling.ResourceName{scheduling.CPU, scheduling.Memory, scheduling.EphemeralStorage} {
		listed := max(Capacity(t)[name], t.Allocatable[name])
		capacity := listed
		if name == scheduling.EphemeralStorage {
			capacity = cmp.Or(k.diskOf(t), listed)
		}
		// What the catalog takes off is the kubelet's reservation and its default threshold, as far as it goes.
		held := listed - t.Allocatable[name]
		threshold := min(defaultThreshold(name, listed), held)
		reserved := held - threshold
		if name == scheduling.Memory {
			reserved += memoryPerPod * min(max(pods-t.Allocatable[scheduling.Pods], 0), math.MaxInt16)
		}
		if set, ok := k.Threshold(name, capacity); ok {
			threshold = set
		} else if capacity != listed || lo.HasKey(k.KubeReserved, name) {
			threshold = defaultThreshold(name, capacity)
		}
		reserved = lo.ValueOr(k.KubeReserved, name, reserved) + k.SystemReserved[name]
		allocatable = with(allocatable, name, capacity-reserved-threshold)
	}
	return allocatable
}

func defaultThreshold(name scheduling.ResourceName, capacity int64) int64 {
	switch name {
	case scheduling.Memory:
		return defaultMemoryThreshold
	case scheduling.EphemeralStorage:
		return arith.CeilDiv(capacity*defaultDiskPercent, 100)
	default:
		return 0
	}
}

// diskOf returns the size that the node class gives the type's disk, or 0.
func (k kubelet) diskOf(t *cloudprovider.InstanceType) int64 {
	if gb, err := strconv.ParseUint(t.Labels[labelLocalDisks], 10, 20); err == nil && gb > 0 && k.class.InstanceStore {
		return int64(gb) * 1e9
	}
	return k.class.Disk
}

// sourceOf names what has configured a resource.
func (k kubelet) sourceOf(name scheduling.ResourceName) string {
	switch {
	case k.autoMode && name == scheduling.Pods:
		return "EKS Auto Mode's limit"
	case k.Kubelet == &k.class.Kubelet || name == scheduling.EphemeralStorage && k.class.Disk > 0:
		return className(k.class)
	}
	return "the pool's kubelet settings"
}
