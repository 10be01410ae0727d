package estimate

import (
	"cmp"
	"maps"
	"slices"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/scheduling"
)

// offerings prices a type in every zone, on sale or not. It also prices,
// without selling more of them, its nodes that are reserved or lie in no zone.
func (c *cluster) offerings(p price, onSale bool, nodes []*scheduling.Node) []cloudprovider.Offering {
	offering := func(zone string, kind cloudprovider.CapacityType) cloudprovider.Offering {
		return cloudprovider.Offering{Zone: zone, CapacityType: kind, Price: p.as(kind), Unavailable: !onSale, Labels: c.zoneLabels[zone]}
	}
	var offerings []cloudprovider.Offering
	for _, zone := range c.zones {
		offerings = append(offerings, offering(zone, cloudprovider.OnDemand))
		if c.sellsSpot() {
			offerings = append(offerings, offering(zone, cloudprovider.Spot))
		}
	}
	others := map[string]cloudprovider.Offering{}
	for _, node := range nodes {
		zone, kind := zoneOf(node), capacityTypeOf(node)
		if _, known := shares[kind]; !known || kind != cloudprovider.Reserved && slices.Contains(c.zones, zone) {
			continue
		}
		o := offering(zone, kind)
		o.Unavailable = true
		if kind == cloudprovider.Reserved {
			o.ReservationID = cmp.Or(node.Labels[cloudprovider.LabelReservationID], "unknown")
		}
		others[zone+" "+string(kind)+" "+o.ReservationID] = o
	}
	for _, key := range slices.Sorted(maps.Keys(others)) {
		offerings = append(offerings, others[key])
	}
	return offerings
}
