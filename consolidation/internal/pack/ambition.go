package pack

import (
	"math"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

// ambition is how hard the search tries, which depends on who places the pods.
type ambition struct {
	// targetShare is what an eviction must save on the way to the target, as a share of the value of the
	// island's average pod. aloneShare is the same for a command that is no part of the target.
	targetShare, aloneShare float64
	// turns, times the root of an island's nodes, is how many its auction has if they have usualPods each.
	turns float64
	// markup is added to what is bought, as a share of its price, for being filled less well than planned.
	// idleShare of its CPU and memory is expected to stay free.
	markup, idleShare float64
	// inertia times its share of the island is what a node's pods are worth more on it than elsewhere. An auction errs by about
	// one node, so without it each plan would give up large nodes that the last had bought.
	inertia float64
	// buysFirst launches the target's nodes before it fills the holes, while the budgets and the waste can still pay for large ones.
	buysFirst bool
}

var (
	exactAmbition = ambition{targetShare: 0.14, aloneShare: 0.14, turns: 500, inertia: 1, buysFirst: true}
	// A scheduler fills nodes less well, so a target that costs as little needs more evictions.
	scheduledAmbition = ambition{targetShare: 0.07, aloneShare: 0.1, turns: 85, markup: 0.01, idleShare: 0.01, inertia: 2}
)

const (
	// leastTurns is how many each node of a large island gets.
	leastTurns = 4
	// Nodes with fewer pods than usualPods get more turns, as those are short and fall less evenly.
	usualPods = 16
	// The markup grows by itself for every nodesPerMarkup, up to mostMarkups. A large island has holes
	// enough, and its auction buys by chance: with one markup, web-5000 takes a fifth more evictions for the same cost.
	nodesPerMarkup = 400
	mostMarkups    = 6
	// Where pods come and go, a filled hole soon opens again, while a better buy stays one. So a command off the
	// way to the target must save passingShare times as much, and only passingInertia of the inertia is left.
	passingShare   = 2
	passingInertia = 0.25
)

func (a *Appraisal) ambition() ambition {
	m := lo.Ternary(a.Scheduler == nil, exactAmbition, scheduledAmbition)
	m.aloneShare *= 1 + (passingShare-1)*a.Turnover
	m.inertia *= 1 + (passingInertia-1)*a.Turnover
	return m
}

func (m ambition) turnsOn(is *island) float64 {
	nodes, loaded := float64(len(is.nodes)), lo.CountBy(is.nodes, func(n *node) bool { return n.Removable && len(n.Pods) > 0 })
	podsEach := float64(is.mix.load[fit.Slots]) / float64(loaded)
	return max(m.turns*math.Sqrt(nodes*usualPods/podsEach), leastTurns*nodes)
}

func (m ambition) markupOn(is *island) float64 {
	return m.markup * min(1+float64(len(is.nodes))/nodesPerMarkup, mostMarkups)
}

// margin returns what evicting the node's pods must save beyond MinSaving: for each, a share of
// the average pod's value unless the node has a price of its own, and no less than the least.
func (n *node) margin(share, least float64) float64 {
	if len(n.Pods) == 0 || !n.Removable {
		return 0
	}
	usual := share * n.island.mix.value / float64(n.island.mix.load[fit.Slots])
	return max(lo.Ternary(n.PricesEvictions, 0, usual), least) * float64(len(n.Pods))
}
