package plantest

import (
	"fmt"
	"maps"
	"math"

	"github.com/samber/lo"
	"pgregory.net/rapid"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/scheduling"
)

const (
	labelFamily     = "example.com/family"
	labelGeneration = "example.com/generation"
	resourceGPU     = "example.com/gpu"
	diskDriver      = "disk.example.com"

	// wideCatalog is enough families for more than 15 types to be cheaper than a large node.
	wideCatalog = 8
)

// Catalogs generates catalogs of a few families, each in four sizes and three zones.
func Catalogs(shape Shape) *rapid.Generator[cloudprovider.Catalog] {
	return generator(shape, source.catalog)
}

func (s source) catalog() cloudprovider.Catalog {
	least, most := 1, 3
	if s.sometimes(Spot, 4) {
		least, most = wideCatalog, wideCatalog
	}
	var types []cloudprovider.InstanceType
	for i, family := range several(s, least, most, source.family) {
		for _, it := range family {
			it.Labels[labelFamily] = fmt.Sprintf("f%d", i+1)
			it.Name = it.Labels[labelFamily] + "." + it.Name
			if s.sometimes(Pricing, 8) {
				it.Offerings = append(it.Offerings, cloudprovider.Offering{
					Zone: pick(s, zones...), CapacityType: cloudprovider.Reserved, ReservationID: "r-" + it.Name, Remaining: pick(s, 1, 2, 0),
				})
			}
			types = append(types, it)
		}
	}
	return cloudprovider.Catalog{InstanceTypes: types}
}

// family draws types whose price is nearly proportional to their size, as a cloud's are.
func (s source) family() []cloudprovider.InstanceType {
	gibPerCore := pick[int64](s, 4, 2, 8)
	perCore := 0.032 + 0.004*float64(gibPerCore) + 0.001*float64(s.between(0, 12))
	model := cloudprovider.InstanceType{
		Labels:   map[string]string{scheduling.LabelArch: "amd64", scheduling.LabelOS: "linux", labelGeneration: pick(s, "5", "6", "7")},
		Capacity: scheduling.Resources{scheduling.Pods: pick[int64](s, podsPerNode, 20, 5)},
	}
	if s.sometimes(Selectors, 4) {
		model.Labels[scheduling.LabelArch] = "arm64"
	} else if s.sometimes(Selectors, 4) {
		model.Capacity[resourceGPU] = 2
		perCore *= 2
	}
	if s.sometimes(Volumes, 2) {
		model.VolumeLimits = map[string]int{diskDriver: s.between(1, 3)}
	}
	return lo.Map([]int64{8, 4, 2, 16}, func(cores int64, _ int) cloudprovider.InstanceType {
		it := clone(model)
		it.Name = fmt.Sprintf("%dx", cores)
		it.Capacity[scheduling.CPU], it.Capacity[scheduling.Memory] = cores*scheduling.Core, cores*gibPerCore*scheduling.GiB
		it.Allocatable = maps.Clone(it.Capacity)
		it.Allocatable[scheduling.CPU] -= 100
		it.Allocatable[scheduling.Memory] -= 256 * scheduling.MiB
		it.Offerings = s.offerings(perCore * float64(cores) * pick(s, 1, 1, 1.1))
		return it
	})
}

func (s source) offerings(price float64) []cloudprovider.Offering {
	offerings := inEveryZone(cloudprovider.OnDemand, price)
	if s.has(Spot) {
		offerings = append(offerings, inEveryZone(cloudprovider.Spot, price*pick(s, 0.3, 0.4, 0.7))...)
		offerings[len(zones)+s.between(0, len(zones)-1)].Price *= pick(s, 1, 0.8, 1.4)
	}
	if s.sometimes(Pricing, 3) {
		offerings[s.between(0, len(offerings)-1)].Unavailable = true
	}
	for i := range offerings {
		offerings[i].Price = math.Round(offerings[i].Price*1e4) / 1e4
	}
	return offerings
}

func (s source) overlays() []cloudprovider.Overlay {
	if !s.sometimes(Pricing, 3) {
		return nil
	}
	overlays := several(s, 1, 2, func(s source) cloudprovider.Overlay {
		return cloudprovider.Overlay{
			Requirements:    scheduling.Requirements{pick(s, where(labelFamily, scheduling.In, "f1"), where(scheduling.LabelZone, scheduling.In, zones[1]))},
			PriceAdjustment: pick(s, "-20%", "+50%", "+0.05"),
		}
	})
	for i := range overlays {
		overlays[i].Name, overlays[i].Weight = fmt.Sprintf("overlay-%d", i+1), int32(i+1)
	}
	return overlays
}
