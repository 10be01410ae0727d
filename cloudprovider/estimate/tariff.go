package estimate

import (
	"cmp"
	"math"
)

// A tariff is what the machines of one family cost, in dollars an hour.
type tariff struct {
	cpu, gib float64
	// licence is what Windows adds for each vCPU.
	licence float64
	// accelerators prices those that come with a machine of the family. It is nil if none do.
	accelerators func(cpus float64) float64
	// billedCPUs, if not zero, are paid for although the machine shows fewer.
	billedCPUs float64
	doubt      doubt
}

const (
	// spotShare lies between the median shares of the on-demand price on EC2 (0.34) and GCE (0.42).
	spotShare = 0.4
	// armShare is m6g's price over m6i's.
	armShare = 0.8
	// windowsLicence is the list price on all three clouds, and burstableLicence that of t3.large.
	windowsLicence   = 0.046
	burstableLicence = 0.0138
)

// standard gives the list prices of EC2's c5, m5 and r5, and of Azure's Dsv5 and Esv5, to about 2%.
var standard = tariff{cpu: 0.0352, gib: 0.0034, licence: windowsLicence}

// tariffOf returns the tariff that follows from a type's name, if it is of a known family.
func tariffOf(name string) (tariff, bool) {
	for _, onCloud := range []func(string) (tariff, bool){ec2Tariff, azureTariff, gceTariff} {
		if t, ok := onCloud(name); ok {
			return t, true
		}
	}
	return tariff{}, false
}

// burstable is the tariff of machines that share their cores. Their share grows with their memory, which alone sets the price.
func burstable(gib float64) tariff { return tariff{gib: gib, licence: burstableLicence} }

// times scales the rates for vCPUs and memory.
func (t tariff) times(factor float64) tariff {
	t.cpu, t.gib = t.cpu*factor, t.gib*factor
	return t
}

// withOnePer adds an accelerator at that rate for every so many vCPUs. A smaller machine has a share of one.
func (t tariff) withOnePer(cpusEach, rate float64) tariff {
	t.accelerators = func(cpus float64) float64 { return even(rate/cpusEach) * cpus }
	return t
}

// byCPUs holds the number of accelerators by the number of vCPUs.
type byCPUs map[float64]float64

// withOne adds one accelerator at that rate, except in the sizes that have another number.
func (t tariff) withOne(rate float64, except byCPUs) tariff {
	t.accelerators = func(cpus float64) float64 { return even(rate) * cmp.Or(except[cpus], 1) }
	return t
}

// price is that of a Linux machine on demand, with the accelerators that come with it.
func (t tariff) price(cpus, gib float64) float64 {
	price := even(t.cpu)*max(cpus, t.billedCPUs) + even(t.gib)*gib
	if t.accelerators != nil {
		price += t.accelerators(cpus)
	}
	return price
}

// even rounds a rate to a multiple of 20 millionths, of which spotShare of a quarter is still whole. Prices then
// come out in whole millionths, so that twice the machine costs exactly twice as much, and merging two shows no saving.
func even(rate float64) float64 { return 20 * math.Round(rate*1e6/20) / 1e6 }

func toMillionths(price float64) float64 { return math.Round(price*1e6) / 1e6 }
