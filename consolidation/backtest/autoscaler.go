package backtest

import (
	"context"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/internal/scalein"
)

// dovetail returns the planner and the executor as the fleet's autoscaler.
func dovetail(f *fleet) (Autoscaler, error) {
	o := f.options.Executor
	o.Planner.Provision, o.Lag, o.Concurrency = true, 0, 1
	executor, err := execute.New(o)
	return func(ctx context.Context, driver execute.Driver, planIsDue bool) (busy bool, err error) {
		var plan consolidation.Plan
		if planIsDue || f.record.Idle() { // the second is the turn after the last command has ended
			if plan, err = executor.Plan(ctx, f.record, f.observation()); err != nil {
				return false, err
			}
			f.heed(&plan)
		}
		wasBusy := !f.record.Idle()
		outcome, err := executor.Turn(ctx, driver, plan)
		f.counts.Rollbacks += lo.CountBy(outcome.Progress, func(s execute.Status) bool { return s.Phase == execute.RolledBack })
		return wasBusy || !outcome.Record.Idle(), err
	}, err
}

// heed takes from a plan what the executor does not.
func (f *fleet) heed(plan *consolidation.Plan) {
	if f.elapsed() == 0 {
		f.warnings = append(f.warnings, plan.Warnings...)
	}
	if !f.options.IgnoreScaleInOrder {
		f.deletionCosts = scalein.Costs(plan.ScaleInOrder)
	}
}
