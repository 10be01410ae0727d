package launch

import (
	"iter"
	"sort"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation/internal/command"
	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/ledger"
	"github.com/dovetail/dovetail/consolidation/internal/market"
	"github.com/dovetail/dovetail/consolidation/internal/refusal"
	"github.com/dovetail/dovetail/consolidation/internal/snapshot"
)

// This file says what a launch adds to the bill, and how dear one may be.

// coveredRange is how many times the price of the cheapest a covered launch may have. While a commitment
// is idle any size is free, but a larger one takes what other commands could use.
const coveredRange = 1.25

// provisionRange is the same for a node for waiting pods. It leaves the cloud a choice, and the node still worth keeping.
const provisionRange = 1.5

// IdleFor returns what is sure to be left of the commitments for the draft's launches.
func IdleFor(l *ledger.Ledger, d *command.Draft) (idle market.Idle) {
	if !l.Bill.Committed() {
		return idle
	}
	return l.Bill.Idle(l.Outlook.MostUsage().Plus(d.Removal().Usage, 1))
}

// Bid is what a launch adds to the bill, and then its list price. The lower one is better.
type Bid [2]market.Money

func (b Bid) Beats(other Bid) bool { return b[0] < other[0] || b[0] == other[0] && b[1] < other[1] }

// Suggest returns the offer of the kinds that holds the load, that the draft could buy, and that has the best bid, or nil.
func Suggest(l *ledger.Ledger, d *command.Draft, load fit.Vector, kinds ...fit.KindID) (best *snapshot.Offer, lowest Bid) {
	spot, idle, lowest := SpotRulesFor(l.Snapshot, d), IdleFor(l, d), Bid{market.AnyPrice}
	for _, k := range kinds {
		for o := range holding(l, d, k, load, &lowest[0]) {
			bid := Bid{o.Cost - idle.Discount(o.Cover, o.Cost, nil), o.Cost}
			if spot.Filling = bid[0] < o.Cost; bid.Beats(lowest) && spot.Permits(o) && l.InStock(o) && d.Permits(o) {
				best, lowest = o, bid
			}
		}
	}
	return best, lowest
}

// holding yields the offers of the kind that hold the load and that the draft could buy, cheapest first.
// Unless a commitment could make a dearer one the better buy, it ends at the limit, which the caller may lower meanwhile.
func holding(l *ledger.Ledger, d *command.Draft, k fit.KindID, load fit.Vector, limit *market.Money) iter.Seq[*snapshot.Offer] {
	return func(yield func(*snapshot.Offer) bool) {
		for _, o := range l.ByKind[k] {
			if o.Cost >= *limit && !l.Bill.Committed() {
				return
			}
			if o.Room.Holds(load) && d.BuysFrom(o.Pool) && !yield(o) {
				return
			}
		}
	}
}

// coverWanted returns the offer's cover if it has been suggested for that.
func (q *request) coverWanted(o *snapshot.Offer) *market.Cover {
	return lo.Ternary(q.command.Filling, o.Cover, nil)
}

// withOtherBins is the command's effect with the earlier bins at their dearest, the later as suggested, and this one left out.
func (q *request) withOtherBins() command.Effect {
	e := q.command.Worst()
	for _, b := range q.command.Change.Bins[q.bin+1:] {
		o := q.Offers[b.Option]
		e = e.Buying(q.coverWanted(o), o.Cost)
	}
	return e
}

// setCeiling divides the saving among the bins still open, in proportion to their suggested prices.
func (q *request) setCeiling() {
	c, own := q.command, q.suggested().Cost
	if !c.Method.Consolidates() {
		q.ceiling = market.AnyPrice
		return
	}
	q.allowance = q.Outlook.Worth(q.withOtherBins().Buying(q.cover, own)) - max(c.LeastSavings-1, 0)
	if q.bin < len(c.Change.Bins)-1 && len(c.Slack[q.bin]) == 0 && q.allowance > 0 && own > 0 {
		suggested := lo.SumBy(c.Change.Bins[q.bin:], func(b fit.Bin) market.Money { return q.Offers[b.Option].Cost })
		q.allowance = max(q.allowance.Times(float64(own)/float64(suggested)), 1)
	}
	q.ceiling = q.priceThatUses(q.allowance)
}

// priceThatUses returns the lowest list price at which a launch adds so much more to the bill than the suggested one.
func (q *request) priceThatUses(allowance market.Money) market.Money {
	own := q.suggested().Cost
	if q.cover == nil {
		return own + allowance
	}
	others := q.withOtherBins()
	savingAt := func(price market.Money) market.Money { return q.Outlook.Worth(others.Buying(q.cover, price)) }
	least := savingAt(own) - allowance
	return market.Money(sort.Search(int(market.ToMoney(cloudprovider.MaxPrice)), func(price int) bool { return savingAt(market.Money(price)) <= least }))
}

// relief says what the command's nodes cost.
func (q *request) relief() string {
	list, relief := snapshot.PriceOf(q.command.Nodes), q.Outlook.Worth(q.command.Removal())
	if relief == list {
		return list.String()
	}
	return "the " + relief.String() + " that commitments leave of " + list.String()
}

// TooDear refuses a consolidating draft if no offer that holds the pods is a saving, whatever the other rules say. If none holds them, it has no verdict.
func TooDear(l *ledger.Ledger, d command.Draft, pods []fit.PodID) *refusal.Refusal {
	if len(pods) == 0 {
		return nil
	}
	q := &request{Ledger: l, command: &command.Command{Draft: d}, pods: pods}
	load, removal, profiles := l.Model.Demand(pods), d.Removal(), lo.UniqBy(pods, l.Model.Profile)
	cheapest, lowest := (*snapshot.Offer)(nil), market.AnyPrice
	for k := range l.Model.KindsAdmitting(pods[0]) {
		if !lo.EveryBy(profiles, func(p fit.PodID) bool { return l.Model.KindAdmits(k, p) }) {
			continue
		}
		for o := range holding(l, &d, k, load, &lowest) {
			if l.Outlook.Worth(removal.Buying(o.Cover, o.Cost)) > 0 {
				return nil
			}
			if o.Cost < lowest {
				cheapest, lowest = o, o.Cost
			}
		}
	}
	if cheapest == nil {
		return nil
	}
	return q.notCheaper(cheapest)
}
