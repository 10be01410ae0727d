package nodelabel

import (
	"slices"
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
	{PerPool, []string{"region", "node-role", "nodegroup", "nodepool", "node-pool", "instancegroup", "nodeclass"}},
	{PerZone, []string{"zone", "topology", "subnet", "rack"}},
	{PerCapacityType, []string{"capacitytype", "capacity-type", "spot", "preemptible", "lifecycle", "priority", "provisioning", "reservation"}},
	{PerType, []string{
		"instance", "machine", "sku", "size", "arch", "cpu", "memory", "disk", "ssd", "nvme", "storage",
		"gpu", "tpu", "accelerator", "nvidia", "neuron", "efa.", "feature.node",
	}},
}

// ScopeOf guesses from a key's wording what its value depends on.
func ScopeOf(key string) Scope {
	key = strings.ToLower(key)
	for _, s := range scopeWords {
		if slices.ContainsFunc(s.words, func(word string) bool { return strings.Contains(key, word) }) {
			return s.scope
		}
	}
	return PerPool
}

// CapacityTypeWords are the values, in lower case, by which a label of any key tells how its node is paid for.
var CapacityTypeWords = []string{"spot", "on-demand", "on_demand", "ondemand"}
