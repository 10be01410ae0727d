package method

import (
	"cmp"
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/command"
	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/gate"
	"github.com/dovetail/dovetail/consolidation/internal/market"
	"github.com/dovetail/dovetail/consolidation/internal/pack"
	"github.com/dovetail/dovetail/consolidation/internal/refusal"
	"github.com/dovetail/dovetail/consolidation/internal/snapshot"
	"github.com/dovetail/dovetail/scheduling"
)

// rules answer the questions of one shard's search. Policies see the plan as it was before the
// pass, and that shard's own finds: so shards run side by side, and each steers by its refusals.
type rules struct {
	run  *Run
	gate *gate.Gate
	// launchesVary means that weights, minValues or a cloud's choice of zone can make a launch differ from the cheapest offer that fits.
	launchesVary bool
	// leave is by node. It is outdated once a command is taken, but worth asking for again only after a policy has refused one.
	leave    []leave
	outdated bool
	// staying is the usage of the nodes that are worth keeping, and of the launches so far.
	staying market.Usage
}

// leave says which methods the policies let remove a node.
type leave struct{ asked, single, multi bool }

func rulesFor(r *Run) func() *rules {
	selling := lo.Filter(r.Pools, func(p *snapshot.Pool, _ int) bool { return r.sells(p) })
	launchesVary := slices.ContainsFunc(selling, func(p *snapshot.Pool) bool {
		return p.Weight != selling[0].Weight || p.OwnTypesOnly() ||
			slices.ContainsFunc(p.Template.Requirements, func(req scheduling.Requirement) bool { return req.MinValues > 1 })
	})
	return func() *rules {
		return &rules{run: r, gate: r.Fork(), launchesVary: launchesVary, leave: make([]leave, len(r.Nodes)), staying: r.discounts.staying(r)}
	}
}

func (k *rules) leaveFor(id fit.NodeID) leave {
	if !k.leave[id].asked {
		n, o := k.run.Nodes[id], k.gate.Outlook
		k.leave[id] = leave{true, o.Forbids(n, snapshot.SingleNode) == nil, o.Forbids(n, snapshot.MultiNode) == nil}
	}
	return k.leave[id]
}

func (k *rules) MayGo(id fit.NodeID) bool {
	may := k.leaveFor(id)
	return may.single || may.multi
}

func (k *rules) EvictionsLeft() int { return k.gate.Outlook.EvictionsLeft() }

func (k *rules) Terms(ids []fit.NodeID) pack.Terms {
	nodes := k.run.nodesOf(ids)
	terms := k.unpricedTerms(nodes)
	terms.Pricing, terms.Extra = k.run.discounts.pricing(k.run, k.staying, nodes)
	return terms
}

func (k *rules) unpricedTerms(nodes []*snapshot.Node) pack.Terms {
	terms := pack.Terms{Menu: k.run.menuFor(nodes, true), MaxNodes: MaxNodes, MaxBins: maxBins, LinkByDestination: true}
	terms.Floored = k.run.floored(nodes)
	for _, n := range nodes {
		may := k.leaveFor(n.ID)
		terms.LinkByDestination = terms.LinkByDestination && !may.single
		terms.MaxNodes = min(terms.MaxNodes, lo.Ternary(may.multi, cmp.Or(n.Pool.Braking.MaxNodes, MaxNodes), 1))
		terms.MaxBins = min(terms.MaxBins, lo.Ternary(n.Expiring(k.run.Cluster.Now), 0, cmp.Or(n.Pool.Braking.MaxReplacements, maxBins)))
	}
	return terms
}

func (k *rules) Quote(p *pack.Command) (price float64, ok bool) {
	if len(p.Nodes) == 1 && !k.leaveFor(p.Nodes[0]).single {
		return 0, false
	}
	c, why := k.quote(p)
	if why == nil {
		return k.priceOf(c), true
	}
	if why.Code == refusal.Policy && k.outdated {
		k.outdated = false
		for id, may := range k.leave {
			k.leave[id].asked = may.asked && !may.single && !may.multi
		}
	}
	return 0, false
}

// priceOf returns what the launches cost by the search's own prices, or more if the bill bears out less of a saving.
func (k *rules) priceOf(c *command.Command) (price float64) {
	off := k.run.discounts
	pricing, extra := off.pricing(k.run, k.staying, c.Nodes)
	for _, set := range c.Launches {
		o := set.Cheapest()
		if price += (o.Cost - off.options[o.Option] + o.Pool.Surcharge()).Float(); pricing != nil {
			price, pricing = price+pricing.Change(o.Option), pricing.After(o.Option)
		}
	}
	if pricing == nil {
		return price
	}
	nodes := lo.SumBy(c.Nodes, func(n *snapshot.Node) market.Money { return n.Price - off.nodes[n] + n.Pool.Surcharge() })
	return max(price, extra+(nodes-k.gate.Outlook.Savings(c)+c.Surcharges(&k.run.OfferIndex)).Float())
}

func (k *rules) quote(p *pack.Command) (*command.Command, *refusal.Refusal) {
	d := k.run.draftOf(p)
	for _, n := range d.Nodes {
		if why := k.gate.Outlook.Forbids(n, d.Method); why != nil {
			return nil, why
		}
	}
	d.Hypothetical = true // the search takes only candidates, and keeps to the budgets itself
	return k.gate.Quote(d, k.launchesVary)
}

func (k *rules) Take(p *pack.Command) {
	if c, why := k.quote(p); why == nil {
		k.gate.Outlook.Enter(c)
		k.outdated, k.staying = true, without(k.staying, k.run.discounts.kept(c.Nodes))
		for _, set := range c.Launches {
			k.staying = k.staying.Plus(set.Cheapest().Usage(), 1)
		}
	}
}

// unbrakedRules allow any command, at the prices of its options.
type unbrakedRules struct{ run *Run }

func (unbrakedRules) MayGo(fit.NodeID) bool { return true }
func (unbrakedRules) EvictionsLeft() int    { return math.MaxInt }
func (unbrakedRules) Take(*pack.Command)    {}

func (k unbrakedRules) Terms(ids []fit.NodeID) pack.Terms {
	return pack.Terms{Menu: k.run.menuFor(k.run.nodesOf(ids), false), MaxNodes: MaxNodes, MaxBins: maxBins}
}

func (k unbrakedRules) Quote(p *pack.Command) (price float64, ok bool) {
	return lo.SumBy(p.Bins, func(b fit.Bin) float64 { return k.run.Offers[b.Option].Cost.Float() }), true
}
