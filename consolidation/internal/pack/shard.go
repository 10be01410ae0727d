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

// cutShards cuts the islands into shards, and shares out the budgets among them.
func (a *Appraisal) cutShards(pass *Pass) (shards []*shard) {
	candidates := map[int]int{} // by pool
	for _, is := range a.islands {
		for _, nodes := range is.cut() {
			sh := &shard{island: is, nodes: nodes, budgets: map[int]int{}}
			for _, n := range nodes {
				if n.Removable && !n.Claimed && len(n.Pods) > 0 && pass.Budgets[n.Pool] > 0 && (n.leaving || pass.Aim == Free) {
					sh.candidates = append(sh.candidates, n)
					sh.budgets[n.Pool]++
					candidates[n.Pool]++
				}
			}
			if len(sh.candidates) > 0 {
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

// cut deals out the nodes, so that each part gets a like mix of nodes that stay and nodes that go.
func (is *island) cut() [][]*node {
	nodes := lo.Filter(is.nodes, func(n *node, _ int) bool { return n.Removable || n.Receives })
	slices.SortStableFunc(nodes, byGain)
	parts := make([][]*node, max((len(nodes)+shardSize/2)/shardSize, 1))
	for i, n := range nodes {
		parts[i%len(parts)] = append(parts[i%len(parts)], n)
	}
	return parts
}
