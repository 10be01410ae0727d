// Package karpenter runs Karpenter's own consolidation code on a Dovetail
// cluster, with no API server, so that the two planners can be compared.
//
// Only the decisions are Karpenter's. Its commands are carried out and priced
// by the code that does so for Dovetail's, and the time that takes is not counted.
package karpenter

import (
	"context"
	"flag"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"github.com/samber/lo"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/karpenter/pkg/operator/options"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// Simulate is Karpenter's counterpart of [consolidation.Simulate]. A round is one pass of its
// disruption controller, and so has one command at most. LowerBound and Kept are not set, and
// Warnings holds the errors that Karpenter logged. If ctx ends, the result is what was reached by then.
//
// Karpenter has only a global spot-to-spot gate, which is on if spotToSpot or any pool says so.
// It also keeps its label keys in globals, so calls must not overlap.
func Simulate(ctx context.Context, cluster consolidation.Cluster, spotToSpot bool) (consolidation.Simulation, error) {
	settings, err := defaultSettings()
	if err != nil {
		return consolidation.Simulation{}, err
	}
	settings.FeatureGates.SpotToSpotConsolidation = lo.SomeBy(cluster.NodePools, func(p nodepool.NodePool) bool { return p.SpotToSpot(spotToSpot) })

	var logged errorLog
	ctx = log.IntoContext(options.ToContext(ctx, settings), logged.logger(ctx))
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

// defaultSettings returns what Karpenter runs with when it is given no flags, and as many cores as Dovetail.
func defaultSettings() (*options.Options, error) {
	settings, flags := &options.Options{}, &options.FlagSet{FlagSet: flag.NewFlagSet("karpenter", flag.ContinueOnError)}
	settings.AddFlags(flags)
	if err := settings.Parse(flags); err != nil {
		return nil, fmt.Errorf("setting Karpenter's defaults: %w", err)
	}
	settings.CPURequests = int64(runtime.GOMAXPROCS(0)) * scheduling.Core
	return settings, nil
}

// errorLog keeps Karpenter's errors and drops the rest of its log. Karpenter logs some
// failures and goes on, so a fault in this harness would else pass for a poor result.
type errorLog struct {
	mu    sync.Mutex
	lines []string
}

func (l *errorLog) logger(ctx context.Context) logr.Logger {
	return funcr.New(func(_, line string) {
		l.mu.Lock()
		defer l.mu.Unlock()
		if ctx.Err() == nil { // past the deadline, everything fails
			l.lines = append(l.lines, line)
		}
	}, funcr.Options{Verbosity: -1})
}
