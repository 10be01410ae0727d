package consolidation

import (
	"slices"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/market"
	"github.com/dovetail/dovetail/scheduling"
)

// maxListedTypes is where Karpenter, too, cuts a launch request.
const maxListedTypes = 60

// request is what one replacement of a command must be.
type request struct {
	*run
	command *command
	bin     int
	pods    []fit.PodID
	need    fit.Vector
	volumes []int32
	ceiling money // every launch must cost less
	spot    spotRules
	// rehearse reports whether the command's moves hold. If nil, only the suggested domains are trusted.
	rehearse func(*draft) bool
	verdicts map[fit.KindID]bool
}

// chooseLaunches widens each bin of the command to all that may serve for it, or says why nothing may.
// With a nil rehearse it reads only what no search changes, and is safe for concurrent calls.
func (r *run) chooseLaunches(c *command, rehearse func(*draft) bool) *refusal {
	c.change.Bins, c.launches = slices.Clone(c.change.Bins), nil
	for bin := range c.change.Bins {
		q := &request{run: r, command: c, bin: bin, pods: c.podsOn(bin), spot: r.spotRulesFor(&c.draft), rehearse: rehearse}
		q.need, q.volumes, q.verdicts = r.model.Demand(q.pods), r.model.VolumeDemand(q.pods), map[fit.KindID]bool{}
		q.need.Add(c.slack[bin])
		q.ceiling = r.ceiling(c, bin)
		l, why := q.fromPools()
		if why == nil && !q.suggestionHolds(l) {
			l, why = q.fromPools()
		}
		if why != nil {
			return why
		}
		c.launches = append(c.launches, l)
		c.change.Bins[bin] = fit.Bin{Option: l.cheapest().option, Room: l.room()}
	}
	return nil
}

// suggestionHolds rehearses the suggested kind if it is listed but not the cheapest, which alone the gate goes on to verify.
func (q *request) suggestionHolds(l launchSet) bool {
	suggested := q.model.OptionKind(q.command.change.Bins[q.bin].Option)
	if i := slices.IndexFunc(l.kinds, func(o *offer) bool { return o.kind == suggested }); i > 0 && q.rehearse != nil && q.command.anyPod(q.model.Topological) {
		q.verdicts[suggested] = q.rehearse(q.withBin(&q.command.draft, q.bin, l.kinds[i]))
		return q.verdicts[suggested]
	}
	return true
}

// ceiling shares the price of the nodes among the bins still open, in proportion to their suggested prices.
func (r *run) ceiling(c *command, bin int) money {
	if !c.method.consolidates() {
		return anyPrice
	}
	left, suggested := priceOf(c.nodes), money(0)
	for _, l := range c.launches {
		left -= l.dearest().price
	}
	for _, b := range c.change.Bins[bin:] {
		suggested += r.offers[b.Option].price
	}
	own := r.offers[c.change.Bins[bin].Option].price
	switch {
	case bin == len(c.change.Bins)-1:
		return left
	case len(c.slack[bin]) > 0 || suggested >= left || own == 0:
		return left - (suggested - own)
	}
	return own + max((left-suggested).times(float64(own)/float64(suggested)), 1)
}

// fromPools tries the heaviest pools first, and of equally heavy ones takes the cheapest.
func (q *request) fromPools() (best launchSet, closest *refusal) {
	for _, p := range q.pools {
		if best.pool != nil && p.Weight < best.pool.Weight {
			break
		}
		for _, from := range p.lines {
			l, why := q.fromLine(from)
			if closest = closer(closest, why); l.pool != nil && (best.pool == nil || q.prefers(l, best)) {
				best = l
			}
		}
	}
	switch {
	case best.pool != nil:
		return best, nil
	case closest != nil:
		return best, closest
	case len(q.pods) == 0:
		return best, refusef(CodeUnschedulable, "no instance type can be launched for it")
	}
	return best, q.noHome(q.pods[0])
}

// prefers takes the cheaper launches, and between lines of one pool that cost the same, the suggested one.
func (q *request) prefers(l, other launchSet) bool {
	if a, b := l.cheapest().price, other.cheapest().price; a != b {
		return a < b
	}
	return l.pool == other.pool && l.cheapest().line == q.offers[q.command.change.Bins[q.bin].Option].line
}

