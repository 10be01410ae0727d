package estimate

import (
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

// A builder makes the lists of one cluster's catalog.
type builder struct {
	*cluster
	modelled map[string]cloudprovider.InstanceType
	lists    map[string]list // by OS
	guesses  guesses
}

// A list is what the pools of one OS share: types in order of name, and the variant for which each stands.
type list struct {
	types    []cloudprovider.InstanceType
	variants []variant
}

func (b *builder) listFor(os string) list {
	l, made := b.lists[os]
	if made {
		return l
	}
	for _, name := range slices.Sorted(slices.Values(lo.Union(lo.Keys(b.modelled), lo.Keys(b.nodesByType)))) {
		if v, ok := b.listedVariant(name, os); ok {
			l.types, l.variants = append(l.types, b.instanceType(name, v, os)), append(l.variants, v)
		}
	}
	b.lists[os] = l
	return l
}

// listedVariant returns the variant for which a name stands in the list of an OS, if it is in that list.
func (b *builder) listedVariant(name, os string) (variant, bool) {
	v, seen := lo.First(variantsOf(name, b.nodesByType[name], os))
	if t, ok := b.modelled[name]; ok && v.os != os && (os == linux || t.Labels[scheduling.LabelArch] == machine.AMD64) {
		return variant{os: os}, true
	}
	return v, seen
}

// typesOf returns a pool's types, in which a name stands for the variant that
// the pool runs, and whether they differ from those that Linux pools share.
func (b *builder) typesOf(pool *nodepool.NodePool) (types []cloudprovider.InstanceType, own bool) {
	nodes := b.nodesByPool[pool.Name]
	os := osOfPool(pool, nodes)
	shared := b.listFor(os)
	types, own = shared.types, os != linux
	for name, nodes := range lo.GroupBy(nodes, nodelabel.InstanceType) {
		variants := variantsOf(name, nodes, os)
		if len(variants) > 1 {
			b.guesses.add(mixedVariants, name)
		}
		at := slices.IndexFunc(types, func(t cloudprovider.InstanceType) bool { return t.Name == name })
		if variants[0] != shared.variants[at] {
			types, own = slices.Clone(types), true
			types[at] = b.instanceType(name, variants[0], os)
		}
	}
	return types, own
}

// osOfPool is Windows for a pool that must launch it, or that may and runs nothing else.
func osOfPool(pool *nodepool.NodePool, nodes []*scheduling.Node) string {
	allowed := pool.Template.Requirements.Allowed(scheduling.LabelOS)
	runsWindows := len(nodes) > 0 && lo.EveryBy(nodes, func(n *scheduling.Node) bool { return osOf(n) == windows })
	if pool.Template.Labels[scheduling.LabelOS] == windows || allowed.Has(windows) && (!allowed.Has(linux) || runsWindows) {
		return windows
	}
	return linux
}

// instanceType returns a variant of a type for pools of an OS, and notes any doubt about its price.
func (b *builder) instanceType(name string, v variant, os string) cloudprovider.InstanceType {
	nodes := b.nodesByType[name]
	t := observedType(name, witnesses(byVariant(name, nodes)[v]), b.modelled[name])
	t.Labels[scheduling.LabelOS] = v.os
	if b.autoMode {
		addAutoModeLabels(t.Labels)
	}
	// In a cloud, a node without a type is the likes of a Fargate pod, which no pool can buy.
	onSale := v.os == os && t.Allocatable[scheduling.Pods] > 0 && (!b.inCloud || !lo.SomeBy(nodes, hasNoType))
	p := priceOf(&t, v, nodes)
	t.Offerings = b.offerings(p, onSale, nodes)
	// A price that enters no plan needs no caveat.
	if onSale || lo.SomeBy(nodes, func(n *scheduling.Node) bool { return poolOf(n) != "" }) {
		b.guesses.add(p.doubt, name)
	}
	return t
}

func addAutoModeLabels(labels map[string]string) {
	for key, value := range maps.Clone(labels) {
		if trait, ok := strings.CutPrefix(key, machine.LabelPrefix); ok && labels[nodelabel.AutoModePrefix+trait] == "" {
			labels[nodelabel.AutoModePrefix+trait] = value
		}
	}
}
