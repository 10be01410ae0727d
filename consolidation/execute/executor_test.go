package execute_test

import (
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/scheduling"
)

func fieldOf(t *testing.T, err error) string {
	t.Helper()
	var fault *scheduling.InputError
	require.ErrorAs(t, err, &fault)
	return fault.Field
}

func TestBadOptionsAreRefusedByField(t *testing.T) {
	for field, options := range map[string]execute.Options{
		"Options.Lag":                 {Lag: -1},
		"Options.LaunchTimeout":       {LaunchTimeout: -1},
		"Options.ConfirmTimeout":      {ConfirmTimeout: -1},
		"Options.DrainTimeout":        {DrainTimeout: -1},
		"Options.PendingTimeout":      {PendingTimeout: -1},
		"Options.ReadyTimeout":        {ReadyTimeout: -1},
		"Options.RetryAfter":          {RetryAfter: -1},
		"Options.MaxNodesPerHour":     {MaxNodesPerHour: -1},
		"Options.MaxEvictionsPerHour": {MaxEvictionsPerHour: -1},
		"Options.Placement":           {Planner: consolidation.Options{Placement: "anywhere"}},
	} {
		_, err := execute.New(options)
		assert.Equal(t, field, fieldOf(t, err))
	}
}

func TestAStepRefusesBadInputByField(t *testing.T) {
	s := newScene(t, oversized(), execute.Options{})
	outcome, err := s.executor.Step(t.Context(), s.record(), execute.Observation{}, s.plan())
	assert.Equal(t, "Cluster.Now", fieldOf(t, err))
	assert.Equal(t, execute.Outcome{Record: s.record()}, outcome)

	plan := s.plan()
	plan.Commands[0].Targets = nil
	outcome, err = s.executor.Step(t.Context(), s.record(), s.snapshot(), plan)
	assert.Equal(t, "commands[0]", fieldOf(t, err))
	assert.Empty(t, outcome.Actions)
}

func TestAStepChangesNoArgumentAndGivesTheSameOutcomeAgain(t *testing.T) {
	for seed := range uint64(12) {
		w, options := drawWorld(seed)
		s := &scene{fleet: newFleet(t, w, options), test: t, executor: lo.Must(execute.New(options))}
		for i := range 60 {
			s.stockOut = i < 20 && seed%2 == 0
			s.advance()
			record, seen, plan := s.record(), s.snapshot(), lo.TernaryF(i%10 == 0, s.plan, lo.Empty[consolidation.Plan])
			arguments := func() string { return string(lo.Must(json.Marshal([]any{record, seen, plan}))) }
			before := arguments()
			first := lo.Must(s.executor.Step(t.Context(), record, seen, plan))
			require.Equal(t, before, arguments(), "seed %d, step %d", seed, i)
			s.turn(plan)
			require.Equal(t, first, s.outcome, "seed %d, step %d", seed, i)
		}
	}
}

func TestACommandThatIsRunningIsNotStartedAgain(t *testing.T) {
	s := newScene(t, oversized(), execute.Options{})
	plan := s.plan()
	s.turn(plan)
	s.turn(plan)
	assert.Len(t, s.progress, 1)
	assert.Empty(t, s.plan().Commands)
}

// flaky fails one request, counting both Save and Do.
type flaky struct {
	*fleet
	requests, failing int
	applied           bool // only the answer is lost
}

func (f *flaky) request(do func() error) error {
	if f.requests++; f.requests != f.failing {
		return do()
	}
	if f.applied {
		require.NoError(f.t, do())
	}
	return errLost
}

func (f *flaky) Save(ctx context.Context, r execute.Record) error {
	return f.request(func() error { return f.fleet.Save(ctx, r) })
}

func (f *flaky) Do(ctx context.Context, a execute.Action) error {
	return f.request(func() error { return f.fleet.Do(ctx, a) })
}

func TestACommandEndsTheSameWhicheverRequestFails(t *testing.T) {
	for want, protected := range map[string]string{"machine-1": "false", "old": "true"} {
		for _, applied := range []bool{false, true} {
			for failing, reached := 1, true; reached; failing++ {
				s := newScene(t, oversized(), execute.Options{})
				driver, plan, faults := &flaky{fleet: s.fleet, failing: failing, applied: applied}, s.plan(), 0
				for range 60 {
					if _, err := s.executor.Turn(t.Context(), driver, lo.Ternary(s.revision == 0, plan, consolidation.Plan{})); err != nil {
						require.ErrorIs(t, err, errLost)
						faults++
					}
					if s.advance(); len(s.bought) > 0 && s.node("old") != nil {
						s.node("old").Annotations = doNotDisrupt(protected)
					}
				}
				reached = driver.requests >= failing
				assert.Equal(t, want, s.state(), "request %d failed; applied: %t", failing, applied)
				assert.Equal(t, lo.Ternary(reached, 1, 0), faults)
				assert.Len(t, s.bought, 1)
				assert.True(t, s.record().Idle())
			}
		}
	}
}

func TestATurnDoesNothingUnlessItsRecordIsSaved(t *testing.T) {
	s := newScene(t, oversized(), execute.Options{})
	outcome, err := s.executor.Turn(t.Context(), &flaky{fleet: s.fleet, failing: 1}, s.plan())
	assert.EqualError(t, err, "saving the record: connection lost")
	assert.Zero(t, outcome)
	assert.Equal(t, "old", s.state())
}

// crowded does no action until that many are under way, and none at all if they never are.
type crowded struct {
	*fleet
	needed int32
	begun  atomic.Int32
	full   chan struct{}
}

func (c *crowded) Do(ctx context.Context, _ execute.Action) error {
	if c.begun.Add(1) == c.needed {
		close(c.full)
	}
	select {
	case <-c.full:
		return errLost
	case <-ctx.Done():
		return fmt.Errorf("waiting: %w", ctx.Err())
	}
}

func TestATurnDoesActionsSideBySideAndLeavesThoseThatTakeTooLong(t *testing.T) {
	turn := func(o execute.Options) (begun int32, err error) {
		s := newScene(t, oversized(), o)
		driver := &crowded{fleet: s.fleet, needed: 2, full: make(chan struct{})}
		outcome, err := s.executor.Turn(t.Context(), driver, s.plan())
		require.Len(t, outcome.Actions, 2)
		return driver.begun.Load(), err
	}
	_, err := turn(execute.Options{Concurrency: 2, Lag: time.Minute})
	assert.ErrorContains(t, err, "taint old dovetail/draining: connection lost")

	begun, err := turn(execute.Options{Lag: 100 * time.Millisecond})
	assert.NoError(t, err)
	assert.LessOrEqual(t, begun, int32(1))
}
