package consolidation

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

// The small search packs a set of nodes first fit, largest pod first, on replacements of one size.

// saversOf packs the set on each likely size, with and without the room on other nodes.
func (s *smallSearch) saversOf(set []*node) (savers []*saver) {
	d, pods := newDraft(methodOn(set), set), s.moversOf(set)
	d.maySplit = true
	offers := s.offersFor(&d, pods)
	for _, size := range s.sizesFor(offers, pods) {
		for _, useRoom := range []bool{true, false} {
			packed, ok := s.pack(d, pods, offers, size, useRoom)
			if !ok || !s.linked(&packed) {
				continue
			}
			savings := priceOf(set) - s.trim(&packed, offers)
			found := &saver{draft: packed, gain: savings - tollOf(set), uses: s.usedBy(&packed)}
			same := func(o *saver) bool {
				return o.gain == found.gain && o.uses == found.uses && len(o.change.Bins) == len(found.change.Bins)
			}
			if savings > 0 && !slices.ContainsFunc(savers, same) {
				savers = append(savers, found)
			}
		}
	}
	return savers
}

func (s *smallSearch) usedBy(d *draft) (uses uint) {
	for i, n := range s.few {
		if slices.Contains(d.nodes, n) || slices.ContainsFunc(d.change.Moves, func(mv fit.Move) bool { return mv.To == fit.ToNode(n.id) }) {
			uses |= 1 << i
		}
	}
	return uses
}

// offersFor returns, by price, what costs less than the draft's nodes and admits one of their pods.
// Spot behind a closed gate is among them only if nothing else may be, so that the gate is named.
func (s *smallSearch) offersFor(d *draft, pods []fit.PodID) (offers []*offer) {
	spot, price := s.spotRulesFor(d), priceOf(d.nodes)
	for _, k := range s.kindsFor(pods) {
		for _, o := range s.byKind[k] {
			if o.price < price && d.buysFrom(o.pool) && s.inStock(o) && (spot.permits(o) || spot.all && o.shelf == spotShelf) {
				offers = append(offers, o)
			}
		}
	}
	s.work += float64(len(offers))
	slices.SortFunc(offers, compareOffers)
	return offers
}

// sizesFor returns offers of the types that would hold the pods for least, if nodes came in fractions beyond the first.
func (s *smallSearch) sizesFor(offers []*offer, pods []fit.PodID) []*offer {
	load := s.model.Demand(pods)
	cost := func(o *offer) float64 {
		count := 1.0
		for d, amount := range load {
			count = max(count, float64(amount)/float64(max(o.room[d], 1)))
		}
		return count * o.price.float()
	}
	sizes := lo.UniqBy(offers, func(o *offer) int32 { return o.typeID })
	sizes = slices.DeleteFunc(sizes, func(o *offer) bool { return !o.room.Holds(s.model.Requests(pods[len(pods)-1])) })
	slices.SortStableFunc(sizes, func(a, b *offer) int { return cmp.Compare(cost(a), cost(b)) })
	return sizes[:min(len(sizes), smallSizes)]
}

// pack gives the draft its moves and bins. A pod that the size does not take gets the cheapest offer that does.
func (s *smallSearch) pack(d draft, pods []fit.PodID, offers []*offer, size *offer, useRoom bool) (draft, bool) {
	defer s.state.Rollback(s.state.Mark())
	defer s.state.Brake(s.state.Brake(d.braked()))
	s.state.Prepare(&d.change)
	pl := &placer{run: s.run, index: s.roomIndex(d.method)}
	ofSize, others := lo.FilterReject(offers, func(o *offer, _ int) bool { return o.typeID == size.typeID })
	s.work += float64(len(offers)) / 16
	var bins []fit.NodeID
	onBin := func(p fit.PodID, bin int) bool {
		if s.work++; !s.state.Fits(p, bins[bin]) {
			return false
		}
		s.state.Place(p, bins[bin])
		pl.moves = append(pl.moves, fit.Move{Pod: p, To: fit.ToBin(bin)})
		return true
	}
	onNewBin := func(p fit.PodID, choices []*offer) bool {
		var refused []fit.KindID
		for _, o := range choices {
			if len(bins) == maxBins || !o.room.Holds(s.model.Requests(p)) || slices.Contains(refused, o.kind) || !s.stocks(&d, o) {
				continue
			}
			mark := s.state.Mark()
			if bins = append(bins, s.state.Launch(o.option, nil)); onBin(p, len(bins)-1) {
				d.change.Bins = append(d.change.Bins, fit.Bin{Option: o.option})
				return true
			}
			s.state.Rollback(mark)
			bins, refused = bins[:len(bins)-1], append(refused, o.kind)
		}
		return false
	}
	left := placeAll(s.model, pods, func(p fit.PodID) bool {
		if useRoom && pl.onExisting(p) {
			return true
		}
		for bin := range bins {
			if onBin(p, bin) {
				return true
			}
		}
		return onNewBin(p, ofSize) || onNewBin(p, others)
	})
	d.change.Moves = pl.moves
	return d, len(left) == 0
}

// stocks reports whether the offer can be had for one more bin of the draft.
func (s *smallSearch) stocks(d *draft, o *offer) bool {
	return o.shelf != reservedShelf || s.stock(o.of, o.Offering) > lo.CountBy(d.change.Bins, func(b fit.Bin) bool { return b.Option == o.option })
}

// trim makes each bin the cheapest offer of its kind that holds its pods, and returns their price.
func (s *smallSearch) trim(d *draft, offers []*offer) (price money) {
	for bin, b := range d.change.Bins {
		need, own := s.model.Demand(d.podsOn(bin)), s.offers[b.Option]
		i := slices.IndexFunc(offers, func(o *offer) bool { return o == own || o.kind == own.kind && o.room.Holds(need) && s.stocks(d, o) })
		d.change.Bins[bin].Option, price = offers[i].option, price+offers[i].price
	}
	return price
}

// linked reports whether shared replacements join all the draft's nodes. If not, each part must pass alone.
func (s *smallSearch) linked(d *draft) bool {
	joined, bins := map[fit.NodeID]bool{d.nodes[0].id: true}, map[int]bool{}
	for range 2 * len(d.nodes) {
		for _, mv := range d.change.Moves {
			if bin, toBin := mv.To.Bin(); toBin && (bins[bin] || joined[s.model.Home(mv.Pod)]) {
				bins[bin], joined[s.model.Home(mv.Pod)] = true, true
			}
		}
	}
	return len(joined) == len(d.nodes)
}
