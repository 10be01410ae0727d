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

// batch is the pods of one class and origin.
type batch struct {
	origin
	sample fit.PodID
	count  int
}

// An originFunc returns the origin of a pod on a node, but for its exclusion, or false to leave the pod out.
type originFunc func(fit.PodID, *node) (origin, bool)

// sortIntoShapes returns the shapes of the island's pods, and notes each pod's in a.shapeOf.
// Pods of nearly the same size share one, if there would otherwise be more than so many.
func (is *island) sortIntoShapes(a *Appraisal, most int, originOf originFunc) (shapes []shape) {
	batches := is.sortIntoBatches(a, originOf)
	ids, count := mergeBatches(a.model, batches, 0)
	for grid := float64(finestGrid); count > most && grid >= coarsestGrid; grid /= 2 {
		ids, count = mergeBatches(a.model, batches, grid)
	}
	shapes = make([]shape, count)
	for i, b := range batches {
		s, requests := &shapes[ids[i]], a.model.Requests(b.sample)
		if s.count == 0 {
			*s = shape{origin: b.origin, sample: b.sample, need: make([]float64, len(requests)), least: slices.Clone(requests)}
		}
		s.count += b.count
		s.least.LowerTo(requests)
		weight := float64(b.count) / float64(s.count)
		s.value += weight * (a.class(b.sample).value - s.value)
		for d, amount := range requests {
			s.need[d] += weight * (float64(amount) - s.need[d])
		}
	}
	for n := range is.removable {
		for _, p := range n.Pods {
			if a.shapeOf[p] != noShape {
				a.shapeOf[p] = ids[a.shapeOf[p]]
			}
		}
	}
	return shapes
}

// sortIntoBatches notes the index of each pod's batch in a.shapeOf.
func (is *island) sortIntoBatches(a *Appraisal, originOf originFunc) (batches []batch) {
	exclusions := is.largestExclusions(a)
	for n := range is.removable {
		for _, p := range n.Pods {
			o, counts := originOf(p, n)
			if a.shapeOf[p] = noShape; !counts {
				continue
			}
			if id := a.model.Exclusion(p); id != 0 && slices.Contains(exclusions, id) {
				o.exclusion = id
			}
			c := a.class(p)
			i := slices.IndexFunc(c.batches, func(i int) bool { return batches[i].origin == o })
			if i < 0 {
				i, c.batches, batches = len(c.batches), append(c.batches, len(batches)), append(batches, batch{origin: o, sample: p})
			}
			batches[c.batches[i]].count++
			a.shapeOf[p] = shapeID(c.batches[i])
		}
	}
	return batches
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

// mergeBatches returns the shape of each batch, if sizes are rounded to the grid. A grid of 0 rounds nothing.
func mergeBatches(m *fit.Model, batches []batch, grid float64) (ids []shapeID, count int) {
	type key struct {
		origin
		size string
	}
	known := map[key]shapeID{}
	var size []byte
	for _, b := range batches {
		size = size[:0]
		for _, amount := range m.Requests(b.sample) {
			if grid > 0 && amount > 0 {
				amount = 1 + int64(math.Round(math.Log2(float64(amount))*grid))
			}
			size = binary.AppendVarint(size, amount)
		}
		k := key{b.origin, string(size)}
		if !lo.HasKey(known, k) {
			known[k] = shapeID(len(known))
		}
		ids = append(ids, known[k])
	}
	return ids, len(known)
}
