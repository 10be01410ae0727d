package fit

import (
	"math/rand/v2"
	"slices"

	"github.com/samber/lo"
)

// To score every node for every pod would be quadratic, so a scheduler scores only those that can come first.
// Nodes of one kind differ in nothing but their resource scores, unless the pod's preferences single them out.
// So the contenders are the best of each kind by those scores, and the nodes that are singled out.
// At 200 to 5,000 nodes that makes about 12 of them, and 99% of pods or more get a node with the top score of all.
const (
	// fewNodes is the number with room for a pod up to which all contend.
	fewNodes = 24
	// fewShunned is the number of nodes that a rule makes a pod shun, up to which all contend.
	// They seldom win, but scores are relative, and they set the scale for the others.
	fewShunned = 64
	// maxSingledOut is how many of a kind contend for their resource scores, where a workload has replicas on nearly all.
	maxSingledOut = 128
	// roughlyBest is how many contend in the place of the best, if they were ranked for a somewhat smaller pod.
	roughlyBest = 16
)

// findContenders sets them, and returns on about how many nodes the pod fits.
func (sc *Scheduler) findContenders(p PodID, within Limits, random *rand.Rand) (population int) {
	s, pr := sc.s, sc.s.m.profile(p)
	s.catchUp()
	sc.boards, sc.contenders = sc.boards[:0], sc.contenders[:0]
	roomy := 0
	for _, k := range sc.kinds {
		if (pr.admits.kinds.has(int32(k)) || pr.admits.exceptions != nil) && within.allowKind(k) {
			b := sc.rosters[k].board(&sc.scorer, s, s.m.class(p).bracket)
			sc.boards, roomy = append(sc.boards, b), roomy+b.roomy
		}
	}
	all := roomy <= fewNodes || pr.prefersByName()
	for _, b := range sc.boards {
		population += sc.addBest(p, b, within, all, random)
	}
	if !all {
		sc.addSingledOut(p, within)
	}
	return population
}

// addBest adds the board's nodes on which the pod fits: all, or down to the first that is not singled out.
// It returns how many of them have not been seen to refuse the pod.
func (sc *Scheduler) addBest(p PodID, b *board, within Limits, all bool, random *rand.Rand) (fitting int) {
	fitting = b.roomy
	start, scoring := 0, &sc.s.m.class(p).scoring
	wanted, most := lo.Ternary(b.rough, roughlyBest, 1), len(sc.contenders)+maxSingledOut
	if random != nil {
		start = random.IntN(len(b.nodes))
	}
	for n := range b.bestFirst(start) {
		if !within.allowNode(n) { // first, as a prediction passes over all other commands' new nodes
			fitting--
			continue
		}
		plain := !scoring.singlesOut(sc.s, n)
		if !all && !plain && len(sc.contenders) >= most {
			continue
		}
		rule, wholeKind := sc.s.filter(p, n)
		if wholeKind {
			return 0
		}
		if rule != None {
			fitting--
			continue
		}
		if sc.contenders = append(sc.contenders, n); plain && !all {
			if wanted--; wanted == 0 {
				break
			}
		}
	}
	return fitting
}

// addSingledOut adds the nodes with pods that this one would rather be beside, or rather not, and the twins that no count leads to.
func (sc *Scheduler) addSingledOut(p PodID, within Limits) {
	s, scoring := sc.s, &sc.s.m.class(p).scoring
	add := func(n NodeID) {
		if sc.uses(n) && s.Fits(p, n) && within.allowKind(s.Kind(n)) && within.allowNode(n) {
			sc.contenders = append(sc.contenders, n)
		}
	}
	addCounted := func(id counterID, attracts bool) {
		if t := &s.tallies[id]; s.m.counters[id].key < 0 && (attracts || t.domains <= fewShunned) {
			for _, slot := range t.slots {
				if slot.count > 0 {
					add(NodeID(slot.domain))
				}
			}
		}
	}
	for _, r := range scoring.spread {
		addCounted(r.counter, false)
	}
	for _, term := range scoring.terms {
		addCounted(term.counter, term.weight > 0)
	}
	for _, n := range s.m.twins {
		add(n)
	}
	slices.Sort(sc.contenders) // a tally's order depends on its past
	sc.contenders = slices.Compact(sc.contenders)
}

// singlesOut reports whether a score counts pods on the node itself.
func (sc *scoring) singlesOut(s *State, n NodeID) bool {
	counts := func(id counterID) bool { return s.m.counters[id].key < 0 && s.countAt(id, n) > 0 }
	return slices.ContainsFunc(sc.spread, func(r spreadRule) bool { return counts(r.counter) }) ||
		slices.ContainsFunc(sc.terms, func(t weightedTerm) bool { return counts(t.counter) })
}

// prefersByName is so rare that such a pod simply has all nodes contend.
func (pr *profile) prefersByName() bool {
	return slices.ContainsFunc(pr.preferences, func(p nodePreference) bool { return p.nodes.exceptions != nil })
}
