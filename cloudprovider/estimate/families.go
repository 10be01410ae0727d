package estimate

import (
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/cloudprovider/internal/machine"
	"github.com/dovetail/dovetail/scheduling"
)

// usualFamilies are on sale on EC2 whether or not the cluster names them.
var usualFamilies = strings.Fields(`
	c5 c5a c6a c6g c6gd c6i c6id c7a c7g c7i c8g
	m5 m5a m6a m6g m6gd m6i m6id m7a m7g m7i m8g
	r5 r5a r6a r6g r6gd r6i r6id r7a r7g r7i r8g
	t3 t3a t4g g4dn g5 g6`)

// A family is a series of EC2 types that differ only in size. The facts in this file are those that AWS publishes.
type family struct {
	maker string // of its CPU
	// encrypts means that it encrypts traffic between machines.
	encrypts bool
	// gpu is the model of which each size has one.
	gpu    string
	gpuMiB int64
	sizes  []size
}

type size struct {
	name                    string
	cpus, mib, pods, diskGB int64
}

const mibPerGiB = scheduling.GiB / scheduling.MiB

var specialFamilies = map[string]family{
	"t3":  {maker: "intel", sizes: burstableSizes(11)},
	"t3a": {maker: "amd", sizes: burstableSizes(8)},
	"t4g": {maker: "aws", sizes: burstableSizes(11)},
	"g5":  {maker: "amd", encrypts: true, gpu: "a10g", gpuMiB: 22888, sizes: gpuSizes(4)},
	"g6":  {maker: "amd", encrypts: true, gpu: "l4", gpuMiB: 22888, sizes: gpuSizes(4)},
	"g6e": {maker: "amd", encrypts: true, gpu: "l40s", gpuMiB: 45776, sizes: gpuSizes(8)},
	"g4dn": {maker: "intel", encrypts: true, gpu: "t4", gpuMiB: 16384, sizes: []size{
		{"xlarge", 4, 16 * mibPerGiB, 29, 125}, {"2xlarge", 8, 32 * mibPerGiB, 29, 225},
		{"4xlarge", 16, 64 * mibPerGiB, 29, 225}, {"8xlarge", 32, 128 * mibPerGiB, 58, 900},
	}},
}

func burstableSizes(podsOfSmall int64) []size {
	return []size{
		{"nano", 2, mibPerGiB / 2, 4, 0}, {"micro", 2, mibPerGiB, 4, 0}, {"small", 2, 2 * mibPerGiB, podsOfSmall, 0},
		{"medium", 2, 4 * mibPerGiB, 17, 0}, {"large", 2, 8 * mibPerGiB, 35, 0},
		{"xlarge", 4, 16 * mibPerGiB, 58, 0}, {"2xlarge", 8, 32 * mibPerGiB, 58, 0},
	}
}

func gpuSizes(gibPerCPU int64) []size {
	mib := gibPerCPU * mibPerGiB
	return []size{
		{"xlarge", 4, 4 * mib, 58, 250}, {"2xlarge", 8, 8 * mib, 58, 450}, {"4xlarge", 16, 16 * mib, 234, 600}, {"8xlarge", 32, 32 * mib, 234, 900},
	}
}

// generalSizes have the pod limits of generations 5 to 7, which later ones meet or exceed, and the disks of 6 and later.
var generalSizes = []size{
	{name: "medium", cpus: 1, pods: 8, diskGB: 59},
	{name: "large", cpus: 2, pods: 29, diskGB: 118},
	{name: "xlarge", cpus: 4, pods: 58, diskGB: 237},
	{name: "2xlarge", cpus: 8, pods: 58, diskGB: 474},
	{name: "4xlarge", cpus: 16, pods: 234, diskGB: 950},
	{name: "8xlarge", cpus: 32, pods: 234, diskGB: 1900},
	{name: "12xlarge", cpus: 48, pods: 234, diskGB: 2850},
	{name: "16xlarge", cpus: 64, pods: 737, diskGB: 3800},
}

var (
	gibPerCPU = map[string]int64{"c": 2, "m": 4, "r": 8}
	cpuMakers = map[string]string{"": "intel", "i": "intel", "a": "amd", "g": "aws"}
)

// familyNamed returns a family if its sizes follow from its name.
func familyNamed(name string) (family, bool) {
	g, ok := parseGeneralFamily(name)
	if !ok {
		f, ok := specialFamilies[name]
		return f, ok
	}
	if g.generation < "5" || strings.Contains(g.extras, "z") || strings.Contains(g.extras, "ne") {
		return family{}, false
	}
	sizes := lo.FilterMap(generalSizes, func(s size, _ int) (size, bool) {
		s.mib, s.diskGB = s.cpus*g.mibPerCPU(), g.diskGB(s)
		return s, g.comesWith(s.cpus)
	})
	return family{maker: cpuMakers[g.processor], encrypts: g.encrypts(), sizes: sizes}, true
}

func (f generalFamily) isIntelC5() bool { return f.category+f.generation+f.processor == "c5" }

func (f generalFamily) comesWith(cpus int64) bool {
	switch {
	case cpus == 1: // where a vCPU is a whole core
		return f.processor == "g" || f.processor == "a" && f.generation >= "7"
	case f.isIntelC5(): // which goes on with 9xlarge
		return cpus <= 16
	}
	return true
}

func (f generalFamily) mibPerCPU() int64 {
	if f.isIntelC5() && f.extras == "n" {
		return 2688
	}
	return gibPerCPU[f.category] * mibPerGiB
}

func (f generalFamily) diskGB(s size) int64 {
	switch {
	case !strings.Contains(f.extras, "d"):
		return 0
	case f.isIntelC5():
		return s.cpus * 25
	case f.generation == "5":
		return s.cpus * 75 / 2
	}
	return s.diskGB
}

func (f generalFamily) encrypts() bool {
	early := slices.Contains([]string{"5", "5a", "6g"}, f.generation+f.processor)
	return !early || strings.Contains(f.extras, "n") || f.category+f.processor == "ca"
}

// modelledTypes returns the types of those families whose sizes are known, by name and without offerings.
func modelledTypes(families []string) map[string]cloudprovider.InstanceType {
	types := map[string]cloudprovider.InstanceType{}
	for _, name := range families {
		if f, ok := familyNamed(name); ok {
			for _, s := range f.sizes {
				t := f.instanceType(name+"."+s.name, s)
				types[t.Name] = t
			}
		}
	}
	return types
}

func (f *family) instanceType(name string, s size) cloudprovider.InstanceType {
	m := machine.EC2{
		Name: name, Arch: lo.Ternary(f.maker == "aws", machine.ARM64, machine.AMD64), CPUs: s.cpus, MemoryMiB: s.mib, NetworkPods: s.pods,
		Traits: map[string]string{
			"cpu-manufacturer": f.maker, "hypervisor": "nitro",
			"encryption-in-transit-supported": strconv.FormatBool(f.encrypts),
		},
	}
	if s.diskGB > 0 {
		m.Traits["local-nvme"] = strconv.FormatInt(s.diskGB, 10)
	}
	if f.gpu != "" {
		m.Devices = scheduling.Resources{machine.NvidiaGPU: 1}
		m.Traits["gpu-name"], m.Traits["gpu-manufacturer"] = f.gpu, "nvidia"
		m.Traits["gpu-count"], m.Traits["gpu-memory"] = "1", strconv.FormatInt(f.gpuMiB, 10)
	}
	return m.InstanceType()
}
