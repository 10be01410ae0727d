package pack

import (
	"cmp"
	"slices"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

const (
	// strictLeeway is how far beyond the temper's doomAt a Strict pass goes: about what the new node's own toll will make up for.
	strictLeeway = 0.025
	// looseLeeway is how far above par a Loose pass goes.
	looseLeeway = 0.2
	// minorShare is the share of a command's spending below which a bin is a small one.
	minorShare = 0.12
)

// finding is a trial that makes a command.
type finding struct {
	Command
	bins  []bin
	score float64
}

// finding returns the last trial as a command, or nil if it may not be one.
func (s *searcher) finding() *finding {
	t := &s.trial
	if t.price-t.toll-t.spent <= 0 || !s.binsMeetAim() || !s.holdsTogether() {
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

// binsMeetAim reports whether the bins are, on the whole, as close to par as the pass wants.
func (s *searcher) binsMeetAim() bool {
	t := &s.trial
	var price, value, holds float64
	for _, b := range t.bins {
		// Pods that exclude each other need their small nodes however the others are packed.
		if !b.solitary || b.Price > minorShare*t.spent {
			price, value, holds = price+b.Price, value+b.value, holds+b.value+b.usable
		}
	}
	if price == 0 || s.pass.Aim == Free {
		return true
	}
	leeway := looseLeeway
	if s.pass.Aim == Strict {
		leeway = s.temper.doomAt + strictLeeway
	}
	return dearness(price, 0, value, holds) <= s.island.parAt(t.set[0].site, t.set[0].Menu)+leeway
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
