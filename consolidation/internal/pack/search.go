package pack

import (
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

// searcher chooses the sets of nodes to remove from one shard at a time, on a state of its own.
// Its packer finds places for their pods, and its replayer asks whether the scheduler would too.
type searcher struct {
	*Target
	pass         *Pass
	state, alone *fit.State
	packer       *packer
	replayer     *replayer

	shard    *shard
	rules    Rules
	partners map[fit.SiteID][]*node // the shard's candidates
	random   *rand.Rand
	work     float64
	// found is the commands so far, budgets what they leave, and filled marks the nodes that they move pods to.
	found   Result
	budgets map[int]int
	filled  []bool

	ids        []fit.NodeID
	prices     []float64
	need, load fit.Vector
}

func newSearcher(t *Target, pass *Pass) *searcher {
	a, state := t.Appraisal, pass.State.Clone()
	return &searcher{
		Target: t, pass: pass, state: state, packer: newPacker(a, state), replayer: newReplayer(a, state),
		filled: make([]bool, len(a.nodes)), need: a.vector(), load: a.vector(),
	}
}

func (s *searcher) search(sh *shard, stream uint64) Result {
	defer s.state.Rollback(s.state.Mark())
	s.shard, s.rules, s.budgets, s.found, s.work = sh, s.pass.Rules(), maps.Clone(sh.budgets), Result{}, 0
	s.random = rand.New(rand.NewPCG(s.pass.Seed, stream))
	s.partners = lo.GroupBy(sh.candidates, func(n *node) fit.SiteID { return n.site })
	clear(s.filled)
	s.packer.open(sh.island)
	s.replayer.open(sh.nodes, s.random)
	switch {
	case s.pass.Aim == Strict:
		follow(s)
	case s.enumerates(s.pass.Aim):
		enumerate(s)
	default:
		walkFromEach(s)
	}
	return s.found
}

func (s *searcher) available(n *node) bool {
	return s.state.Up(n.id) && !s.filled[n.id] && s.budgets[n.Pool] > 0 && s.rules.MayGo(n.id)
}

// affords reports whether the budgets let the node go together with the set.
func (s *searcher) affords(set []*node, n *node) bool {
	return lo.CountBy(set, func(other *node) bool { return other.Pool == n.Pool }) < s.budgets[n.Pool]
}

func (s *searcher) termsFor(set []*node) Terms {
	s.ids = s.ids[:0]
	for _, n := range set {
		s.ids = append(s.ids, n.id)
	}
	return s.rules.Terms(s.ids)
}

// try counts a trial, which is valid until the next.
func (s *searcher) try(set []*node, terms Terms, mode packMode) *trial {
	return s.count(s.packer.try(set, terms, mode))
}

func (s *searcher) count(t *trial) *trial {
	s.found.Trials++
	s.work += t.work
	return t
}

// strands returns a pod that the scheduler could leave without room, or nil.
func (s *searcher) strands(f *finding) *Stranding {
	pods, work := s.replayer.replay(&f.Change)
	s.work += work
	if len(pods) == 0 {
		return nil
	}
	return &Stranding{slices.Clone(f.Nodes), pods[0]}
}

func (s *searcher) commit(f *finding) {
	s.found.Commands = append(s.found.Commands, &f.Command)
	s.rules.Take(&f.Command)
	s.replayer.add(&f.Change, s.state.Apply(&f.Change))
	s.packer.launched = append(s.packer.launched, f.bins...)
	for _, id := range f.Nodes {
		s.budgets[s.nodes[id].Pool]--
	}
	for _, mv := range f.Moves {
		if _, toBin := mv.To.Bin(); !toBin {
			s.filled[mv.To] = true
		}
	}
}
