package plantest

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
)

// WholeRun returns an invariant over a simulation of the case: as in [consolidation.Simulate], each plan is applied
// and the cluster planned again, while the clock stands still and the commands in flight stay so.
//
// check gets the rounds in order. The first is the case itself, and the last has the final cluster and no commands.
func WholeRun(name string, check func(rounds []Case) error) Invariant {
	return Invariant{Name: name, Check: func(c Case) error {
		rounds, err := roundsOf(c)
		if err != nil {
			return err
		}
		return check(rounds)
	}}
}

// EveryRound returns an invariant that holds each round of a [WholeRun] to the built-in invariants and the extra ones.
func EveryRound(extra ...Invariant) Invariant {
	return WholeRun("every-round", func(rounds []Case) error {
		for i, round := range rounds {
			if err := Verify(round, ofOnePlan(extra)...); err != nil {
				return fmt.Errorf("round %d, with the commands %v: %w", i+1, lo.Map(round.Plan.Commands, outline), err)
			}
		}
		return nil
	})
}

// Audit returns a function for execute.Options.Audit, as in a backtest. It holds each
// plan to the extra invariants, and to the built-in ones but convergence.
func Audit(extra ...Invariant) func(consolidation.Options, consolidation.Cluster, consolidation.Plan) error {
	return func(o consolidation.Options, c consolidation.Cluster, p consolidation.Plan) error {
		if p.Incomplete { // no second run gives the same
			return nil
		}
		return Verify(Case{o, c, p}, ofOnePlan(extra)...)
	}
}

func ofOnePlan(extra []Invariant) []Invariant {
	return slices.Concat(lo.Reject(Invariants(), func(i Invariant, _ int) bool { return i.Name == convergence }), extra)
}

func outline(cmd consolidation.Command, _ int) string {
	return fmt.Sprintf("%s on %v", cmd.Method, cmd.Nodes)
}

// maxRounds allows for a budget of one node, under which each may be replaced for drift, merged and then made smaller.
func maxRounds(cluster *consolidation.Cluster) int { return 20 + 5*len(cluster.Nodes) }

// roundsOf takes Simulate's steps itself, since a Simulation keeps neither the clusters between its rounds nor their whole plans.
func roundsOf(c Case) (rounds []Case, err error) {
	most := maxRounds(&c.Cluster)
	for rounds = []Case{c}; len(c.Plan.Commands) > 0; rounds = append(rounds, c) {
		if len(rounds) == most {
			return nil, fmt.Errorf("it is still planning after %d rounds", most)
		}
		if c.Cluster, err = c.Cluster.Apply(c.Plan.Commands...); err == nil {
			c.Plan, err = planWith(c.Options, clone(c.Cluster))
		}
		if err != nil {
			return nil, fmt.Errorf("after round %d: %w", len(rounds), err)
		}
	}
	return rounds, nil
}
