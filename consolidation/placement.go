package consolidation

import (
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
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

// placer finds homes for the pods of a draft's nodes, on the other nodes and at most one replacement.
type placer struct {
	*run
	draft draft
	index *fit.RoomIndex
	moves []fit.Move
	// homeless is a pod that fits on no existing node, if there is one.
	homeless *fit.PodID
}

// whatIf looks for the best command that removes the draft's nodes and launches at most one.
// It changes nothing. The draft needs no moves or bins.
func (r *run) whatIf(d draft) (*command, *refusal) {
	r.stats.WhatIfs++
	if short := groupToRefill(d.nodes); short != nil {
		return r.whatIfRefilled(d, short)
	}
	return r.bestOf(d)
}

// whatIfRefilled is whatIf for nodes that a group cannot spare. If they could go but for that, it says so.
func (r *run) whatIfRefilled(d draft, short *pool) (*command, *refusal) {
	refilled := d
	refilled.only = short
	c, why := r.bestOf(refilled)
	if c != nil {
		return c, nil
	}
	c, otherwise := r.bestOf(d)
	if c != nil {
		return c, nil
	}
	return nil, closer(otherwise, why)
}

func (r *run) bestOf(d draft) (*command, *refusal) {
	c, why := r.tryStrategies(d)
	if c != nil || !d.braked() || why.Code != CodeUnschedulable && why.Code != CodeNotCheaper || !r.brakesBind(d.nodes) {
		return c, why
	}
	d.unbraked = true
	if c, _ = r.tryStrategies(d); c != nil {
		c.unbraked = false
		why = closer(why, r.verifyOn(r.state, &c.draft))
	}
	return nil, why
}

// brakesBind reports whether headroom or preferences could be what keeps the nodes' pods from moving.
func (r *run) brakesBind(nodes []*node) bool {
	return r.anyHeadroom || slices.ContainsFunc(nodes, func(n *node) bool { return slices.ContainsFunc(n.movers, r.model.Picky) })
}

// ofPlacement are the refusals that another strategy may avoid.
var ofPlacement = []Code{CodeUnschedulable, CodeStranding, CodePreference, CodeSharedDisk, CodeCloudsZone}

func (r *run) tryStrategies(d draft) (c *command, closest *refusal) {
	pods := r.moversOf(d.nodes)
	pl := &placer{run: r, draft: d, index: r.roomIndex(d.method)}
	for _, s := range []strategy{leftovers, fussyFirst, together} {
		if s == fussyFirst && closest.Code == CodeStranding {
			continue
		}
		var why *refusal
		if placed, ok := pl.place(s, pods); !ok {
			why = pl.failure()
		} else if c, why = r.review(placed); c != nil {
			return c, nil
		}
		closest = closer(closest, why)
		if !slices.Contains(ofPlacement, why.Code) || r.expired() {
			break
		}
	}
	return nil, closest
}

func (pl *placer) place(s strategy, pods []fit.PodID) (best draft, ok bool) {
	defer pl.state.Rollback(pl.state.Mark())
	defer pl.state.Brake(pl.state.Brake(pl.draft.braked()))
	pl.state.Prepare(&pl.draft.change)
	pl.moves = nil
	if s == leftovers {
		pods = placeAll(pl.model, pods, pl.onExisting)
		if len(pods) == 0 && pl.draft.only == nil {
			best = pl.draft
			best.change.Moves = pl.moves
			return best, true
		}
		if len(pods) > 0 {
			pl.homeless = &pods[0]
		}
	}

	lowest, placed := 2*anyPrice, pl.moves
	for _, k := range pl.kindsFor(pods) {
		sample := pl.roomiest(k)
		if sample == nil {
			continue
		}
		pl.moves = slices.Clip(placed)
		if d, fits := pl.withBin(s, pods, sample); fits {
			if price := pl.suggest(&d, k); price < lowest {
				best, ok, lowest = d, true, price
			}
		}
	}
	return best, ok
}

// failure says why place found nothing.
func (pl *placer) failure() *refusal {
	if pl.homeless == nil {
		return refusef(CodeUnschedulable, "it needs a replacement, and none that can be launched will do")
	}
	return pl.noHome(*pl.homeless)
}

// kindsFor returns the kinds that can be launched and admit any of the pods, or all if there are no pods.
func (r *run) kindsFor(pods []fit.PodID) (kinds []fit.KindID) {
	if len(pods) == 0 {
		return r.launchable
	}
	for _, p := range lo.UniqBy(pods, r.model.Profile) {
		for k := range r.model.KindsAdmitting(p) {
			if len(r.byKind[k]) > 0 {
				kinds = append(kinds, k)
			}
		}
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

// roomiest returns an offer of the kind that the draft may use, to stand for it while its size is open.
func (pl *placer) roomiest(k fit.KindID) *offer {
	for _, o := range slices.Backward(pl.byKind[k]) {
		if pl.draft.buysFrom(o.pool) {
			return o
		}
	}
	return nil
}

func (pl *placer) onExisting(p fit.PodID) bool {
	n := pl.index.Find(p)
	if n != fit.Nowhere {
		pl.state.Place(p, n)
		pl.moves = append(pl.moves, fit.Move{Pod: p, To: fit.ToNode(n)})
	}
	return n != fit.Nowhere
}

// withBin places the pods with the help of a replacement that has no bounds.
func (pl *placer) withBin(s strategy, pods []fit.PodID, sample *offer) (draft, bool) {
	defer pl.state.Rollback(pl.state.Mark())
	bin := pl.state.Launch(sample.option, pl.boundless)
	onBin := func(p fit.PodID) bool {
		if !pl.state.Fits(p, bin) {
			return false
		}
		pl.state.Place(p, bin)
		pl.moves = append(pl.moves, fit.Move{Pod: p, To: fit.ToBin(0)})
		return true
	}
	if s == fussyFirst {
		fussy := func(p fit.PodID) bool { return pl.model.Topological(p) || !pl.state.Fits(p, bin) }
		first, rest := lo.FilterReject(pods, func(p fit.PodID, _ int) bool { return fussy(p) })
		pods = append(first, rest...) //nolint:gocritic // first is new
	}
	left := placeAll(pl.model, pods, func(p fit.PodID) bool {
		if s == together {
			return onBin(p) || pl.onExisting(p)
		}
		return (s != leftovers || pl.model.Topological(p)) && pl.onExisting(p) || onBin(p)
	})
	if len(left) > 0 {
		return draft{}, false
	}
	d := pl.draft
	d.change.Moves = pl.moves
	if d.only != nil || slices.ContainsFunc(pl.moves, func(mv fit.Move) bool { return mv.To == fit.ToBin(0) }) {
		d.change.Bins = []fit.Bin{{Option: sample.option}}
	}
	return d, true
}

// suggest sets the draft's bin to the cheapest offer of the kind that holds its pods, and returns what to rank it by.
func (pl *placer) suggest(d *draft, k fit.KindID) money {
	if len(d.change.Bins) == 0 {
		return 0
	}
	need, spot := pl.model.Demand(d.podsOn(0)), pl.spotRulesFor(d)
	for _, o := range pl.byKind[k] {
		if o.room.Holds(need) && d.buysFrom(o.pool) && spot.permits(o) && pl.inStock(o) {
			d.change.Bins[0].Option = o.option
			return o.price
		}
	}
	return anyPrice
}

func (d *draft) buysFrom(p *pool) bool { return p == d.only || d.only == nil && !p.Static() }

func (r *run) inStock(o *offer) bool {
	return o.shelf != reservedShelf || r.stock(o.of, o.Offering) > 0
}

// noHome says that the pod fits nowhere. The details are added if that becomes the node's reason.
func (r *run) noHome(p fit.PodID) *refusal {
	why := refusePod(CodeUnschedulable, r.model.Pod(p), "fits on no other node, %s",
		lo.Ternary(r.DeleteOnly, "and none may be launched", "nor with the other pods on one new node"))
	why.homeless = &p
	return why
}
