package karpenter

import (
	"context"

	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	kcloud "sigs.k8s.io/karpenter/pkg/cloudprovider"
	kscheduling "sigs.k8s.io/karpenter/pkg/scheduling"
	"sigs.k8s.io/karpenter/pkg/utils/resources"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/scheduling"
)

// provider is a cloud whose instance types cost nothing to list.
type provider struct {
	kcloud.CloudProvider // nil: deciding launches nothing

	types   map[string][]*kcloud.InstanceType // by pool
	classes []status.Object
}

func newProvider(cluster consolidation.Cluster) *provider {
	kcloud.ReservationIDLabel = cloudprovider.LabelReservationID
	v1.WellKnownLabels.Insert(cloudprovider.LabelReservationID)

	p := &provider{types: map[string][]*kcloud.InstanceType{}}
	// Pools that have the very same list of types share its conversion, and so its memory.
	converted := map[*cloudprovider.InstanceType][]*kcloud.InstanceType{}
	classes := sets.New[schema.GroupVersionKind]()
	for i := range cluster.NodePools {
		pool := &cluster.NodePools[i]
		if types := cloudprovider.ApplyOverlays(cluster.Catalog.For(pool.Name), pool, cluster.Overlays); len(types) > 0 {
			if converted[&types[0]] == nil {
				converted[&types[0]] = instanceTypesOf(types)
			}
			p.types[pool.Name] = converted[&types[0]]
		}
		class := nodeClassOf(pool)
		classes.Insert(schema.GroupVersionKind{Group: class.Group, Version: "v1", Kind: class.Kind})
	}
	for kind := range classes {
		class := nodeClass{&unstructured.Unstructured{}}
		class.SetGroupVersionKind(kind)
		p.classes = append(p.classes, class)
	}
	return p
}

// GetInstanceTypes implements Karpenter's CloudProvider.
func (p *provider) GetInstanceTypes(_ context.Context, pool *v1.NodePool) ([]*kcloud.InstanceType, error) {
	return p.types[pool.Name], nil
}

// GetSupportedNodeClasses implements Karpenter's CloudProvider. It claims every pool of the cluster.
func (p *provider) GetSupportedNodeClasses() []status.Object { return p.classes }

// nodeClass is there for its group and kind alone.
type nodeClass struct{ *unstructured.Unstructured }

func (nodeClass) GetConditions() []status.Condition { return nil }
func (nodeClass) SetConditions([]status.Condition)  {}
func (c nodeClass) StatusConditions(opts ...status.ForOption) status.ConditionSet {
	return status.NewReadyConditions().For(c, opts...)
}

// instanceTypesOf describes the types as Karpenter's AWS provider does: every label key
// of the catalog is well known, and a type that lacks one says that it does not exist.
func instanceTypesOf(types []cloudprovider.InstanceType) []*kcloud.InstanceType {
	keys := sets.New[string]()
	for _, t := range types {
		keys.Insert(lo.Keys(t.Labels)...)
		for _, o := range t.Offerings {
			v1.WellKnownLabels.Insert(lo.Keys(o.Labels)...)
		}
	}
	v1.WellKnownLabels.Insert(keys.UnsortedList()...)
	return lo.Map(types, func(t cloudprovider.InstanceType, _ int) *kcloud.InstanceType { return instanceTypeOf(t, keys) })
}

func instanceTypeOf(t cloudprovider.InstanceType, keys sets.Set[string]) *kcloud.InstanceType {
	offerings := kcloud.Offerings(lo.Map(t.Offerings, func(o cloudprovider.Offering, _ int) *kcloud.Offering { return offeringOf(o) }))
	requirements := kscheduling.NewLabelRequirements(t.Labels)
	for key := range keys.Difference(sets.KeySet(t.Labels)) {
		requirements.Add(kscheduling.NewRequirement(key, corev1.NodeSelectorOpDoesNotExist))
	}
	onSale := func(key string) *kscheduling.Requirement {
		values := lo.Map(offerings.Available(), func(o *kcloud.Offering, _ int) string { return o.Requirements.Get(key).Any() })
		return kscheduling.NewRequirement(key, corev1.NodeSelectorOpIn, values...)
	}
	requirements.Add(
		kscheduling.NewRequirement(corev1.LabelInstanceTypeStable, corev1.NodeSelectorOpIn, t.Name),
		onSale(corev1.LabelTopologyZone),
		onSale(v1.CapacityTypeLabelKey),
	)
	capacity := resourceListOf(lo.Assign(t.Allocatable, t.Capacity))
	return &kcloud.InstanceType{
		Name:         t.Name,
		Requirements: requirements,
		Offerings:    offerings,
		Capacity:     capacity,
		Overhead:     &kcloud.InstanceTypeOverhead{KubeReserved: resources.Subtract(capacity, resourceListOf(t.Allocatable))},
	}
}

func offeringOf(o cloudprovider.Offering) *kcloud.Offering {
	labels := lo.Assign(o.Labels, map[string]string{
		corev1.LabelTopologyZone: o.Zone,
		v1.CapacityTypeLabelKey:  string(lo.CoalesceOrEmpty(o.CapacityType, cloudprovider.OnDemand)),
	})
	if o.CapacityType == cloudprovider.Reserved {
		labels[cloudprovider.LabelReservationID] = o.ReservationID
	}
	return &kcloud.Offering{
		Requirements:        kscheduling.NewLabelRequirements(labels),
		Price:               o.Price,
		Available:           o.Launchable(),
		ReservationCapacity: o.Remaining,
	}
}

func resourceListOf(amounts scheduling.Resources) corev1.ResourceList {
	return lo.MapEntries(amounts, func(name scheduling.ResourceName, amount int64) (corev1.ResourceName, resource.Quantity) {
		if name == scheduling.CPU {
			return corev1.ResourceCPU, *resource.NewMilliQuantity(amount, resource.DecimalSI)
		}
		return corev1.ResourceName(name), *resource.NewQuantity(amount, resource.BinarySI)
	})
}
