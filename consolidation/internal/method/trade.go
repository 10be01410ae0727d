package method

import (
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/command"
	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/market"
	"github.com/dovetail/dovetail/consolidation/internal/pack"
	"github.com/dovetail/dovetail/consolidation/internal/snapshot"
)

// Where the commitments are just used up, it saves nothing to pack covered nodes tighter, and nothing to move other nodes
// under them. It does save to do both. Package pack finds that only where the nodes share pods; here they need not.

// trade searches as if the commitments had no end, and joins each find that takes of them with some that give as much back.
func (k *repacker) trade() {
	r := k.run
	covered := r.coveredCandidates()
	couldTake := func(n *snapshot.Node) bool {
		return n.Cover == nil && len(n.Movers) > 0 && r.Available(n, snapshot.MultiNode)
	}
	if len(covered) == 0 || !slices.ContainsFunc(r.Candidates, couldTake) || k.stop() {
		return
	}
	d, idle := discountsAt(r.discounts.par, wellBelowPar), r.Bill.Boundless()
	d.options = d.onOffers(r, idle)
	d.nodes = lo.SliceToMap(covered, func(n *snapshot.Node) (*snapshot.Node, market.Money) { return n, d.onNode(r, idle, n) })
	r.discounts = d
	trader := &repacker{run: r, stop: k.stop, passes: k.passes, target: pack.Appraise(r.consolidationProblem(true, d)).ChooseTarget(r.quest(k.stop))}
	braked := rulesFor(r)
	trader.rules = func() pack.Rules { return tradeRules{braked()} }
	for _, aim := range trader.target.Aims {
		drafts := lo.Map(trader.propose(aim).Commands, func(p *pack.Command, _ int) command.Draft { return r.draftOf(p) })
		if k.stop() || r.pairUp(drafts) {
			return
		}
	}
}

// pairUp reports whether it has added to the plan.
func (r *Run) pairUp(drafts []command.Draft) bool {
	before := r.Mark()
	takers, givers := lo.FilterReject(drafts, func(d command.Draft, _ int) bool { return lo.Sum(d.AsSuggested(r.Offers).Usage) > 0 })
	worth := func(d command.Draft) market.Money { return r.Outlook.Worth(d.AsSuggested(r.Offers)) }
	for _, joint := range takers {
		var spare []command.Draft
		for _, giver := range givers {
			if larger := joint.Joined(giver); worth(larger) > worth(joint)+worth(giver) && r.mayJoin(larger) {
				joint = larger
			} else {
				spare = append(spare, giver)
			}
		}
		if r.Clock.Expired() {
			break
		}
		if c, why := r.Make(joint); why == nil {
			r.Accept(c)
			givers = spare
		}
	}
	r.Settle()
	return r.Mark() > before
}

// mayJoin asks what two drafts that hold alone can fail on together. To drain all their nodes at once can upset a spread.
func (r *Run) mayJoin(d command.Draft) bool {
	affordable := func(p *snapshot.Pool) bool {
		return snapshot.CountIn(d.Nodes, p) <= r.BudgetLeft(p, snapshot.MultiNode)
	}
	if len(d.Nodes) > MaxNodes || !lo.EveryBy(snapshot.PoolsIn(d.Nodes), affordable) {
		return false
	}
	_, why := r.State.Verify(&d.Change)
	return why.Rule == fit.None
}

// tradeRules take the discounts for certain, and leave it to the gate to judge the joint commands.
type tradeRules struct{ *rules }

func (tradeRules) Take(*pack.Command) {}

func (k tradeRules) Terms(ids []fit.NodeID) pack.Terms { return k.unpricedTerms(k.run.nodesOf(ids)) }

// Quote refuses what would get past a policy or the spot floor only as a part of a merge.
func (k tradeRules) Quote(p *pack.Command) (price float64, ok bool) {
	onlyMerges := k.Terms(p.Nodes).LinkByDestination
	if onlyMerges && len(p.Bins) >= len(p.Nodes) || slices.ContainsFunc(p.Bins, func(b fit.Bin) bool { return k.run.Offers[b.Option].Cover == nil }) {
		return 0, false
	}
	return lo.SumBy(p.Bins, func(b fit.Bin) float64 {
		o := k.run.Offers[b.Option]
		return (o.Cost - k.run.discounts.options[b.Option] + o.Pool.Surcharge()).Float()
	}), true
}
