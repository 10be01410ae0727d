package pack

import (
	"maps"
	"math/rand/v2"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

// searcher searches one shard at a time, on a state of its own.
type searcher struct {
	*Appraisal
	pass         *Pass
	state, alone *fit.State
	random       *rand.Rand
	trials       int
	work         float64

	shard   *shard
	island  *island
	budgets map[int]int
	// gone and filled mark the nodes that the commands so far remove, and move pods to.
	gone, filled []bool
	launched     []bin
	sold         []int // by option.stock
	outlook      outlook
	holes        holes
	partners     map[fit.SiteID][]*node

	// arena is the nodes that the scheduler can use, emptiest first, and moved the pods of the commands so far.
	scheduler *fit.Scheduler
	arena     []fit.NodeID
	moved     []fit.PodID
	replay    fit.Replay

	trial trial
	scratch
}

func newSearcher(a *Appraisal, pass *Pass) *searcher {
	s := &searcher{
		Appraisal: a, pass: pass, state: pass.State.Clone(),
		gone: make([]bool, len(a.nodes)), filled: make([]bool, len(a.nodes)), sold: make([]int, a.stocked),
		outlook: outlook{}, scratch: newScratch(a),
	}
	s.state.Brake(!a.unbraked)
	s.trial.leftover, s.trial.cushion = a.vector(), a.vector()
	if a.Scheduler != nil {
		s.scheduler = a.Scheduler()
	}
	return s
}

func (s *searcher) open(sh *shard, stream uint64) {
	s.shard, s.island, s.budgets, s.launched = sh, sh.island, maps.Clone(sh.budgets), nil
	s.random, s.work, s.trials = rand.New(rand.NewPCG(s.pass.Seed, stream)), 0, 0
	s.partners = map[fit.SiteID][]*node{}
	for _, n := range sh.seeds {
		s.partners[n.site] = append(s.partners[n.site], n)
	}
	s.arena, s.moved = s.arena[:0], s.moved[:0]
	for _, n := range sh.nodes {
		if s.gone[n.id], s.filled[n.id] = false, false; n.Receives {
			s.arena = append(s.arena, n.id)
		}
	}
	s.state.SortByRoom(s.arena)
	clear(s.sold)
	s.survey()
}

func (s *searcher) survey() {
	s.findHoles()
	s.takeOutlook()
}

// search makes a command around each seed in turn, until the budget or the work runs out.
func (s *searcher) search(sh *shard, stream uint64) (found Result) {
	defer s.state.Rollback(s.state.Mark())
	s.open(sh, stream)
	slots := 0
	for _, budget := range sh.budgets {
		slots += budget
	}
	work := s.pass.Effort * max(workPerNode*float64(len(sh.nodes)), leastWork)
	wasted := 0.0
	for _, seed := range sh.seeds {
		if !s.available(seed) {
			continue
		}
		if wasted > 2*work || s.pass.Stop() {
			break
		}
		start := s.work
		best, loss := s.searchAround(seed, work/float64(len(sh.seeds)), work/float64(slots))
		if best != nil {
			found.Commands = append(found.Commands, s.commit(best))
			continue
		}
		if wasted += s.work - start; loss != nil {
			found.Losses = append(found.Losses, *loss)
		}
	}
	found.Trials = s.trials
	return found
}

func (s *searcher) available(n *node) bool {
	return !s.gone[n.id] && !s.filled[n.id] && s.budgets[n.Pool] > 0
}

func (s *searcher) commit(f *finding) *Command {
	firstBin := s.state.Apply(&f.Change)
	for bin := range f.Bins {
		s.arena = append(s.arena, firstBin+fit.NodeID(bin))
	}
	for _, id := range f.Nodes {
		s.gone[id] = true
		s.budgets[s.nodes[id].Pool]--
	}
	for _, mv := range f.Moves {
		s.moved = append(s.moved, mv.Pod)
		if _, toBin := mv.To.Bin(); !toBin {
			s.filled[mv.To] = true
		}
	}
	for _, b := range f.bins {
		if s.launched = append(s.launched, b); b.Stock > 0 {
			s.sold[b.stock]++
		}
	}
	s.survey()
	return &f.Command
}
