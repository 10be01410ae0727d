package method

import (
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/command"
	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/launch"
	"github.com/dovetail/dovetail/consolidation/internal/ledger"
	"github.com/dovetail/dovetail/consolidation/internal/pack"
	"github.com/dovetail/dovetail/consolidation/internal/snapshot"
)

// This file puts the cluster and the gate in the terms of package pack.

const (
	// MaxNodes is the most nodes that Karpenter puts in one command.
	MaxNodes = 100
	// maxBins is the most nodes that Repack launches in one command. Small clusters need 3, and on those of 200 nodes 2 do as well.
	maxBins = 8
)

const (
	openMenu pack.Menu = iota
	spotMenu
	mixedClosedMenu
	spotClosedMenu
)

// menus are the ways in which the spot rules can limit a replacement.
var menus = [pack.Menus]launch.SpotRules{
	openMenu: {}, spotMenu: {All: true}, mixedClosedMenu: {Closed: &snapshot.Pool{}}, spotClosedMenu: {All: true, Closed: &snapshot.Pool{}},
}

// floored reports whether the spot floor may apply to what replaces the nodes.
func (r *Run) floored(nodes []*snapshot.Node) bool {
	return r.MinSpotTypes > 1 && launch.SpotRulesFor(r.Snapshot, &command.Draft{Method: snapshot.MultiNode, Nodes: nodes}).SpotToSpot()
}

// menuFor says what may replace the nodes. Without the brakes, spot-to-spot is always on.
func (r *Run) menuFor(nodes []*snapshot.Node, braked bool) pack.Menu {
	s := launch.SpotRulesFor(r.Snapshot, &command.Draft{Method: snapshot.MultiNode, Nodes: nodes})
	closed := s.Closed != nil && braked
	return pack.Menu(slices.IndexFunc(menus[:], func(m launch.SpotRules) bool { return m.All == s.All && (m.Closed != nil) == closed }))
}

// newProblem has the nodes that the method may move pods to, and none to remove.
func newProblem(l *ledger.Ledger, m snapshot.Method) pack.Problem {
	return pack.Problem{State: l.State, Nodes: lo.Map(l.Nodes, func(n *snapshot.Node, _ int) pack.Node {
		return pack.Node{Disruption: 1, Receives: l.Receives(n, m), Leaving: l.Leaving(n)}
	})}
}

// appraise prices what is left to consolidate.
func (r *Run) appraise() *pack.Appraisal {
	r.discounts = r.discountsFor()
	return pack.Appraise(r.consolidationProblem(true, r.discounts))
}

// consolidationProblem describes what is left to consolidate. Without the brakes it has no minimum
// savings, surcharges, limits or closed spot gates, and pods go where they are told.
func (r *Run) consolidationProblem(braked bool, off *discounts) pack.Problem {
	problem := newProblem(r.Ledger, snapshot.MultiNode)
	problem.Budgets, problem.Turnover = r.budgets(), r.Turnover
	if braked && r.Predicts {
		problem.Scheduler = func() *fit.Scheduler { return fit.NewScheduler(r.MostAllocated) }
	}
	var used [pack.Menus]bool
	for rank, n := range r.Candidates {
		if !r.Free(n) {
			continue
		}
		pn := &problem.Nodes[n.ID]
		pn.Removable, pn.Pods, pn.Pool, pn.Disruption = true, n.Movers, n.Pool.Index, n.DisruptionCost
		pn.Price, pn.PricesEvictions = n.Price.Float(), n.Pool.Braking.EvictionPrice != nil
		pn.Menu, pn.Floored = r.menuFor([]*snapshot.Node{n}, braked), r.floored([]*snapshot.Node{n})
		if braked {
			pn.Price, pn.MinSaving = (n.Price - off.nodes[n] + n.Pool.Surcharge()).Float(), n.EvictionPrice().Float()
		}
		used[pn.Menu] = true
		if r.Compare != nil {
			pn.Precedence = rank
		}
	}
	// Spot nodes of a closed pool, mixed with nodes that are not spot, make a menu that no node has alone.
	used[mixedClosedMenu] = used[spotClosedMenu] && used[openMenu]
	problem.Options = optionsOf(r.Ledger, func(o *snapshot.Offer) (on [pack.Menus]bool) {
		for menu, spot := range menus {
			spot.Filling = off.options == nil && braked || off.options[o.Option] > 0 // until there are discounts, any may get one
			on[menu] = used[menu] && spot.Permits(o)
		}
		return on
	}, func(p *snapshot.Pool) bool { return r.sells(p) || !braked && !p.Static() })
	if braked {
		for i := range problem.Options {
			o, offer := &problem.Options[i], r.Offers[problem.Options[i].ID]
			if o.Price += offer.Pool.Surcharge().Float(); offer.Cover != nil {
				o.Price, o.Group, o.Rebate = o.Price-off.options[o.ID].Float(), offer.Cover.Scope, max(off.most[o.ID]-off.options[o.ID], 0).Float()
			}
		}
	}
	return problem
}

func (r *Run) budgets() []int {
	return lo.Map(r.Pools, func(p *snapshot.Pool, _ int) int {
		return lo.Ternary(r.deferring[p], 0, r.BudgetLeft(p, snapshot.MultiNode))
	})
}

// sells reports whether a consolidating command could launch anything from the pool.
func (r *Run) sells(p *snapshot.Pool) bool {
	_, over := r.LimitRoom(p, nil)
	return !p.Static() && over == nil
}

func optionsOf(l *ledger.Ledger, menusOf func(*snapshot.Offer) [pack.Menus]bool, from func(*snapshot.Pool) bool) []pack.Option {
	open := lo.Map(l.Pools, func(p *snapshot.Pool, _ int) bool { return from(p) })
	options := make([]pack.Option, 0, len(l.Offers))
	for _, offers := range l.ByKind {
		for _, o := range offers {
			option := pack.Option{ID: o.Option, Price: o.Cost.Float(), On: menusOf(o)}
			if o.Tier == snapshot.Reserved {
				option.Stock = l.Stock(o.Type, o.Offering)
			}
			if open[o.Pool.Index] && l.InStock(o) && option.On != [pack.Menus]bool{} {
				options = append(options, option)
			}
		}
	}
	return options
}

// idleDiscount is the share of what commitments cover that counts as free, for nodes that must be launched. The rest keeps them small.
const idleDiscount = 0.9

// optionsToLaunch has, on the first menu, what a draft may buy that goes ahead whatever it costs.
func (r *Run) optionsToLaunch(d *command.Draft) []pack.Option {
	options := optionsOf(r.Ledger, func(o *snapshot.Offer) [pack.Menus]bool { return [pack.Menus]bool{d.Permits(o)} }, r.sells)
	idle := launch.IdleFor(r.Ledger, d)
	for i, o := range options {
		offer := r.Offers[o.ID]
		options[i].Price += offer.Pool.Surcharge().Float() - idleDiscount*idle.Discount(offer.Cover, offer.Cost, nil).Float()
	}
	return options
}

func firstMenu(*snapshot.Offer) [pack.Menus]bool { return [pack.Menus]bool{true} }
