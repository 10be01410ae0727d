// Package launch knows which offerings may serve for a new node. Widen lists all that may,
// Resolve finds those that a saved command lists, and Check applies the rules to either.
package launch

import (
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/command"
	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/ledger"
	"github.com/dovetail/dovetail/consolidation/internal/market"
	"github.com/dovetail/dovetail/consolidation/internal/refusal"
	"github.com/dovetail/dovetail/consolidation/internal/snapshot"
	"github.com/dovetail/dovetail/internal/words"
)

// request is what one replacement of a command must be.
type request struct {
	*ledger.Ledger
	command *command.Command
	bin     int
	pods    []fit.PodID
	need    fit.Vector
	volumes []int32
	// cover, if set, is the one that every launch must have.
	cover *market.Cover
	// allowance is how much of the command's saving dearer launches than the suggested one may use up. All must cost less than the ceiling.
	allowance, ceiling market.Money
	spot               SpotRules
	// movesHold reports whether the command would work as this change. If nil, only the suggested domains are trusted.
	movesHold func(fit.Change) bool
	verdicts  map[fit.KindID]bool
}

// Widen gives the draft, for each of its bins, all the launches that may serve, or says why none may.
// With a nil movesHold it changes nothing even for a moment, and is safe for concurrent calls.
func Widen(l *ledger.Ledger, d command.Draft, movesHold func(fit.Change) bool) (*command.Command, *refusal.Refusal) {
	idle := IdleFor(l, &d)
	d.Filling = d.Filling || slices.ContainsFunc(d.Change.Bins, func(b fit.Bin) bool {
		o := l.Offers[b.Option]
		return idle.Discount(o.Cover, o.Cost, nil) > 0
	})
	c := &command.Command{Draft: d}
	c.Change.Bins = slices.Clone(c.Change.Bins)
	for bin := range c.Change.Bins {
		q := &request{Ledger: l, command: c, bin: bin, pods: c.PodsOn(bin), spot: SpotRulesFor(l.Snapshot, &d), movesHold: movesHold}
		q.need, q.volumes, q.verdicts = l.Model.Demand(q.pods), l.Model.VolumeDemand(q.pods), map[fit.KindID]bool{}
		q.need.Add(c.Slack[bin])
		set, why := q.launches()
		if why == nil && !q.suggestionHolds(set) {
			set, why = q.launches()
		}
		if why != nil {
			return nil, why
		}
		c.Launches, c.Change.Bins[bin] = append(c.Launches, set), set.Bin()
		if movesHold != nil {
			Narrow(l, c, bin, q.sparesOthers(set.Cheapest()))
		}
	}
	return c, nil
}

func (q *request) suggested() *snapshot.Offer { return q.Offers[q.command.Change.Bins[q.bin].Option] }

// suggestionHolds tries the suggested kind if it is listed but not the cheapest, since only then can the others do without it.
func (q *request) suggestionHolds(set command.LaunchSet) bool {
	k := q.suggested().Kind
	i := slices.IndexFunc(set.Kinds, func(o *snapshot.Offer) bool { return o.Kind == k })
	if i > 0 && q.movesHold != nil && q.command.AnyPod(q.Model.Topological) {
		q.verdicts[k] = q.movesHold(q.command.With(q.Model, q.bin, set.Kinds[i]))
		return q.verdicts[k]
	}
	return true
}

// launches puts a commitment before the pools' weights and the order of capacity types.
func (q *request) launches() (set command.LaunchSet, closest *refusal.Refusal) {
	for _, q.cover = range append(lo.Compact([]*market.Cover{q.coverWanted(q.suggested())}), nil) {
		q.setCeiling()
		q.spot.Filling = q.cover != nil
		set, why := q.fromPools()
		if why == nil {
			return set, nil
		}
		closest = refusal.Closer(closest, why)
	}
	return set, closest
}

// fromPools tries the heaviest pools first, and of equally heavy ones takes the cheapest.
func (q *request) fromPools() (best command.LaunchSet, closest *refusal.Refusal) {
	for _, p := range q.Pools {
		if best.Pool != nil && p.Weight < best.Pool.Weight {
			break
		}
		for _, from := range p.LabelSets {
			set, why := q.fromLabelSet(from)
			closest = refusal.Closer(closest, why)
			if set.Pool != nil && (best.Pool == nil || q.prefers(set, best)) {
				best = set
			}
		}
	}
	switch {
	case best.Pool != nil:
		return best, nil
	case closest != nil:
		return best, closest
	case len(q.pods) == 0:
		return best, refusal.New(refusal.Unschedulable, "no instance type can be launched for it")
	}
	return best, NoHome(q.Snapshot, q.pods[0])
}

