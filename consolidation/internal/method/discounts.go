package method

import (
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/market"
	"github.com/dovetail/dovetail/consolidation/internal/pack"
	"github.com/dovetail/dovetail/consolidation/internal/snapshot"
)

// Package pack adds up prices, and a bill under commitments is no such sum. To call what they cover free would
// leave it badly packed, beside other nodes that cost money. So it is priced a little below the best that
// can be bought without them: it is packed as well as the rest, and is filled first.
// These prices only steer the search. The gate goes by the bill.

const (
	// belowPar is that share of the price. From 0.75 to 0.95, the bill of four modelled shapes moves by 0.2%. At 0.5 it is 0.6% higher.
	belowPar = 0.9
	// wellBelowPar is the share among so few nodes that every set is tried, and a loose fit may be the best.
	// With belowPar, the test against exhaustive search ends 1.3% above the optimum, not 0.6%.
	wellBelowPar = 0.5
)

// discounts are what a search takes off the list prices. The zero value takes nothing off.
type discounts struct {
	// Both are by kind of node. The prices in use are a share of par.
	par, prices []market.ShadowPrices
	// yielding are the covered nodes that are not worth keeping. The commitments go to the others first, and then to any launch.
	yielding map[*snapshot.Node]struct{}
	// nodes and options have what comes off as things stand, and most what would if the commitments had no end.
	nodes         map[*snapshot.Node]market.Money
	options, most map[fit.OptionID]market.Money
}

// parPrices returns, by kind of node, the shadow prices at which each commitment's best launch on that island costs as much as the island's best.
func parPrices(s *snapshot.Snapshot, a *pack.Appraisal) []market.ShadowPrices {
	type onIsland = lo.Tuple2[int, *market.Cover]
	yields, par := map[onIsland]float64{}, map[int]float64{}
	for _, o := range s.Offers {
		if at := lo.T2(a.Island(o.Kind), o.Cover); o.Cost > 0 && o.Tier != snapshot.Reserved {
			yields[at] = max(yields[at], a.Holds(o.Option)/o.Cost.Float())
			par[at.A] = max(par[at.A], yields[at])
		}
	}
	byIsland := lo.MapValues(par, func(float64, int) market.ShadowPrices { return make(market.ShadowPrices, len(s.Bill.Commitments)) })
	for at, yield := range yields {
		if at.B == nil || yield == 0 {
			continue
		}
		for i, rate := range s.Bill.Rates(at.B) {
			if rate > 0 {
				byIsland[at.A][i] = max(byIsland[at.A][i], yield/par[at.A]/rate)
			}
		}
	}
	return lo.Times(s.Model.NumKinds(), func(k int) market.ShadowPrices { return byIsland[a.Island(fit.KindID(k))] })
}

func discountsAt(par []market.ShadowPrices, share float64) *discounts {
	return &discounts{par: par, prices: lo.Map(par, func(prices market.ShadowPrices, _ int) market.ShadowPrices {
		return lo.Map(prices, func(price float64, _ int) float64 { return share * price })
	})}
}

// discountsFor appraises the problem once to find par, and once more to find the nodes that are worth keeping at that.
func (r *Run) discountsFor() *discounts {
	if !r.Bill.Committed() {
		return &discounts{}
	}
	listed := pack.Appraise(r.consolidationProblem(true, &discounts{}))
	d := discountsAt(parPrices(r.Snapshot, listed), lo.Ternary(listed.Small(), wellBelowPar, belowPar))
	kept, yielding := r.coveredCandidates(), []*snapshot.Node(nil)
	if !listed.Small() {
		d.allot(r, nil, kept)
		hopeful := pack.Appraise(r.consolidationProblem(true, d)).ChooseTarget(r.quest(r.Clock.Expired))
		yielding, kept = lo.FilterReject(kept, func(n *snapshot.Node, _ int) bool { return hopeful.Leaving(n.ID) })
	}
	d.allot(r, kept, yielding)
	return d
}

func (r *Run) coveredCandidates() []*snapshot.Node {
	return lo.Filter(r.Candidates, func(n *snapshot.Node, _ int) bool { return n.Cover != nil && r.Free(n) })
}

// allot gives the commitments to the kept nodes, in the reverse of the order in which consolidation would remove them.
func (d *discounts) allot(r *Run, kept, yielding []*snapshot.Node) {
	d.yielding, d.nodes = lo.Keyify(yielding), map[*snapshot.Node]market.Money{}
	idle := r.Bill.Idle(without(d.staying(r), kept))
	for _, n := range slices.Backward(kept) {
		d.nodes[n], idle = d.onNode(r, idle, n), idle.After(n.Cover, n.Price)
	}
	for _, n := range yielding {
		d.nodes[n] = d.onNode(r, idle, n)
	}
	d.options, d.most = d.onOffers(r, idle), d.onOffers(r, r.Bill.Boundless())
}

func (d *discounts) onNode(r *Run, idle market.Idle, n *snapshot.Node) market.Money {
	return idle.Discount(n.Cover, n.Price, d.prices[r.State.Kind(n.ID)])
}

func (d *discounts) onOffers(r *Run, idle market.Idle) map[fit.OptionID]market.Money {
	return lo.FilterSliceToMap(r.Offers, func(o *snapshot.Offer) (fit.OptionID, market.Money, bool) {
		return o.Option, idle.Discount(o.Cover, o.Cost, d.prices[o.Kind]), o.Cover != nil
	})
}

func without(u market.Usage, nodes []*snapshot.Node) market.Usage {
	return lo.Reduce(nodes, func(u market.Usage, n *snapshot.Node, _ int) market.Usage { return u.Plus(n.Usage(), -1) }, u)
}

// staying returns the usage that the commands so far leave, without that of the nodes that yield.
func (d *discounts) staying(r *Run) market.Usage {
	return without(r.Outlook.Usage(), lo.Filter(lo.Keys(d.yielding), func(n *snapshot.Node, _ int) bool { return r.Removal(n) == nil }))
}

// kept leaves out the nodes that yield.
func (d *discounts) kept(nodes []*snapshot.Node) []*snapshot.Node {
	return lo.Reject(nodes, func(n *snapshot.Node, _ int) bool { return lo.HasKey(d.yielding, n) })
}

// pricing returns the terms on which each bin has only what is left of the commitments, beside the staying usage without the nodes'.
func (d *discounts) pricing(r *Run, staying market.Usage, nodes []*snapshot.Node) (_ pack.Pricing, extra float64) {
	if d.prices == nil {
		return nil, 0
	}
	kept := d.kept(nodes)
	idle := r.Bill.Idle(without(staying, kept))
	left := idle
	for _, n := range kept {
		extra, left = extra+(d.nodes[n]-d.onNode(r, left, n)).Float(), left.After(n.Cover, n.Price)
	}
	return nextBin{d, r.Offers, idle}, extra
}

// nextBin is a pack.Pricing.
type nextBin struct {
	*discounts
	offers []*snapshot.Offer
	idle   market.Idle
}

func (b nextBin) Change(id fit.OptionID) float64 {
	o := b.offers[id]
	return (b.options[id] - b.idle.Discount(o.Cover, o.Cost, b.prices[o.Kind])).Float()
}

func (b nextBin) After(id fit.OptionID) pack.Pricing {
	return nextBin{b.discounts, b.offers, b.idle.After(b.offers[id].Cover, b.offers[id].Cost)}
}
