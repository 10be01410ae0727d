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

// menuFor says what may replace the nodes. Without the brakes, spot-to-spot is always on.
func (r *run) menuFor(ids []fit.NodeID, braked bool) pack.Menu {
	s := spotRules{all: true}
	for _, id := range ids {
		s = r.spotRulesWith(s, r.nodes[id])
	}
	closed := s.closed != nil && braked
	return pack.Menu(slices.IndexFunc(menus[:], func(m spotRules) bool { return m.all == s.all && (m.closed != nil) == closed }))
}

// packingProblem describes what is left to consolidate. Without the brakes it has no minimum savings,
// surcharges, limits or closed spot gates, and pods go where they are told.
func (r *run) packingProblem(braked bool) pack.Problem {
	problem := pack.Problem{State: r.state, Nodes: make([]pack.Node, len(r.nodes))}
	for i, n := range r.nodes {
		problem.Nodes[i] = pack.Node{Disruption: 1, Receives: r.destinationFor(MethodMultiNode, n), Leaving: r.comesLast(n)}
	}
	for _, p := range r.pools {
		problem.Budgets = append(problem.Budgets, p.budgetLeft(MethodMultiNode.reason()))
	}
	if braked && r.predicts() {
		problem.Scheduler = r.newScheduler
	}
	var used [pack.Menus]bool
	for rank, n := range r.candidates {
		if !n.free() {
			continue
		}
		pn := &problem.Nodes[n.id]
		pn.Removable, pn.Pods, pn.Pool, pn.Disruption = true, n.movers, n.pool.index, n.disruptionCost
		pn.Price, pn.IgnoreFullness = n.price.float(), n.pool.brakes.EvictionPrice != nil
		pn.Menu = r.menuFor([]fit.NodeID{n.id}, braked)
		if braked {
			pn.Price, pn.MinSaving = (n.price + n.pool.surcharge()).float(), n.toll().float()
		}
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
	}, func(p *pool) bool { return r.sells(p) || !braked && !p.Static() })
	for i, o := range problem.Options {
		if braked {
			problem.Options[i].Price += r.offers[o.ID].pool.surcharge().float()
		}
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
	// noMulti and noSingle say, by node, that its policy allows no multi-node, or no single-node command.
	noMulti, noSingle []bool
	// launchesVary means that weights, minValues or a cloud's choice of zone can make a launch differ from the cheapest offer that fits.
	launchesVary bool
}

func (r *run) newPackingRules() *packingRules {
	rules := &packingRules{run: r, noMulti: make([]bool, len(r.nodes)), noSingle: make([]bool, len(r.nodes))}
	for _, n := range r.candidates {
		rules.noMulti[n.id], rules.noSingle[n.id] = r.policyRefusal(n, MethodMultiNode) != nil, r.policyRefusal(n, MethodSingleNode) != nil
	}
	selling := slices.DeleteFunc(slices.Clone(r.pools), func(p *pool) bool { return !r.sells(p) })
	rules.launchesVary = slices.ContainsFunc(selling, func(p *pool) bool {
		return p.Weight != selling[0].Weight || p.OwnTypesOnly() ||
			slices.ContainsFunc(p.Template.Requirements, func(req scheduling.Requirement) bool { return req.MinValues > 1 })
	})
	return rules
}

func (k *packingRules) Terms(ids []fit.NodeID) pack.Terms {
	terms := pack.Terms{Menu: k.menuFor(ids, true), MaxNodes: maxPrefix, MaxBins: maxBins, LinkByDestination: true}
	for _, id := range ids {
		n := k.nodes[id]
		terms.LinkByDestination = terms.LinkByDestination && k.noSingle[id]
		if k.noMulti[id] {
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
	return terms
}

// Quote is the gate without the placement checks. It takes the search's word for the launches where that is safe.
func (k *packingRules) Quote(proposal *pack.Command) (price float64, ok bool) {
	c := &command{draft: k.draftOf(proposal)}
	if c.method == MethodSingleNode && k.noSingle[c.nodes[0].id] || k.shapeRefusal(c) != nil || k.partingRefusal(&c.draft) != nil {
		return 0, false
	}
	spot, plain := k.spotRulesFor(&c.draft), !k.launchesVary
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

// unbrakedRules allow any command, at the prices of its options.
type unbrakedRules struct{ *run }

func (k unbrakedRules) Terms(ids []fit.NodeID) pack.Terms {
	return pack.Terms{Menu: k.menuFor(ids, false), MaxNodes: maxPrefix, MaxBins: maxBins}
}

func (k unbrakedRules) Quote(proposal *pack.Command) (price float64, ok bool) {
	for _, b := range proposal.Bins {
		price += k.offers[b.Option].price.float()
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
