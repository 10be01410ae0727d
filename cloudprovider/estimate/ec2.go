package estimate

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/dovetail/dovetail/cloudprovider/internal/machine"
)

// The figures in this file are fitted to the list prices of us-east-1 in July 2026.

// ec2Tariffs are those of the burstable and accelerated families.
var ec2Tariffs = map[string]tariff{
	"t2":  burstable(0.0116),
	"t3":  burstable(0.0104),
	"t3a": burstable(0.0094),
	"t4g": burstable(0.0084),

	"g4ad":    standard.times(0.83).withOne(0.216, byCPUs{32: 2, 64: 4}),
	"g4dn":    standard.times(1.16).withOne(0.3, byCPUs{48: 4, 96: 8}),
	"g5":      standard.times(1.06).withOne(0.8, fourOrEight),
	"g5g":     standard.times(0.81).withOne(0.284, byCPUs{64: 2}),
	"g6":      standard.times(0.89).withOne(0.63, fourOrEight),
	"g6e":     standard.times(1.53).withOne(1.48, fourOrEight),
	"g6f":     standard.times(0.81).withOne(0.64, fractions),
	"gr6":     standard.times(0.91).withOne(0.63, nil),
	"gr6f":    standard.times(0.75).withOne(0.64, fractions),
	"g7":      standard.times(1.34).withOne(2, twoToEight),
	"g7e":     standard.times(1.27).withOne(2.5, twoToEight),
	"p3dn":    standard.withOnePer(12, 3.15),
	"p4d":     standard.withOnePer(12, 1.83),
	"p4de":    standard.withOnePer(12, 2.52),
	"p5":      standard.withOne(5.2, byCPUs{192: 8}),
	"p5en":    standard.withOnePer(24, 6.2),
	"p6-b200": standard.withOnePer(24, 12.5),
	"p6-b300": standard.withOnePer(24, 15.2),
	"inf1":    standard.times(0.8).withOne(0.094, byCPUs{24: 4, 96: 16}),
	"inf2":    standard.times(0.8).withOne(0.55, byCPUs{96: 6, 192: 12}),
	"trn1":    standard.withOnePer(8, 0.95),
	"trn1n":   standard.withOnePer(8, 1.16),
}

// The numbers of GPUs that several families have in common.
var (
	fourOrEight = byCPUs{48: 4, 96: 4, 192: 8}
	twoToEight  = byCPUs{48: 2, 96: 4, 192: 8}
	fractions   = byCPUs{2: 0.125, 4: 0.125, 8: 0.25, 16: 0.5}
)

// ec2Factors scale the standard tariff for the families that are built for storage or memory.
var ec2Factors = map[string]float64{
	"d2": 2.85, "d3": 2, "d3en": 2.7, "h1": 1.2,
	"i2": 3.5, "i3": 1.28, "i3en": 1.8, "i4g": 1.24, "i4i": 1.38, "i7i": 1.5, "i7ie": 2.1, "i8g": 1.38, "i8ge": 1.9, "im4gn": 1.86, "is4gen": 2.6,
	"x1": 1.2, "x1e": 1.5, "x2gd": 0.93, "x2idn": 1.17, "x2iedn": 1.45, "x2iezn": 1.45, "x8g": 1.1, "x8i": 1.23, "z1d": 1.5,
}

// ec2Processors scale it for the general families, by generation and processor.
var ec2Processors = map[string]float64{
	"3": 1.35, "4": 1.1, "5": 1, "5a": 0.9, "6i": 1, "6a": 0.9, "6g": 0.8, "7i": 1.05, "7a": 1.2, "7g": 0.85,
	"8i": 1.1, "8a": 1.26, "8g": 0.935, "9g": 1.02,
}

// generalFamily is one of EC2's c, m and r families, as its name describes it.
type generalFamily struct {
	category, generation string
	// processor is "i" or empty for Intel, "a" for AMD and "g" for Graviton.
	processor string
	// extras are such as "d" for local disks and "n" for a fast network.
	extras string
}

var generalFamilyName = regexp.MustCompile(`^([cmr])(\d)([iag]?)([bdenz]*|-flex)$`)

func parseGeneralFamily(name string) (generalFamily, bool) {
	parts := generalFamilyName.FindStringSubmatch(name)
	if parts == nil {
		return generalFamily{}, false
	}
	f := generalFamily{category: parts[1], generation: parts[2], processor: parts[3], extras: parts[4]}
	return f, ec2Processors[f.generation+f.processor] > 0
}

// fastIO is what a fast path to the network or to EBS adds. It has grown dearer with each generation.
func (f generalFamily) fastIO() float64 {
	return cmp.Or(map[string]float64{"5": 0.22, "6": 0.36}[f.generation], 0.55)
}

func (f generalFamily) tariff() tariff {
	surcharges := []struct {
		extra string
		share float64
	}{{"d", 0.2}, {"n", f.fastIO()}, {"b", f.fastIO()}, {"z", 0.4}, {"ne", 0.35}, {"-flex", -0.05}}
	factor := 1.0
	for _, s := range surcharges {
		if strings.Contains(f.extras, s.extra) {
			factor += s.share
		}
	}
	return standard.times(ec2Processors[f.generation+f.processor] * factor)
}

func ec2Tariff(name string) (tariff, bool) {
	family := ec2FamilyOf(name)
	if f, ok := parseGeneralFamily(family); ok {
		return f.tariff(), true
	}
	if factor, ok := ec2Factors[family]; ok {
		return standard.times(factor), true
	}
	t, ok := ec2Tariffs[family]
	return t, ok
}

// ec2FamilyOf returns "m6i" for "m6i.large", and nothing for a name that is not one of EC2's.
func ec2FamilyOf(name string) string { return machine.NameLabels(name)[machine.LabelPrefix+"family"] }
