// Package karpenter runs Karpenter's own consolidation code on a Dovetail
// cluster, with no API server, so that the two planners can be compared.
//
// Only the decisions are Karpenter's. Its commands are carried out and priced
// by the code that does so for Dovetail's, and the time that takes is not counted.
package karpenter

import (
	"context"
	"fmt"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
)

// Simulate is Karpenter's counterpart of [consolidation.Simulate]. A round is one pass of its
// disruption controller, and so has one command at most. LowerBound and Kept are not set, and
// Warnings holds the errors that Karpenter logged. If ctx ends, the result is what was reached by then.
//
// Karpenter has only a global spot-to-spot gate, which is on if spotToSpot or any pool says so.
// It also keeps its label keys in globals, so calls must not overlap.
func Simulate(ctx context.Context, cluster consolidation.Cluster, spotToSpot bool) (consolidation.Simulation, error) {
	ctx, logged, err := configured(ctx, cluster, spotToSpot)
	if err != nil {
		return consolidation.Simulation{}, err
	}
	provider := newProvider(cluster)
	result := consolidation.Simulation{Version: consolidation.PlanVersion, CostBefore: cost(cluster)}
	for ctx.Err() == nil {
		controller, err := newController(ctx, cluster, provider)
		if err != nil {
			return consolidation.Simulation{}, fmt.Errorf("loading round %d: %w", len(result.Rounds)+1, err)
		}
		start := time.Now()
		decided, err := controller.decide(ctx)
		round := consolidation.Round{PlanSeconds: time.Since(start).Seconds(), Incomplete: decided.timedOut || ctx.Err() != nil}
		if err == nil || ctx.Err() != nil {
			round.Commands, err = commandsOf(decided, len(result.Rounds)+1)
		}
		if err == nil {
			cluster, err = cluster.Apply(round.Commands...)
		}
		if err != nil {
			return consolidation.Simulation{}, fmt.Errorf("round %d: %w", len(result.Rounds)+1, err)
		}
		round.CostAfter = cost(cluster)
		result.Rounds = append(result.Rounds, round)
		result.PlanSeconds += round.PlanSeconds
		result.Evictions += lo.SumBy(round.Commands, func(c consolidation.Command) int { return len(c.Moves) })
		if len(round.Commands) == 0 {
			result.Converged = !round.Incomplete
			break
		}
	}
	result.CostAfter, result.Final, result.Warnings = cost(cluster), cluster, lo.Uniq(logged.lines)
	return result, nil
}

func cost(cluster consolidation.Cluster) float64 { return lo.Sum(lo.Values(cluster.NodePrices())) }
