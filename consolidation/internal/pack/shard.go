package pack

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/internal/arith"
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
	// candidates are the nodes that may go, most promising first.
	candidates []*node
	budgets    map[int]int // by pool
}

// cutShards cuts the islands into shards, each with a like mix of nodes that stay and nodes that go.
func (t *Target) cutShards(pass *Pass) (shards []*shard) {
	candidates := map[int]int{} // by pool
	for _, is := range t.islands {
		for _, nodes := range is.cut(pass.Aim) {
			sh := &shard{island: is, nodes: nodes, budgets: map[int]int{}}
			for _, n := range nodes {
				if n.Removable && !n.Claimed && len(n.Pods) > 0 && pass.Budgets[n.Pool] > 0 && (t.Leaving(n.id) || pass.Aim == Free) {
					sh.candidates = append(sh.candidates, n)
					sh.budgets[n.Pool]++
					candidates[n.Pool]++
				}
			}
			if len(sh.candidates) > 0 {
				slices.SortStableFunc(sh.candidates, lo.Ternary(pass.Aim == Strict && t.Scheduler != nil, byGrain, byGain))
				shards = append(shards, sh)
			}
		}
	}
	for _, sh := range shards {
		for pool, own := range sh.budgets {
			budget := pass.Budgets[pool]
			share := arith.CeilDiv(min(budget, candidates[pool])*own, candidates[pool])
			sh.budgets[pool] = min(max(share, leastShardBudget), budget, own)
		}
	}
	return shards
}

// byGain puts first the nodes from which there is most to gain, for the disruption.
func byGain(x, y *node) int {
	return cmp.Or(x.Precedence-y.Precedence, cmp.Compare((y.waste()-y.minSaving)/y.Disruption, (x.waste()-x.minSaving)/x.Disruption))
}

// byGrain puts first the nodes with large pods. A scheduler uses up the large holes first, with whatever pods come.
func byGrain(x, y *node) int {
	return cmp.Or(x.Precedence-y.Precedence, cmp.Compare(y.grain, x.grain), byGain(x, y))
}

// cut keeps a site's nodes together where it can, since pods that spread over zones mostly stay in theirs.
// A Strict pass has the whole island, as its target does.
func (is *island) cut(aim Aim) (parts [][]*node) {
	nodes := slices.DeleteFunc(slices.Clone(is.nodes), func(n *node) bool { return !n.Removable && !n.Receives })
	if aim == Strict || len(nodes) <= shardSize*3/2 {
		return [][]*node{nodes}
	}
	slices.SortStableFunc(nodes, func(x, y *node) int { return cmp.Compare(x.site, y.site) })
	for len(nodes) > 0 {
		end := 1
		for end < len(nodes) && (end < shardSize/2 || nodes[end].site == nodes[end-1].site || len(nodes)-end < shardSize/2) {
			end++
		}
		group, count := nodes[:end], max((end+shardSize/2)/shardSize, 1)
		slices.SortStableFunc(group, byGain)
		shares := make([][]*node, count)
		for i, n := range group {
			shares[i%count] = append(shares[i%count], n)
		}
		parts, nodes = append(parts, shares...), nodes[end:]
	}
	return parts
}
