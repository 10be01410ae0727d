package pack

import (
	"math"
	"slices"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

const (
	// maxNodes keeps a command small enough to carry out in one piece.
	maxNodes = 20
	// maxGrowth is the size up to which a set is grown one trial at a time.
	maxGrowth = 5
	// growthPatience is how many nodes are added to a set that is getting no better.
	growthPatience = 3
	// polishPatience is how many changes in a row may fail to improve a set, at an Effort of 1.
	polishPatience = 40
	// daring is the share of trials that are packed tightly again, after one has needed caution.
	daring = 0.15
)

// walk is a local search over sets of nodes.
type walk struct {
	*searcher
	// set is where it stands: the best command's set, or while there is none, the set with the best score.
	set      []*node
	score    float64
	leftover fit.Vector
	best     *finding
	caution  int   // with which the best was packed
	loss     *Loss // the latest, if any
}

// searchAround grows a set from the seed while that helps, and then tries small changes to it.
// It may spend idle work without finding a command, and perNode for each node of one.
func (s *searcher) searchAround(seed *node, idle, perNode float64) (*finding, *Loss) {
	w := &walk{searcher: s, score: math.Inf(-1), leftover: s.vector()}
	start, set := s.work, []*node{seed}
	if w.visit(set, 0); w.best != nil && len(w.best.Bins) == 0 {
		return w.best, nil
	}
	leftover := slices.Clone(s.trial.leftover)
	for _, o := range s.goalsFor(seed) {
		if gathered := s.gather(seed, leftover, o); len(gathered) > 2 {
			w.visit(gathered, 0)
		}
	}
	for stale := 0; stale < growthPatience && len(set) < maxGrowth && !s.pass.Stop(); stale++ {
		partner := s.pickPartner(set, leftover)
		if partner == nil {
			break
		}
		larger := append(slices.Clip(set), partner)
		if w.visit(larger, 0) {
			stale = -1
		}
		if s.trial.placed || w.set == nil {
			set = larger
			copy(leftover, s.trial.leftover)
		}
	}
	for stale := 0.0; w.set != nil && stale < polishPatience*s.pass.Effort && !s.pass.Stop(); stale++ {
		allowed := idle
		if w.best != nil {
			allowed = perNode * float64(len(w.best.Nodes))
		}
		if s.work-start > allowed {
			break
		}
		if w.visit(w.neighbour()) {
			stale = -1
		}
	}
	return w.best, w.loss
}

// visit tries a set, and reports whether the walk has moved to it.
// It starts with the caution that last worked, and takes more for as long as a pod is stranded.
func (w *walk) visit(set []*node, noise float64) (moved bool) {
	t, terms, first := &w.trial, w.termsFor(set), w.caution
	if first > 0 && w.random.Float64() < daring {
		first = 0
	}
	for level := first; level < len(cautions); level++ {
		w.try(set, terms, cautions[level], noise)
		if f := w.improvement(); f != nil {
			stranded := w.rehearse(&f.Change)
			if len(stranded) == 0 {
				w.best, w.caution = f, level
				return w.moveTo(set)
			}
			w.loss = &Loss{f.Nodes, stranded[0]}
		} else if level == first {
			// Caution only costs more. Until there is a command, the walk follows the score.
			return w.best == nil && t.placed && t.score > w.score && w.moveTo(set)
		}
	}
	return w.set == nil && w.moveTo(set)
}

// improvement returns the last trial as a command, if it makes one that beats the best.
func (w *walk) improvement() *finding {
	beats := func(score float64) bool { return w.best == nil || score > w.best.score }
	if w.trial.placed && beats(w.trial.score) {
		if f := w.finding(); f != nil && beats(f.score) {
			return f
		}
	}
	return nil
}

func (w *walk) moveTo(set []*node) bool {
	w.set, w.score = set, w.trial.score
	copy(w.leftover, w.trial.leftover)
	return true
}

// neighbour returns the set with a node added, swapped or dropped, or else the same set and a noise to pack it with.
// The first node always stays.
func (w *walk) neighbour() (set []*node, noise float64) {
	// Of the rolls, a tenth drop a node, half swap one, a quarter add one, and the rest only shake the pods.
	const addFrom, dropBelow, addBelow, shake = 0.1, 0.6, 0.85, 0.5
	set, leftover := slices.Clone(w.set), w.need
	copy(leftover, w.leftover)
	roll := w.random.Float64()
	drop, add := len(set) > 1 && roll < dropBelow, roll > addFrom && roll < addBelow
	if drop {
		i := 1 + w.random.IntN(len(set)-1)
		for d, amount := range set[i].load {
			leftover[d] = max(leftover[d]-amount, 0)
		}
		set = slices.Delete(set, i, i+1)
	}
	if add {
		if partner := w.pickPartner(set, leftover); partner != nil {
			set = append(set, partner)
		}
	}
	if slices.Equal(set, w.set) {
		noise = shake
	}
	return set, noise
}
