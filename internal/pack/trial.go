package pack

import (
	"cmp"
	"slices"

	"github.com/dovetail/dovetail/internal/fit"
)

var (
	// hope is how much of the usable room on a node that stays counts as an asset, while there are doomed pods to fill it.
	hope = tune("hope", 0.9)
	// urgency is the share of a node's waste that counts as lost if it is left to another command.
	urgency = tune("urgency", 0.2)
	// leniency is the dearness up to which an aimed pass launches a node.
	leniency   = tune("leniency", 0.01)
	minorShare = tune("minorShare", 0.12)
)

var looseBins, looseLeniency = int(tune("looseBins", 8)), tune("looseLeniency", 9)

// trial is the outcome of placing the pods of a set of nodes.
type trial struct {
	set     []*node
	terms   Terms
	caution caution
	cushion fit.Vector
	moves   []fit.Move
	bins    []bin
	// leftover is what the pods that found no hole ask for.
	leftover fit.Vector
	placed   bool
	// roamed means that a pod whose zone matters to others has left it.
	roamed bool
	// price, toll and value are those of the set, and spent is the price of the bins.
	price, toll, value, spent float64
	// loss is the value of the room that the trial uses up or buys, less that of its pods.
	loss float64
	// score compares sets of different nodes: each node earns its credit, and the loss is taken off.
	score float64
}

// bin is a node that a trial launches.
type bin struct {
	*option
	site fit.SiteID
	// value is that of its pods, and usable that of the room which others could fill.
	value, usable float64
	solitary      bool // one of its pods is
	// spare is the room that it is bought to have left, if a cheaper option would hold its pods.
	spare fit.Vector
}

// finding is a trial that makes a command.
type finding struct {
	Command
	bins  []bin
	score float64
}

// credit is what it is worth to have the node in this command rather than in another, or in none.
func (n *node) credit() float64 {
	gain := n.waste() - n.toll
	return min(gain, usualLoss*n.value+urgency*gain)
}

// scratch is memory that trials reuse.
type scratch struct {
	ids              []fit.NodeID
	keys             []uint64
	prices           []float64
	pods             []fit.PodID
	parts            partition
	need, load, free fit.Vector
	covering
}

func newScratch(a *Appraisal) scratch {
	return scratch{need: a.vector(), load: a.vector(), free: a.vector(), covering: newCovering(a)}
}

func (s *searcher) termsFor(set []*node) Terms {
	s.ids = s.ids[:0]
	for _, n := range set {
		s.ids = append(s.ids, n.id)
	}
	return s.pass.Rules.Terms(s.ids)
}

// try places the set's pods in holes and then on new nodes, and leaves the outcome in s.trial and no trace in the state.
func (s *searcher) try(set []*node, terms Terms, how caution, noise float64) {
	defer s.state.Rollback(s.state.Mark())
	s.trials++
	t := &s.trial
	*t = trial{set: set, terms: terms, caution: how, cushion: t.cushion, moves: t.moves[:0], bins: t.bins[:0], leftover: t.leftover}
	if len(set) > t.terms.MaxNodes {
		return
	}
	for _, n := range set {
		s.state.Drain(n.id)
		t.price, t.toll, t.value, t.score = t.price+n.Price, t.toll+n.toll, t.value+n.value, t.score+n.credit()
	}
	pods := s.lineUp(set, noise)
	s.work += float64(len(pods))
	s.setCushion(pods)
	pods = s.fillHoles(pods)
	clear(t.leftover)
	for _, p := range pods {
		t.leftover.Add(s.model.Requests(p))
	}
	t.placed = s.cover(pods, noise)
	t.score -= t.loss
}

// lineUp returns the set's pods in the order in which to place them. With noise, sizes count for less.
func (s *searcher) lineUp(set []*node, noise float64) []fit.PodID {
	s.keys, s.pods = s.keys[:0], s.pods[:0]
	for _, n := range set {
		for _, p := range n.Pods {
			s.keys = append(s.keys, uint64(s.class(p).rank)<<32|uint64(p))
		}
	}
	slices.Sort(s.keys)
	for _, key := range s.keys {
		s.pods = append(s.pods, fit.PodID(uint32(key)))
	}
	// Only the first few are shaken: they are the large ones, which decide the packing.
	const shaken = 12
	for i := range min(len(s.pods), shaken) {
		if noise > 0 && s.random.Float64() < noise {
			j := s.random.IntN(min(len(s.pods), shaken))
			s.pods[i], s.pods[j] = s.pods[j], s.pods[i]
		}
	}
	return s.pods
}

