package pack

import (
	"cmp"
	"slices"

	"github.com/dovetail/dovetail/internal/fit"
	"github.com/dovetail/dovetail/internal/parallel"
)

var (
	// workPerNode is the counted work, about a pod placed, that a pass spends on improving commands and on failed tries.
	workPerNode = tune("workPerNode", 60)
	// leastWork lets a small cluster be searched almost exhaustively.
	leastWork = tune("leastWork", 6000)
)

// Pass is one search for commands.
type Pass struct {
	// State is the cluster with the commands accepted so far. Alone is the cluster without them. Neither is changed.
	State, Alone *fit.State
	Rules        Rules
	Budgets      []int // how many nodes each pool may lose
	Aim          Aim
	Seed         uint64
	Effort       float64
	// Stop is asked between trials. It must be safe for concurrent calls.
	Stop func() bool
}

// Aim says how closely a pass keeps to the target, so that no pod moves twice.
type Aim uint8

const (
	// Strict removes doomed nodes only, and sends their pods only to nodes that will stay, old or new.
	Strict Aim = iota
	// Loose also launches nodes that may not stay.
	Loose
	// Free makes any command that saves money.
	Free
)

// Propose returns commands, best saving per eviction first, and the number of trials that it made. No two
// use the same room, but together they may exceed the budgets. The result does not depend on the number of cores.
//
// Between calls, the caller may change Claimed, and clear Removable and Receives, on the problem's nodes.
func (a *Appraisal) Propose(pass Pass) (commands []*Command, trials int) {
	a.setTolls(pass.Aim)
	shards := a.dealShards(&pass)
	// A lone shard is searched twice, with other luck, rather than leave a core idle.
	restarts := 1
	if len(shards) == 1 {
		restarts = 2
	}
	results := make([][]*Command, len(shards)*restarts)
	searchers := make([]*searcher, parallel.Workers(len(results)))
	parallel.For(len(results), len(searchers), func(worker, i int) {
		if pass.Stop() {
			return
		}
		if searchers[worker] == nil {
			searchers[worker] = newSearcher(a, &pass)
		}
		results[i] = searchers[worker].search(shards[i/restarts], uint64(i))
	})
	for found := range slices.Chunk(results, restarts) {
		commands = append(commands, slices.MaxFunc(found, func(x, y []*Command) int { return cmp.Compare(merit(x), merit(y)) })...)
	}
	for _, s := range searchers {
		if s != nil {
			trials += s.trials
		}
	}
	slices.SortStableFunc(commands, func(x, y *Command) int {
		return cmp.Or(x.precedence-y.precedence, cmp.Compare(y.Savings/y.disruption, x.Savings/x.disruption))
	})
	return commands, trials
}

func merit(commands []*Command) (sum float64) {
	for _, c := range commands {
		sum += c.merit
	}
	return sum
}
