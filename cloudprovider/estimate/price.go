package estimate

import (
	"cmp"
	"math"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/cloudprovider/internal/machine"
	"github.com/dovetail/dovetail/internal/nodelabel"
	"github.com/dovetail/dovetail/scheduling"
)

// A price is in dollars an hour.
type price struct {
	onDemand float64
	// licence is paid in full on top, however the machine is bought.
	licence float64
	doubt   doubt
}

// shares are the parts of the on-demand price that each capacity type costs. A reservation is paid for already.
var shares = map[cloudprovider.CapacityType]float64{cloudprovider.OnDemand: 1, cloudprovider.Spot: spotShare, cloudprovider.Reserved: 0}

func (p price) as(kind cloudprovider.CapacityType) float64 {
	return min(toMillionths(p.onDemand*shares[kind]+p.licence), cloudprovider.MaxPrice)
}

// usualGiBPerCPU is what the general-purpose families of all three clouds have.
const usualGiBPerCPU = 4

// priceOf prices a variant of a type, of which there may be nodes.
func priceOf(t *cloudprovider.InstanceType, v variant, nodes []*scheduling.Node) price {
	rates, known := tariffOf(t.Name)
	if !known || lo.SomeBy(nodes, onOpenStack) {
		rates = standard.times(lo.Ternary(t.Labels[scheduling.LabelArch] == machine.ARM64, armShare, 1))
		rates.doubt = lo.Ternary(lo.SomeBy(nodes, hasNoType), onlySize, unknownFamily)
	}
	cpus, gib := nominalSize(t)
	if gib == 0 {
		cpus, rates.doubt = max(cpus, 1), unknownSize
		gib = cpus * usualGiBPerCPU
	}
	p := price{onDemand: rates.price(cpus, gib) + v.attached.price(), doubt: rates.doubt}
	if v.os == windows {
		p.licence = rates.licence * cpus
	}
	if v.attached.count > 0 && v.attached.rate == 0 {
		p.doubt = cmp.Or(p.doubt, unknownAccelerator)
	}
	return p
}

// nominalSize returns the vCPUs and GiB that a type is sold with, or 0 for what is not known.
func nominalSize(t *cloudprovider.InstanceType) (cpus, gib float64) {
	labelled := func(trait string) float64 {
		return numberIn(t.Labels, machine.LabelPrefix+trait, nodelabel.AutoModePrefix+trait)
	}
	cpus = cmp.Or(labelled("cpu"), math.Ceil(float64(t.Capacity[scheduling.CPU])/scheduling.Core))
	if cpus == 0 {
		return 0, 0
	}
	return cpus, cmp.Or(labelled("memory")/mibPerGiB, cpus*nominalRatio(float64(t.Capacity[scheduling.Memory])/scheduling.GiB/cpus))
}

// nominalRatio guesses the GiB per vCPU that a machine is sold with. Its kernel keeps a few
// percent, and more of a small machine, which would otherwise look like the better buy.
func nominalRatio(reported float64) float64 {
	if power := math.Exp2(math.Ceil(math.Log2(reported))); reported >= 0.88*power {
		return power
	}
	return math.Ceil(4*reported) / 4
}
