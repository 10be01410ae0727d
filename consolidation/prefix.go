package consolidation

import (
	"context"

	"github.com/dovetail/dovetail/consolidation/internal/method"
)

// Prefix returns Karpenter's search. It takes the ranked candidates that are
// within budget, at most 100, and finds by binary search the longest prefix of
// two or more that can go. It repeats on those that remain.
func Prefix() Search { return Shuffle(0) }

// Shuffle returns a search that runs Prefix, then the same on n random orders
// of the candidates, and takes the best saving. It finds what one order hides,
// such as merges within mutually exclusive pools, or within one zone.
func Shuffle(n int) Search {
	return SearchFunc(func(ctx context.Context, w *WhatIf) error {
		for ctx.Err() == nil {
			order := w.Candidates()
			best := longestPrefix(w, order)
			for i := 0; i < n && len(order) > 1 && ctx.Err() == nil; i++ {
				w.Rand().Shuffle(len(order), func(a, b int) { order[a], order[b] = order[b], order[a] })
				if o := longestPrefix(w, order); o.Savings() > best.Savings() {
					best = o
				}
			}
			if !w.Commit(best) {
				break
			}
		}
		return nil
	})
}

func longestPrefix(w *WhatIf, order []Candidate) (longest Outcome) {
	var affordable []Candidate
	taken, most := map[string]int{}, method.MaxNodes
	for _, c := range order {
		pool := c.NodePool()
		if limit := w.MaxNodes(pool); taken[pool] < w.Budget(pool) && (limit == 0 || len(affordable) < limit) {
			taken[pool]++
			affordable = append(affordable, c)
			if limit > 0 {
				most = min(most, limit)
			}
		}
		if len(affordable) == most {
			break
		}
	}
	for low, high := 2, len(affordable); low <= high; {
		middle := (low + high) / 2
		if o := w.Try(affordable[:middle]...); o.OK() {
			longest, low = o, middle+1
		} else {
			high = middle - 1
		}
	}
	return longest
}
