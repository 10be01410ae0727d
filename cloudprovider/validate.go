package cloudprovider

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/dovetail/dovetail/scheduling"
)

// Validate reports the catalog's first fault, and names the instance type and the field.
// An empty catalog is valid: it prices nothing and launches nothing.
func (c Catalog) Validate() error {
	if err := validateTypes(c.InstanceTypes); err != nil {
		return err
	}
	for pool, types := range c.distinctPoolLists() {
		if err := validateTypes(types); err != nil {
			return fmt.Errorf("pool %q: %w", pool, err)
		}
	}
	return nil
}

// distinctPoolLists yields the lists in ByPool in order of pool, but a list that pools share only once.
func (c Catalog) distinctPoolLists() iter.Seq2[string, []InstanceType] {
	return func(yield func(string, []InstanceType) bool) {
		longest := map[*InstanceType]int{}
		for _, pool := range slices.Sorted(maps.Keys(c.ByPool)) {
			types := c.ByPool[pool]
			if len(types) == 0 || longest[&types[0]] >= len(types) {
				continue
			}
			longest[&types[0]] = len(types)
			if !yield(pool, types) {
				return
			}
		}
	}
}

func validateTypes(types []InstanceType) error {
	names := make(map[string]bool, len(types))
	for i := range types {
		t := &types[i]
		if t.Name == "" {
			return fmt.Errorf("instanceTypes[%d].name: is empty", i)
		}
		if names[t.Name] {
			return fmt.Errorf("instance type %q: name: is listed twice", t.Name)
		}
		names[t.Name] = true
		if err := t.validate(); err != nil {
			return fmt.Errorf("instance type %q: %w", t.Name, err)
		}
	}
	return nil
}

func (t *InstanceType) validate() error {
	if err := t.Capacity.Validate(); err != nil {
		return fmt.Errorf("capacity.%w", err)
	}
	if err := t.Allocatable.Validate(); err != nil {
		return fmt.Errorf("allocatable.%w", err)
	}
	if _, ok := t.Allocatable[scheduling.Pods]; !ok {
		return errors.New("allocatable.pods: is missing, so no pod would fit")
	}
	if len(t.VolumeLimits) > 0 {
		for _, driver := range slices.Sorted(maps.Keys(t.VolumeLimits)) {
			if t.VolumeLimits[driver] < 0 {
				return fmt.Errorf("volumeLimits[%s]: %d is negative", driver, t.VolumeLimits[driver])
			}
		}
	}
	for i := range t.Offerings {
		if err := t.Offerings[i].validate(); err != nil {
			return fmt.Errorf("offerings[%d].%w", i, err)
		}
	}
	if first, second, found := repeatedOffering(t.Offerings); found {
		o := &t.Offerings[second]
		return fmt.Errorf("offerings[%d]: %s in zone %q is also offerings[%d]", second, o.capacityType(), o.Zone, first)
	}
	return nil
}

func (o *Offering) validate() error {
	switch kind := o.capacityType(); {
	case kind != OnDemand && kind != Spot && kind != Reserved:
		return fmt.Errorf("capacityType: %q is not on-demand, spot or reserved", kind)
	case !validPrice(o.Price):
		return fmt.Errorf("price: %v is not between 0 and %d", o.Price, MaxPrice)
	case o.Remaining < 0:
		return fmt.Errorf("remaining: %d is negative", o.Remaining)
	case kind == Reserved && o.ReservationID == "":
		return errors.New("reservationID: is missing from a reserved offering")
	}
	return nil
}

// validPrice is false for NaN too.
func validPrice(price float64) bool { return price >= 0 && price <= MaxPrice }

func (o *Offering) capacityType() CapacityType {
	if o.CapacityType == "" {
		return OnDemand
	}
	return o.CapacityType
}

type offeringKey struct {
	zone, reservation string
	capacityType      CapacityType
}

func repeatedOffering(offerings []Offering) (first, second int, found bool) {
	seen := make(map[offeringKey]int, len(offerings)) // on the stack, for the usual few
	for i := range offerings {
		o := &offerings[i]
		key := offeringKey{zone: o.Zone, capacityType: o.capacityType()}
		if key.capacityType == Reserved {
			key.reservation = o.ReservationID
		}
		if earlier, ok := seen[key]; ok {
			return earlier, i, true
		}
		seen[key] = i
	}
	return 0, 0, false
}
