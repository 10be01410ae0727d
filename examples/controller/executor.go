package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/kube"
)

const (
	concurrentCommands = 4
	maxBackoff         = 30 * time.Second
	stepTimeout        = 10 * time.Minute // a step is a few requests for each node and pod
)

// executor takes each recorded command through its phases. It remembers nothing,
// and every step can be repeated, so it may be killed between any two requests.
type executor struct {
	timing   timing
	client   client.Client // the API server itself
	cache    client.Reader // what the next plan will see
	records  *recordStore
	guard    *karpenterGuard
	planner  planner
	snapshot func(context.Context) (consolidation.Cluster, []kube.Warning, error)
	events   *publisher
	metrics  *metrics
	log      *slog.Logger
	now      func() time.Time
}

// setback is why a step could not finish. Unless it is final, the step is tried again until its phase times out.
type setback struct {
	why      string
	final    bool
	launches []string // the replacements that are to blame
}

func (s *setback) Error() string { return s.why }

func waitFor(format string, args ...any) *setback { return &setback{why: fmt.Sprintf(format, args...)} }

func giveUp(format string, args ...any) *setback {
	return &setback{why: fmt.Sprintf(format, args...), final: true}
}

func (e *executor) register(mgr ctrl.Manager) error {
	// A record's own updates do not wake it: the pause between phases lets the scheduler see a new taint.
	notUpdates := predicate.Funcs{UpdateFunc: func(event.UpdateEvent) bool { return false }}
	return ctrl.NewControllerManagedBy(mgr).
		Named("command").
		For(&corev1.ConfigMap{}, builder.WithPredicates(notUpdates)).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: concurrentCommands,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](e.timing.poll, maxBackoff),
			ReconciliationTimeout:   stepTimeout,
		}).
		Complete(e)
}

// Reconcile takes one step of one command.
func (e *executor) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	r, err := e.records.get(ctx, request.Name)
	if err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if e.guard.objection(ctx) == "" {
		if err := e.advance(ctx, r); err != nil {
			return ctrl.Result{}, err
		}
	}
	return ctrl.Result{RequeueAfter: e.timing.poll}, nil
}

func (e *executor) advance(ctx context.Context, r *record) error {
	next, err := e.step(ctx, r)
	if err == nil {
		return e.enter(ctx, r, next)
	}
	var s *setback
	expected := errors.As(err, &s)
	if !expected {
		s = &setback{why: err.Error()}
	}
	limit, limited := e.timeLimit(r)
	switch {
	case s.final:
		r.Failure = s.why
	case limited && e.now().Sub(r.Since) >= limit:
		r.Failure = fmt.Sprintf("still %s after %s: %s", r.Phase, limit, s.why)
	case expected:
		e.log.Debug("command waits", "command", r.Command.ID, "phase", r.Phase, "why", s.why)
		return nil
	default:
		return err
	}
	r.FailedLaunches = s.launches
	return e.enter(ctx, r, phaseRollingBack)
}

// step does the work of the record's phase. Without an error, the phase that it returns is due.
func (e *executor) step(ctx context.Context, r *record) (phase, error) {
	switch r.Phase {
	case phaseStarting:
		return phaseLaunching, e.launch(ctx, r)
	case phaseLaunching:
		if len(r.Command.Targets) == 0 {
			return phaseDone, e.awaitReplacements(ctx, r)
		}
		return phaseConfirming, e.awaitReplacements(ctx, r)
	case phaseConfirming:
		return phaseDraining, e.confirm(ctx, r)
	case phaseDraining:
		return phaseDone, e.drain(ctx, r)
	case phaseRollingBack:
		return phaseRolledBack, e.rollBack(ctx, r)
	case phaseRolledBack:
		if e.now().Sub(r.Since) < e.timing.retryAfter {
			return "", waitFor("it is too soon to try again")
		}
		return phaseDone, nil
	default:
		return "", giveUp("its phase %q is unknown to this version", r.Phase)
	}
}

func (e *executor) timeLimit(r *record) (limit time.Duration, limited bool) {
	limit, limited = map[phase]time.Duration{
		phaseStarting:   e.timing.launchTimeout,
		phaseLaunching:  e.timing.launchTimeout,
		phaseConfirming: e.timing.confirmTimeout,
		phaseDraining:   e.timing.drainTimeout + lo.Max(lo.Values(r.Grace)),
	}[r.Phase]
	return limit, limited
}

// enter stores the record's next phase, and only then tells of it.
func (e *executor) enter(ctx context.Context, r *record, next phase) error {
	previous, store := r.Phase, e.records.update
	if next == phaseDone {
		store = e.records.delete
	}
	r.Phase, r.Since = next, e.now()
	if err := store(ctx, r); err != nil || previous == phaseRolledBack {
		return err
	}
	e.log.Info("command advanced", "command", r.Command.ID, "phase", next, "summary", describe(r.Command), "failure", r.Failure)
	e.events.progress(r)
	if next == phaseDone {
		e.metrics.count(r.Command, outcomeCompleted)
	}
	if next == phaseRolledBack {
		e.metrics.count(r.Command, outcomeRolledBack)
	}
	return nil
}

// confirm asks the planner again, as a launch takes minutes. Most refusals pass,
// such as that of a PodDisruptionBudget which another drain is using.
func (e *executor) confirm(ctx context.Context, r *record) error {
	if err := e.awaitReplacements(ctx, r); err != nil {
		return err
	}
	cluster, _, err := e.snapshot(ctx)
	if err != nil {
		return err
	}
	err = e.planner.ValidateDrain(ctx, cluster, r.Command)
	if refusal := (*consolidation.RefusalError)(nil); errors.As(err, &refusal) {
		return &setback{why: refusal.Error(), final: refusal.Code == consolidation.CodeStale}
	}
	return err
}
