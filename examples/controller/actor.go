package main

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/consolidation/kube/driver"
)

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
	// halted and heldBack are the reasons that were told last.
	halted, heldBack string
}

// Start implements manager.Runnable.
func (a *actor) Start(ctx context.Context) error {
	wait.UntilWithContext(ctx, func(ctx context.Context) { a.turn(ctx, consolidation.Plan{}) }, a.settings.timing.poll)
	return nil
}

// turn starts the commands of the plan, unless that is zero, and takes the running ones further.
func (a *actor) turn(ctx context.Context, plan consolidation.Plan) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if plan.Version == 0 && time.Now().Before(a.restUntil) || a.objection(ctx) != "" {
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
	if len(plan.Commands) > 0 && outcome.Halted == "" {
		running := lo.SliceToMap(outcome.Record.Running(), func(s execute.Status) (string, bool) { return s.Command.ID, true })
		reasons := lo.Values(lo.OmitBy(outcome.Waiting, func(command, _ string) bool { return running[command] }))
		a.tellIfNew(&a.heldBack, reasonHeldBack, lo.Min(reasons))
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
	a.tellIfNew(&a.halted, reasonHalted, outcome.Halted)
}

func (a *actor) tellIfNew(last *string, reason, why string) {
	if why != "" && why != *last {
		a.log.Warn("commands do not start", "why", why)
		a.events.standstill(a.settings.namespace, reason, why)
	}
	*last = why
}
