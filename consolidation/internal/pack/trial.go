package pack

import (
	"slices"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

const (
	// usualLoss is the share of its pods' value that a well-chosen new node loses for good, to its size and its shape.
	usualLoss = 0.015
	// urgency is the share of a node's waste that counts as lost if it is left to another command.
	urgency = 0.2
)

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