// fromLine returns the launches of the first shelf that has any, and the closest refusal of those before it.
func (q *request) fromLine(from *line) (l launchSet, closest *refusal) {
	if !q.command.buysFrom(from.pool) || len(q.pods) > 0 && !slices.ContainsFunc(from.kinds, q.admitsFirstPod) {
		return l, nil
	}
	for shelf := range from.shelves {
		if l.pool == nil && len(from.shelves[shelf]) > 0 && q.spot.considers(from.pool, shelf) {
			var why *refusal
			l, why = q.fromShelf(from, shelf)
			closest = closer(closest, why)
		}
	}
	return l, closest
}

func (q *request) admitsFirstPod(k fit.KindID) bool { return q.model.KindAdmits(k, q.pods[0]) }

// fromShelf returns neither launches nor a refusal if nothing on the shelf holds the pods.
func (q *request) fromShelf(from *line, shelf int) (launchSet, *refusal) {
	p := from.pool
	valid, tooDear := q.affordable(from.shelves[shelf])
	if len(valid) == 0 {
		if tooDear == nil {
			return launchSet{}, nil
		}
		return launchSet{}, q.notCheaper(tooDear)
	}
	cheapest := valid[0]
	if shelf == spotShelf && q.spot.closed != nil {
		return launchSet{}, q.spot.gateRefusal(cheapest)
	}
	room, why := q.limitRoom(p)
	if why != nil {
		return launchSet{}, why.near(cheapest)
	}
	if valid = withinLimits(valid, room); len(valid) == 0 {
		return launchSet{}, p.overLimit(cheapest, exceeds(cheapest.of, room))
	}
	if q.spot.needsFloor(q.command, shelf) {
		return q.cutToFloor(from, valid)
	}
	if l, why := q.listTypes(p, q.noWorseThan(valid)); why == nil {
		return l, nil
	}
	return q.listTypes(p, valid)
}

// affordable returns the offers that hold the pods for less than the ceiling. If there are none, it returns the cheapest above it.
func (q *request) affordable(shelf []*offer) (valid []*offer, tooDear *offer) {
	ceiling := q.ceiling
	for _, o := range shelf {
		if o.price >= ceiling && len(valid) > 0 {
			break
		}
		if !q.holds(o) || !q.suits(o) {
			continue
		}
		if own := q.ownType(o); own != nil && own.price < ceiling {
			ceiling = own.price
			valid = slices.DeleteFunc(valid, func(v *offer) bool { return v.price >= ceiling })
		}
		if o.price >= ceiling {
			return valid, o
		}
		valid = append(valid, o)
	}
	return valid, nil
}

// ownType returns the cheapest node being removed that is of the offer's type, if the draft cares.
// To buy that type again would be to delete the other nodes, at the cost of more evictions.
func (q *request) ownType(o *offer) (cheapest *node) {
	if q.command.belowOwnTypes {
		for _, n := range q.command.nodes {
			if n.instanceType.Name == o.of.Name && (cheapest == nil || n.price < cheapest.price) {
				cheapest = n
			}
		}
	}
	return cheapest
}

func (q *request) notCheaper(o *offer) *refusal {
	return refusef(CodeNotCheaper, "%s no room on other nodes, and the cheapest node that would do, %s, is no saving on %s",
		plural(len(q.pods), "pod has", "pods have"), o, priceOf(q.command.nodes)).near(o)
}

func (q *request) holds(o *offer) bool {
	if !o.room.Holds(q.need) || !q.model.OptionAttaches(o.option, q.volumes) || q.command.zone != "" && o.Zone != q.command.zone {
		return false
	}
	if q.anyHeadroom && q.command.braked() {
		for d, keep := range q.model.OptionHeadroom(o.option) {
			if o.room[d]-q.need[d] < keep {
				return false
			}
		}
	}
	return o.shelf != reservedShelf || q.stockLeft(o.of, o.Offering) > 0
}

// stockLeft also takes off what the command's earlier bins may use.
func (q *request) stockLeft(t *cloudprovider.InstanceType, o *cloudprovider.Offering) int {
	left := q.stock(t, o)
	for _, l := range q.command.launches {
		if slices.ContainsFunc(l.offers, func(used *offer) bool { return reservationOf(used.of, used.Offering) == reservationOf(t, o) }) {
			left--
		}
	}
	return left
}