// NoHome says that the pod fits nowhere. The details are added if that becomes the node's reason.
func NoHome(s *snapshot.Snapshot, p fit.PodID) *refusal.Refusal {
	return refusal.OfHomeless(refusal.Unschedulable, s.Model, p, "fits on no other node, %s",
		lo.Ternary(s.DeleteOnly, "and none may be launched", "nor with the other pods on one new node"))
}

// prefers takes the cheaper launches, and between label sets of one pool that cost the same, the suggested one.
func (q *request) prefers(set, other command.LaunchSet) bool {
	if a, b := set.Cheapest().Cost, other.Cheapest().Cost; a != b {
		return a < b
	}
	return set.Pool == other.Pool && set.Cheapest().LabelSet == q.suggested().LabelSet
}

// fromLabelSet returns the launches of the first tier that has any, and the closest refusal of those before it.
func (q *request) fromLabelSet(from *snapshot.LabelSet) (set command.LaunchSet, closest *refusal.Refusal) {
	admits := func(k fit.KindID) bool { return len(q.pods) == 0 || q.Model.KindAdmits(k, q.pods[0]) }
	if !q.command.BuysFrom(from.Pool) || !slices.ContainsFunc(from.Kinds, admits) {
		return set, nil
	}
	for _, offers := range from.Tiers {
		if set.Pool == nil && len(offers) > 0 && (q.cover != nil || q.spot.considers(offers[0])) {
			var why *refusal.Refusal
			set, why = q.fromTier(offers)
			closest = refusal.Closer(closest, why)
		}
	}
	return set, closest
}

// fromTier returns neither launches nor a refusal if none of the offers holds the pods.
func (q *request) fromTier(offers []*snapshot.Offer) (none command.LaunchSet, why *refusal.Refusal) {
	valid, why := q.affordable(offers)
	if len(valid) == 0 {
		return none, why
	}
	cheapest := valid[0]
	if why := q.spot.refuses(cheapest); why != nil {
		return none, why
	}
	room, why := limitRoom(q.Ledger, q.command, cheapest.Pool, q.bin, q.command.Change.Bins[q.bin+1:])
	if why != nil {
		return none, cheapest.Missed(why)
	}
	if valid = slices.DeleteFunc(valid, func(o *snapshot.Offer) bool { return exceeds(o, room) != "" }); len(valid) == 0 {
		return none, overLimit(cheapest, room)
	}
	cheapest = valid[0]
	if valid = slices.DeleteFunc(valid, func(o *snapshot.Offer) bool { return taken(q.Ledger, q.command, o) != nil }); len(valid) == 0 {
		return none, taken(q.Ledger, q.command, cheapest)
	}
	if q.spot.needsFloor(q.command, cheapest) {
		return q.cutToFloor(valid)
	}
	if set, why := q.listTypes(q.noWorseThan(valid)); why == nil {
		return set, nil
	}
	return q.listTypes(valid)
}

// affordable returns the offers that hold the pods for less than the ceiling. If there are none, it names the cheapest above it.
func (q *request) affordable(offers []*snapshot.Offer) (valid []*snapshot.Offer, why *refusal.Refusal) {
	ceiling := q.ceiling
	for _, o := range offers {
		if o.Cost >= ceiling && len(valid) > 0 {
			break
		}
		if !q.holds(o) || !q.suits(o) {
			continue
		}
		for _, n := range q.command.Nodes {
			if q.command.BelowOwnTypes && n.InstanceType != nil && n.InstanceType.Name == o.Type.Name && n.Price < ceiling {
				ceiling = n.Price
				valid = slices.DeleteFunc(valid, func(v *snapshot.Offer) bool { return v.Cost >= ceiling })
			}
		}
		if o.Cost < ceiling {
			valid = append(valid, o)
		} else if len(valid) == 0 {
			return nil, q.notCheaper(o)
		}
	}
	return valid, nil
}

func (q *request) notCheaper(o *snapshot.Offer) *refusal.Refusal {
	return o.Missed(refusal.New(refusal.NotCheaper, "%s %s no room on other nodes, and the cheapest node that would do, %s, is no saving on %s",
		words.Plural(len(q.pods), "pod"), lo.Ternary(len(q.pods) == 1, "has", "have"), o, q.relief()))
}

func (q *request) holds(o *snapshot.Offer) bool {
	if q.cover != nil && o.Cover != q.cover || !o.Room.Holds(q.need) || !q.Model.OptionAttaches(o.Option, q.volumes) {
		return false
	}
	for d, keep := range q.Model.OptionHeadroom(o.Option) {
		if o.Room[d]-q.need[d] < keep && q.command.Braked() {
			return false
		}
	}
	return inStock(q.Ledger, q.command.Launches, o.Type, o.Offering) && q.command.Permits(o)
}

