package pack

import (
	"slices"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

// finding is a trial that makes a command.
type finding struct {
	Command
	bins  []bin
	score float64
}

// finding returns the trial as a command, or nil if it may not be one.
func (s *searcher) finding(t *trial) *finding {
	if !t.placed || t.price-t.minSaving-t.spent <= 0 {
		return nil
	}
	f := &finding{Command: t.command(), bins: slices.Clone(t.bins), score: t.score}
	if !Linked(s.model, &f.Change, t.terms.LinkByDestination) {
		return nil
	}
	price, ok := s.rules.Quote(&f.Command)
	if !ok || t.changedSite && !s.holdsAlone(&f.Change) {
		return nil
	}
	f.Savings, f.score = t.price-t.minSaving-price, f.score-(price-t.spent)
	return f
}

func (t *trial) command() (c Command) {
	c.Moves, c.precedence = slices.Clone(t.moves), t.set[0].Precedence
	for _, n := range t.set {
		c.Nodes, c.precedence, c.disruption = append(c.Nodes, n.id), min(c.precedence, n.Precedence), c.disruption+n.Disruption
	}
	for i, b := range t.bins {
		c.Bins = append(c.Bins, fit.Bin{Option: b.ID})
		if b.spare != nil {
			if c.Spare == nil {
				c.Spare = map[int]fit.Vector{}
			}
			c.Spare[i] = b.spare
		}
	}
	return c
}

// holdsAlone reports whether the change works if no other command runs.
func (s *searcher) holdsAlone(c *fit.Change) bool {
	if s.alone == nil {
		s.alone = s.pass.Alone.Clone()
		s.alone.Brake(!s.unbraked)
	}
	s.work += float64(len(c.Moves))
	_, why := s.alone.Verify(c)
	return why.Rule == fit.None
}
