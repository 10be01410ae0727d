package synth

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/scheduling"
)

// The labels of instance types, named as in Karpenter's AWS provider.
const (
	labelCategory   = "karpenter.k8s.aws/instance-category"
	labelFamily     = "karpenter.k8s.aws/instance-family"
	labelGeneration = "karpenter.k8s.aws/instance-generation"
	labelCores      = "karpenter.k8s.aws/instance-cpu"
)

const resourceGPU scheduling.ResourceName = "nvidia.com/gpu"

// Hourly on-demand prices, before a family's markup.
const (
	corePrice = 0.034
	gibPrice  = 0.0037
)

const zoneCount = 3

func zoneName(zone int) string { return "zone-" + string(rune('a'+zone)) }

// family is a line of instance types that differ in size only.
type family struct {
	category   string
	generation int
	suffix     string
	arch       string
	gibPerCore int64
	markup     float64
	gpuPrice   float64
	sizes      []machineSize
}

type machineSize struct{ cores, gpus int64 }

// catalog is separate from the product's built-in estimate, so that a change
// to that does not move the benchmarks' figures. It is the same for every seed.
func catalog() cloudprovider.Catalog {
	random := rand.New(rand.NewPCG(0, 0))
	var types []cloudprovider.InstanceType
	for _, family := range families() {
		for _, size := range family.sizes {
			types = append(types, family.instanceType(size, random))
		}
	}
	return cloudprovider.Catalog{InstanceTypes: types, Estimated: true}
}

func families() []family {
	general := []machineSize{{2, 0}, {4, 0}, {8, 0}, {16, 0}, {32, 0}, {48, 0}, {64, 0}, {96, 0}}
	inference := []machineSize{{4, 1}, {8, 1}, {16, 1}, {32, 1}, {48, 4}, {64, 1}, {96, 4}, {192, 8}}
	all := []family{
		{"g", 4, "i", "amd64", 4, 1, 0.33, inference},
		{"g", 5, "a", "amd64", 4, 1.05, 0.8, inference},
		{"g", 6, "a", "amd64", 8, 1.1, 0.62, inference},
		{"p", 4, "i", "amd64", 12, 1, 1.9, []machineSize{{96, 8}}},
	}
	variants := []family{
		{suffix: "i", arch: "amd64", markup: 1},
		{suffix: "a", arch: "amd64", markup: 0.9},
		{suffix: "d", arch: "amd64", markup: 1.18}, // local disks
		{suffix: "n", arch: "amd64", markup: 1.3},  // fast network
		{suffix: "g", arch: "arm64", markup: 0.8},
	}
	for i, category := range []string{"c", "m", "r"} {
		for generation := 5; generation <= 8; generation++ {
			for _, f := range variants {
				f.category, f.generation, f.gibPerCore, f.sizes = category, generation, 2<<i, general
				f.markup *= 1 + 0.04*float64(generation-5)
				all = append(all, f)
			}
		}
	}
	return all
}

func (f family) instanceType(size machineSize, random *rand.Rand) cloudprovider.InstanceType {
	name := fmt.Sprintf("%s%d%s", f.category, f.generation, f.suffix)
	gib := size.cores * f.gibPerCore
	slots := min(110, 15*size.cores)
	// The hypervisor takes its share of memory, then the kubelet reserves CPU by core and memory by pod slot.
	memory := gib * 1024 * 925 / 1000 * scheduling.MiB
	capacity := amounts{cpu: size.cores * scheduling.Core, memory: memory, gpus: size.gpus, pods: slots}
	reserved := amounts{cpu: 65 + size.cores*5/2, memory: (355 + 11*slots) * scheduling.MiB}
	price := f.markup*(corePrice*float64(size.cores)+gibPrice*float64(gib)) + f.gpuPrice*float64(size.gpus)
	return cloudprovider.InstanceType{
		Name: fmt.Sprintf("%s.%dc", name, size.cores),
		Labels: map[string]string{
			scheduling.LabelArch: f.arch,
			scheduling.LabelOS:   "linux",
			labelCategory:        f.category,
			labelFamily:          name,
			labelGeneration:      strconv.Itoa(f.generation),
			labelCores:           strconv.FormatInt(size.cores, 10),
		},
		Capacity:    capacity.resources(),
		Allocatable: capacity.minus(reserved).resources(),
		Offerings:   offerings(price, random),
	}
}

// offerings gives a type a spot discount of 45 to 75%, varies its spot price
// by up to 8% between zones, and sells out 3% of spot offerings.
func offerings(onDemand float64, random *rand.Rand) []cloudprovider.Offering {
	round := func(price float64) float64 { return math.Round(price*1e5) / 1e5 }
	spot := onDemand * (0.25 + 0.3*random.Float64())
	var all []cloudprovider.Offering
	for zone := range zoneCount {
		all = append(all,
			cloudprovider.Offering{Zone: zoneName(zone), CapacityType: cloudprovider.OnDemand, Price: round(onDemand)},
			cloudprovider.Offering{
				Zone: zoneName(zone), CapacityType: cloudprovider.Spot,
				Price: round(spot * (0.96 + 0.08*random.Float64())), Unavailable: random.Float64() < 0.03,
			})
	}
	return all
}
