package pack

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/dovetail/dovetail/internal/fit"
)

var (
	// maxNodes keeps a command small enough to carry out in one piece.
	maxNodes = int(tune("maxNodes", 20))
	// growthPatience is how many nodes are added to a set that is getting no better.
	growthPatience = int(tune("growthPatience", 3))
	// polishPatience is how many changes in a row may fail to improve a set, at an Effort of 1.
	polishPatience = tune("polishPatience", 40)
	// screened is how many partners are compared, by their totals alone, for each that gets a trial.
	screened = int(tune("screened", 12))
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
	s.trial.leftover = a.vector()
	return s
}

func (s *searcher) open(sh *shard, stream uint64) {
	s.shard, s.island, s.budgets, s.launched = sh, sh.island, maps.Clone(sh.budgets), nil
	s.random, s.work = rand.New(rand.NewPCG(s.pass.Seed, stream)), 0
	s.partners = map[fit.SiteID][]*node{}
	for _, n := range sh.seeds {
		s.partners[n.site] = append(s.partners[n.site], n)
	}
	for _, n := range sh.nodes {
		s.gone[n.id], s.filled[n.id] = false, false
	}
	clear(s.sold)
	s.survey()
}

func (s *searcher) survey() {
	s.findHoles()
	s.takeOutlook()
}

// search makes a command around each seed in turn, until the budget or the work runs out.
func (s *searcher) search(sh *shard, stream uint64) (commands []*Command) {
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
		if best := s.searchAround(seed, work/float64(len(sh.seeds)), work/float64(slots)); best != nil {
			commands = append(commands, s.commit(best))
		} else {
			wasted += s.work - start
		}
	}
	return commands
}

func (s *searcher) available(n *node) bool {
	return !s.gone[n.id] && !s.filled[n.id] && s.budgets[n.Pool] > 0
}

func (s *searcher) commit(f *finding) *Command {
	s.state.Apply(&f.Change)
	for _, id := range f.Nodes {
		s.gone[id] = true
		s.budgets[s.nodes[id].Pool]--
	}
	for _, mv := range f.Moves {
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

// walk is a local search over sets of nodes.
type walk struct {
	*searcher
	// set is where it stands: the best set so far, whether or not that makes a command.
	set      []*node
	score    float64
	leftover fit.Vector
	best     *finding
}

// searchAround grows a set from the seed while that helps, and then tries small changes to it.
// It may spend idle work without finding a command, and perNode for each node of one.
func (s *searcher) searchAround(seed *node, idle, perNode float64) *finding {
	w := &walk{searcher: s, score: math.Inf(-1), leftover: s.vector()}
	start, set := s.work, []*node{seed}
	if w.visit(set, 0); w.best != nil && len(w.best.Bins) == 0 {
		return w.best
	}
	leftover := slices.Clone(s.trial.leftover)
	for stale := 0; stale < growthPatience && !s.pass.Stop(); stale++ {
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
	return w.best
}

// visit tries a set, and reports whether it is the best so far in either sense.
func (w *walk) visit(set []*node, noise float64) (better bool) {
	t := &w.trial
	if w.try(set, w.termsFor(set), noise); !t.placed {
		return false
	}
	if t.score > w.score {
		w.set, w.score, better = set, t.score, true
		copy(w.leftover, t.leftover)
	}
	if w.best == nil || t.score > w.best.score {
		if f := w.finding(); f != nil && (w.best == nil || f.score > w.best.score) {
			w.best, better = f, true
		}
	}
	return better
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

// pickPartner draws some nodes, and returns the one whose load best fills a new node together with the leftover.
func (s *searcher) pickPartner(set []*node, leftover fit.Vector) (best *node) {
	// One draw in this many is from any site.
	const wanderlust = 6
	terms := s.termsFor(set)
	shelf := s.shelfFor(set[0], terms.Menu)
	if shelf == nil || len(set) >= min(terms.MaxNodes, maxNodes) {
		return nil
	}
	pool := s.partners[set[0].site]
	if s.random.IntN(wanderlust) == 0 || len(pool) <= len(set) {
		pool = s.shard.seeds
	}
	highest, drawn := math.Inf(-1), 0
	first, stride := s.random.IntN(len(pool)), coprime(len(pool), s.random)
	wanted := 1 + s.random.IntN(min(2*screened, len(pool)))
	for i := 0; i < len(pool) && drawn < wanted; i++ {
		n := pool[(first+i*stride)%len(pool)]
		if !s.available(n) || slices.Contains(set, n) || !s.affords(set, n) {
			continue
		}
		drawn++
		copy(s.load, leftover)
		s.load.Add(n.load)
		if score := n.credit() - s.likelyLoss(shelf, terms.Menu, s.load, s.island.premiumOf(n.load, n.value)); score > highest {
			best, highest = n, score
		}
	}
	s.work += float64(drawn)
	return best
}

func (s *searcher) affords(set []*node, n *node) bool {
	left := s.budgets[n.Pool]
	for _, other := range set {
		if other.Pool == n.Pool {
			left--
		}
	}
	return left > 0
}

// coprime returns a random stride that visits each of n places once.
func coprime(n int, random *rand.Rand) int {
	for {
		stride := 1 + random.IntN(n)
		a, b := n, stride
		for b != 0 {
			a, b = b, a%b
		}
		if a == 1 {
			return stride
		}
	}
}
