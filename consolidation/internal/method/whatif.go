package method

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/command"
	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/launch"
	"github.com/dovetail/dovetail/consolidation/internal/market"
	"github.com/dovetail/dovetail/consolidation/internal/pack"
	"github.com/dovetail/dovetail/consolidation/internal/place"
	"github.com/dovetail/dovetail/consolidation/internal/refusal"
	"github.com/dovetail/dovetail/consolidation/internal/snapshot"
)

// strategy is a way to share pods between the existing nodes and one replacement.
type strategy uint8

const (
	// leftovers fills the existing nodes, and buys a node for the rest. It is the cheapest, where it works.
	leftovers strategy = iota
	// fussyFirst has the replacement there from the start, and gives the existing nodes first to the pods that it refuses.
	fussyFirst
	// together puts all it can on the replacement: pods that attract each other may need that.
	together
)

// ofPlacement are the refusals that another strategy may avoid. A pool's limit is one, as another pool may then do.
var ofPlacement = []refusal.Code{
	refusal.Unschedulable, refusal.Stranding, refusal.Preference, refusal.SharedDisk, refusal.CloudsZone, refusal.PoolLimit,
	refusal.Deferred,
}

// maxBlamed is the most pods of several nodes that are tried again without the brakes. With more, one brake says little about any node.
const maxBlamed = 100

// A maker turns a draft into a command, or says why not.
type maker func(command.Draft) (*command.Command, *refusal.Refusal)

// WhatIf looks for the best command that removes the draft's nodes and launches at most one.
// It changes nothing. The draft needs no moves or bins.
func (r *Run) WhatIf(d command.Draft) (*command.Command, *refusal.Refusal) {
	return r.whatIf(d, r.Make)
}

// WhatIfInto is WhatIf with up to so many replacements. It takes more than one only if they save more.
func (r *Run) WhatIfInto(d command.Draft, most int) (best *command.Command, closest *refusal.Refusal) {
	if best, closest = r.WhatIf(d); most <= 1 {
		return best, closest
	}
	if r.appraisal == nil {
		r.appraisal = r.appraise()
	}
	terms := pack.Terms{Menu: r.menuFor(d.Nodes, true), MaxNodes: len(d.Nodes), MaxBins: most}
	terms.Pricing, terms.Extra = r.discounts.pricing(r, r.discounts.staying(r), d.Nodes)
	for _, way := range r.appraisal.Packings(r.State, d.Change.Nodes, terms) {
		c, why := r.Make(r.draftOf(&way))
		if c != nil && len(c.Nodes) == len(d.Nodes) && (best == nil || r.Outlook.Savings(c) > r.Outlook.Savings(best)) {
			best = c
		}
		closest = refusal.Closer(closest, why)
	}
	return best, lo.Ternary(best == nil, closest, nil)
}

// estimate is WhatIf for a command that will not be accepted. It leaves out the futures and the replays, which are most of the work.
func (r *Run) estimate(d command.Draft) (*command.Command, *refusal.Refusal) {
	return r.whatIf(d, func(d command.Draft) (*command.Command, *refusal.Refusal) { return r.Quote(d, true) })
}

func (r *Run) whatIf(d command.Draft, complete maker) (c *command.Command, closest *refusal.Refusal) {
	r.WhatIfs++
	if why := r.tooDear(d); why != nil {
		return nil, why
	}
	// Nodes that a group cannot spare are tried without refilling it too, to tell whether that is all that keeps them.
	for _, d.Only = range append(lo.Compact([]*snapshot.Pool{r.groupToRefill(d.Nodes)}), d.Only) {
		c, why := r.tryStrategies(d, complete)
		if c != nil {
			return c, nil
		}
		closest = refusal.Closer(r.blameBrakes(d, why), closest)
	}
	return nil, closest
}

// tooDear looks only at the pods that no other node has room for. In a cluster
// that has settled they alone keep most nodes, and that is far quicker to show.
func (r *Run) tooDear(d command.Draft) *refusal.Refusal {
	if !d.Method.Consolidates() || d.Hypothetical { // an explanation wants all that is in the way
		return nil
	}
	index, roomless := r.Index(d.Method), []fit.PodID(nil)
	for _, n := range d.Nodes {
		for _, p := range n.Movers {
			if !index.HasRoom(p, d.Change.Nodes) {
				roomless = append(roomless, p)
			}
		}
	}
	return launch.TooDear(r.Ledger, d, roomless)
}

// groupToRefill returns a group that cannot spare these of its nodes, and so must get the replacement, or nil.
func (r *Run) groupToRefill(nodes []*snapshot.Node) *snapshot.Pool {
	return lo.FindOrElse(snapshot.PoolsIn(nodes), nil, func(p *snapshot.Pool) bool { return snapshot.CountIn(nodes, p) > r.Spare(p) })
}

