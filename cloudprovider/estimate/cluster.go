package estimate

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/cloudprovider/internal/machine"
	"github.com/dovetail/dovetail/internal/nodelabel"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// defaultZones stand in when neither a node nor a pool tells of one.
var defaultZones = []string{"us-east-1a", "us-east-1b", "us-east-1c"}

// cluster is what the nodes and pools tell about where they run.
type cluster struct {
	nodesByType map[string]map[string][]*scheduling.Node // by OS, then by type
	families    []string                                 // of EC2, that a node or pool names
	zones       []string
	zoneLabels  map[string]map[string]string

	onEC2, autoMode, usesSpot bool
}

func survey(nodes []scheduling.Node, pools []nodepool.NodePool) *cluster {
	c := &cluster{nodesByType: map[string]map[string][]*scheduling.Node{linux: {}, windows: {}}}
	var typed []*scheduling.Node
	for i := range nodes {
		node := &nodes[i]
		if name := typeOf(node); name != "" {
			os := lo.Ternary(label(node, scheduling.LabelOS, "beta.kubernetes.io/os") == windows, windows, linux)
			c.nodesByType[os][name] = append(c.nodesByType[os][name], node)
			typed = append(typed, node)
		}
		c.usesSpot = c.usesSpot || capacityTypeOf(node) == cloudprovider.Spot
		c.autoMode = c.autoMode || node.Labels[autoModePrefix+"family"] != ""
	}
	c.onEC2 = len(typed) == 0
	for _, byType := range c.nodesByType {
		for name := range byType {
			c.noteType(name)
		}
	}
	for i := range pools {
		c.notePool(&pools[i].Template)
	}
	c.findZones(typed)
	return c
}

func (c *cluster) noteType(name string) {
	if family, ok := machine.NameLabels(name)[machine.LabelPrefix+"family"]; ok {
		c.onEC2, c.families = true, append(c.families, family)
	}
}

func (c *cluster) notePool(template *nodepool.Template) {
	c.autoMode = c.autoMode || template.NodeClass.Group == "eks.amazonaws.com"
	for _, r := range template.Requirements {
		c.autoMode = c.autoMode || strings.HasPrefix(r.Key, autoModePrefix)
		c.onEC2 = c.onEC2 || c.autoMode || strings.HasPrefix(r.Key, machine.LabelPrefix)
		if r.Operator != scheduling.In {
			continue
		}
		switch nodelabel.Stable(r.Key) {
		case scheduling.LabelZone:
			c.zones = append(c.zones, r.Values...)
		case scheduling.LabelInstanceType:
			lo.ForEach(r.Values, func(name string, _ int) { c.noteType(name) })
		case machine.LabelPrefix + "family", autoModePrefix + "family":
			c.families = append(c.families, r.Values...)
		case nodepool.LabelCapacityType:
			c.usesSpot = c.usesSpot || slices.Contains(r.Values, string(cloudprovider.Spot))
		}
	}
	if zone, ok := template.Labels[scheduling.LabelZone]; ok {
		c.zones = append(c.zones, zone)
	}
}

// findZones adds the zones of the nodes to those of the pools.
func (c *cluster) findZones(nodes []*scheduling.Node) {
	byZone := lo.GroupBy(nodes, zoneOf)
	c.zones = lo.Compact(lo.Union(c.zones, slices.Collect(maps.Keys(byZone))))
	slices.Sort(c.zones)
	if len(c.zones) == 0 {
		c.zones = lo.Ternary(len(nodes) == 0, defaultZones, []string{""})
	}
	region := sharedLabels(nodes, func(key string) bool { return key == scheduling.LabelRegion })
	c.zoneLabels = map[string]map[string]string{}
	for _, zone := range c.zones {
		own := sharedLabels(byZone[zone], func(key string) bool { return key == scheduling.LabelRegion || key == machine.LabelZoneID })
		if labels := lo.Assign(region, own); len(labels) > 0 {
			c.zoneLabels[zone] = labels
		}
	}
}

// offerings puts a type on sale in every zone. It also prices, without
// selling more of them, its nodes that are reserved or lie in no zone.
func (c *cluster) offerings(price, licence float64, nodes []*scheduling.Node) []cloudprovider.Offering {
	shares := map[cloudprovider.CapacityType]float64{cloudprovider.OnDemand: 1, cloudprovider.Spot: spotShare, cloudprovider.Reserved: 0}
	offering := func(zone string, kind cloudprovider.CapacityType) cloudprovider.Offering {
		rounded := math.Round((price*shares[kind]+licence)*1e6) / 1e6
		return cloudprovider.Offering{Zone: zone, CapacityType: kind, Price: min(rounded, cloudprovider.MaxPrice), Labels: c.zoneLabels[zone]}
	}
	var onSale []cloudprovider.Offering
	for _, zone := range c.zones {
		onSale = append(onSale, offering(zone, cloudprovider.OnDemand))
		if c.onEC2 || c.usesSpot {
			onSale = append(onSale, offering(zone, cloudprovider.Spot))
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
		onSale = append(onSale, others[key])
	}
	return onSale
}

func label(node *scheduling.Node, key, betaKey string) string {
	return cmp.Or(node.Labels[key], node.Labels[betaKey])
}

func typeOf(node *scheduling.Node) string {
	return label(node, scheduling.LabelInstanceType, "beta.kubernetes.io/instance-type")
}

func zoneOf(node *scheduling.Node) string {
	return label(node, scheduling.LabelZone, "failure-domain.beta.kubernetes.io/zone")
}

func capacityTypeOf(node *scheduling.Node) cloudprovider.CapacityType {
	return cmp.Or(cloudprovider.CapacityType(node.Labels[nodepool.LabelCapacityType]), cloudprovider.OnDemand)
}
