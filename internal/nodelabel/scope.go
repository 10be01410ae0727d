package nodelabel

import (
	"strings"

	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// Scope is the set of a pool's nodes on which a label can be expected to be the same.
// It is named by the key whose value those nodes share.
type Scope string

const (
	PerPool         Scope = ""
	PerZone         Scope = scheduling.LabelZone
	PerType         Scope = scheduling.LabelInstanceType
	PerCapacityType Scope = nodepool.LabelCapacityType
)

// scopeWords are tried in order. A word too many costs little: the label is then known of fewer new nodes.
var scopeWords = []struct {
	scope Scope
	words []string
}{
	{PerPool, []string{"region", "node-role", "nodegroup", "nodepool", "node-pool", "instancegroup", "nodeclass", "ec2nodeclass", "aksnodeclass", "agentpool"}},
	{PerZone, []string{"zone", "topology", "subnet", "rack"}},
	{PerCapacityType, []string{"capacitytype", "capacity-type", "spot", "preemptible", "lifecycle", "priority", "scalesetpriority", "provisioning", "reservation"}},
	{PerType, []string{
		"instance", "machine", "sku", "size", "arch", "cpu", "memory", "disk", "ssd", "nvme", "storage",
		"gpu", "tpu", "accelerator", "nvidia", "vgpu", "vcpu", "neuron", "efa.", "feature.node",
	}},
}

// ScopeOf guesses from a key's wording what its value depends on.
func ScopeOf(key string) Scope {
	for _, s := range scopeWords {
		if mentions(key, s.words...) {
			return s.scope
		}
	}
	return PerPool
}

// ByFamily reports whether a key tells of the chips that all sizes of a machine have.
func ByFamily(key string) bool {
	return mentions(key, "gpu.present", "gpu.product", "gpu.family", "gpu.deploy", "accelerator", "cpu-cpuid", "cpu-model") && !mentions(key, "count")
}

// mentions reports whether a word of the key starts with one of these, as in "disktype", and not in "research".
func mentions(key string, words ...string) bool {
	key = strings.ToLower(key)
	for i := range len(key) {
		startsWord := i == 0 || key[i-1] < 'a' || key[i-1] > 'z'
		if startsWord && startsWithAny(key[i:], words...) {
			return true
		}
	}
	return false
}

// CapacityTypeWords are the values, in lower case, by which a label of any key tells how its node is paid for.
var CapacityTypeWords = []string{"spot", "on-demand", "on_demand", "ondemand"}