func (s *searcher) place(p fit.PodID, n fit.NodeID, to fit.Target, site fit.SiteID) {
	s.state.Place(p, n)
	s.trial.moves = append(s.trial.moves, fit.Move{Pod: p, To: to})
	s.trial.roamed = s.trial.roamed || s.strays(p, site)
}

// strays reports whether the site is not the pod's own, and that matters to other pods.
// Commands whose pods do not stray cannot upset each other's spread.
func (s *searcher) strays(p fit.PodID, site fit.SiteID) bool {
	return s.model.Zonal(p) && s.nodes[s.model.Home(p)].site != site
}

// finding returns the last trial as a command, or nil if it may not be one.
func (s *searcher) finding() *finding {
	t := &s.trial
	if t.price-t.toll-t.spent <= 0 || s.pass.Aim != Free && !s.binsWillStay() || !s.holdsTogether() {
		return nil
	}
	f := &finding{Command: t.command(), bins: slices.Clone(t.bins), score: t.score}
	price, ok := s.pass.Rules.Quote(&f.Command)
	if !ok || t.roamed && !s.holdsAlone(&f.Change) {
		return nil
	}
	f.Savings, f.score = t.price-t.toll-price, f.score-(price-t.spent)
	f.merit = f.score + usualLoss*t.value
	if s.pass.Aim == Free {
		f.merit = f.Savings
	}
	return f
}

func (t *trial) command() (c Command) {
	c.Moves, c.precedence = slices.Clone(t.moves), t.set[0].Precedence
	for _, n := range t.set {
		c.Nodes, c.precedence, c.disruption = append(c.Nodes, n.id), min(c.precedence, n.Precedence), c.disruption+n.Disruption
	}
	for i, b := range t.bins {
		if c.Bins = append(c.Bins, fit.Bin{Option: b.ID}); b.spare != nil {
			if c.Spare == nil {
				c.Spare = map[int]fit.Vector{}
			}
			c.Spare[i] = b.spare
		}
	}
	return c
}

// binsWillStay reports whether the next plan would find the bins, on the whole, good enough to keep.
func (s *searcher) binsWillStay() bool {
	t := &s.trial
	var price, value, holds float64
	for _, b := range t.bins {
		// Pods that exclude each other need their small nodes however the others are packed.
		if !b.solitary || b.Price > minorShare*t.spent {
			price, value, holds = price+b.Price, value+b.value, holds+b.value+b.usable
		}
	}
	if s.pass.Aim == Loose {
		return len(t.bins) <= len(t.set)+looseBins && (price == 0 || dearness(price, 0, value, holds) <= s.island.parAt(t.set[0].site, t.set[0].Menu)+looseLeniency)
	}
	return price == 0 || dearness(price, 0, value, holds) <= s.island.parAt(t.set[0].site, t.set[0].Menu)+s.temper.doomAt+leniency
}

// holdsTogether reports whether shared bins link all the set's nodes. If not, each part is a command of its own.
func (s *searcher) holdsTogether() bool {
	t := &s.trial
	s.parts = s.parts.reset(len(t.set) + len(t.bins))
	parts := len(s.parts)
	for _, mv := range t.moves {
		if b, toBin := mv.To.Bin(); toBin && s.parts.join(slices.Index(t.set, &s.nodes[s.model.Home(mv.Pod)]), len(t.set)+b) {
			parts--
		}
	}
	return parts == 1
}

// holdsAlone reports whether the change works if no other command runs.
func (s *searcher) holdsAlone(c *fit.Change) bool {
	if s.alone == nil {
		s.alone = cmp.Or(s.pass.Alone, s.pass.State).Clone()
	}
	s.work += float64(len(c.Moves))
	_, why := s.alone.Verify(c)
	return why.Rule == fit.None
}
