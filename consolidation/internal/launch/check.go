package launch

import (
	"cmp"
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation/internal/command"
	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/ledger"
	"github.com/dovetail/dovetail/consolidation/internal/market"
	"github.com/dovetail/dovetail/consolidation/internal/outlook"
	"github.com/dovetail/dovetail/consolidation/internal/refusal"
	"github.com/dovetail/dovetail/consolidation/internal/snapshot"
	"github.com/dovetail/dovetail/internal/words"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// Check applies the rules on replacements to a command that has its launches.
func Check(l *ledger.Ledger, c *command.Command) *refusal.Refusal {
	spot := SpotRulesFor(l.Snapshot, &c.Draft)
	for bin, set := range c.Launches {
		room, why := limitRoom(l, c, set.Pool, bin, nil)
		if why != nil {
			return why
		}
		for _, o := range set.Offers {
			if !inStock(l, c.Launches[:bin], o.Type, o.Offering) {
				return refusal.New(refusal.Stale, "reservation %s is used up", o.ReservationID)
			}
			if why := cmp.Or(overLimit(o, room), spot.refuses(o), taken(l, c, o)); why != nil {
				return why
			}
		}
		if why := cmp.Or(varietyRefusal(l.Snapshot, c, set), podRefusal(l.Snapshot, c, bin)); why != nil {
			return why
		}
	}
	return NoSaving(l.Outlook, c)
}

// NoSaving refuses a consolidating command whose dearest launches would not lower the bill.
func NoSaving(o *outlook.Outlook, c *command.Command) *refusal.Refusal {
	if !c.Method.Consolidates() || c.Replacements() == 0 || o.WorstSavings(c) > 0 {
		return nil
	}
	relief := o.Worth(c.Removal())
	return refusal.New(refusal.NotCheaper, "the replacements may cost %s, and the nodes cost %s", relief-o.WorstSavings(c), relief)
}

// taken refuses a launch that a waiting pod would get to before the command's pods do.
func taken(l *ledger.Ledger, c *command.Command, o *snapshot.Offer) *refusal.Refusal {
	p, found := l.Taker(o)
	if !found || c.Evictions() == 0 {
		return nil
	}
	return o.Missed(refusal.OfPod(refusal.Nominated, l.Model.Pod(p), "is waiting for room, and would take that of a new %s first", o.Type.Name))
}

// varietyRefusal applies the spot floor and minValues.
func varietyRefusal(s *snapshot.Snapshot, c *command.Command, set command.LaunchSet) *refusal.Refusal {
	types := byType(set.Offers)
	if SpotRulesFor(s, &c.Draft).needsFloor(c, set.Cheapest()) && len(types) < s.MinSpotTypes {
		return belowFloor(s, len(types), set.Cheapest())
	}
	_, why := typesForMinValues(types)
	return why
}

// podRefusal names a pod of the bin that one of its launches would not take. The gate's filters see only the cheapest.
func podRefusal(s *snapshot.Snapshot, c *command.Command, bin int) *refusal.Refusal {
	set, pods := c.Launches[bin], c.PodsOn(bin)
	volumes := s.Model.VolumeDemand(pods)
	if !lo.EveryBy(set.Offers, func(o *snapshot.Offer) bool { return s.Model.OptionAttaches(o.Option, volumes) }) {
		return NoHome(s, pods[0])
	}
	for _, p := range pods {
		if !lo.EveryBy(set.Kinds[1:], func(o *snapshot.Offer) bool { return Takes(s.Model, c, o.Kind, p) }) {
			return NoHome(s, p)
		}
	}
	return nil
}

// Takes reports whether the command may send the pod to an empty node of the kind.
func Takes(m *fit.Model, c *command.Command, k fit.KindID, p fit.PodID) bool {
	return m.KindAdmits(k, p) && (!c.Braked() || m.KindPleases(k, p))
}

// inStock reports whether the offering can be had, after what a command's earlier replacements may use.
func inStock(l *ledger.Ledger, earlier []command.LaunchSet, t *cloudprovider.InstanceType, o *cloudprovider.Offering) bool {
	wanted, reserved := market.ReservationOf(t, o)
	return !reserved || l.Stock(t, o) > lo.CountBy(earlier, func(set command.LaunchSet) bool {
		return slices.ContainsFunc(set.Offers, func(used *snapshot.Offer) bool {
			return wanted == lo.T2(market.ReservationOf(used.Type, used.Offering)).A
		})
	})
}

// limitRoom is what one replacement may take of the pool's limits, leaving the command's others their share.
// It leaves out those that no launch could break.
func limitRoom(l *ledger.Ledger, c *command.Command, p *snapshot.Pool, bin int, later []fit.Bin) (scheduling.Resources, *refusal.Refusal) {
	room, why := l.LimitRoom(p, c.Nodes)
	if room == nil {
		return nil, why
	}
	for _, set := range c.Launches[:bin] {
		if set.Pool == p {
			ledger.Charge(p, room, set.Largest(), -1)
		}
	}
	for _, b := range later {
		if o := l.Offers[b.Option]; o.Pool == p {
			ledger.Charge(p, room, market.Capacity(o.Type), -1)
		}
	}
	maps.DeleteFunc(room, func(name scheduling.ResourceName, left int64) bool { return left >= p.Largest[name] })
	return room, nil
}

// exceeds returns the first limit that one more node of the offer would break, or "".
func exceeds(o *snapshot.Offer, room scheduling.Resources) (broken scheduling.ResourceName) {
	for name, left := range room {
		if lo.Ternary(name == nodepool.Nodes, 1, market.Capacity(o.Type)[name]) > max(left, 0) && (broken == "" || name < broken) {
			broken = name
		}
	}
	return broken
}

// WithinLimits returns the test for an offer of which its pool's limits allow one more.
func WithinLimits(l *ledger.Ledger) func(*snapshot.Offer) bool {
	rooms := lo.Map(l.Pools, func(p *snapshot.Pool, _ int) scheduling.Resources { return lo.T2(l.LimitRoom(p, nil)).A })
	return func(o *snapshot.Offer) bool { return exceeds(o, rooms[o.Pool.Index]) == "" }
}

func overLimit(o *snapshot.Offer, room scheduling.Resources) *refusal.Refusal {
	switch p, name := o.Pool, exceeds(o, room); {
	case name == "":
		return nil
	case name == nodepool.Nodes && p.MaxSize() != nil:
		return o.Missed(refusal.New(refusal.PoolLimit, "%s would take node group %s over its maximum of %s",
			o.Type.Name, p.Name, words.Plural(p.Limits[name], "node")))
	default:
		return o.Missed(refusal.New(refusal.PoolLimit, "%s would take NodePool %s over its limit of %s %s",
			o.Type.Name, p.Name, scheduling.FormatAmount(name, p.Limits[name]), name))
	}
}

// Resolve returns the offers that a saved replacement lists. With a refusal they may be too few, or none.
func Resolve(l *ledger.Ledger, p *snapshot.Pool, rep snapshot.Replacement) ([]*snapshot.Offer, *refusal.Refusal) {
	custom, _ := p.Custom(rep.Labels)
	from := p.LabelSetOf(custom)
	if from == nil {
		return nil, refusal.New(refusal.Stale, "replacement %s has labels that NodePool %s no longer allows", rep.Name, p.Name)
	}
	offers := from.Offers()
	if p.OwnTypesOnly() {
		rep.Zones = command.ZonesOf(offers)
	}
	types := lo.Keyify(lo.Compact(lo.Map(rep.InstanceTypes, func(name string, _ int) *cloudprovider.InstanceType { return p.Type(name) })))
	offers = slices.DeleteFunc(offers, func(o *snapshot.Offer) bool {
		return !lo.HasKey(types, o.Type) || !slices.Contains(rep.CapacityTypes, snapshot.CapacityTypes[o.Tier]) ||
			!slices.Contains(rep.Zones, o.Zone) || !l.InStock(o)
	})
	switch {
	case len(offers) < lo.SumBy(lo.Keys(types), func(t *cloudprovider.InstanceType) int {
		return countOnSale(l, nil, t, rep.Zones, rep.CapacityTypes...)
	}):
		return offers, refusal.New(refusal.Stale, "replacement %s lists a launch that NodePool %s no longer allows", rep.Name, p.Name)
	case len(offers) == 0:
		return nil, refusal.New(refusal.Stale, "no launch that replacement %s lists is available", rep.Name)
	}
	return offers, nil
}
