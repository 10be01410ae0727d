package plantest

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/internal/nodelabel"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// newNode returns the node that a pool gets when it buys an offering. A pool without a name gives an unmanaged one.
func newNode(name string, pool *nodepool.NodePool, it *cloudprovider.InstanceType, offering cloudprovider.Offering) scheduling.Node {
	labels := lo.Assign(it.Labels, offering.Labels, pool.Template.Labels, map[string]string{
		scheduling.LabelHostname:     name,
		scheduling.LabelInstanceType: it.Name,
		scheduling.LabelZone:         offering.Zone,
	})
	if pool.Name != "" {
		labels[nodepool.LabelNodePool] = pool.Name
		labels[nodepool.LabelCapacityType] = string(capacityType(offering))
	}
	if pool.Name != "" && !pool.IsGroup() {
		labels[nodepool.LabelRegistered] = "true"
		labels[nodepool.LabelInitialized] = "true"
	}
	if offering.ReservationID != "" {
		labels[cloudprovider.LabelReservationID] = offering.ReservationID
	}
	return scheduling.Node{
		Name:         name,
		UID:          "node-" + name,
		ProviderID:   "plantest://" + name,
		Labels:       labels,
		Annotations:  map[string]string{},
		Capacity:     lo.Assign(it.Allocatable, it.Capacity),
		Allocatable:  maps.Clone(it.Allocatable),
		VolumeLimits: maps.Clone(it.VolumeLimits),
		Taints:       slices.Clone(pool.Template.Taints),
	}
}

func capacityType(o cloudprovider.Offering) cloudprovider.CapacityType {
	return cmp.Or(o.CapacityType, cloudprovider.OnDemand)
}

// daemonPods returns the pods that the DaemonSets run on the node.
func daemonPods(sets []scheduling.DaemonSet, node *scheduling.Node) []scheduling.Pod {
	var pods []scheduling.Pod
	for _, set := range sets {
		pod := set.Template
		if !pod.Selects(asScheduled(node)) || !toleratesNode(&pod, node) {
			continue
		}
		pod.Namespace, pod.Name, pod.NodeName = set.Namespace, set.Name+"-"+node.Name, node.Name
		pod.Owner = scheduling.Owner{Kind: scheduling.KindDaemonSet, Name: set.Name}
		pods = append(pods, pod)
	}
	return pods
}

func toleratesNode(pod *scheduling.Pod, node *scheduling.Node) bool {
	return lo.EveryBy(node.Taints, func(taint scheduling.Taint) bool {
		return taint.Effect == scheduling.PreferNoSchedule || pod.Tolerates(taint)
	})
}

// asScheduled returns the node without the labels that a reader has made up for it.
func asScheduled(node *scheduling.Node) *scheduling.Node {
	madeUp := node.Annotations[nodelabel.AnnotationMadeUp]
	if madeUp == "" {
		return node
	}
	visible := *node
	visible.Labels = lo.OmitByKeys(node.Labels, strings.Split(madeUp, ","))
	return &visible
}
