package consolidation

import (
	"slices"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/market"
	"github.com/dovetail/dovetail/consolidation/internal/pack"
	"github.com/dovetail/dovetail/scheduling"
)

// Unless a brake says otherwise, repack launches at most maxBins nodes in a command, and drift maxDriftBins.
const (
	maxBins      = 8
	maxDriftBins = 32
)

// menus are the ways in which the spot rules can limit a replacement.
var menus = [pack.Menus]spotRules{
	openMenu: {}, spotMenu: {all: true}, mixedClosedMenu: {closed: &pool{}}, spotClosedMenu: {all: true, closed: &pool{}},
}

const (
	openMenu pack.Menu = iota
	spotMenu
	mixedClosedMenu
	spotClosedMenu
)

func (s spotRules) menu() pack.Menu {
	return pack.Menu(slices.IndexFunc(menus[:], func(m spotRules) bool { return m.all == s.all && (m.closed == nil) == (s.closed == nil) }))
}

// packingProblem describes what is left to consolidate.
func (r *run) packingProblem() pack.Problem {
	problem := pack.Problem{State: r.state, Nodes: make([]pack.Node, len(r.nodes))}
	for i, n := range r.nodes {
		problem.Nodes[i] = pack.Node{Disruption: 1, Receives: r.destinationFor(MethodMultiNode, n), Leaving: r.comesLast(n)}
	}
	for _, p := range r.pools {
		problem.Budgets = append(problem.Budgets, p.budgetLeft(MethodMultiNode.reason()))
	}
	if r.predicts() {
		problem.Scheduler = r.newScheduler
	}
	var used [pack.Menus]bool
	for rank, n := range r.candidates {
		if !n.free() {
			continue
		}
		pn := &problem.Nodes[n.id]
		pn.Removable, pn.Pods, pn.Pool, pn.Disruption = true, n.movers, n.pool.index, n.disruptionCost
		pn.Price, pn.Toll, pn.Fickle = (n.price + n.pool.surcharge()).float(), n.toll().float(), n.pool.brakes.EvictionPrice != nil
		pn.Menu = r.spotRulesFor(&draft{method: MethodSingleNode, nodes: []*node{n}}).menu()
		if used[pn.Menu] = true; r.Ranker != nil {
			pn.Precedence = rank
		}
	}
	// Spot nodes of a closed pool, mixed with nodes that are not spot, make a menu that no node has alone.
	used[mixedClosedMenu] = used[spotClosedMenu] && used[openMenu]
	problem.Options = r.packingOptions(func(o *offer) (on [pack.Menus]bool) {
		for menu, spot := range menus {
			on[menu] = used[menu] && spot.permits(o)
		}
		return on
	}, r.sells)
	for i := range problem.Options {
		o := &problem.Options[i]
		o.Price += r.offers[o.ID].pool.surcharge().float()
	}
	return problem
}

// sells reports whether a consolidating command could launch anything from the pool.
func (r *run) sells(p *pool) bool {
	_, over := p.limitRoom(nil)
	return !p.Static() && over == nil
}

func (r *run) packingOptions(menusOf func(*offer) [pack.Menus]bool, from func(*pool) bool) []pack.Option {
	open := make([]bool, len(r.pools))
	for i, p := range r.pools {
		open[i] = from(p)
	}
	options := make([]pack.Option, 0, len(r.offers))
	for _, k := range r.launchable {
		for _, o := range r.byKind[k] {
			option := pack.Option{ID: o.option, Price: o.price.float(), On: menusOf(o)}
			if o.shelf == reservedShelf {
				option.Stock = r.stock(o.of, o.Offering)
			}
			if open[o.pool.index] && r.inStock(o) && option.On != [pack.Menus]bool{} {
				options = append(options, option)
			}
		}
	}
	return options
}

func firstMenu(*offer) [pack.Menus]bool { return [pack.Menus]bool{true} }

// packingRules answer the search's questions. They read only what stands still during a pass.
type packingRules struct {
	*run
	loners []bool // by node: its policy allows no multi-node command
	// intricate means that weights, minValues or a cloud's choice of zone can make a launch differ from the cheapest offer that fits.
	intricate bool
}

