package consolidation

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/samber/lo"
)

// Repack steers by prices per pod and spares well-filled nodes, which pays where there are many.
// Among a few it can overlook a plain saving, and there it is cheap to try every set of them.
const (
	maxSmallCandidates = 10
	// smallSizes is how many instance types are tried as the size of a set's replacements.
	smallSizes = 6
	// smallWork is the counted work, about a pod tried on a node, at an Effort of 1.
	smallWork = 50_000
	// smallReviews bounds the drafts that go to the gate.
	smallReviews = 32
)

// smallSearch looks for the best commands on a few candidates.
type smallSearch struct {
	*run
	few     []*node
	work    float64
	reviews int
	// notes says that the plan is empty, so that a refusal may be why a node stays.
	notes bool
}

// saver is a draft that would save money at the prices of its suggested offers.
type saver struct {
	draft
	// gain is the saving net of tolls.
	gain money
	// uses has a bit for each of the few that it removes or fills.
	uses   uint
	passed bool // the gate, on its own
}

// trySmallSets follows Repack where there are few candidates. If other sets of them save more, it
// swaps the consolidating commands for those: a later plan would do so at the cost of more evictions.
func (r *run) trySmallSets() {
	if _, repacks := r.Search.(repack); !repacks || len(r.candidates) > maxSmallCandidates || r.expired() {
		return
	}
	planned, toBeat := slices.Clone(r.commands), r.gainOf(r.commands)
	earlier := lo.Reject(planned, func(c *command, _ int) bool { return c.repacks() })
	r.replaceCommands(earlier)
	s := &smallSearch{run: r, notes: len(planned) == 0}
	s.few = lo.Filter(r.candidates, func(n *node, _ int) bool { return len(n.movers) > 0 && within(n, MethodMultiNode) })
	// Under a tight budget, Repack saves less now to spare pods later.
	if len(planned) == 0 || s.withinBudgets() {
		s.improveOn(toBeat)
	}
	if len(r.commands) > len(earlier) {
		r.consolidateSingleNodes()
	}
	if len(planned) > len(earlier) && r.gainOf(r.commands) <= toBeat {
		r.replaceCommands(planned)
	}
}

func (c *command) repacks() bool { return c.method == MethodSingleNode || c.method == MethodMultiNode }

func (r *run) gainOf(commands []*command) (gain money) {
	for _, c := range commands {
		if c.repacks() {
			gain += c.savings() - r.surchargeChange(c) - tollOf(c.nodes)
		}
	}
	return gain
}

func tollOf(nodes []*node) (toll money) {
	for _, n := range nodes {
		toll = min(toll+n.toll(), anyPrice)
	}
	return toll
}

// replaceCommands makes the plan these commands, which must have been settled together before.
func (r *run) replaceCommands(commands []*command) {
	r.retractAll()
	for _, c := range commands {
		r.apply(c)
	}
	r.startBatch()
}

func (s *smallSearch) withinBudgets() bool {
	for p, count := range lo.CountValuesBy(s.few, func(n *node) *pool { return n.pool }) {
		if count > p.budgetLeft(MethodMultiNode.reason()) {
			return false
		}
	}
	return true
}

// improveOn accepts the best savers that the gate passes, if together they gain more.
func (s *smallSearch) improveOn(gain money) {
	savers, forbidden := s.findSavers()
	for {
		best := bestDisjoint(savers, len(s.few))
		if lo.SumBy(best, func(v *saver) money { return v.gain }) <= gain {
			break
		}
		v, found := lo.Find(best, func(v *saver) bool { return !v.passed })
		if !found {
			for _, v := range best {
				if c, why := s.review(v.draft); why == nil {
					s.accept(c)
				}
			}
			s.settle()
			return
		}
		if c := s.test(v); c != nil {
			v.gain, v.passed = s.gainOf([]*command{c}), true
		} else {
			savers = lo.Without(savers, v)
		}
	}
	if s.notes {
		s.reviews = 0
		for _, v := range slices.Concat(savers, forbidden) {
			s.test(v)
		}
	}
}

// findSavers returns, best first, the savers on sets that may go, and on those that only a policy keeps.
func (s *smallSearch) findSavers() (allowed, forbidden []*saver) {
	for _, set := range subsets(s.few) {
		if s.work > smallWork*s.Effort || s.expired() {
			break
		}
		d := newDraft(methodOn(set), set)
		spot := s.spotRulesFor(&d)
		switch why := s.removalRefusal(&command{draft: d}); {
		case spot.closed != nil && !spot.all && !s.notes:
			// Their replacement could not be spot, so a later plan would replace it again.
		case why == nil:
			allowed = append(allowed, s.saversOf(set)...)
		case why.Code == CodePolicy && s.notes:
			forbidden = append(forbidden, s.saversOf(set)...)
		}
	}
	byGain := func(a, b *saver) int { return cmp.Compare(b.gain, a.gain) }
	slices.SortStableFunc(allowed, byGain)
	slices.SortStableFunc(forbidden, byGain)
	return allowed, forbidden
}

// test returns the saver's command, or nil. A node that has no reason of its own to stay gets the refusal.
func (s *smallSearch) test(v *saver) *command {
	if s.reviews++; s.reviews > smallReviews || s.expired() {
		return nil
	}
	s.stats.WhatIfs++
	c, why := s.review(v.draft)
	for _, n := range v.nodes {
		if s.notes && why != nil && !why.vague() && (n.closest == nil || n.closest.vague()) {
			n.closest = why.sharedBy(v.nodes)
		}
	}
	return c
}

// bestDisjoint returns the savers that gain most together, of those that have no node in common.
func bestDisjoint(savers []*saver, nodes int) (chosen []*saver) {
	savers = lo.UniqBy(slices.SortedStableFunc(slices.Values(savers), func(a, b *saver) int { return cmp.Compare(b.gain, a.gain) }),
		func(v *saver) uint { return v.uses })
	gains, last := make([]money, 1<<nodes), make([]*saver, 1<<nodes)
	for free := range uint(len(gains)) {
		for _, v := range savers {
			if v.uses&^free == 0 && v.gain+gains[free&^v.uses] > gains[free] {
				gains[free], last[free] = v.gain+gains[free&^v.uses], v
			}
		}
	}
	for free := uint(len(gains) - 1); last[free] != nil; free &^= last[free].uses {
		chosen = append(chosen, last[free])
	}
	return chosen
}

// subsets returns the sets of one or more nodes: all of them together, and then from the smallest up.
func subsets(nodes []*node) [][]*node {
	masks := lo.RangeFrom(uint(1), 1<<len(nodes)-1)
	slices.SortStableFunc(masks, func(a, b uint) int { return bits.OnesCount(a)%len(nodes) - bits.OnesCount(b)%len(nodes) })
	return lo.Map(masks, func(mask uint, _ int) []*node {
		return lo.Filter(nodes, func(_ *node, i int) bool { return mask>>i&1 == 1 })
	})
}
