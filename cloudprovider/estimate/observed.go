package estimate

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider/internal/machine"
	"github.com/dovetail/dovetail/scheduling"
)

// typeLabelPrefixes start the node labels that every machine of a type has.
var typeLabelPrefixes = []string{
	scheduling.LabelArch, machine.LabelPrefix, autoModePrefix,
	"karpenter.azure.com/sku-", "karpenter.k8s.gcp/instance-", "karpenter.kwok.sh/instance-",
	"cloud.google.com/machine-family", "cloud.google.com/gke-accelerator",
}

func describesType(key string) bool {
	return slices.ContainsFunc(typeLabelPrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

// observedType returns the type as its nodes show it, which corrects the modelled one, if that
// is not zero. It gives up if no node reports its resources.
func observedType(name string, nodes []*scheduling.Node, modelled pricedType) (pricedType, bool) {
	nodes = lo.Filter(nodes, func(n *scheduling.Node, _ int) bool {
		return n.Invalid == "" && n.Allocatable[scheduling.CPU] > 0 && n.Allocatable[scheduling.Pods] > 0 &&
			n.Allocatable.Validate() == nil && n.Capacity.Validate() == nil
	})
	// A node that is not ready may not have found its GPUs yet.
	if ready := lo.Reject(nodes, func(n *scheduling.Node, _ int) bool { return n.NotReady }); len(ready) > 0 {
		nodes = ready
	}
	if len(nodes) == 0 {
		return pricedType{}, false
	}
	t := modelled
	t.Name = name
	t.Labels = lo.Assign(machine.NameLabels(name), modelled.Labels, sharedLabels(nodes, describesType))
	t.Allocatable = least(nodes, func(n *scheduling.Node) scheduling.Resources { return n.Allocatable })
	t.Capacity = least(nodes, func(n *scheduling.Node) scheduling.Resources { return lo.Assign(n.Allocatable, n.Capacity) })
	if modelled.Name == "" {
		t.price = t.priceByShape()
	}
	return t, true
}

// sharedLabels returns the wanted labels on which the nodes that have them agree.
func sharedLabels(nodes []*scheduling.Node, wanted func(key string) bool) map[string]string {
	shared, disputed := map[string]string{}, map[string]bool{}
	for _, node := range nodes {
		for key, value := range node.Labels {
			if earlier, seen := shared[key]; seen && earlier != value {
				disputed[key] = true
			} else if !seen && wanted(key) {
				shared[key] = value
			}
		}
	}
	maps.DeleteFunc(shared, func(key, _ string) bool { return disputed[key] })
	return shared
}

// least returns what every one of the nodes has.
func least(nodes []*scheduling.Node, of func(*scheduling.Node) scheduling.Resources) scheduling.Resources {
	result := maps.Clone(of(nodes[0]))
	for _, node := range nodes[1:] {
		amounts := of(node)
		for name := range result {
			result[name] = min(result[name], amounts[name])
		}
	}
	maps.DeleteFunc(result, func(_ scheduling.ResourceName, amount int64) bool { return amount == 0 })
	return result
}

func (t *pricedType) priceByShape() float64 {
	r := baseRates
	if f, ok := familyNamed(t.Labels[machine.LabelPrefix+"family"]); ok {
		r = f.rates
	} else if t.Labels[scheduling.LabelArch] == machine.ARM64 {
		r = r.times(armShare)
	}
	cpus := max(1, math.Ceil(float64(t.Capacity[scheduling.CPU])/scheduling.Core))
	gib := cmp.Or(t.trait("memory")/1024, cpus*nominalRatio(float64(t.Capacity[scheduling.Memory])/scheduling.GiB/cpus))
	// The label comes first, as a shared GPU is reported several times.
	devices := t.Capacity[machine.NvidiaGPU] + t.Capacity[machine.AMDGPU] + t.Capacity[machine.HabanaGaudi] + t.Capacity[machine.Neuron]
	return r.price(cpus, gib, cmp.Or(t.trait("gpu-count"), float64(devices)))
}

// nominalRatio guesses the GiB per vCPU that a machine is sold with. Its kernel keeps a few
// percent, and more of a small machine, which would otherwise look like the better buy.
func nominalRatio(reported float64) float64 {
	if power := math.Exp2(math.Ceil(math.Log2(reported))); reported >= 0.88*power {
		return power
	}
	return math.Ceil(4*reported) / 4
}

// trait returns the number in one of Karpenter's labels, or 0.
func (t *pricedType) trait(name string) float64 {
	n, err := strconv.ParseUint(cmp.Or(t.Labels[machine.LabelPrefix+name], t.Labels[autoModePrefix+name]), 10, 32)
	return lo.Ternary(err == nil, float64(n), 0)
}
