package backtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/internal/fault"
)

// tick is the step of the clock.
const tick = 30 * time.Second

// Options configure a backtest. The zero value is a good one.
type Options struct {
	// Executor has the settings under test. It is the fleet's only autoscaler, so Planner.Provision is turned on.
	// The fleet steers pods if Planner.Placement asks for that. Lag and Concurrency are not used.
	Executor execute.Options
	// Interval is the time between plans. A pod that finds no room brings one
	// forward, as does the end of the running commands. Zero means 5 minutes.
	Interval time.Duration
	// LaunchTime is how long a new node is paid for before it takes pods. Zero means 90 seconds.
	LaunchTime time.Duration
	// IgnoreScaleInOrder lets workloads scale in as they do without pod-deletion-cost.
	IgnoreScaleInOrder bool

	// Autoscaler, if not nil, runs the fleet in place of the planner and the executor.
	Autoscaler Autoscaler
	// OnSample, if not nil, is called with each sample as it is taken.
	OnSample func(Sample)
}

// Autoscaler takes one turn, and reports whether it wants another at the next tick. Else its next comes when
// a plan is due. What it observes is good until it returns, and its actions take effect then.
//
// Beyond what the verbs promise, the fleet drains a node that is deleted with pods on it, as Karpenter does.
type Autoscaler func(ctx context.Context, fleet execute.Driver, planIsDue bool) (busy bool, err error)

// Run plays the load on the cluster, which it does not change. Drains that are under way end, and
// nodes that are starting come up; commands in flight and NodeClaims without a node are left out.
//
// If the context ends first, Run returns the result so far, marked Incomplete, and no error.
func Run(ctx context.Context, cluster consolidation.Cluster, load Load, o Options) (Result, error) {
	if err := errors.Join(o.validate(), load.validate(), cluster.Catalog.Validate()); err != nil {
		return Result{}, err
	}
	if cluster.Now.IsZero() {
		return Result{}, fault.Atf("Cluster.Now", "is not set")
	}
	o.Interval, o.LaunchTime = cmp.Or(o.Interval, 5*time.Minute), cmp.Or(o.LaunchTime, 90*time.Second)
	f, err := newFleet(cluster, load, &o)
	if err != nil {
		return Result{}, err
	}
	if o.Autoscaler == nil {
		if o.Autoscaler, err = dovetail(f); err != nil {
			return Result{}, err
		}
	}
	r := &run{fleet: f, meter: meter{every: sampleSpan(load.For), onSample: o.OnSample}}
	for f.elapsed() < load.For && ctx.Err() == nil {
		if err := r.step(ctx); err != nil && ctx.Err() == nil {
			return Result{}, fmt.Errorf("after %s: %w", f.elapsed(), err)
		}
		r.meter.advance(f, min(tick, load.For-f.elapsed()))
	}
	return r.meter.result(f), nil
}

func (o *Options) validate() error {
	switch {
	case o.Interval < 0:
		return fault.Atf("Options.Interval", "%v is negative", o.Interval)
	case o.LaunchTime < 0:
		return fault.Atf("Options.LaunchTime", "%v is negative", o.LaunchTime)
	case o.Executor.Planner.DeleteOnly:
		return fault.Atf("Options.DeleteOnly", "would leave new pods without nodes, as a backtest has no other autoscaler")
	}
	return nil
}

// run is one call of Run.
type run struct {
	fleet    *fleet
	meter    meter
	nextPlan time.Duration
	busy     bool
}

// step plays one tick: first the cluster's own controllers, and then the autoscaler.
func (r *run) step(ctx context.Context) (err error) {
	f := r.fleet
	f.movePrices()
	f.runKubelets()
	if err := f.runMachines(); err != nil {
		return err
	}
	f.runWorkloads()
	due := f.schedule()
	for ; r.nextPlan <= f.elapsed(); r.nextPlan += max(f.options.Interval, tick) {
		due = true
	}
	if !due && !r.busy {
		return nil
	}
	if r.busy, err = f.options.Autoscaler(ctx, f, due); err != nil {
		return err
	}
	return f.carryOut()
}
