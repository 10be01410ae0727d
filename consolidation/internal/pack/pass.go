package pack

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/internal/parallel"
)

// Work is counted in pods placed and lifted again.
const (
	workPerFilter    = 1.0 / 4
	workPerSum       = 1.0 / 8
	workPerGlance    = 1.0 / 32
	workPerIntrusion = 2.0
	// workPerNode is what a pass spends, at an Effort of 1, on improving commands and on failed tries.
	workPerNode = 120
	// leastWork lets a small cluster be searched almost exhaustively.
	leastWork = 10_000
)

// Pass is one search for commands.
type Pass struct {
	// State is the cluster with the commands accepted so far. Alone is the cluster without them. Neither is changed.
	State, Alone *fit.State
	// Rules makes those of one shard. It must be safe for concurrent calls.
	Rules   func() Rules
	Budgets []int // how many nodes each pool may lose
	Aim     Aim
	// Seed is for all but where a Strict pass puts pods, which goes on from the target's draws.
	Seed   uint64
	Effort float64
	// Stop is asked between trials. It must be safe for concurrent calls.
	Stop func() bool
}

// Aim says whether a pass keeps to the target, so that no pod moves twice.
type Aim uint8

const (
	// Strict removes leaving nodes only, and sends their pods only to the target's nodes, old or new. It uses the target up.
	Strict Aim = iota
	// Free makes any command that saves enough by itself.
	Free
)

// Small reports whether the removable nodes are so few that a Free pass tries every set of them.
func (a *Appraisal) Small() bool { return lo.Sum(lo.Values(a.removable)) <= fewNodes }

func (a *Appraisal) enumerates(aim Aim) bool { return aim == Free && a.Small() }

// setMinSavings asks for the margins only of a command that stands alone. The target has earned them as a whole.
func (t *Target) setMinSavings(aim Aim) {
	alone := aim == Free && !t.Small()
	for i := range t.nodes {
		n := &t.nodes[i]
		n.minSaving = n.MinSaving + lo.Ternary(alone, n.margin(t.ambition().aloneShare, t.evictionPrice), 0)
	}
}

// Result is what a pass finds.
type Result struct {
	// Commands are in order of saving per disruption. No two use the same room, but together they may exceed the budgets.
	Commands   []*Command
	Strandings []Stranding
	Trials     int
}

// Stranding is some nodes that could go, but for a pod that the scheduler might leave without room.
type Stranding struct {
	Nodes []fit.NodeID
	Pod   fit.PodID
}

// Propose makes one pass. The result does not depend on the number of cores.
//
// Between calls, the caller may change Claimed, and clear Removable and Receives, on the problem's nodes.
func (t *Target) Propose(pass Pass) (all Result) {
	t.setMinSavings(pass.Aim)
	shards := t.cutShards(&pass)
	results := make([]Result, len(shards))
	searchers := make([]*searcher, parallel.Workers(len(results)))
	parallel.For(len(results), len(searchers), func(worker, i int) {
		if pass.Stop() {
			return
		}
		if searchers[worker] == nil {
			searchers[worker] = newSearcher(t, &pass)
		}
		results[i] = searchers[worker].search(shards[i], uint64(i))
	})
	for _, r := range results {
		all.Commands, all.Strandings = append(all.Commands, r.Commands...), append(all.Strandings, r.Strandings...)
		all.Trials += r.Trials
	}
	slices.SortStableFunc(all.Commands, func(x, y *Command) int {
		return cmp.Or(x.precedence-y.precedence, cmp.Compare(y.Savings/y.disruption, x.Savings/x.disruption))
	})
	return all
}
