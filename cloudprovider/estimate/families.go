package estimate

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/cloudprovider/internal/machine"
	"github.com/dovetail/dovetail/scheduling"
)

// rates are dollars per hour.
type rates struct{ cpu, gib, gpu float64 }

// baseRates give the list prices of EC2's c5, m5 and r5 in us-east-1 to about 2%, and a middling GPU.
var baseRates = rates{cpu: 0.0352, gib: 0.0034, gpu: 0.8}

const (
	spotShare         = 0.4
	armShare          = 0.8
	windowsLicenceCPU = 0.046
)

func (r rates) times(factor float64) rates { return rates{r.cpu * factor, r.gib * factor, r.gpu} }

// price rounds each term, so that twice the machine costs exactly twice as much, and merging two shows no saving.
func (r rates) price(cpus, gib, gpus float64) float64 {
	return math.Round(micro(r.cpu)*cpus+micro(r.gib)*gib+micro(r.gpu)*gpus) / 1e6
}

// micro rounds a rate to a multiple of 20 millionths, of which a quarter, or spotShare, is still whole.
func micro(rate float64) float64 { return 20 * math.Round(rate*1e6/20) }

// A family is a series of instance types that differ only in size.
type family struct {
	name      string
	maker     string // of its CPU
	gibPerCPU int64
	gpu       string
	rates     rates
	sizes     []size
}

type size struct {
	name       string
	cpus, pods int64
}

var sizes = []size{
	{"large", 2, 29}, {"xlarge", 4, 58}, {"2xlarge", 8, 58}, {"4xlarge", 16, 234},
	{"8xlarge", 32, 234}, {"12xlarge", 48, 234}, {"16xlarge", 64, 737},
}

// usualFamilies are in the catalog whether or not the cluster names them.
var usualFamilies = strings.Fields(`
	c5 c5a c6a c6g c6i c7a c7g c7i c8g
	m5 m5a m6a m6g m6i m7a m7g m7i m8g
	r5 r5a r6a r6g r6i r7a r7g r7i r8g
	t3 t3a t4g g4dn g5 g6`)

var (
	burstableSizes = []size{{"large", 2, 35}, sizes[1], sizes[2]}
	oneGPUSizes    = []size{{"xlarge", 4, 29}, {"2xlarge", 8, 29}, {"4xlarge", 16, 29}, {"8xlarge", 32, 58}}

	specialFamilies = map[string]family{
		"t3":   {"t3", "intel", 4, "", baseRates.times(0.85), burstableSizes},
		"t3a":  {"t3a", "amd", 4, "", baseRates.times(0.77), burstableSizes},
		"t4g":  {"t4g", "aws", 4, "", baseRates.times(0.69), burstableSizes},
		"g4dn": {"g4dn", "intel", 4, "t4", rates{0.043, 0.0034, 0.3}, oneGPUSizes},
		"g5":   {"g5", "amd", 4, "a10g", rates{0.038, 0.0034, 0.8}, oneGPUSizes},
		"g6":   {"g6", "amd", 4, "l4", rates{0.03, 0.0034, 0.63}, oneGPUSizes},
	}
)

// generalFamily captures category, generation, processor, and the letters for local disks and a fast network.
var generalFamily = regexp.MustCompile(`^([cmr])(5a?|[678][iag])(d?n?)$`)

var (
	gibPerCPU = map[string]int64{"c": 2, "m": 4, "r": 8}
	cpuMakers = map[string]string{"": "intel", "i": "intel", "a": "amd", "g": "aws"}
	// processorFactors scale baseRates.
	processorFactors = map[string]float64{
		"5": 1, "5a": 0.9, "6i": 1, "6a": 0.9, "6g": 0.8, "7i": 1.05, "7a": 1.2, "7g": 0.85, "8i": 1.1, "8a": 1.26, "8g": 0.935,
	}
	extraFactors = map[string]float64{"": 1, "d": 1.18, "n": 1.3, "dn": 1.5}
)

func familyNamed(name string) (family, bool) {
	parts := generalFamily.FindStringSubmatch(name)
	if parts == nil {
		f, ok := specialFamilies[name]
		return f, ok
	}
	category, processor, extras := parts[1], parts[2], parts[3]
	f := family{
		name: name, maker: cpuMakers[processor[1:]], gibPerCPU: gibPerCPU[category], sizes: sizes,
		rates: baseRates.times(processorFactors[processor] * extraFactors[extras]),
	}
	if category == "c" && processor == "5" {
		f.sizes = sizes[:4] // it goes on with 9xlarge
	}
	return f, true
}

// pricedType is an instance type, not yet offered anywhere, and its on-demand price.
type pricedType struct {
	cloudprovider.InstanceType
	price float64
}

func (f *family) instanceType(s size) pricedType {
	m := machine.EC2{
		Name: f.name + "." + s.name, Arch: machine.AMD64,
		CPUs: s.cpus, MemoryMiB: s.cpus * f.gibPerCPU * 1024, NetworkPods: s.pods,
		Traits: map[string]string{"cpu-manufacturer": f.maker, "hypervisor": "nitro"},
	}
	if f.maker == "aws" {
		m.Arch = machine.ARM64
	}
	var gpus int64
	if f.gpu != "" {
		gpus = 1
		m.Devices = scheduling.Resources{machine.NvidiaGPU: gpus}
		m.Traits["gpu-name"], m.Traits["gpu-manufacturer"], m.Traits["gpu-count"] = f.gpu, "nvidia", strconv.FormatInt(gpus, 10)
	}
	return pricedType{m.InstanceType(), f.rates.price(float64(s.cpus), float64(s.cpus*f.gibPerCPU), float64(gpus))}
}
