package pack

import (
	"iter"
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

const (
	// screened is about how many partners are compared, by their totals alone, for each that gets a trial.
	screened = 12
	// anySiteOdds is the number of draws of which one is from any site.
	// Some partners are only in other sites, but most merges need their pods to stay in theirs.
	anySiteOdds = 6
)

// partnersOf returns the candidates of the set's own site, unless it has no more of them.
func (s *searcher) partnersOf(set []*node, anySite bool) []*node {
	if near := s.partners[set[0].site]; !anySite && len(near) > len(set) {
		return near
	}
	return s.shard.candidates
}

// draw yields up to count nodes that could join the set, from a random place on.
func (s *searcher) draw(set []*node, count int, anySite bool) iter.Seq[*node] {
	pool := s.partnersOf(set, anySite)
	return func(yield func(*node) bool) {
		first := s.random.IntN(len(pool))
		for i := 0; i < len(pool) && count > 0; i++ {
			if n := pool[(first+i)%len(pool)]; s.available(n) && !slices.Contains(set, n) && s.affords(set, n) {
				count--
				s.work += 2 * workPerFilter
				if !yield(n) {
					return
				}
			}
		}
	}
}

// pickPartner draws some nodes, and returns the one whose load best fills a new node together with the leftover.
func (s *searcher) pickPartner(set []*node, leftover fit.Vector) (best *node) {
	terms := s.termsFor(set)
	family := s.familyFor(set[0], terms.Menu)
	if family == nil && !terms.LinkByDestination || len(set) >= terms.MaxNodes {
		return nil
	}
	highest := math.Inf(-1)
	for n := range s.draw(set, 1+s.random.IntN(min(2*screened, len(s.shard.candidates))), s.random.IntN(anySiteOdds) == 0) {
		score := n.credit()
		if family != nil {
			copy(s.load, leftover)
			s.load.Add(n.load)
			score -= s.packer.likelyLoss(family, terms.Menu, s.load, s.shard.island.premiumOf(n.load, n.value))
		}
		if score > highest {
			best, highest = n, score
		}
	}
	return best
}

// slotsFor returns the most nodes that a command around the start may remove.
func (s *searcher) slotsFor(start *node) int {
	return min(s.termsFor([]*node{start}).MaxNodes, s.budgets[start.Pool])
}

// goalFor returns the best buy, or nil, of those that the start and its partners could pay for.
// One node at a time would never get there if the sizes in between are poor buys.
func (s *searcher) goalFor(start *node) *option {
	family := s.familyFor(start, start.Menu)
	if family == nil {
		return nil
	}
	s.prices = s.prices[:0]
	for _, n := range s.partnersOf([]*node{start}, false) {
		if n != start && s.available(n) {
			s.prices = append(s.prices, n.Price-n.minSaving)
		}
	}
	s.work += workPerSum * float64(len(s.prices))
	funds := start.Price - start.minSaving + sumOfHighest(s.prices, s.slotsFor(start)-1)
	goal, _ := lo.Find(family.bestBuys, func(o *option) bool { return o.On[start.Menu] && o.Price < funds && o.worth > start.value })
	return goal
}

// gather adds nodes to the start, by their totals alone, until they fill the goal.
func (s *searcher) gather(start *node, leftover fit.Vector, goal *option) []*node {
	set, room := []*node{start}, s.need
	copy(room, goal.room)
	room.Subtract(leftover)
	for slots := s.slotsFor(start) - 1; slots > 0; slots-- {
		gap, stranded := s.shard.island.split(room)
		var best *node
		highest := 0.0
		for n := range s.draw(set, 2*screened, false) {
			if !room.Holds(n.load) {
				continue
			}
			copy(s.load, room)
			s.load.Subtract(n.load)
			_, after := s.shard.island.split(s.load)
			// Size counts only as far as the slots are too few.
			if score := min(n.value, 2*gap/float64(slots)) + n.credit() - (after - stranded); score > highest {
				best, highest = n, score
			}
		}
		if best == nil {
			break
		}
		set = append(set, best)
		room.Subtract(best.load)
	}
	return set
}

// familyFor returns a family that is likely to take most of the node's pods, or nil if nothing can be bought for them.
func (s *searcher) familyFor(n *node, menu Menu) (best *family) {
	for _, p := range n.Pods {
		for _, fam := range s.class(p).reach.families {
			if len(fam.menus[menu]) > 0 && (best == nil || fam.site == n.site && best.site != n.site) {
				best = fam
			}
		}
		if best != nil {
			break
		}
	}
	return best
}

// sumOfHighest sorts the prices, and adds up the highest count of them.
func sumOfHighest(prices []float64, count int) float64 {
	slices.Sort(prices)
	return lo.Sum(prices[max(len(prices)-count, 0):])
}
