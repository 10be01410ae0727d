package pack

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

// This file looks for the values that give the highest bound, by column generation. A small linear program proposes a value for each
// shape of pod, such that no fill known so far is worth more than it costs. Each room's best fill at those values then joins the known ones.

// The figures are of three seeds of each shape, beside the same program as a general solver leaves it.
const (
	// boundShapes is about how many the bound tells apart.
	boundShapes = 160
	// boundRounds bounds the proposals: with 60, the bound on 1,000 nodes of openb is 5% lower. boundGap is how close is close enough.
	boundRounds = 150
	boundGap    = 0.003
	// boundFills bounds the fills of all rounds. Without it web-5000 takes 11 s of CPU longer, for the same bound.
	boundFills = 12_000
	// fillsPerRound is how many of the options that are worth most beyond their price give a fill. With 30 the bound is no higher.
	fillsPerRound = 8
	// mostRise is by how much a proposal may raise a value. With no limit, the bound on openb is 5% lower.
	mostRise = 0.1
)

// simplexMargin makes up for what the simplex overlooks in a fill.
const simplexMargin = 1 + 1e-7

// Pods cannot be split: those that each take over a third of a room fit twice at most. These are the parts for which that is said.
var parts = [...]int64{2, 3, 4, 8}

// vessel is some nodes or options that are alike.
type vessel struct {
	takes []shapeID
	price float64
	count int // or 0 for no limit
	// limits has, for each thing that the room has only so much of, the share that each of the takes uses.
	limits [][]float64
}

// fill is a number of pods of each shape, in fractions, with what it costs.
type fill struct {
	pods         []float64
	value, price float64
	// limited means that it is what all the supplies hold together.
	limited bool
}

type valuation struct {
	shapes  []shape
	vessels []*vessel
	known   []fill
	// scale is a cost that is not below the bound. In units of it, the linear program's numbers are near 1.
	scale float64
}

func (is *island) boundByFills(a *Appraisal, stop func() bool) (bound float64) {
	pods := is.sortIntoShapes(a, boundShapes, func(p fit.PodID, _ *node) (origin, bool) {
		return origin{reach: a.class(p).reach}, a.staysOnIsland(p)
	})
	v := valuation{shapes: pods.shapes}
	for n := range is.removable {
		v.scale += n.Price
	}
	if v.scale <= 0 || len(v.shapes) == 0 {
		return 0
	}
	if v.vessels = is.vessels(a, pods); len(v.vessels) == 0 {
		return 0
	}
	best := lo.Map(v.shapes, func(s shape, _ int) float64 { return s.value })
	bound = v.appraise(best)
	for range min(boundRounds, max(boundFills/len(v.vessels), 1)) {
		values, highest := v.propose(best)
		if highest <= bound*(1+boundGap) || stop() {
			break
		}
		if found := v.appraise(values); found > bound {
			bound, best = found, values
		}
	}
	return bound
}

func (is *island) vessels(a *Appraisal, pods shaping) (all []*vessel) {
	shapes, known := pods.shapes, map[string]*vessel{}
	add := func(room fit.Vector, price float64, count int, admits func(shapeID) bool) {
		takes := lo.Filter(lo.RangeFrom(shapeID(0), len(shapes)), func(id shapeID, _ int) bool { return room.Holds(shapes[id].least) && admits(id) })
		if len(takes) == 0 {
			return
		}
		key := fmt.Sprint(room, price, count == 0, takes)
		if known[key] == nil {
			known[key] = &vessel{takes: takes, price: price, limits: limitsOf(room, shapes, takes)}
			all = append(all, known[key])
		}
		known[key].count += count
	}
	for _, fam := range is.families {
		for _, o := range fam.options {
			add(o.room, o.Price, o.Stock, func(id shapeID) bool { return slices.Contains(shapes[id].reach.families, fam) })
		}
	}
	for _, n := range is.nodes {
		add(a.room(n), lo.Ternary(n.Removable, n.Price, 0), 1, func(id shapeID) bool {
			// A node keeps its own pods, whatever rules they break.
			return slices.Contains(shapes[id].reach.kinds, a.State.Kind(n.id)) || slices.Contains(pods.own[n], id)
		})
	}
	return all
}

