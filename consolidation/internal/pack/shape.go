package pack

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

// finestGrid and coarsestGrid bound how many sizes are told apart from one size to its double, where there are too many.
const finestGrid, coarsestGrid = 16, 0.25

// maxExclusions is how many of the largest groups with a pod to a node get shapes of their own. The others seldom lack nodes.
const maxExclusions = 12

const anySite fit.SiteID = -1

type shapeID int32

const noShape shapeID = -1

// shape is some pods that are taken to be alike.
type shape struct {
	origin
	sample fit.PodID
	count  int
	// need and value are those of an average pod, and least what each needs.
	need  []float64
	value float64
	least fit.Vector
}

// origin is what decides where a pod may go, beside its size.
type origin struct {
	reach     *reach
	menu      Menu
	site      fit.SiteID
	exclusion fit.ExclusionID
}

// batch is the pods of one size and origin.
type batch struct {
	origin
	size fit.SizeID
}

// An originFunc returns the origin of a pod on a node, but for its exclusion, or false to leave the pod out.
type originFunc func(fit.PodID, *node) (origin, bool)

// shaping is the pods of an island, sorted into shapes.
type shaping struct {
	shapes []shape
	// own has the shapes of each removable node's pods, in their order.
	own map[*node][]shapeID
}

// sortIntoShapes lets pods of nearly the same size share a shape, if there would otherwise be more than so many.
func (is *island) sortIntoShapes(a *Appraisal, most int, originOf originFunc) shaping {
	exact := is.sortByExactSize(a, originOf)
	ids, count := lo.RangeFrom(shapeID(0), len(exact.shapes)), len(exact.shapes)
	for grid := float64(finestGrid); count > most && grid >= coarsestGrid; grid /= 2 {
		ids, count = roundSizes(exact.shapes, grid)
	}
	merged := make([]shape, count)
	for i, id := range ids {
		merged[id].absorb(&exact.shapes[i])
	}
	for _, own := range exact.own {
		for i, id := range own {
			if id != noShape {
				own[i] = ids[id]
			}
		}
	}
	return shaping{merged, exact.own}
}

func (s *shape) absorb(other *shape) {
	if s.count == 0 {
		*s = shape{origin: other.origin, sample: other.sample, need: make([]float64, len(other.least)), least: slices.Clone(other.least)}
	}
	s.count += other.count
	s.least.LowerTo(other.least)
	weight := float64(other.count) / float64(s.count)
	s.value += weight * (other.value - s.value)
	for d, amount := range other.least {
		s.need[d] += weight * (float64(amount) - s.need[d])
	}
}

// sortByExactSize leaves the shapes' needs to absorb.
func (is *island) sortByExactSize(a *Appraisal, originOf originFunc) shaping {
	exclusions, known, sorted := is.largestExclusions(a), map[batch]shapeID{}, shaping{own: make(map[*node][]shapeID, len(is.nodes))}
	for n := range is.removable {
		sorted.own[n] = lo.Map(n.Pods, func(p fit.PodID, _ int) shapeID {
			o, counts := originOf(p, n)
			if !counts {
				return noShape
			}
			if id := a.model.Exclusion(p); id != 0 && slices.Contains(exclusions, id) {
				o.exclusion = id
			}
			b := batch{o, a.model.Size(p)}
			id, found := known[b]
			if !found {
				id, known[b] = shapeID(len(sorted.shapes)), shapeID(len(sorted.shapes))
				sorted.shapes = append(sorted.shapes, shape{origin: o, sample: p, value: a.class(p).value, least: a.model.Requests(p)})
			}
			sorted.shapes[id].count++
			return id
		})
	}
	return sorted
}

// largestExclusions leaves out those that some node breaks already. Ties go by the nodes, as the IDs are in no fixed order.
func (is *island) largestExclusions(a *Appraisal) []fit.ExclusionID {
	var all, broken []fit.ExclusionID
	for n := range is.removable {
		here := lo.Compact(lo.Map(n.Pods, func(p fit.PodID, _ int) fit.ExclusionID { return a.model.Exclusion(p) }))
		all, broken = append(all, here...), append(broken, lo.FindDuplicates(here)...)
	}
	ids, sizes := lo.Without(lo.Uniq(all), broken...), lo.CountValues(all)
	slices.SortStableFunc(ids, func(x, y fit.ExclusionID) int { return sizes[y] - sizes[x] })
	return lo.Slice(ids, 0, maxExclusions)
}

// roundSizes returns what becomes of each shape, if sizes are rounded to the grid.
func roundSizes(shapes []shape, grid float64) (ids []shapeID, count int) {
	type key struct {
		origin
		size string
	}
	known := map[key]shapeID{}
	var size []byte
	for _, s := range shapes {
		size = size[:0]
		for _, amount := range s.least {
			if amount > 0 {
				amount = 1 + int64(math.Round(math.Log2(float64(amount))*grid))
			}
			size = binary.AppendVarint(size, amount)
		}
		k := key{s.origin, string(size)}
		if !lo.HasKey(known, k) {
			known[k] = shapeID(len(known))
		}
		ids = append(ids, known[k])
	}
	return ids, len(known)
}
