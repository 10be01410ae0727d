package cloudprovider

import (
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// LabelKeys returns the keys whose value the choice of an offering decides: instance type, zone,
// capacity type and pool, and every key that some type or offering sets. Aliases are not added.
func (c Catalog) LabelKeys() map[string]bool {
	keys := map[string]bool{
		scheduling.LabelInstanceType: true, scheduling.LabelZone: true,
		nodepool.LabelCapacityType: true, nodepool.LabelNodePool: true,
	}
	add := func(types []InstanceType) {
		for i := range types {
			addKeys(keys, types[i].Labels)
			for j := range types[i].Offerings {
				o := &types[i].Offerings[j]
				addKeys(keys, o.Labels)
				if o.CapacityType == Reserved {
					keys[LabelReservationID] = true
				}
			}
		}
	}
	add(c.InstanceTypes)
	for _, types := range c.distinctPoolLists() {
		add(types)
	}
	return keys
}

func addKeys(keys map[string]bool, labels map[string]string) {
	for key := range labels {
		keys[key] = true
	}
}