// blameBrakes returns the draft's refusal, or the headroom or preference without which it would pass.
func (r *Run) blameBrakes(d command.Draft, why *refusal.Refusal) *refusal.Refusal {
	if !d.Braked() || why.Code != refusal.Unschedulable && why.Code != refusal.NotCheaper {
		return why
	}
	pods := lo.FlatMap(d.Nodes, func(n *snapshot.Node, _ int) []fit.PodID { return n.Movers })
	headroom := r.Brakes.HeadroomPercent > 0 || slices.ContainsFunc(r.Pools, func(p *snapshot.Pool) bool { return p.Braking.HeadroomPercent > 0 })
	if (len(d.Nodes) == 1 || len(pods) <= maxBlamed) && (headroom || slices.ContainsFunc(pods, r.Model.Picky)) {
		d.Unbraked = true
		if c, _ := r.tryStrategies(d, r.Make); c != nil {
			return refusal.Closer(why, r.BrakeRefusal(c))
		}
	}
	return why
}

func (r *Run) tryStrategies(d command.Draft, complete maker) (c *command.Command, closest *refusal.Refusal) {
	pods, homeless := r.MoversOf(d.Nodes), []fit.PodID(nil)
	for _, s := range []strategy{leftovers, fussyFirst, together} {
		if s == fussyFirst && closest.Code == refusal.Stranding {
			continue
		}
		r.placements += len(pods)
		t, left := place.Begin(r.State, r.Index(d.Method), &d.Change, d.Braked()), pods
		if s == leftovers {
			left = place.All(r.Model, pods, t.OnNodes)
			homeless = left
		}
		placed, ok := r.withBestBin(t, d, s, left)
		t.End()
		var why *refusal.Refusal
		switch {
		case ok:
			if c, why = complete(placed); why == nil {
				return c, nil
			}
		case len(homeless) > 0:
			why = launch.NoHome(r.Snapshot, homeless[0])
		default:
			why = refusal.New(refusal.Unschedulable, "it needs a replacement, and none that can be launched will do")
		}
		closest = refusal.Closer(closest, why)
		if !slices.Contains(ofPlacement, why.Code) || r.Clock.Expired() {
			break
		}
	}
	return nil, closest
}

// withBestBin completes the trial with a replacement of the kind that comes cheapest, if it needs one.
func (r *Run) withBestBin(t *place.Trial, d command.Draft, s strategy, pods []fit.PodID) (best command.Draft, ok bool) {
	d.Change.Moves = t.Moves
	if len(pods) == 0 && d.Only == nil {
		return d, true
	}
	lowest := launch.Bid{2 * market.AnyPrice}
	for _, k := range r.kindsFor(pods) {
		// The roomiest offer stands for its kind while the size is open.
		sample, _, found := lo.FindLastIndexOf(r.ByKind[k], func(o *snapshot.Offer) bool { return d.BuysFrom(o.Pool) })
		if !found {
			continue
		}
		if d.Change.Moves, found = r.movesWithBin(*t, s, pods, sample); !found {
			continue
		}
		var bid launch.Bid
		d.Change.Bins = nil
		if d.Only != nil || len(d.PodsOn(0)) > 0 {
			var o *snapshot.Offer
			o, bid = launch.Suggest(r.Ledger, &d, r.Model.Demand(d.PodsOn(0)), k)
			d.Change.Bins = []fit.Bin{{Option: cmp.Or(o, sample).Option}}
		}
		if bid.Beats(lowest) {
			best, ok, lowest = d, true, bid
		}
	}
	return best, ok
}

// kindsFor returns the kinds that can be launched and admit any of the pods, or all if there are no pods.
func (r *Run) kindsFor(pods []fit.PodID) (kinds []fit.KindID) {
	if len(pods) == 0 {
		return r.Launchable
	}
	for _, p := range lo.UniqBy(pods, r.Model.Profile) {
		kinds = slices.AppendSeq(kinds, r.Model.KindsAdmitting(p))
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

// movesWithBin places the pods with the help of a replacement that has no bounds, and undoes that.
func (r *Run) movesWithBin(t place.Trial, s strategy, pods []fit.PodID, sample *snapshot.Offer) (moves []fit.Move, ok bool) {
	defer r.State.Rollback(r.State.Mark())
	bin := r.State.Launch(sample.Option, r.Model.Boundless())
	t.Moves = append(make([]fit.Move, 0, len(t.Moves)+len(pods)), t.Moves...)
	ways := []place.Way{t.OnNodes, func(p fit.PodID) bool { return t.On(p, fit.ToBin(0)) }}
	switch s {
	case leftovers: // only a new domain can have made room for them on the other nodes
		ways[0] = func(p fit.PodID) bool { return r.Model.Topological(p) && t.OnNodes(p) }
	case fussyFirst:
		pods = slices.Concat(lo.FilterReject(pods, func(p fit.PodID, _ int) bool { return r.Model.Topological(p) || !r.State.Fits(p, bin) }))
	case together:
		slices.Reverse(ways)
	}
	ok = len(place.All(r.Model, pods, ways...)) == 0
	return t.Moves, ok
}
