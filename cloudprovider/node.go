package cloudprovider

import (
	"maps"
	"strings"

	"github.com/dovetail/dovetail/internal/nodelabel"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// launchLabels is about how many labels a launch adds of its own, aliases included.
const launchLabels = 16

// NewNode returns the ready, initialized node that a launch becomes. It does not check that
// the pool allows the launch. The node's labels are its own; it shares all else with the arguments.
//
// From weakest to strongest, the labels come from the pool's requirements on keys of the operator's own
// (the first allowed value), the node class, the type, the offering, the pool's template, and the launch
// itself: host name, pool, type, zone, capacity type and reservation. The beta and CSI labels
// then repeat the stable ones.
func NewNode(name string, pool *nodepool.NodePool, t *InstanceType, o *Offering) scheduling.Node {
	template := &pool.Template
	labels := make(map[string]string, len(t.Labels)+len(o.Labels)+len(template.Labels)+launchLabels)
	maps.Copy(labels, nodelabel.Custom(pool))
	if class := template.NodeClass; class.Group != "" {
		labels[class.Group+"/"+strings.ToLower(class.Kind)] = class.Name
	}
	maps.Copy(labels, t.Labels)
	maps.Copy(labels, o.Labels)
	maps.Copy(labels, template.Labels)
	for _, key := range launchKeys {
		if value := (launch{pool, t, o}).ownLabel(key); value != "" {
			labels[key] = value
		}
	}
	labels[scheduling.LabelHostname] = name
	labels[nodepool.LabelRegistered], labels[nodepool.LabelInitialized] = "true", "true"
	nodelabel.AddAliases(labels)

	capacity := t.Capacity
	if capacity == nil {
		capacity = t.Allocatable
	}
	return scheduling.Node{
		Name:         name,
		Labels:       labels,
		Annotations:  template.Annotations,
		Capacity:     capacity,
		Allocatable:  t.Allocatable,
		VolumeLimits: t.VolumeLimits,
		Taints:       template.Taints,
	}
}

// launch is an offering as a pool, which may be nil, would buy it. It answers for labels without building a node.
type launch struct {
	pool     *nodepool.NodePool
	of       *InstanceType
	offering *Offering
}

// launchKeys are the keys that ownLabel knows.
var launchKeys = [...]string{
	scheduling.LabelInstanceType, scheduling.LabelZone, nodepool.LabelCapacityType, nodepool.LabelNodePool, LabelReservationID,
}

func (l launch) ownLabel(key string) string {
	switch {
	case key == scheduling.LabelInstanceType:
		return l.of.Name
	case key == scheduling.LabelZone:
		return l.offering.Zone
	case key == nodepool.LabelCapacityType:
		return string(l.offering.capacityType())
	case key == nodepool.LabelNodePool && l.pool != nil:
		return l.pool.Name
	case key == LabelReservationID && l.offering.CapacityType == Reserved:
		return l.offering.ReservationID
	}
	return ""
}

func (l launch) label(key string) (value string, ok bool) {
	key = nodelabel.Stable(key)
	if value = l.ownLabel(key); value != "" {
		return value, true
	}
	if l.pool != nil {
		value, ok = l.pool.Template.Labels[key]
	}
	if !ok {
		value, ok = l.offering.Labels[key]
	}
	if !ok {
		value, ok = l.of.Labels[key]
	}
	return value, ok
}

func (l launch) meets(requirements scheduling.Requirements) bool {
	for _, r := range requirements {
		value, present := l.label(r.Key)
		if present && !r.Matches(map[string]string{r.Key: value}) || !present && !r.Matches(nil) {
			return false
		}
	}
	return true
}
