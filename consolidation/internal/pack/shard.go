package pack

import (
	"cmp"
	"slices"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

const (
	// shardSize is about how many nodes are searched together. More would add little choice, and make every trial slower.
	shardSize = 256
	// leastShardBudget lets a shard merge nodes even when the budget is spread thin. The caller takes the best commands.
	leastShardBudget = 12
)

// shard is some nodes of one island. Its pods move only among them, and to new nodes.
type shard struct {
	island *island
	nodes  []*node
	// seeds are the nodes that may go, most promising first.
	seeds   []*node
	budgets map[int]int // by pool
}

// dealShards cuts the islands into shards, each with a like mix of nodes that stay and nodes that go.
func (a *Appraisal) dealShards(pass *Pass) (shards []*shard) {
	seeds := map[int]int{} // by pool
	for _, is := range a.islands {
		for _, nodes := range is.deal() {
			sh := &shard{island: is, nodes: nodes, budgets: map[int]int{}}
			for _, n := range nodes {
				if n.Removable && !n.Claimed && len(n.Pods) > 0 && pass.Budgets[n.Pool] > 0 && (n.doomed || pass.Aim == Free) {
					sh.seeds = append(sh.seeds, n)
					sh.budgets[n.Pool]++
					seeds[n.Pool]++
				}
			}
			if len(sh.seeds) > 0 {
				slices.SortStableFunc(sh.seeds, byPromise)
				shards = append(shards, sh)
			}
		}
	}
	for _, sh := range shards {
		for pool, own := range sh.budgets {
			budget := pass.Budgets[pool]
			share := (min(budget, seeds[pool])*own + seeds[pool] - 1) / seeds[pool]
			sh.budgets[pool] = min(max(share, leastShardBudget), budget, own)
		}
	}
	return shards
}

// byPromise puts first the nodes from which there is most to gain, for the disruption.
func byPromise(x, y *node) int {
	return cmp.Or(x.Precedence-y.Precedence, cmp.Compare((y.waste()-y.toll)/y.Disruption, (x.waste()-x.toll)/x.Disruption))
}

// deal keeps a site's nodes together where it can, since pods that spread over zones stay in theirs.
func (is *island) deal() (hands [][]*node) {
	nodes := slices.DeleteFunc(slices.Clone(is.nodes), func(n *node) bool { return !n.Removable && !n.Receives })
	if len(nodes) <= shardSize*3/2 {
		return [][]*node{nodes}
	}
	slices.SortStableFunc(nodes, func(x, y *node) int { return cmp.Compare(x.site, y.site) })
	for len(nodes) > 0 {
		end := 1
		for end < len(nodes) && (end < shardSize/2 || nodes[end].site == nodes[end-1].site || len(nodes)-end < shardSize/2) {
			end++
		}
		group, count := nodes[:end], max((end+shardSize/2)/shardSize, 1)
		slices.SortStableFunc(group, byPromise)
		dealt := make([][]*node, count)
		for i, n := range group {
			dealt[i%count] = append(dealt[i%count], n)
		}
		hands, nodes = append(hands, dealt...), nodes[end:]
	}
	return hands
}

// outlook says, by site, how much value the doomed nodes hold that the holes of the others have no room for.
type outlook map[fit.SiteID]float64

func (s *searcher) takeOutlook() {
	clear(s.outlook)
	for _, n := range s.shard.nodes {
		switch {
		case s.gone[n.id] || !n.Removable && !n.Receives:
		case n.doomed:
			s.outlook[n.site] += n.value
		case n.Receives:
			usable, _ := s.island.split(s.state.Free(n.id))
			s.outlook[n.site] -= usable
		}
	}
	for _, b := range s.launched {
		s.outlook[b.site] -= b.usable
	}
}