func (r *run) newPackingRules() *packingRules {
	rules := &packingRules{run: r, loners: make([]bool, len(r.nodes))}
	for _, n := range r.candidates {
		rules.loners[n.id] = r.policyRefusal(n, MethodMultiNode) != nil
	}
	selling := slices.DeleteFunc(slices.Clone(r.pools), func(p *pool) bool { return !r.sells(p) })
	rules.intricate = slices.ContainsFunc(selling, func(p *pool) bool {
		return p.Weight != selling[0].Weight || p.OwnTypesOnly() ||
			slices.ContainsFunc(p.Template.Requirements, func(req scheduling.Requirement) bool { return req.MinValues > 1 })
	})
	return rules
}

func (k *packingRules) Terms(ids []fit.NodeID) pack.Terms {
	terms, spot := pack.Terms{MaxNodes: maxPrefix, MaxBins: maxBins}, spotRules{all: true}
	for _, id := range ids {
		n := k.nodes[id]
		if spot = k.spotRulesWith(spot, n); k.loners[id] {
			terms.MaxNodes = 1
		}
		if most := n.pool.brakes.MaxNodes; most > 0 {
			terms.MaxNodes = min(terms.MaxNodes, most)
		}
		if most := n.pool.brakes.MaxReplacements; most > 0 {
			terms.MaxBins = min(terms.MaxBins, most)
		}
		if n.expiring(k.cluster.Now) {
			terms.MaxBins = 0
		}
	}
	terms.Menu = spot.menu()
	return terms
}

// Quote is the gate without the placement checks. It takes the search's word for the launches where that is safe.
func (k *packingRules) Quote(proposal *pack.Command) (price float64, ok bool) {
	c := &command{draft: k.draftOf(proposal)}
	if c.method == MethodSingleNode && k.policyRefusal(c.nodes[0], c.method) != nil || k.shapeRefusal(c) != nil || k.partingRefusal(&c.draft) != nil {
		return 0, false
	}
	spot, plain := k.spotRulesFor(&c.draft), !k.intricate
	for _, b := range c.change.Bins {
		o := k.offers[b.Option]
		c.launches = append(c.launches, launchSet{pool: o.pool, offers: []*offer{o}})
		plain = plain && !spot.needsFloor(c, int(o.shelf))
	}
	if (!plain || !c.withinLimits()) && k.chooseLaunches(c, nil) != nil || k.worthRefusal(c) != nil {
		return 0, false
	}
	for _, l := range c.launches {
		price += (l.cheapest().price + l.pool.surcharge()).float()
	}
	return price, true
}

// withinLimits reports whether the command's cheapest launches fit their pools' limits.
func (c *command) withinLimits() bool {
	rooms := map[*pool]scheduling.Resources{}
	for _, l := range c.launches {
		var over *refusal
		if rooms[l.pool] == nil {
			rooms[l.pool], over = l.pool.limitRoom(c.nodes)
		}
		if over != nil || exceeds(l.cheapest().of, rooms[l.pool]) != "" {
			return false
		}
		l.pool.charge(rooms[l.pool], market.Capacity(l.cheapest().of), -1)
	}
	return true
}

// spreadOverSeveral looks for a way to move a drifted node's pods that takes more than one replacement.
func (r *run) spreadOverSeveral(d draft) (draft, bool) {
	drifted := d.nodes[0]
	problem := pack.Problem{State: r.state, Nodes: make([]pack.Node, len(r.nodes)), Options: r.packingOptions(firstMenu, r.sells)}
	for i, n := range r.nodes {
		problem.Nodes[i] = pack.Node{Disruption: 1, Receives: n != drifted && r.destinationFor(d.method, n), Leaving: r.comesLast(n)}
	}
	problem.Nodes[drifted.id].Removable, problem.Nodes[drifted.id].Pods = true, drifted.movers
	var ok bool
	d.change, ok = pack.Rehouse(problem, drifted.id, maxDriftBins)
	return d, ok
}
