// Package estimate makes a catalog for a cluster that has no price list.
//
// Its prices are modelled, not quoted: so many dollars for each vCPU, GiB and GPU,
// scaled by family, with spot at 40% of on-demand in every zone. They show
// roughly what can be saved. Use real prices before acting on a plan.
package estimate

import (
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/cloudprovider/internal/machine"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

const (
	linux   = "linux"
	windows = "windows"
	// autoModePrefix takes the place of machine.LabelPrefix in EKS Auto Mode.
	autoModePrefix = "eks.amazonaws.com/instance-"
)

// Catalog returns a model of EC2's common families, extended with the types of the nodes, in the
// zones of the nodes and pools. If the nodes run elsewhere than on EC2, it holds only their own types.
// Both arguments may be nil; neither is changed, and their order does not matter.
func Catalog(nodes []scheduling.Node, pools []nodepool.NodePool) cloudprovider.Catalog {
	c := survey(nodes, pools)
	catalog := cloudprovider.Catalog{InstanceTypes: c.instanceTypes(linux), Estimated: true}
	var windowsTypes []cloudprovider.InstanceType
	for i := range pools {
		if !runsWindows(&pools[i]) {
			continue
		}
		if catalog.ByPool == nil {
			catalog.ByPool, windowsTypes = map[string][]cloudprovider.InstanceType{}, c.instanceTypes(windows)
		}
		catalog.ByPool[pools[i].Name] = windowsTypes
	}
	return catalog
}

func runsWindows(pool *nodepool.NodePool) bool {
	systems := pool.Template.Requirements.Allowed(scheduling.LabelOS)
	return pool.Template.Labels[scheduling.LabelOS] == windows || systems.Has(windows) && !systems.Has(linux)
}

func (c *cluster) instanceTypes(os string) []cloudprovider.InstanceType {
	byName := map[string]pricedType{}
	if c.onEC2 {
		byName = c.modelledTypes(os)
	}
	for name, nodes := range c.nodesByType[os] {
		if t, ok := observedType(name, nodes, byName[name]); ok {
			byName[name] = t
		}
	}
	var types []cloudprovider.InstanceType
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		t := byName[name]
		t.Labels[scheduling.LabelOS] = os
		if c.autoMode {
			addAutoModeLabels(t.Labels)
		}
		var licence float64
		if os == windows {
			licence = windowsLicenceCPU * float64(t.Capacity[scheduling.CPU]) / scheduling.Core
		}
		t.Offerings = c.offerings(t.price, licence, c.nodesByType[os][name])
		types = append(types, t.InstanceType)
	}
	return types
}

// modelledTypes returns the usual families, and those that the cluster names and the model can tell from the name.
func (c *cluster) modelledTypes(os string) map[string]pricedType {
	types := map[string]pricedType{}
	for _, name := range lo.Union(usualFamilies, c.families) {
		f, ok := familyNamed(name)
		if !ok {
			continue
		}
		for _, s := range f.sizes {
			if t := f.instanceType(s); os == linux || t.Labels[scheduling.LabelArch] == machine.AMD64 {
				types[t.Name] = t
			}
		}
	}
	return types
}

func addAutoModeLabels(labels map[string]string) {
	for key, value := range maps.Clone(labels) {
		if trait, ok := strings.CutPrefix(key, machine.LabelPrefix); ok && labels[autoModePrefix+trait] == "" {
			labels[autoModePrefix+trait] = value
		}
	}
}
