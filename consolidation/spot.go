package consolidation

import (
	"cmp"
	"slices"

	"github.com/samber/lo"
)

// spotRules say which capacity types may replace a set of nodes.
type spotRules struct {
	any, all bool  // of the nodes are spot
	closed   *pool // a pool of one of them that does not allow spot-to-spot
}

func (r *run) spotRulesFor(d *draft) spotRules {
	if !d.method.consolidates() {
		return spotRules{}
	}
	rules := spotRules{all: true}
	for _, n := range d.nodes {
		rules = r.spotRulesWith(rules, n)
	}
	return rules
}

func (r *run) spotRulesWith(rules spotRules, n *node) spotRules {
	rules.any, rules.all = rules.any || n.spot, rules.all && n.spot
	if n.spot && rules.closed == nil && !n.pool.SpotToSpot(r.SpotToSpot) {
		rules.closed = n.pool
	}
	return rules
}

// considers reports whether the shelf is looked at. Spot nodes alone give way
// only to spot: otherwise a passing rise in its price would move them off it for good.
func (s spotRules) considers(p *pool, shelf int) bool {
	return !s.all || shelf == spotShelf || p.noSpot
}

func (s spotRules) permits(o *offer) bool {
	return s.considers(o.pool, int(o.shelf)) && (o.shelf != spotShelf || s.closed == nil)
}

func (s spotRules) gateRefusal(o *offer) *refusal {
	return refusef(CodeSpotToSpotDisabled, "spot %s is cheaper, but spot-to-spot consolidation is off for NodePool %s", o, s.closed.Name).near(o)
}

// needsFloor reports whether a launch from the shelf must have a choice of many types.
func (s spotRules) needsFloor(c *command, shelf int) bool {
	return shelf == spotShelf && s.any && !c.shrinks()
}

func (r *run) belowFloor(found int, nearest *offer) *refusal {
	return refusef(CodeSpotFlexibility, "needs %d cheaper spot types, found %d", r.MinSpotTypes, found).near(nearest)
}

// cutToFloor keeps the cheapest types that reach the floor. A cloud picks spot
// for capacity as much as for price; if it could launch the 16th cheapest, that
// node would have 15 cheaper types, and be replaced again, and so on down.
//
// A type counts at its dearest in the zones, and the zones are all that the
// pods allow, so that no choice of zone can undo that either.
func (q *request) cutToFloor(from *line, valid []*offer) (launchSet, *refusal) {
	var zones []string
	// Without volumes, one offer speaks for all of its kind and zone.
	for _, o := range lo.Ternary(q.volumes == nil, from.spotOutlets, from.shelves[spotShelf]) {
		if !slices.Contains(zones, o.Zone) && (from.pool.OwnTypesOnly() || q.model.OptionAttaches(o.option, q.volumes) && q.suits(o)) {
			zones = append(zones, o.Zone)
		}
	}
	types := q.completeTypes(valid, zones)
	slices.SortStableFunc(types, func(a, b []*offer) int { return cmp.Compare(a[len(a)-1].price, b[len(b)-1].price) })
	if len(types) < q.MinSpotTypes {
		return launchSet{}, q.belowFloor(len(types), valid[0])
	}
	return from.pool.takeTypes(types, q.MinSpotTypes)
}
