package execute

import (
	"context"
	"errors"
	"fmt"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/internal/parallel"
)

// Driver does an executor's I/O.
type Driver interface {
	// Observe returns the record that was saved last, or a zero one, and then what the fleet is like.
	// The record must not come from a cache.
	Observe(context.Context) (Record, Observation, error)
	// Save stores a record. If two processes can lead at once, it must fail unless the stored record still has this Revision.
	Save(context.Context, Record) error
	// Do carries an action out. One that fails comes again if it is still needed.
	Do(context.Context, Action) error
}

// Turn takes one step through the driver: it observes, steps, saves and acts. Call it
// every few seconds, with a zero Plan if there is no new one.
//
// The outcome holds even with an error: it is zero unless its record was saved. Actions
// that are not done within half of Options.Lag are left for a later turn, which is no error.
func (e *Executor) Turn(ctx context.Context, d Driver, plan consolidation.Plan) (Outcome, error) {
	record, seen, err := d.Observe(ctx)
	if err != nil {
		return Outcome{}, err
	}
	outcome, err := e.Step(ctx, record, seen, plan)
	if e.options.Lag > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, e.options.Lag/2)
		defer cancel()
	}
	if outcome.Changed {
		if err := d.Save(ctx, outcome.Record); err != nil {
			return Outcome{}, fmt.Errorf("saving the record: %w", err)
		}
	}
	faults := make([]error, len(outcome.Actions))
	parallel.For(len(faults), e.options.Concurrency, func(_, i int) {
		if ctx.Err() != nil {
			return
		}
		if err := d.Do(ctx, outcome.Actions[i]); err != nil && !errors.Is(err, ctx.Err()) {
			faults[i] = fmt.Errorf("%s: %w", outcome.Actions[i], err)
		}
	})
	return outcome, errors.Join(err, errors.Join(faults...))
}
