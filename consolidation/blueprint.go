package consolidation

import (
	"cmp"
	"maps"
	"slices"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/internal/nodelabel"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// blueprint says where the labels of a pool's new nodes come from.
type blueprint struct {
	// decided holds the keys of its requirements whose value the catalog gives.
	decided map[string]bool
	// custom holds the values chosen for keys that are the operator's own.
	custom map[string]string
	// assumed is custom, plus a value for each other key that only the requirements speak of.
	assumed map[string]string
	// byOffering holds the keys whose value may differ between the offerings of one type.
	byOffering map[string]bool
}

func stableKey(key string) string { return nodelabel.Stable(key) }

func (p *pool) drawBlueprint() {
	p.byOffering = map[string]bool{scheduling.LabelZone: true, nodepool.LabelCapacityType: true, cloudprovider.LabelReservationID: true}
	for t := range p.types {
		for o := range p.types[t].Offerings {
			if labels := p.types[t].Offerings[o].Labels; len(labels) > 0 {
				for key := range labels {
					p.byOffering[key] = true
				}
			}
		}
	}
	p.decided = map[string]bool{}
	for _, req := range p.Template.Requirements {
		key := stableKey(req.Key)
		sets := func(t cloudprovider.InstanceType) bool { _, ok := t.Labels[key]; return ok }
		_, templated := p.Template.Labels[key]
		if templated || p.byOffering[key] || key == scheduling.LabelInstanceType || key == nodepool.LabelNodePool || slices.ContainsFunc(p.types, sets) {
			p.decided[req.Key] = true
		}
	}
	p.custom, p.assumed = nodelabel.Custom(&p.NodePool, p.decided), map[string]string{}
	for _, req := range p.Template.Requirements {
		if !p.decided[req.Key] && req.Operator == scheduling.In {
			if value, ok := p.Template.Requirements.Allowed(req.Key).Pick(); ok {
				p.assumed[req.Key] = value
			}
		}
	}
	maps.Copy(p.assumed, p.custom)
}

// catalogLabel returns a label as the catalog gives it. The offering may be nil if the key is not in byOffering.
func catalogLabel(t *cloudprovider.InstanceType, o *cloudprovider.Offering, key string) (string, bool) {
	if o != nil {
		switch key {
		case scheduling.LabelZone:
			return o.Zone, o.Zone != ""
		case nodepool.LabelCapacityType:
			return string(capacityTypeOf(o)), true
		case cloudprovider.LabelReservationID:
			return o.ReservationID, o.CapacityType == cloudprovider.Reserved
		}
		if value, ok := o.Labels[key]; ok {
			return value, true
		}
	}
	if key == scheduling.LabelInstanceType {
		return t.Name, true
	}
	value, ok := t.Labels[key]
	return value, ok
}

// label returns a decided label of the node that a launch becomes.
func (p *pool) label(t *cloudprovider.InstanceType, o *cloudprovider.Offering, key string) (string, bool) {
	if key == nodepool.LabelNodePool {
		return p.Name, true
	}
	if value, ok := catalogLabel(t, o, key); ok {
		return value, true
	}
	value, ok := p.Template.Labels[key]
	return value, ok
}

// newNode returns the node that a launch becomes.
func (p *pool) newNode(name string, t *cloudprovider.InstanceType, o *cloudprovider.Offering) scheduling.Node {
	n := cloudprovider.NewNode(name, &p.NodePool, t, o)
	for key := range p.decided {
		if _, ok := p.label(t, o, stableKey(key)); !ok {
			delete(n.Labels, key)
		}
	}
	for key, value := range p.assumed {
		if _, ok := n.Labels[key]; !ok {
			n.Labels[key] = value
		}
	}
	return n
}

// sieve tests launches against those of a pool's requirements and template
// labels that depend on the type alone, or against the others.
type sieve struct {
	pool         *pool
	requirements scheduling.Requirements
	labels       []string
	scratch      map[string]string
}

func (p *pool) sieves() (types, offerings *sieve) {
	types, offerings = &sieve{pool: p, scratch: map[string]string{}}, &sieve{pool: p, scratch: map[string]string{}}
	of := func(key string) *sieve {
		if p.byOffering[key] {
			return offerings
		}
		return types
	}
	for _, req := range p.Template.Requirements {
		if p.decided[req.Key] {
			req.Key = stableKey(req.Key)
			of(req.Key).requirements = append(of(req.Key).requirements, req)
		}
	}
	for key := range p.Template.Labels {
		of(stableKey(key)).labels = append(of(stableKey(key)).labels, key)
	}
	return types, offerings
}

func (s *sieve) passes(t *cloudprovider.InstanceType, o *cloudprovider.Offering) bool {
	for i := range s.requirements {
		req := &s.requirements[i]
		value, ok := s.pool.label(t, o, req.Key)
		switch {
		case !ok:
			ok = req.Matches(nil)
		case req.Operator == scheduling.In:
			ok = slices.Contains(req.Values, value)
		default:
			s.scratch[req.Key] = value
			ok = req.Matches(s.scratch)
		}
		if !ok {
			return false
		}
	}
	for _, key := range s.labels {
		if value, ok := catalogLabel(t, o, stableKey(key)); ok && value != s.pool.Template.Labels[key] {
			return false
		}
	}
	return true
}

func capacityTypeOf(o *cloudprovider.Offering) cloudprovider.CapacityType {
	return cmp.Or(o.CapacityType, cloudprovider.OnDemand)
}

// offeringOf finds what a node with these labels was launched as, whether or not that can still be bought.
func (l *typeList) offeringOf(labels map[string]string) (*cloudprovider.InstanceType, *cloudprovider.Offering) {
	return l.find(Launch{
		InstanceType:  cmp.Or(labels[scheduling.LabelInstanceType], labels["beta.kubernetes.io/instance-type"]),
		Zone:          cmp.Or(labels[scheduling.LabelZone], labels["failure-domain.beta.kubernetes.io/zone"]),
		CapacityType:  cloudprovider.CapacityType(labels[nodepool.LabelCapacityType]),
		ReservationID: labels[cloudprovider.LabelReservationID],
	})
}

func (l *typeList) find(launch Launch) (t *cloudprovider.InstanceType, found *cloudprovider.Offering) {
	if t = l.byName[launch.InstanceType]; t == nil {
		return nil, nil
	}
	for i := range t.Offerings {
		o := &t.Offerings[i]
		if o.Zone == launch.Zone && capacityTypeOf(o) == cmp.Or(launch.CapacityType, cloudprovider.OnDemand) &&
			(found == nil || o.ReservationID == launch.ReservationID) {
			found = o
		}
	}
	return t, found
}

func capacityOf(t *cloudprovider.InstanceType) scheduling.Resources {
	if t.Capacity == nil {
		return t.Allocatable
	}
	return t.Capacity
}
