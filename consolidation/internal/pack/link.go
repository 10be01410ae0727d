package pack

import (
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

// Linked reports whether the change does not fall into independent parts. Two nodes are linked if pods
// of both go to one bin or, with byDestination, to one node that exists.
func Linked(m *fit.Model, c *fit.Change, byDestination bool) bool {
	return len(linkedParts(m, c, byDestination)) <= 1
}

// linkedParts returns the nodes of each independent part of the change.
func linkedParts(m *fit.Model, c *fit.Change, byDestination bool) [][]fit.NodeID {
	sets, firstSender := partition(lo.Range(len(c.Nodes))), map[fit.Target]int{}
	for _, mv := range c.Moves {
		from := slices.Index(c.Nodes, m.Home(mv.Pod))
		if _, toBin := mv.To.Bin(); from < 0 || !toBin && !byDestination {
			continue
		}
		if other, ok := firstSender[mv.To]; ok {
			sets.join(other, from)
		} else {
			firstSender[mv.To] = from
		}
	}
	return lo.PartitionBy(c.Nodes, func(n fit.NodeID) int { return sets.find(slices.Index(c.Nodes, n)) })
}

// partition is a union-find over small integers. Each starts as its own parent.
type partition []int

func (p partition) find(i int) int {
	for p[i] != i {
		p[i] = p[p[i]]
		i = p[i]
	}
	return i
}

func (p partition) join(i, j int) {
	i, j = p.find(i), p.find(j)
	p[max(i, j)] = min(i, j)
}
