package manifest

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// fromNodeClass writes the disk as Auto Mode does and the rest as EC2 does, whatever the class's kind.
func fromNodeClass(class nodepool.NodeClass) NodeClass {
	out := NodeClass{Header: header(cmp.Or(class.Group, GroupEC2)+"/v1", cmp.Or(class.Kind, KindEC2NodeClass), Metadata{Name: class.Name})}
	out.Metadata.annotate(AnnotationInvalid, class.Invalid)
	out.Metadata.annotate(AnnotationReservations, lo.Ternary(class.Reservations == nil, "any", "listed"))
	out.Spec.Kubelet = fromKubelet(class.Kubelet)
	if class.Disk > 0 {
		out.Spec.EphemeralStorage.Size = scheduling.FormatAmount(scheduling.EphemeralStorage, class.Disk)
	}
	if class.InstanceStore {
		out.Spec.InstanceStorePolicy = "RAID0"
	}
	out.Status.Subnets = convertAll(class.Zones, func(zone string) Subnet { return Subnet{zone} })
	out.Status.AMIs = convertAll(class.Images, func(image scheduling.Requirements) Image { return Image{fromRequiredList(image)} })
	for _, id := range slices.Sorted(maps.Keys(class.Reservations)) {
		reservation := Reservation{ID: id}
		if end := class.Reservations[id]; !end.IsZero() {
			reservation.Type, reservation.EndTime = CapacityBlock, fromTime(end.Add(CapacityBlockNotice))
		}
		out.Status.Reservations = append(out.Status.Reservations, reservation)
	}
	return out
}

func fromKubelet(k nodepool.Kubelet) Kubelet {
	out := Kubelet{"", k.PodsPerCore, FromResources(k.KubeReserved), FromResources(k.SystemReserved), k.EvictionHard}
	if k.MaxPods != 0 {
		out.MaxPods = IntOrPercent(strconv.Itoa(k.MaxPods))
	}
	if k.Computed {
		out.KubeReserved = lo.Assign(out.KubeReserved, map[string]string{"dovetail/computed": "an expression"})
	}
	return out
}
