package pack

import (
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

const (
	// walkedNodes is how many nodes of an island earn it work. In a larger one the target leaves little to find: with no limit, web-1000 ends no cheaper.
	walkedNodes = 300
	// maxGrowth is the size up to which a set is grown one trial at a time.
	maxGrowth = 5
	// growthPatience is how many nodes are added to a set that is getting no better.
	growthPatience = 3
	// polishPatience is how many changes in a row may fail to improve a set, at an Effort of 1.
	polishPatience = 40
)

// walk is a local search over sets of nodes.
type walk struct {
	*searcher
	// set is where it stands: the best command's set, or while there is none, the set with the best score.
	set       []*node
	score     float64
	leftover  fit.Vector
	best      *finding
	mode      int        // the index of the one in which the best was packed
	stranding *Stranding // the latest, if any
}

// walkFromEach commits a command around each candidate in turn, until the budget or the work runs out.
func walkFromEach(s *searcher) {
	sh, slots := s.shard, lo.Sum(lo.Values(s.shard.budgets))
	work := s.pass.Effort * max(workPerNode*float64(len(sh.nodes)), leastWork)
	work *= min(walkedNodes/float64(len(sh.island.nodes)), 1)
	wasted := 0.0
	s.packer.survey(sh.nodes, s.Leaving)
	for _, start := range sh.candidates {
		if !s.available(start) {
			continue
		}
		if wasted > 2*work || s.pass.Stop() {
			return
		}
		w, before := &walk{searcher: s, score: math.Inf(-1), leftover: s.vector()}, s.work
		w.from(start, work/float64(len(sh.candidates)), work/float64(slots))
		if w.best != nil {
			s.commit(w.best)
			s.packer.survey(sh.nodes, s.Leaving)
		} else if wasted += s.work - before; w.stranding != nil {
			s.found.Strandings = append(s.found.Strandings, *w.stranding)
		}
	}
}

// from grows a set from the start while that helps, and then tries small changes to it.
// It may spend idle work without finding a command, and perNode for each node of one.
func (w *walk) from(start *node, idle, perNode float64) {
	before, set, last := w.work, []*node{start}, &w.packer.trial
	w.visit(set)
	if w.best != nil && len(w.best.Bins) == 0 {
		return
	}
	leftover := slices.Clone(last.leftover)
	if goal := w.goalFor(start); goal != nil {
		if gathered := w.gather(start, leftover, goal); len(gathered) > 2 {
			w.visit(gathered)
		}
	}
	for stale := 0; stale < growthPatience && len(set) < maxGrowth && !w.pass.Stop(); stale++ {
		partner := w.pickPartner(set, leftover)
		if partner == nil {
			break
		}
		larger := append(slices.Clip(set), partner)
		if w.visit(larger) {
			stale = -1
		}
		if last.placed || w.set == nil {
			set = larger
			copy(leftover, last.leftover)
		}
	}
	for stale := 0.0; w.set != nil && stale < polishPatience*w.pass.Effort && !w.pass.Stop(); stale++ {
		allowed := idle
		if w.best != nil {
			allowed = perNode * float64(len(w.best.Nodes))
		}
		if w.work-before > allowed {
			break
		}
		if next := w.neighbour(); !slices.Equal(next, w.set) && w.visit(next) {
			stale = -1
		}
	}
}

// visit tries a set, and reports whether the walk has moved to it.
// The packer knows no floor, so under one it is also held to the bins that need none.
func (w *walk) visit(set []*node) (moved bool) {
	terms := w.termsFor(set)
	if fewer := terms; terms.Floored && len(set) > 1 && len(set) <= terms.MaxBins {
		fewer.MaxBins = len(set) - 1
		moved = w.visitOn(set, fewer)
	}
	return w.visitOn(set, terms) || moved
}

// visitOn starts in the mode that last worked, and takes the next for as long as a pod is stranded.
func (w *walk) visitOn(set []*node, terms Terms) (moved bool) {
	first := w.mode
	var t *trial
	for mode := first; mode < len(packModes); mode++ {
		t = w.try(set, terms, packModes[mode])
		if f := w.improvement(t); f != nil {
			if w.stranding = w.strands(f); w.stranding == nil {
				w.best, w.mode = f, mode
				return w.moveTo(t)
			}
		} else if mode == first {
			// The later modes only cost more. Until there is a command, the walk follows the score.
			return w.best == nil && t.placed && t.score > w.score && w.moveTo(t)
		}
	}
	return w.set == nil && w.moveTo(t)
}

// improvement returns the trial as a command, if it makes one that beats the best.
func (w *walk) improvement(t *trial) *finding {
	beats := func(score float64) bool { return w.best == nil || score > w.best.score }
	if beats(t.score) {
		if f := w.finding(t); f != nil && beats(f.score) {
			return f
		}
	}
	return nil
}

func (w *walk) moveTo(t *trial) bool {
	w.set, w.score = t.set, t.score
	copy(w.leftover, t.leftover)
	return true
}

// neighbour returns the set with a node added, swapped or dropped. The first node always stays.
func (w *walk) neighbour() []*node {
	set, leftover := slices.Clone(w.set), w.need
	copy(leftover, w.leftover)
	drop := len(set) > 1 && w.random.IntN(2) == 0
	add := !drop || w.random.IntN(2) == 0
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
	return set
}