// suits reports whether the command would work with a node of the offer's kind.
func (q *request) suits(o *snapshot.Offer) bool {
	verdict, known := q.verdicts[o.Kind]
	if !known {
		verdict = q.kindSuits(o)
		q.verdicts[o.Kind] = verdict
	}
	return verdict
}

func (q *request) kindSuits(o *snapshot.Offer) bool {
	c, m, suggested := q.command, q.Model, q.suggested().Kind
	// Where kube-scheduler chooses, any pod of the command may come to depend on this node.
	shared := q.Predicts && !c.Change.SelfContained()
	switch {
	case !lo.EveryBy(q.pods, func(p fit.PodID) bool { return Takes(m, c, o.Kind, p) }):
		return false
	case o.Kind == suggested:
		return true
	case shared && c.AnyPod(func(p fit.PodID) bool { return m.KindAdmits(suggested, p) && !m.KindAdmits(o.Kind, p) }):
		return false
	case !c.AnyPod(m.Topological):
		return true
	case (shared || len(c.Change.Bins) > 1 || q.movesHold == nil) && !m.SameDomains(o.Kind, suggested) && c.AnyPod(m.Zonal):
		return false // each bin is tried with the others as they are, which says nothing of two changing zone at once
	}
	return q.movesHold == nil || q.movesHold(c.With(m, q.bin, o))
}

// noWorseThan drops the offers that would give less than the cheapest promises:
// less than the least saving asked for, or, where kube-scheduler needs slack, less room.
func (q *request) noWorseThan(valid []*snapshot.Offer) []*snapshot.Offer {
	c, cheapest, dearest := q.command, valid[0], q.ceiling
	var room fit.Vector
	if q.Predicts && len(c.Change.Moves) > 0 && (len(c.Nodes) > 1 || !c.Change.SelfContained()) {
		room = slices.Clone(cheapest.Room)
		room[fit.Slots] = min(room[fit.Slots], int64(2*len(c.Change.Moves)))
	}
	if c.Method.Consolidates() { // what earlier bins have left of it is in this one's ceiling again
		dearest = q.priceThatUses(q.allowance - (c.MinSavings() + max(c.Surcharges(&q.OfferIndex), 0)).Times(1/float64(len(c.Change.Bins)-q.bin)))
	}
	if c.Method == snapshot.Provision {
		dearest = cheapest.Cost.Times(provisionRange)
	}
	if q.cover != nil {
		dearest = min(dearest, cheapest.Cost.Times(coveredRange))
	}
	return lo.Filter(valid, func(o *snapshot.Offer, _ int) bool { return o == cheapest || o.Cost <= dearest && o.Room.Holds(room) })
}

// sparesOthers returns the test for a launch that does not get in the way of other commands. Each zone
// that it could add pods to, or add to the cluster, is one more case in which their moves must hold.
// Without this, zones-200 takes a third longer, for the same cost.
func (q *request) sparesOthers(cheapest *snapshot.Offer) func(*snapshot.Offer) bool {
	m, counted := q.Model, slices.ContainsFunc(q.pods, q.Model.Zonal)
	addsPods := counted && slices.ContainsFunc(q.Commands, func(other *command.Command) bool { return other.AnyPod(m.Zonal) })
	addsZones := !counted && !lo.Every(q.command.Nodes, lo.Slice(q.Zonal, 0, len(q.command.Nodes)+1))
	return func(o *snapshot.Offer) bool {
		return m.SameDomains(o.Kind, cheapest.Kind) || !addsPods && (!addsZones || q.Sites[m.Site(o.Kind)])
	}
}

// Narrow leaves a replacement a grid of the launches to keep, which must include the cheapest, and reports whether that
// changed it. It keeps all if the spot floor or minValues needs more, or the cloud chooses the zone.
func Narrow(l *ledger.Ledger, c *command.Command, bin int, keep func(*snapshot.Offer) bool) bool {
	set, earlier := c.Launches[bin], *c
	kept := lo.Filter(set.Offers, func(o *snapshot.Offer, _ int) bool { return keep(o) })
	if len(kept) == len(set.Offers) || set.Pool.OwnTypesOnly() {
		return false
	}
	earlier.Launches = c.Launches[:bin]
	fewer, why := (&request{Ledger: l, command: &earlier}).listTypes(kept)
	if why != nil || varietyRefusal(l.Snapshot, c, fewer) != nil {
		return false
	}
	c.Launches[bin], c.Change.Bins[bin] = fewer, fewer.Bin()
	return true
}
