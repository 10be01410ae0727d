package live

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	kwok "sigs.k8s.io/karpenter/kwok/cloudprovider"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

const (
	zoneA = "zone-a"
	zoneB = "zone-b"
)

// kwokOverhead is what kwok takes off the capacity of every type.
var kwokOverhead = scheduling.Resources{scheduling.CPU: scheduling.Core / 10, scheduling.Memory: 10 * scheduling.MiB}

// kwokLabels are the labels of a type that kwok can be told of.
var kwokLabels = []string{scheduling.LabelArch, scheduling.LabelOS}

// threeSizes is a catalog for scenarios: on demand, in two zones, and cheaper by the core as types grow.
func threeSizes() cloudprovider.Catalog {
	size := func(name string, cores int64, price float64) cloudprovider.InstanceType {
		return cloudprovider.InstanceType{
			Name:        name,
			Labels:      map[string]string{scheduling.LabelArch: "amd64", scheduling.LabelOS: "linux"},
			Allocatable: scheduling.Resources{scheduling.CPU: cores * scheduling.Core, scheduling.Memory: cores * 4 * scheduling.GiB, scheduling.Pods: 30},
			Offerings: []cloudprovider.Offering{
				{Zone: zoneA, CapacityType: cloudprovider.OnDemand, Price: price},
				{Zone: zoneB, CapacityType: cloudprovider.OnDemand, Price: price},
			},
		}
	}
	return cloudprovider.Catalog{InstanceTypes: []cloudprovider.InstanceType{size("small", 2, 0.10), size("medium", 4, 0.19), size("large", 8, 0.36)}}
}

// asKwokSells returns the catalog that Karpenter will see, so that Dovetail can be given the same.
// Prices and allocatable stay. Offerings that are sold out go, since kwok would launch them.
func asKwokSells(catalog cloudprovider.Catalog) cloudprovider.Catalog {
	types := lo.FilterMap(catalog.InstanceTypes, func(t cloudprovider.InstanceType, _ int) (cloudprovider.InstanceType, bool) {
		offerings := lo.FilterMap(t.Offerings, func(o cloudprovider.Offering, _ int) (cloudprovider.Offering, bool) {
			return cloudprovider.Offering{Zone: o.Zone, CapacityType: cmp.Or(o.CapacityType, cloudprovider.OnDemand), Price: o.Price}, o.Launchable()
		})
		return cloudprovider.InstanceType{
			Name:        t.Name,
			Labels:      lo.PickByKeys(t.Labels, kwokLabels),
			Capacity:    lo.MapValues(t.Allocatable, func(amount int64, name scheduling.ResourceName) int64 { return amount + kwokOverhead[name] }),
			Allocatable: t.Allocatable,
			Offerings:   offerings,
		}, len(offerings) > 0
	})
	return cloudprovider.Catalog{InstanceTypes: types}
}

func capacityTypesIn(catalog cloudprovider.Catalog) []string {
	return lo.Uniq(lo.FlatMap(catalog.InstanceTypes, func(t cloudprovider.InstanceType, _ int) []string {
		return lo.Map(t.Offerings, func(o cloudprovider.Offering, _ int) string { return string(o.CapacityType) })
	}))
}

func writeCatalog(tb testing.TB, catalog cloudprovider.Catalog) (path string) {
	tb.Helper()
	var content bytes.Buffer
	require.NoError(tb, cloudprovider.WriteCatalog(&content, catalog))
	return writeFile(tb, "catalog.json", content.Bytes())
}

func writeKwokTypes(tb testing.TB, catalog cloudprovider.Catalog) (path string) {
	tb.Helper()
	content, err := json.Marshal(lo.Map(catalog.InstanceTypes, func(t cloudprovider.InstanceType, _ int) kwok.InstanceTypeOptions {
		return kwok.InstanceTypeOptions{
			Name:             t.Name,
			Architecture:     t.Labels[scheduling.LabelArch],
			OperatingSystems: []corev1.OSName{corev1.OSName(t.Labels[scheduling.LabelOS])},
			Resources:        resourceList(t.Capacity),
			Offerings:        lo.Map(t.Offerings, func(o cloudprovider.Offering, _ int) kwok.KWOKOffering { return kwokOffering(o) }),
		}
	}))
	require.NoError(tb, err)
	return writeFile(tb, "instance-types.json", content)
}

func kwokOffering(o cloudprovider.Offering) kwok.KWOKOffering {
	offering := kwok.KWOKOffering{Requirements: []corev1.NodeSelectorRequirement{
		{Key: scheduling.LabelZone, Operator: corev1.NodeSelectorOpIn, Values: []string{o.Zone}},
		{Key: nodepool.LabelCapacityType, Operator: corev1.NodeSelectorOpIn, Values: []string{string(o.CapacityType)}},
	}}
	offering.Price = o.Price
	return offering
}

func resourceList(resources scheduling.Resources) corev1.ResourceList {
	return lo.MapEntries(resources, func(name scheduling.ResourceName, amount int64) (corev1.ResourceName, resource.Quantity) {
		return corev1.ResourceName(name), resource.MustParse(scheduling.FormatAmount(name, amount))
	})
}

func writeFile(tb testing.TB, name string, content []byte) (path string) {
	tb.Helper()
	path = filepath.Join(tb.TempDir(), name)
	require.NoError(tb, os.WriteFile(path, content, 0o600))
	return path
}

// machine is what a node is bought as.
type machine struct {
	instanceType, zone string
	capacityType       cloudprovider.CapacityType
}

func onDemand(instanceType, zone string) machine {
	return machine{instanceType: instanceType, zone: zone, capacityType: cloudprovider.OnDemand}
}

func machineOf(nodeLabels map[string]string) machine {
	return machine{
		instanceType: nodeLabels[scheduling.LabelInstanceType],
		zone:         nodeLabels[scheduling.LabelZone],
		capacityType: cloudprovider.CapacityType(nodeLabels[nodepool.LabelCapacityType]),
	}
}

func (m machine) typeIn(catalog cloudprovider.Catalog) cloudprovider.InstanceType {
	return lo.FindOrElse(catalog.InstanceTypes, cloudprovider.InstanceType{}, func(t cloudprovider.InstanceType) bool { return t.Name == m.instanceType })
}

func (m machine) priceIn(catalog cloudprovider.Catalog) (price float64, sold bool) {
	offering, sold := lo.Find(m.typeIn(catalog).Offerings, func(o cloudprovider.Offering) bool {
		return o.Zone == m.zone && o.CapacityType == m.capacityType
	})
	return offering.Price, sold
}
