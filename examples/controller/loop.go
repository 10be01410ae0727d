package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/consolidation/kube"
	"github.com/dovetail/dovetail/consolidation/kube/driver"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// loop plans, tells what it has found, and hands the plan to the actor a little later. It runs on the leader alone.
type loop struct {
	settings *settings
	executor *execute.Executor
	driver   *driver.Driver
	catalog  *catalogFile
	events   *publisher
	metrics  *metrics
	log      *slog.Logger
	actor    *actor        // nil in a dry run
	pools    *poolReporter // nil unless it acts alone

	warned []string // in the last round
}

// Start implements manager.Runnable.
func (l *loop) Start(ctx context.Context) error {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := l.round(ctx); err != nil && ctx.Err() == nil {
			l.metrics.failedRounds.Inc()
			l.log.Error("the round failed", "error", fmt.Sprintf("%+v", err)) // with the stack of a policy's panic
		}
	}, l.settings.timing.interval)
	return nil
}

func (l *loop) round(ctx context.Context) error {
	if err := l.catalog.reload(); err != nil {
		return err
	}
	record, seen, err := l.driver.Observe(ctx)
	if err != nil {
		return err
	}
	acting, warnings := l.mayAct(ctx, record, seen)
	if seen.Steering = l.settings.steering; acting {
		if err := l.driver.CheckSteering(ctx); err != nil {
			seen.Steering, warnings = execute.SteerNone, append(warnings, "leaving pods to kube-scheduler, as steering does not work: "+err.Error())
		}
	} else {
		seen.OffLimits = poolNames(seen.Cluster)
	}
	own, advice, err := l.plan(ctx, record, seen)
	if err != nil {
		return err
	}

	whole := join(seen, own, advice)
	l.warn(lo.Union(warnings, whole.Warnings, lo.Map(l.driver.Warnings(), func(w kube.Warning, _ int) string { return w.Message })))
	l.metrics.observe(record, seen, whole, acting)
	l.events.explain(seen.Cluster, whole.Events(), advice.Commands)
	if acting && l.pools != nil {
		err = l.pools.report(ctx, seen.Cluster)
	}
	if l.actor != nil && l.settings.deletionCosts && !own.Incomplete {
		err = errors.Join(err, l.driver.SetDeletionCosts(ctx, own.ScaleInOrder))
	}
	if own.Version != 0 && acting { // even a plan without commands says which nodes to avoid
		select { // a cluster that is about to change often does so within seconds
		case <-ctx.Done():
		case <-time.After(lo.Ternary(len(own.Commands) > 0, l.settings.timing.validationDelay, 0)):
			l.actor.turn(ctx, own)
		}
	}
	return err
}

func (l *loop) mayAct(ctx context.Context, record execute.Record, seen execute.Observation) (acting bool, warnings []string) {
	if l.actor != nil {
		switch objection := l.actor.objection(ctx); {
		case objection != "":
			warnings = append(warnings, "refusing to act: "+objection)
		case seen.Paused:
			return false, []string{"paused by the namespace's annotation " + driver.AnnotationPaused}
		default:
			return true, l.idlePools(seen)
		}
	}
	for _, running := range record.Running() {
		warnings = append(warnings, fmt.Sprintf("command %s is on hold until a controller may act", running.Command.ID))
	}
	return false, warnings
}

// idlePools warns of the pools that were meant for Dovetail, and have not been left to it.
func (l *loop) idlePools(seen execute.Observation) (warnings []string) {
	for _, name := range lo.Without(l.settings.pools, poolNames(seen.Cluster)...) {
		warnings = append(warnings, fmt.Sprintf("--pools: there is no pool %q", name))
	}
	for _, pool := range seen.Cluster.NodePools {
		annotated := pool.Annotations[nodepool.AnnotationPolicy] != ""
		meant, optedIn := annotated || slices.Contains(l.settings.pools, pool.Name), annotated && pool.Disruption.Policy == nodepool.WhenEmpty
		if l.settings.beside == driver.Karpenter && meant && !optedIn {
			warnings = append(warnings, fmt.Sprintf("NodePool %s is only advised: to opt in, it needs both consolidationPolicy WhenEmpty and the annotation %s",
				pool.Name, nodepool.AnnotationPolicy))
		}
	}
	return warnings
}

// plan makes one plan for the pools that it acts on, and one of advice for the others.
func (l *loop) plan(ctx context.Context, record execute.Record, seen execute.Observation) (own, advice consolidation.Plan, err error) {
	planAround := func(offLimits []string) (consolidation.Plan, error) {
		ctx, cancel := context.WithTimeout(ctx, l.settings.timing.planTimeout)
		defer cancel()
		around := seen
		around.OffLimits = offLimits
		return l.executor.Plan(ctx, record, around)
	}
	owned := lo.Without(poolNames(seen.Cluster), seen.OffLimits...)
	if len(owned) > 0 || len(seen.OffLimits) == 0 {
		own, err = planAround(seen.OffLimits)
	}
	if err == nil && len(seen.OffLimits) > 0 {
		advice, err = planAround(owned)
	}
	return own, advice, err
}

// join tells of each node by the plan that was made for its pool.
func join(seen execute.Observation, own, advice consolidation.Plan) consolidation.Plan {
	advised := lo.SliceToMap(seen.Cluster.Nodes, func(n scheduling.Node) (string, bool) {
		return n.Name, slices.Contains(seen.OffLimits, n.Labels[nodepool.LabelNodePool])
	})
	ofOwnPools := lo.Reject(own.Kept, func(k consolidation.Kept, _ int) bool { return advised[k.Node] })
	removed := lo.Keyify(lo.FlatMap(own.Commands, func(c consolidation.Command, _ int) []string { return c.Nodes }))
	ofOthers := lo.Reject(advice.Kept, func(k consolidation.Kept, _ int) bool { return lo.HasKey(removed, k.Node) })
	kept := lo.UniqBy(slices.Concat(ofOwnPools, ofOthers), func(k consolidation.Kept) string { return k.Node })
	return consolidation.Plan{
		Commands: slices.Concat(own.Commands, advice.Commands), Kept: kept, Warnings: lo.Union(own.Warnings, advice.Warnings),
		PlanSeconds: own.PlanSeconds + advice.PlanSeconds, Incomplete: own.Incomplete || advice.Incomplete,
	}
}

func poolNames(cluster consolidation.Cluster) []string {
	return lo.Map(cluster.NodePools, func(pool nodepool.NodePool, _ int) string { return pool.Name })
}

// warn logs each warning when it first appears.
func (l *loop) warn(warnings []string) {
	for _, warning := range lo.Without(warnings, l.warned...) {
		l.log.Warn(warning)
	}
	l.warned = warnings
}
