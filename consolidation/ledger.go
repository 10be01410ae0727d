package consolidation

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation/internal/market"
	"github.com/dovetail/dovetail/internal/nodelabel"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// ledger keeps what commands share across pools.
type ledger struct {
	// taken counts the launches into each reservation that the catalog does not know of yet.
	taken map[reservation]int
}

type reservation struct{ id, instanceType, zone string }

// account keeps what commands draw from one pool.
type account struct {
	allowed   map[nodepool.Reason]int // by its budgets, before anything is taken off
	unhealthy int                     // initialized nodes that are deleting or not ready
	removed   int                     // by this plan
	// usage is what counts against its limits. A node that is being removed still does.
	usage scheduling.Resources
	// spare is how many nodes it can lose for good before it is at a group's minimum.
	spare int
}

func (r *run) openLedger() {
	r.taken = map[reservation]int{}
	for _, p := range r.pools {
		size := 0
		p.usage = scheduling.Resources{}
		for _, n := range p.nodes {
			if n.initialized {
				size++
			}
			if n.initialized && (n.deleting || n.NotReady) {
				p.unhealthy++
			}
			if n.unbought && n.offering != nil && n.offering.CapacityType == cloudprovider.Reserved {
				r.taken[reservationOf(n.instanceType, n.offering)]++
			}
			if !n.ownLaunch {
				p.charge(p.usage, n.capacity(), 1)
			}
		}
		p.spare = r.spareNodes(p)
		p.allowed = map[nodepool.Reason]int{}
		for _, m := range []Method{MethodStatic, MethodEmpty, MethodDrift, MethodSingleNode} {
			p.allowed[m.reason()] = p.AllowedDisruptions(m.reason(), size, r.cluster.Now)
		}
	}
}

// capacity is what the node counts against limits. A claim whose type is still open counts as the largest that it allows.
func (n *node) capacity() scheduling.Resources {
	switch {
	case len(n.Capacity) > 0:
		return n.Capacity
	case n.instanceType != nil:
		return market.Capacity(n.instanceType)
	case !n.virtual || len(n.Allocatable) > 0 || len(n.pool.Limits) == 0:
		return n.Allocatable
	}
	largest, types := scheduling.Resources{}, n.claim.Requirements.Allowed(scheduling.LabelInstanceType)
	for i, o := range n.pool.Allowed() {
		if t := &n.pool.Types[i]; o.Launchable() && types.Has(t.Name) {
			raise(largest, market.Capacity(t))
		}
	}
	return largest
}

// charge adds count nodes of a capacity to usage, for the resources that the pool limits.
func (p *pool) charge(usage, capacity scheduling.Resources, count int64) {
	for name := range p.Limits {
		if name == nodepool.Nodes {
			usage[name] += count
		} else {
			usage[name] += count * min(capacity[name], scheduling.MaxAmount)
		}
	}
}

func (p *pool) budgetLeft(reason nodepool.Reason) int {
	return p.allowed[reason] - p.unhealthy - p.removed
}

func (p *pool) overBudget(reason nodepool.Reason) *refusal {
	allowed := p.allowed[reason]
	if allowed == 0 {
		return refusef(CodeBudget, "the budgets of NodePool %s allow no %s disruptions now", p.Name, reason)
	}
	return refusef(CodeBudget, "the budgets of NodePool %s allow %s at a time for %s: this plan removes %d, and %d are deleting or not ready",
		p.Name, plural(allowed, "node", "nodes"), reason, p.removed, p.unhealthy)
}

// limitRoom returns what is left under each of the pool's limits, with credit
// for the nodes that the command itself removes. It fails if one is exceeded already.
func (p *pool) limitRoom(credited []*node) (scheduling.Resources, *refusal) {
	if len(p.Limits) == 0 {
		return nil, nil
	}
	room := scheduling.Resources{}
	for _, name := range slices.Sorted(maps.Keys(p.Limits)) {
		if room[name] = p.Limits[name] - p.usage[name]; room[name] < 0 {
			return nil, refusef(CodePoolLimit, "NodePool %s is over its limit of %s %s already, at %s", p.Name,
				scheduling.FormatAmount(name, p.Limits[name]), name, scheduling.FormatAmount(name, p.usage[name]))
		}
	}
	for _, n := range credited {
		if n.pool == p {
			p.charge(room, n.capacity(), 1)
		}
	}
	if most := p.maxSize(); most != nil { // a replacement comes before its nodes go, so they give no credit
		room[nodepool.Nodes] = min(room[nodepool.Nodes], int64(*most)-p.usage[nodepool.Nodes])
	}
	return room, nil
}

// exceeds returns the first limit that one more node of the type would break, or "".
func exceeds(t *cloudprovider.InstanceType, room scheduling.Resources) (broken scheduling.ResourceName) {
	for name, left := range room {
		amount := market.Capacity(t)[name]
		if name == nodepool.Nodes {
			amount = 1
		}
		if amount > max(left, 0) && (broken == "" || name < broken) {
			broken = name
		}
	}
	return broken
}

func (p *pool) overLimit(o *offer, name scheduling.ResourceName) *refusal {
	if name == nodepool.Nodes && p.maxSize() != nil {
		return refusef(CodePoolLimit, "%s would take node group %s over its maximum of %s", o.of.Name, p.Name, plural(int(p.Limits[name]), "node", "nodes")).near(o)
	}
	return refusef(CodePoolLimit, "%s would take NodePool %s over its limit of %s %s",
		o.of.Name, p.Name, scheduling.FormatAmount(name, p.Limits[name]), name).near(o)
}

func reservationOf(t *cloudprovider.InstanceType, o *cloudprovider.Offering) reservation {
	return reservation{o.ReservationID, t.Name, o.Zone}
}

// stock returns how many more launches a reserved offer has.
func (l *ledger) stock(t *cloudprovider.InstanceType, o *cloudprovider.Offering) int {
	return o.Remaining - l.taken[reservationOf(t, o)]
}

// book enters a command in the accounts, or with count -1 takes it out again.
func (r *run) book(c *command, count int) {
	for _, n := range c.nodes {
		if n.removal = nil; count > 0 {
			n.removal = c
		}
		if n.initialized {
			n.pool.removed += count
		}
	}
	for _, l := range c.launches {
		l.pool.charge(l.pool.usage, l.largest(), int64(count))
		for _, o := range l.offers {
			if o.shelf == reservedShelf {
				r.taken[reservationOf(o.of, o.Offering)] += count
			}
		}
	}
	for _, p := range poolsIn(c.nodes) {
		p.spare -= count * r.loss(c, p)
	}
	r.countArrivals(c, count)
	r.countTaken(c.nodes, count)
}

func (r *run) countArrivals(c *command, count int) {
	for _, mv := range c.change.Moves {
		if _, toBin := mv.To.Bin(); !toBin {
			r.nodes[mv.To].arrivals += count
		}
	}
}

func offeringLabels(n *node) string {
	label := func(key string) string { return cmp.Or(nodelabel.Value(n.Labels, key), "?") }
	return fmt.Sprintf("%s (%s) in %s", nodelabel.InstanceType(n.Node), label(nodepool.LabelCapacityType), label(scheduling.LabelZone))
}