func limitsOf(room fit.Vector, shapes []shape, takes []shapeID) (limits [][]float64) {
	add := func(share func(*shape) float64) {
		if row := lo.Map(takes, func(id shapeID, _ int) float64 { return share(&shapes[id]) }); lo.Max(row) > 0 {
			limits = append(limits, row)
		}
	}
	for d, size := range room {
		if size <= 0 {
			continue
		}
		add(func(s *shape) float64 { return float64(s.least[d]) / float64(size) })
		for _, n := range parts {
			add(func(s *shape) float64 { return float64(max(n*s.least[d]-1, 0)/size) / float64(n-1) })
		}
	}
	for _, exclusion := range lo.Compact(lo.Uniq(lo.Map(takes, func(id shapeID, _ int) fit.ExclusionID { return shapes[id].exclusion }))) {
		add(func(s *shape) float64 { return lo.Ternary(s.exclusion == exclusion, 1.0, 0) })
	}
	return limits
}

// bestFill returns a fill that is worth no less than any with whole pods.
func (h *vessel) bestFill(values []float64) fill {
	gains := lo.Map(h.takes, func(id shapeID, _ int) float64 { return values[id] })
	f, highest := fill{pods: make([]float64, len(values)), price: h.price}, lo.Max(gains)
	if highest <= 0 {
		return f
	}
	for i := range gains {
		gains[i] /= highest
	}
	rows := lo.Map(h.limits, func(row []float64, _ int) []float64 { return slices.Clone(row) })
	counts, optimal := maximize(gains, rows, slices.Repeat([]float64{1}, len(rows)))
	for i, id := range h.takes {
		f.pods[id], f.value = counts[i], f.value+counts[i]*values[id]*simplexMargin
	}
	if !optimal {
		f.value = math.MaxFloat32
	}
	return f
}

// appraise returns the bound that the values give, and takes note of the fills that are worth more than they cost.
func (v *valuation) appraise(values []float64) float64 {
	var supplies []supply
	var bargains []fill
	par, together := 1.0, fill{pods: make([]float64, len(values)), limited: true}
	for _, h := range v.vessels {
		f, count := h.bestFill(values), float64(h.count)
		switch {
		case f.value <= f.price:
		case h.count == 0:
			par, bargains = min(par, f.price/f.value), append(bargains, f)
		default:
			supplies, together.price = append(supplies, supply{count * f.value, count * f.price}), together.price+count*f.price
			for id, pods := range f.pods {
				together.pods[id] += count * pods
			}
		}
	}
	slices.SortStableFunc(bargains, func(x, y fill) int { return cmp.Compare(x.price/x.value, y.price/y.value) })
	v.known = append(append(v.known, lo.Slice(bargains, 0, fillsPerRound)...), together)
	total := 0.0
	for id, s := range v.shapes {
		total += values[id] * float64(s.count)
	}
	return cheapestCover(total, supplies, par)
}

// propose returns the values that would give the highest bound if the known fills were all, of those not far above some, and that bound.
// Its variables are the value of all pods of each shape, and last what the supplies hold beyond their price.
func (v *valuation) propose(near []float64) (values []float64, highest float64) {
	last, usual := len(v.shapes), lo.Mean(near)
	var rows [][]float64
	var bounds []float64
	for id, s := range v.shapes {
		rows = append(rows, make([]float64, last+1))
		rows[id][id], bounds = 1, append(bounds, (near[id]+mostRise*max(near[id], usual))*float64(s.count)/v.scale)
	}
	for _, f := range v.known {
		row := make([]float64, last+1)
		for id, pods := range f.pods {
			row[id] = pods / float64(v.shapes[id].count)
		}
		row[last] = lo.Ternary(f.limited, -1.0, 0)
		rows, bounds = append(rows, row), append(bounds, f.price/v.scale)
	}
	x, _ := maximize(append(slices.Repeat([]float64{1}, last), -1), rows, bounds)
	return lo.Map(v.shapes, func(s shape, id int) float64 { return x[id] * v.scale / float64(s.count) }), (lo.Sum(x[:last]) - x[last]) * v.scale
}
