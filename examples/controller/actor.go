package main

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/consolidation/kube/driver"
)

// lastWordTimeout is well within the 30 seconds that a pod has to end.
const lastWordTimeout = 10 * time.Second

// actor takes the executor's turns, and tells of them. It runs on the leader alone, apart from the loop, so that no pod waits for a plan.
type actor struct {
	settings *settings
	executor *execute.Executor
	driver   *driver.Driver
	// objection says why it must not act now, or is empty.
	objection func(context.Context) string
	events    *publisher
	metrics   *metrics
	log       *slog.Logger

	mutex sync.Mutex
	// restUntil spares an idle cluster a turn at each poll.
	restUntil time.Time
	halted    string
}

// Start implements manager.Runnable.
func (a *actor) Start(ctx context.Context) error {
	wait.UntilWithContext(ctx, func(ctx context.Context) { a.turn(ctx, consolidation.Plan{}) }, a.settings.timing.poll)
	if a.settings.steering != execute.SteerPods {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWordTimeout)
	defer cancel()
	_, err := a.driver.ReleaseGates(ctx, 0)
	return err
}

// turn starts the plan's commands, and takes the running ones further.
func (a *actor) turn(ctx context.Context, plan consolidation.Plan) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if len(plan.Commands) == 0 && time.Now().Before(a.restUntil) || a.objection(ctx) != "" {
		return
	}
	outcome, err := a.executor.Turn(ctx, a.driver, plan)
	if err != nil && ctx.Err() == nil {
		a.metrics.failedTurns.Inc()
		a.log.Error("the turn failed", "error", err)
	}
	if a.restUntil = (time.Time{}); err == nil && outcome.Record.Idle() && len(outcome.Actions) == 0 {
		a.restUntil = time.Now().Add(a.settings.timing.interval)
	}
	if outcome.Waiting != nil { // else no step was taken
		a.report(outcome)
	}
}

func (a *actor) report(outcome execute.Outcome) {
	a.metrics.count(outcome)
	for _, status := range outcome.Progress {
		a.log.Info("command advanced", "command", status.Command.ID, "phase", status.Phase, "summary", describe(status.Command, status.Pods), "failure", status.Failure)
		a.events.progress(status)
	}
	for command, why := range outcome.Waiting {
		a.log.Debug("command waits", "command", command, "why", why)
	}
	if outcome.Halted != "" && outcome.Halted != a.halted {
		a.log.Warn("halted", "why", outcome.Halted)
		a.events.halt(a.settings.namespace, outcome.Halted)
	}
	a.halted = outcome.Halted
}
