package launch

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation/internal/command"
	"github.com/dovetail/dovetail/consolidation/internal/ledger"
	"github.com/dovetail/dovetail/consolidation/internal/market"
	"github.com/dovetail/dovetail/consolidation/internal/refusal"
	"github.com/dovetail/dovetail/consolidation/internal/snapshot"
)

// A replacement is a list of types and a list of zones, and every available
// offering in that grid must be a valid launch. This file fits such a grid
// inside a set of valid offers, which are of one tier and in order of price.

// maxListedTypes is where Karpenter, too, cuts a launch request.
const maxListedTypes = 60

// listTypes returns the widest grid that has the cheapest offer, or failing the pool's minValues, a grid of one zone.
func (q *request) listTypes(valid []*snapshot.Offer) (none command.LaunchSet, closest *refusal.Refusal) {
	cheapest := valid[0]
	if p := cheapest.Pool; p.OwnTypesOnly() { // its cloud chooses the zone
		if types := q.completeTypes(valid, command.ZonesOf(cheapest.Tiers[cheapest.Tier])); len(types) > 0 {
			return takeTypes(types, maxListedTypes)
		}
		return none, cheapest.Missed(refusal.New(refusal.CloudsZone, "%s would do in %s, but node group %s could launch it in another zone",
			cheapest, cheapest.Zone, p.Name))
	}
	zones := command.ZonesOf(valid)
	lead := lo.Filter(valid, func(o *snapshot.Offer, _ int) bool { return o.Type == cheapest.Type })
	widest := lo.Filter(zones, func(zone string, _ int) bool {
		return q.onSale(cheapest, []string{zone}) == lo.CountBy(lead, func(o *snapshot.Offer) bool { return o.Zone == zone })
	})
	count := maxListedTypes
	if cheapest.Tier == snapshot.Reserved { // each reservation listed is held for the launch, so list few
		widest, count = []string{cheapest.Zone}, 1
	}
	for _, grid := range append([][]string{widest, zones}, lo.Chunk(zones, 1)...) {
		if types := q.completeTypes(valid, grid); len(types) > 0 {
			set, why := takeTypes(types, count)
			if why == nil {
				return set, nil
			}
			closest = refusal.Closer(closest, why)
		}
	}
	return none, cmp.Or(closest, q.notCheaper(cheapest))
}

// onSale counts the offerings that listing the offer's type and capacity type with these zones would permit.
func (q *request) onSale(o *snapshot.Offer, zones []string) int {
	return countOnSale(q.Ledger, q.command.Launches, o.Type, zones, snapshot.CapacityTypes[o.Tier])
}

func countOnSale(l *ledger.Ledger, earlier []command.LaunchSet, t *cloudprovider.InstanceType, zones []string,
	kinds ...cloudprovider.CapacityType) (count int) {
	for i := range t.Offerings {
		if o := &t.Offerings[i]; slices.Contains(kinds, market.CapacityType(o)) && o.Launchable() &&
			slices.Contains(zones, o.Zone) && inStock(l, earlier, t, o) {
			count++
		}
	}
	return count
}

// completeTypes groups the offers in the zones by type, cheapest first, and keeps the types that have no invalid offering there.
func (q *request) completeTypes(valid []*snapshot.Offer, zones []string) [][]*snapshot.Offer {
	types := byType(lo.Filter(valid, func(o *snapshot.Offer, _ int) bool { return slices.Contains(zones, o.Zone) }))
	return slices.DeleteFunc(types, func(offers []*snapshot.Offer) bool { return len(offers) != q.onSale(offers[0], zones) })
}

// byType groups offers of one pool, in the order in which the types come up. It is lo.PartitionBy without a map, or a slice for each type.
func byType(offers []*snapshot.Offer) [][]*snapshot.Offer {
	if len(offers) == 0 {
		return nil
	}
	groupOf, sizes := make([]int32, len(offers[0].Pool.Types)), make([]int, 1, len(offers)+1) // groups count from 1
	for _, o := range offers {
		if groupOf[o.TypeID] == 0 {
			groupOf[o.TypeID], sizes = int32(len(sizes)), append(sizes, 0)
		}
		sizes[groupOf[o.TypeID]]++
	}
	types, free := make([][]*snapshot.Offer, len(sizes)), make([]*snapshot.Offer, len(offers))
	for group, size := range sizes {
		types[group], free = free[:0:size], free[size:]
	}
	for _, o := range offers {
		types[groupOf[o.TypeID]] = append(types[groupOf[o.TypeID]], o)
	}
	return types[1:]
}

// takeTypes takes the first count types, and more only if minValues needs more.
func takeTypes(types [][]*snapshot.Offer, count int) (command.LaunchSet, *refusal.Refusal) {
	needed, why := typesForMinValues(types)
	if why != nil {
		return command.LaunchSet{}, why
	}
	return command.NewLaunchSet(slices.Concat(lo.Slice(types, 0, max(count, needed))...)...), nil
}

// typesForMinValues returns how many of the types it takes to meet every minValues of their pool.
func typesForMinValues(types [][]*snapshot.Offer) (needed int, why *refusal.Refusal) {
	p := types[0][0].Pool
	for _, req := range p.Template.Requirements {
		if req.MinValues < 1 || !p.Decides(req.Key) {
			continue
		}
		values, taken := map[string]bool{}, 0
		for ; taken < len(types) && len(values) < req.MinValues; taken++ {
			for _, o := range types[taken] {
				if value, ok := p.Label(o.Type, o.Offering, req.Key); ok {
					values[value] = true
				}
			}
		}
		if len(values) < req.MinValues {
			return 0, types[0][0].Missed(refusal.New(refusal.MinValues, "NodePool %s needs %d values of %s in each launch, and the types that would do have %d",
				p.Name, req.MinValues, req.Key, len(values)))
		}
		needed = max(needed, taken)
	}
	return needed, nil
}
