package pack

import (
	"math"
	"slices"

	"github.com/dovetail/dovetail/internal/fit"
)

var (
	// maxNodes keeps a command small enough to carry out in one piece.
	maxNodes = int(tune("maxNodes", 20))
	// maxGrowth is the size up to which a set is grown one trial at a time.
	maxGrowth = int(tune("maxGrowth", 5))
	// growthPatience is how many nodes are added to a set that is getting no better.
	growthPatience = int(tune("growthPatience", 3))
	// polishPatience is how many changes in a row may fail to improve a set, at an Effort of 1.
	polishPatience = tune("polishPatience", 40)
	// screened is how many partners are compared, by their totals alone, for each that gets a trial.
	screened = int(tune("screened", 12))
)

// walk is a local search over sets of nodes.
type walk struct {
	*searcher
	// set is where it stands: the best set so far, whether or not that makes a command.
	set      []*node
	score    float64
	leftover fit.Vector
	best     *finding
	caution  int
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

// visit tries a set, and reports whether it is the best so far in either sense.
// It starts with the caution that last worked, and takes more for as long as a pod is stranded.
func (w *walk) visit(set []*node, noise float64) (better bool) {
	t, terms := &w.trial, w.termsFor(set)
	level := w.caution
	if level > 0 && w.random.Float64() < daring {
		level = 0
	}
	for first := level; level < len(cautions); level++ {
		w.try(set, terms, cautions[level], noise)
		var f *finding
		if t.placed && (w.best == nil || t.score > w.best.score) {
			f = w.finding()
		}
		switch {
		case f != nil && (w.best == nil || f.score > w.best.score):
			stranded := w.rehearse(&f.Change)
			if len(stranded) == 0 {
				w.best, w.caution = f, level
				w.standAt(set)
				return true
			}
			w.loss = &Loss{f.Nodes, stranded[0]}
		case level == first && (level == 0 || w.best != nil || w.loss == nil):
			return w.best == nil && t.placed && t.score > w.score && w.standAt(set)
		}
	}
	return w.set == nil && w.standAt(set)
}

var daring = tune("daring", 0.15)

func (w *walk) standAt(set []*node) bool {
	w.set, w.score = set, w.trial.score
	copy(w.leftover, w.trial.leftover)
	return true
}

// neighbour returns the set with a node added, swapped or dropped, or else the same set and a noise to pack it with.
// The first node always stays.
func (w *walk) neighbour() (set []*node, noise float64) {
	const shake = 0.5
	set, leftover := slices.Clone(w.set), w.need
	copy(leftover, w.leftover)
	roll := w.random.Float64()
	drop, add := len(set) > 1 && roll < 0.6, roll > 0.1 && roll < 0.85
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
