package convert

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/internal/manifest"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// NodeClass converts an EC2NodeClass, an AKSNodeClass or EKS Auto Mode's NodeClass.
func NodeClass(in *manifest.NodeClass, ref nodepool.NodeClassRef, f Faults) nodepool.NodeClass {
	class := nodepool.NodeClass{
		NodeClassRef: ref,
		Zones:        lo.Compact(lo.Uniq(each(in.Status.Subnets, func(s manifest.Subnet) string { return s.Zone }))),
		Images: each(slices.Concat(in.Status.AMIs, in.Status.Images), func(image manifest.Image) scheduling.Requirements {
			return each(image.Requirements, requirement)
		}),
		Disk:          f.disk(in),
		InstanceStore: in.Spec.InstanceStorePolicy == "RAID0",
		Kubelet:       kubelet(in.Spec.Kubelet),
	}
	class.Kubelet.MaxPods = cmp.Or(class.Kubelet.MaxPods, in.Spec.MaxPods)
	// Once Karpenter has filled in an EC2NodeClass's status, no reservations there means none.
	resolved, saved := ref.Kind == manifest.KindEC2NodeClass && len(class.Zones) > 0, in.Metadata.Annotations[manifest.AnnotationReservations]
	if len(in.Status.Reservations) > 0 || saved == "listed" || saved == "" && resolved {
		class.Reservations = map[string]time.Time{}
	}
	for i, r := range in.Status.Reservations {
		if class.Reservations[r.ID] = (time.Time{}); r.Type == manifest.CapacityBlock && r.EndTime != "" {
			class.Reservations[r.ID] = f.time(fmt.Sprintf("status.capacityReservations[%d].endTime", i), r.EndTime).Add(-manifest.CapacityBlockNotice)
		}
	}
	class.Invalid = f.invalid(&in.Metadata)
	return class
}

// kubelet takes whatever is not a plain number for an expression, as the AWS provider does.
func kubelet(in manifest.Kubelet) nodepool.Kubelet {
	var expressions Faults
	maxPods, err := strconv.Atoi(cmp.Or(share(string(in.MaxPods)), "0"))
	out := nodepool.Kubelet{
		PodsPerCore: in.PodsPerCore, EvictionHard: orNil(in.EvictionHard),
		KubeReserved: expressions.resources("", in.KubeReserved), SystemReserved: expressions.resources("", in.SystemReserved),
	}
	out.MaxPods, out.Computed = lo.Ternary(err == nil, maxPods, 0), err != nil || len(expressions) > 0
	return out
}

// disk returns the size of the volume that holds ephemeral storage, or 0 if the class leaves it to a default.
func (f *Faults) disk(in *manifest.NodeClass) int64 {
	path, size := "spec.ephemeralStorage.size", in.Spec.EphemeralStorage.Size
	if i := ephemeralDevice(in); i >= 0 {
		path, size = fmt.Sprintf("spec.blockDeviceMappings[%d].ebs.volumeSize", i), in.Spec.BlockDevices[i].EBS.Size
	}
	if size == "" {
		return int64(in.Spec.OSDiskSizeGB) * 1e9
	}
	bytes, err := scheduling.ParseAmount(scheduling.EphemeralStorage, size)
	if err != nil {
		f.Addf(path, "%v", err)
	}
	return bytes
}

// ephemeralDevice returns the index of the block device that the image gives the kubelet, or -1.
func ephemeralDevice(in *manifest.NodeClass) int {
	devices, family := in.Spec.BlockDevices, strings.ToLower(in.Spec.AMIFamily)
	for _, selector := range in.Spec.AMISelectors {
		family = cmp.Or(family, selector.Alias)
	}
	if root := slices.IndexFunc(devices, func(d manifest.BlockDevice) bool { return d.Root }); root >= 0 {
		return root
	}
	name := "/dev/xvda"
	switch {
	case family == "custom":
		return len(devices) - 1
	case strings.HasPrefix(family, "bottlerocket"):
		name = "/dev/xvdb"
	case strings.HasPrefix(family, "windows"), family == "ubuntu":
		name = "/dev/sda1"
	}
	return slices.IndexFunc(devices, func(d manifest.BlockDevice) bool { return d.Name == name })
}