// suits reports whether the command would work with a node of the offer's kind.
func (q *request) suits(o *offer) bool {
	verdict, known := q.verdicts[o.kind]
	if !known {
		verdict = q.kindSuits(o)
		q.verdicts[o.kind] = verdict
	}
	return verdict
}

// kindTakes reports whether the command may send the pod to an empty node of the kind.
func (r *run) kindTakes(c *command, k fit.KindID, p fit.PodID) bool {
	return r.model.KindAdmits(k, p) && (!c.braked() || r.model.KindPleases(k, p))
}

func (q *request) kindSuits(o *offer) bool {
	c, m := q.command, q.model
	if slices.ContainsFunc(q.pods, func(p fit.PodID) bool { return !q.kindTakes(c, o.kind, p) }) {
		return false
	}
	suggested := m.OptionKind(c.change.Bins[q.bin].Option)
	if o.kind == suggested {
		return true
	}
	// Where kube-scheduler chooses, any pod of the command may come to depend on this node.
	shared := q.predicts() && !c.change.SelfContained()
	if shared && c.anyPod(func(p fit.PodID) bool { return m.KindAdmits(suggested, p) && !m.KindAdmits(o.kind, p) }) {
		return false
	}
	if !c.anyPod(m.Topological) {
		return true
	}
	// Each bin is rehearsed with the others as they are, which says nothing of two changing zone at once.
	if (shared || len(c.change.Bins) > 1 || q.rehearse == nil) && !m.SameDomains(o.kind, suggested) && c.anyPod(m.Zonal) {
		return false
	}
	return q.rehearse == nil || q.rehearse(q.withBin(&c.draft, q.bin, o))
}

// withBin returns the draft with one bin of another offer, and no bounds on any, to test all but their room.
func (r *run) withBin(d *draft, bin int, o *offer) *draft {
	other := *d
	other.change.Bins = slices.Clone(d.change.Bins)
	for i := range other.change.Bins {
		other.change.Bins[i].Room = r.boundless
	}
	other.change.Bins[bin].Option = o.option
	return &other
}

// limitRoom is what this bin may take of the pool's limits, leaving the command's other bins their share.
func (q *request) limitRoom(p *pool) (scheduling.Resources, *refusal) {
	c, credited := q.command, q.command.nodes
	if p.Static() {
		credited = nil // the old node holds its slot until the new one is up
	}
	room, why := p.limitRoom(credited)
	if room == nil {
		return nil, why
	}
	for _, l := range c.launches {
		if l.pool == p {
			p.charge(room, l.largest(), -1)
		}
	}
	for _, b := range c.change.Bins[q.bin+1:] {
		if o := q.offers[b.Option]; o.pool == p {
			p.charge(room, market.Capacity(o.of), -1)
		}
	}
	return room, nil
}

// withinLimits filters the offers. They are by price, so the largest capacities are rarely near the front.
func withinLimits(offers []*offer, room scheduling.Resources) []*offer {
	if room == nil {
		return offers
	}
	var last *cloudprovider.InstanceType
	var over bool
	return slices.DeleteFunc(slices.Clone(offers), func(o *offer) bool {
		if o.of != last {
			last, over = o.of, exceeds(o.of, room) != ""
		}
		return over
	})
}

// noWorseThan drops the offers that would give less than the cheapest promises:
// less than the least saving asked for, or, where kube-scheduler needs slack, less room.
func (q *request) noWorseThan(valid []*offer) []*offer {
	c, cheapest := q.command, valid[0]
	var room fit.Vector
	if q.predicts() && len(c.change.Moves) > 0 && (len(c.nodes) > 1 || !c.change.SelfContained()) {
		room = slices.Clone(cheapest.room)
		room[fit.Slots] = min(room[fit.Slots], int64(2*len(c.change.Moves)))
	}
	dearest := q.ceiling
	if c.method.consolidates() {
		dearest -= (minSavings(c.nodes) + q.surcharges(c)).times(1 / float64(len(c.change.Bins)))
	}
	return slices.DeleteFunc(slices.Clone(valid), func(o *offer) bool {
		return o != cheapest && (o.price > dearest || !o.room.Holds(room))
	})
}
