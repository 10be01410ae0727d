package pack

import (
	"math"
	"math/bits"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

// Steering by values and sparing full nodes pays where there are many nodes. Among
// a few it can overlook a plain saving, and there it is cheap to try every set of them.

const (
	// fewNodes is the most removable nodes whose sets are enumerated: each further one doubles the sets.
	// With none, the 200 clusters of the test against exhaustive search end four times as far above the optimum.
	fewNodes = 10
	// enumerationWork bounds the trials on those sets, at an Effort of 1.
	// With 50,000, clusters of up to 20 nodes end no cheaper.
	enumerationWork = 15_000
	// maxConfirmations bounds the replays where the scheduler spoils one set after another.
	maxConfirmations = 32
)

// subset has a bit for each of a shard's candidates.
type subset uint

// outcome is what one or more commands come to.
type outcome struct {
	// removes is the nodes that go, and uses also those that receive their pods.
	removes, uses subset
	savings       float64
	evictions     int
}

// beats prefers the larger saving, and of equal ones the fewer evictions.
func (o outcome) beats(other outcome) bool {
	if math.Abs(o.savings-other.savings) > roundingMargin {
		return o.savings > other.savings
	}
	return o.evictions < other.evictions
}

func (o outcome) plus(other outcome) outcome {
	return outcome{o.removes | other.removes, o.uses | other.uses, o.savings + other.savings, o.evictions + other.evictions}
}

// choice is a way to remove a set of nodes.
type choice struct {
	outcome
	// parts are the nodes of its commands: more than one if they only share a destination.
	parts     [][]fit.NodeID
	mode      packMode
	confirmed bool // by a replay
}

// enumeration is a search of all the sets of a shard's candidates.
type enumeration struct {
	*searcher
	choices []*choice
	// affordable says, by subset, whether the budgets let it go.
	affordable []bool
}

// enumerate commits the choices that save most together. Only those that would be among them are replayed.
func enumerate(s *searcher) {
	e := &enumeration{searcher: s}
	s.packer.survey(s.shard.nodes, s.Leaving)
	e.listChoices()
	for confirmations := 0; ; confirmations++ {
		if confirmations == maxConfirmations || s.pass.Stop() {
			e.choices = slices.DeleteFunc(e.choices, func(c *choice) bool { return !c.confirmed })
		}
		best := e.bestDisjoint()
		if i := slices.IndexFunc(best, func(c *choice) bool { return !c.confirmed }); i >= 0 {
			e.confirm(best[i])
			continue
		}
		for _, c := range best {
			for _, part := range c.parts {
				if f := e.pack(c, part); f != nil {
					s.commit(f)
				}
			}
		}
		return
	}
}

// listChoices tries all the candidates together, and then their sets from the smallest up, while the work lasts.
func (e *enumeration) listChoices() {
	count := len(e.shard.candidates)
	e.affordable = make([]bool, 1<<count)
	var order []subset
	for sub := range subset(1 << count) {
		if set := e.members(sub); len(set) == 0 {
			e.affordable[sub] = true
		} else if e.affordable[sub] = e.affordable[sub&(sub-1)] && e.affords(set[1:], set[0]); e.affordable[sub] {
			order = append(order, sub)
		}
	}
	slices.SortStableFunc(order, func(x, y subset) int { return bits.OnesCount(uint(x))%count - bits.OnesCount(uint(y))%count })
	for _, sub := range order {
		if e.work > enumerationWork*e.pass.Effort || e.pass.Stop() {
			return
		}
		for _, skipHoles := range []bool{false, true} {
			bins, usesHoles := e.estimate(sub, packMode{skipHoles: skipHoles})
			// With few pods, the guess at what a split loses can be off either way, so both extremes are tried too.
			if bins > 1 {
				e.estimate(sub, packMode{skipHoles: skipHoles, single: true})
			}
			if bins > 0 {
				e.estimate(sub, packMode{skipHoles: skipHoles, greedy: true})
			}
			if !usesHoles {
				break
			}
		}
	}
}

// estimate lists the choice of packing the subset that way, if it saves anything.
func (e *enumeration) estimate(sub subset, mode packMode) (bins int, usesHoles bool) {
	set := e.members(sub)
	terms := e.termsFor(set)
	// Nodes that fill the same node compete for its room, so they are estimated together.
	together := terms
	together.LinkByDestination = true
	t, uses := e.try(set, together, mode), sub
	for _, mv := range t.moves {
		if _, toBin := mv.To.Bin(); !toBin {
			usesHoles, uses = true, uses|e.bit(&e.nodes[mv.To])
		}
	}
	if f := e.finding(t); f != nil {
		parts := linkedParts(e.model, &f.Change, terms.LinkByDestination)
		e.choices = append(e.choices, &choice{outcome: outcome{sub, uses, f.Savings, len(f.Moves)}, parts: parts, mode: mode})
	}
	return len(t.bins), usesHoles
}

// bestDisjoint returns the choices that do best together, of those that use no node in common.
func (e *enumeration) bestDisjoint() (chosen []*choice) {
	byUses := make([]*choice, len(e.affordable))
	for _, c := range e.choices {
		if byUses[c.uses] == nil || c.beats(byUses[c.uses].outcome) {
			byUses[c.uses] = c
		}
	}
	evictionsLeft := e.rules.EvictionsLeft()
	// best is, by subset, the best outcome that uses just those nodes, and last is one of its choices.
	best, last, top := make([]outcome, len(byUses)), make([]*choice, len(byUses)), subset(0)
	for all := range subset(len(byUses)) {
		for part := all; part > 0; part = (part - 1) & all {
			if c, rest := byUses[part], all&^part; c != nil && best[rest].uses == rest {
				if sum := best[rest].plus(c.outcome); e.affordable[sum.removes] && sum.evictions <= evictionsLeft && sum.beats(best[all]) {
					best[all], last[all] = sum, c
				}
			}
		}
		if best[all].beats(best[top]) {
			top = all
		}
	}
	for ; top != 0; top &^= last[top].uses {
		chosen = append(chosen, last[top])
	}
	slices.Reverse(chosen) // into the order of the candidates
	return chosen
}

// confirm lowers the choice's savings to what is left once no pod is stranded, or drops it.
func (e *enumeration) confirm(c *choice) {
	savings := 0.0
	for _, part := range c.parts {
		f := e.pack(c, part)
		if f == nil {
			e.choices = slices.DeleteFunc(e.choices, func(other *choice) bool { return other == c })
			return
		}
		savings += f.Savings
	}
	c.savings, c.confirmed = min(c.savings, savings), true
}

// pack returns the best command on a part of the choice that strands no pod, or nil.
// Of the candidates, it fills only those that the choice keeps for that.
func (e *enumeration) pack(c *choice, part []fit.NodeID) (best *finding) {
	e.packer.survey(slices.DeleteFunc(slices.Clone(e.shard.nodes), func(n *node) bool { return e.bit(n)&^(c.uses&^c.removes) != 0 }), e.Leaving)
	set := slices.DeleteFunc(e.members(c.removes), func(n *node) bool { return !slices.Contains(part, n.id) })
	var stranding *Stranding
	try := func(mode packMode) {
		if f := e.finding(e.try(set, e.termsFor(set), mode)); f != nil && (best == nil || f.Savings > best.Savings+roundingMargin) {
			if stranding = e.strands(f); stranding == nil {
				best = f
			}
		}
	}
	try(c.mode)
	if stranding != nil {
		for _, mode := range append([]packMode{{stranded: e.class(stranding.Pod)}, {skipHoles: true}}, packModes[1:]...) {
			try(mode)
		}
	}
	if best == nil && stranding != nil {
		e.found.Strandings = append(e.found.Strandings, *stranding)
	}
	return best
}

func (e *enumeration) members(sub subset) []*node {
	return lo.Filter(e.shard.candidates, func(_ *node, i int) bool { return sub>>i&1 == 1 })
}

// bit returns the subset of the node alone, which is empty if it is no candidate.
func (e *enumeration) bit(n *node) subset {
	if i := slices.Index(e.shard.candidates, n); i >= 0 {
		return 1 << i
	}
	return 0
}
