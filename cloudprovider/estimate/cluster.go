package estimate

import (
	"cmp"
	"maps"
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
	nodesByType, nodesByPool map[string][]*scheduling.Node
	families                 []string // of EC2, that a node or pool names
	zones                    []string
	zoneLabels               map[string]map[string]string

	// inCloud means that it is on EC2, or that some node names its type.
	inCloud                   bool
	onEC2, autoMode, usesSpot bool
}

func survey(all []scheduling.Node, pools []nodepool.NodePool) *cluster {
	nodes := lo.Map(all, func(_ scheduling.Node, i int) *scheduling.Node { return &all[i] })
	c := &cluster{nodesByType: lo.GroupBy(nodes, nodelabel.InstanceType), nodesByPool: lo.GroupBy(nodes, poolOf), onEC2: len(nodes) == 0}
	for _, node := range nodes {
		c.usesSpot = c.usesSpot || capacityTypeOf(node) == cloudprovider.Spot
		c.autoMode = c.autoMode || node.Labels[nodelabel.AutoModePrefix+"family"] != ""
	}
	for name := range c.nodesByType {
		c.noteType(name)
	}
	for i := range pools {
		c.notePool(&pools[i].Template)
	}
	c.onEC2 = c.onEC2 && !lo.SomeBy(nodes, onOpenStack)
	c.inCloud = c.onEC2 || !lo.EveryBy(nodes, hasNoType)
	c.findZones(nodes)
	return c
}

func (c *cluster) sellsSpot() bool { return c.onEC2 || c.usesSpot }

func (c *cluster) noteType(name string) {
	if family := ec2FamilyOf(name); family != "" {
		c.onEC2, c.families = true, append(c.families, family)
	}
}

func (c *cluster) notePool(template *nodepool.Template) {
	c.autoMode = c.autoMode || template.NodeClass.Group == "eks.amazonaws.com"
	c.onEC2 = c.onEC2 || c.autoMode || template.NodeClass.Group == "karpenter.k8s.aws"
	for _, r := range template.Requirements {
		c.autoMode = c.autoMode || strings.HasPrefix(r.Key, nodelabel.AutoModePrefix)
		c.onEC2 = c.onEC2 || c.autoMode || strings.HasPrefix(r.Key, machine.LabelPrefix)
		if r.Operator != scheduling.In {
			continue
		}
		switch nodelabel.Stable(r.Key) {
		case scheduling.LabelZone:
			c.zones = append(c.zones, r.Values...)
		case scheduling.LabelInstanceType:
			lo.ForEach(r.Values, func(name string, _ int) { c.noteType(name) })
		case machine.LabelPrefix + "family", nodelabel.AutoModePrefix + "family":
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

// hasNoType reports whether a node is known only by its size.
func hasNoType(node *scheduling.Node) bool {
	return nodelabel.InstanceType(node) != nodelabel.Value(node.Labels, scheduling.LabelInstanceType)
}

// onOpenStack matters as its flavours are often named like EC2's types.
func onOpenStack(node *scheduling.Node) bool { return strings.HasPrefix(node.ProviderID, "openstack:") }

func poolOf(node *scheduling.Node) string { return node.Labels[nodepool.LabelNodePool] }

func zoneOf(node *scheduling.Node) string { return nodelabel.Value(node.Labels, scheduling.LabelZone) }

func capacityTypeOf(node *scheduling.Node) cloudprovider.CapacityType {
	return cmp.Or(cloudprovider.CapacityType(node.Labels[nodepool.LabelCapacityType]), cloudprovider.OnDemand)
}
