package launch

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/command"
	"github.com/dovetail/dovetail/consolidation/internal/refusal"
	"github.com/dovetail/dovetail/consolidation/internal/snapshot"
)

// SpotRules say which capacity types may replace a set of nodes.
type SpotRules struct {
	Any, All bool           // of the nodes are spot
	Filling  bool           // a launch is wanted for the commitment that covers it
	Closed   *snapshot.Pool // a pool of one of them that does not allow spot-to-spot
}

func SpotRulesFor(s *snapshot.Snapshot, d *command.Draft) (rules SpotRules) {
	if !d.Method.Consolidates() {
		return rules
	}
	rules.All, rules.Filling = true, d.Filling
	for _, n := range d.Nodes {
		rules.Any, rules.All = rules.Any || n.Spot, rules.All && n.Spot
		if n.Spot && rules.Closed == nil && !n.Pool.SpotToSpot(s.SpotToSpot) {
			rules.Closed = n.Pool
		}
	}
	return rules
}

// SpotToSpot reports whether a spot node may give way to another.
func (s SpotRules) SpotToSpot() bool { return s.Any && s.Closed == nil }

// considers reports whether the offer's tier is looked at. Spot nodes alone give way
// only to spot, or to what is paid for already: otherwise a passing rise in its price would move them off it for good.
func (s SpotRules) considers(o *snapshot.Offer) bool {
	return !s.All || o.Tier == snapshot.Spot || o.Pool.NoSpot || s.Filling && o.Cover != nil
}

func (s SpotRules) Permits(o *snapshot.Offer) bool {
	return s.considers(o) && (o.Tier != snapshot.Spot || s.Closed == nil)
}

func (s SpotRules) refuses(o *snapshot.Offer) *refusal.Refusal {
	switch {
	case s.Permits(o):
		return nil
	case o.Tier == snapshot.Spot:
		return o.Missed(refusal.New(refusal.SpotToSpotDisabled, "spot %s is cheaper, but spot-to-spot consolidation is off for NodePool %s", o, s.Closed.Name))
	}
	return refusal.New(refusal.Stale, "spot nodes may not be replaced by %s", snapshot.CapacityTypes[o.Tier])
}

// needsFloor reports whether a launch from the offer's tier must have a choice of many types.
func (s SpotRules) needsFloor(c *command.Command, o *snapshot.Offer) bool {
	return o.Tier == snapshot.Spot && s.Any && !c.Shrinks()
}

func belowFloor(s *snapshot.Snapshot, found int, nearest *snapshot.Offer) *refusal.Refusal {
	return nearest.Missed(refusal.New(refusal.SpotFlexibility, "needs %d cheaper spot types, found %d", s.MinSpotTypes, found))
}

// cutToFloor keeps the cheapest types that reach the floor. A cloud picks spot
// for capacity as much as for price; if it could launch the 16th cheapest, that
// node would have 15 cheaper types, and be replaced again, and so on down.
//
// A type counts at its dearest in the zones, and the zones are all that the
// pods allow, so that no choice of zone can undo that either.
func (q *request) cutToFloor(valid []*snapshot.Offer) (command.LaunchSet, *refusal.Refusal) {
	from := valid[0].LabelSet
	var zones []string
	// Without volumes, one offer speaks for all of its kind and zone.
	for _, o := range lo.Ternary(q.volumes == nil, from.SpotSamples, from.Tiers[snapshot.Spot]) {
		if !slices.Contains(zones, o.Zone) && (from.Pool.OwnTypesOnly() || q.Model.OptionAttaches(o.Option, q.volumes) && q.suits(o)) {
			zones = append(zones, o.Zone)
		}
	}
	types := q.completeTypes(valid, zones)
	slices.SortStableFunc(types, func(a, b []*snapshot.Offer) int { return cmp.Compare(a[len(a)-1].Cost, b[len(b)-1].Cost) })
	if len(types) < q.MinSpotTypes {
		return command.LaunchSet{}, belowFloor(q.Snapshot, len(types), valid[0])
	}
	return takeTypes(types, q.MinSpotTypes)
}
