package consolidation

import (
	"cmp"
	"slices"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation/internal/market"
)

// A replacement is a list of types and a list of zones, and every available
// offering in that grid must be a valid launch. This file fits such a grid
// inside a set of valid offers, which are of one shelf and in order of price.

// listTypes returns the widest grid that has the cheapest offer, or failing the pool's minValues, a grid of one zone.
func (q *request) listTypes(p *pool, valid []*offer) (launchSet, *refusal) {
	if p.OwnTypesOnly() {
		return q.listInEveryZone(p, valid)
	}
	zones := zonesOf(valid)
	lead := slices.DeleteFunc(slices.Clone(valid), func(o *offer) bool { return o.of != valid[0].of })
	widest := slices.DeleteFunc(slices.Clone(zones), func(zone string) bool {
		return q.onSale(valid[0], []string{zone}) != len(inZones(lead, []string{zone}))
	})
	grids, count := [][]string{widest, zones}, maxListedTypes
	if valid[0].shelf == reservedShelf {
		// Each reservation listed is held for the launch, so list few.
		grids, count = [][]string{{valid[0].Zone}, zones}, 1
	}
	for _, zone := range zones {
		grids = append(grids, []string{zone})
	}

	var closest *refusal
	for _, grid := range grids {
		if types := q.completeTypes(valid, grid); len(types) > 0 {
			l, why := p.takeTypes(types, count)
			if why == nil {
				return l, nil
			}
			closest = closer(closest, why)
		}
	}
	return launchSet{}, cmp.Or(closest, q.notCheaper(valid[0]))
}

// listInEveryZone is listTypes for a node group, whose cloud chooses the zone.
func (q *request) listInEveryZone(p *pool, valid []*offer) (launchSet, *refusal) {
	types := q.completeTypes(valid, zonesOf(valid[0].line.shelves[valid[0].shelf]))
	if len(types) == 0 {
		return launchSet{}, refusef(CodeCloudsZone, "%s would do in %s, but node group %s could launch it in another zone",
			valid[0], valid[0].Zone, p.Name).near(valid[0])
	}
	return p.takeTypes(types, maxListedTypes)
}

func zonesOf(offers []*offer) (zones []string) {
	for _, o := range offers {
		if !slices.Contains(zones, o.Zone) {
			zones = append(zones, o.Zone)
		}
	}
	slices.Sort(zones)
	return zones
}

func inZones(offers []*offer, zones []string) []*offer {
	return slices.DeleteFunc(slices.Clone(offers), func(o *offer) bool { return !slices.Contains(zones, o.Zone) })
}

// onSale counts the offerings that listing the offer's type and capacity type with these zones would permit.
func (q *request) onSale(o *offer, zones []string) (count int) {
	for i := range o.of.Offerings {
		other := &o.of.Offerings[i]
		if market.CapacityType(other) == capacityTypes[o.shelf] && other.Launchable() && slices.Contains(zones, other.Zone) &&
			(other.CapacityType != cloudprovider.Reserved || q.stockLeft(o.of, other) > 0) {
			count++
		}
	}
	return count
}

// completeTypes groups the offers in the zones by type, cheapest first, and keeps the types that have no invalid offering there.
func (q *request) completeTypes(valid []*offer, zones []string) (types [][]*offer) {
	place := map[int32]int{}
	for _, o := range inZones(valid, zones) {
		i, seen := place[o.typeID]
		if !seen {
			i, place[o.typeID] = len(types), len(types)
			types = append(types, make([]*offer, 0, len(zones)))
		}
		types[i] = append(types[i], o)
	}
	return slices.DeleteFunc(types, func(offers []*offer) bool { return len(offers) != q.onSale(offers[0], zones) })
}

// takeTypes takes the first count types, and more only if minValues needs more.
func (p *pool) takeTypes(types [][]*offer, count int) (launchSet, *refusal) {
	count = min(count, len(types))
	needed, why := p.typesForMinValues(types)
	if why != nil {
		return launchSet{}, why.near(types[0][0])
	}
	return newLaunchSet(p, slices.Concat(types[:max(count, needed)]...)), nil
}

// typesForMinValues returns how many of the types it takes to meet every minValues of the pool.
func (p *pool) typesForMinValues(types [][]*offer) (needed int, why *refusal) {
	for _, req := range p.Template.Requirements {
		if req.MinValues < 1 || !p.Decides(req.Key) {
			continue
		}
		values, taken := map[string]bool{}, 0
		for ; taken < len(types) && len(values) < req.MinValues; taken++ {
			for _, o := range types[taken] {
				if value, ok := p.Label(o.of, o.Offering, req.Key); ok {
					values[value] = true
				}
			}
		}
		if len(values) < req.MinValues {
			return 0, refusef(CodeMinValues, "NodePool %s needs %d values of %s in each launch, and the types that would do have %d",
				p.Name, req.MinValues, req.Key, len(values))
		}
		needed = max(needed, taken)
	}
	return needed, nil
}
