package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/kube"
)

// loop plans, and hands the commands that are still sound a little later to the executor.
// It runs on the leader alone.
type loop struct {
	timing   timing
	planner  *consolidation.Planner
	observer *observer
	events   *publisher
	metrics  *metrics
	log      *slog.Logger
	actor    *actor // nil in a dry run

	warned map[string]bool // the last round's warnings
}

// Start implements manager.Runnable.
func (l *loop) Start(ctx context.Context) error {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := l.round(ctx); err != nil && ctx.Err() == nil {
			l.metrics.failedRounds.Inc()
			l.log.Error("the round failed", "error", err)
		}
	}, l.timing.interval)
	return nil
}

func (l *loop) round(ctx context.Context) error {
	cluster, faults, err := l.observer.snapshot(ctx)
	if err != nil {
		return err
	}
	planCtx, cancel := context.WithTimeout(ctx, l.timing.planTimeout)
	defer cancel()
	plan, err := l.planner.Plan(planCtx, cluster)
	if err != nil {
		return err
	}

	acting, warnings := l.mayAct(ctx, cluster)
	l.warn(lo.Union(warnings, plan.Warnings, lo.Map(faults, func(w kube.Warning, _ int) string { return w.Message })))
	l.metrics.observe(cluster, plan, acting)
	var runnable, advice []consolidation.Command
	for _, command := range plan.Commands {
		if acting && canCarryOut(cluster, command) {
			runnable = append(runnable, command)
		} else {
			advice = append(advice, command)
		}
	}
	l.events.explain(cluster, plan.Events(), advice)
	if !acting {
		return nil
	}
	err = l.actor.reportPools(ctx, cluster)
	switch {
	case len(runnable) > 0:
		return errors.Join(err, l.start(ctx, runnable, plan.Avoid))
	case len(cluster.InFlight) == 0:
		return errors.Join(err, l.actor.steer(ctx, cluster, nil))
	}
	return err
}

func (l *loop) mayAct(ctx context.Context, cluster consolidation.Cluster) (acting bool, warnings []string) {
	if l.actor != nil {
		objection := l.actor.guard.objection(ctx)
		if objection == "" {
			return true, nil
		}
		warnings = append(warnings, "refusing to act: "+objection)
	}
	for _, command := range cluster.InFlight {
		warnings = append(warnings, fmt.Sprintf("command %s is on hold until a controller may act", command.ID))
	}
	return false, warnings
}

// start waits, since a cluster that is about to change often does so within seconds,
// then records each command that a fresh snapshot still allows.
func (l *loop) start(ctx context.Context, commands []consolidation.Command, avoid []string) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(l.timing.validationDelay):
	}
	fresh, _, err := l.observer.snapshot(ctx)
	if err != nil || l.actor.guard.objection(ctx) != "" {
		return err
	}
	for _, command := range commands {
		if err := l.planner.Validate(ctx, fresh, command); err != nil {
			var refusal *consolidation.RefusalError
			if !errors.As(err, &refusal) {
				return err
			}
			l.metrics.count(command, outcomeRefused)
			l.log.Info("command refused", "command", command.ID, "code", refusal.Code, "why", refusal.Message)
			continue
		}
		started, err := l.actor.begin(ctx, fresh, command)
		if err != nil {
			return err
		}
		if started {
			fresh.InFlight = append(fresh.InFlight, command) // its budget and room are now taken
		}
	}
	if len(fresh.InFlight) == 0 {
		avoid = nil
	}
	return l.actor.steer(ctx, fresh, avoid)
}

// warn logs each warning when it first appears.
func (l *loop) warn(warnings []string) {
	current := make(map[string]bool, len(warnings))
	for _, warning := range warnings {
		if !l.warned[warning] {
			l.log.Warn(warning)
		}
		current[warning] = true
	}
	l.warned = current
}
