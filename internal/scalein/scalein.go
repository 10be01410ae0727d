// Package scalein turns a plan's ScaleInOrder into pod deletion costs, for Kubernetes' driver and for the backtest that models it.
package scalein

import "math/bits"

// Costs returns, by node, the deletion cost of its pods. All are below the default of 0. Ranks share
// a cost in runs that double in length, so that most pods keep theirs when the order shifts a little.
func Costs(order []string) map[string]int {
	const lowest = -100
	costs := make(map[string]int, len(order))
	for rank, node := range order {
		costs[node] = lowest + bits.Len(uint(rank))
	}
	return costs
}
