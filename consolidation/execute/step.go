package execute

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/internal/fault"
)

// Outcome is what a step has decided.
type Outcome struct {
	// Record is the next one. If it has Changed, save it before doing any of the Actions, which are in order of urgency.
	Record  Record
	Changed bool
	Actions []Action

	// Progress has an entry for each phase that a command has entered.
	Progress []Status
	// Waiting says, by a command's ID, what it waits for.
	Waiting map[string]string
	// Halted says why the executor has stopped by itself, or is empty.
	Halted string
	// Evicted counts the pods newly seen to leave. AsPlanned and Elsewhere count the successors newly seen to land, for exact commands.
	Evicted, AsPlanned, Elsewhere int
}

// step is one call of Step.
type step struct {
	*Executor
	*view
	*memory
	out Outcome
}

// Step starts those commands of the plan that are still sound, and takes all running ones further.
// It changes none of its arguments, and gives the same outcome for the same ones.
//
// An error means that some command could not be checked, and waits. The outcome holds all the same.
func (e *Executor) Step(ctx context.Context, record Record, seen Observation, plan consolidation.Plan) (Outcome, error) {
	if seen.Cluster.Now.IsZero() {
		return Outcome{Record: record}, fault.Atf("Cluster.Now", "is not set")
	}
	next := record.memory.clone()
	s := &step{Executor: e, view: newView(seen), memory: &next, out: Outcome{Waiting: map[string]string{}}}

	s.forget(s.now, &e.options)
	s.bindReplacements()
	s.followWaves()
	s.callOff()
	err := s.admit(ctx, plan)
	busy := s.busy()
	err = errors.Join(err, s.launch(ctx))
	err = errors.Join(err, s.confirm(ctx))
	err = errors.Join(err, s.drainAll(ctx))
	for _, j := range s.in(RollingBack) {
		s.rollBack(j)
	}
	s.renewAvoid(plan, busy)
	s.act(settleLaunches(s.view, s.memory)...)
	s.act(retaint(s.view, s.memory, e.options.Lag)...)

	slices.SortStableFunc(s.out.Actions, func(a, b Action) int { return cmp.Compare(urgency[a.Verb], urgency[b.Verb]) })
	s.out.Record, s.out.Changed = Record{record.Revision, next}, !reflect.DeepEqual(next, record.memory)
	s.out.Halted = cmp.Or(s.failing(s.now, &e.options), s.stuck())
	return s.out, err
}

func (s *step) act(actions ...Action) { s.out.Actions = append(s.out.Actions, actions...) }

func (s *step) enter(j *job, phase Phase) {
	j.Phase, j.Since = phase, s.now
	s.out.Progress = append(s.out.Progress, j.status())
	delete(s.out.Waiting, j.Command.ID)
	if phase == Done {
		s.acquit(j)
	}
}

// setback is why a command cannot go on. Unless it is final, it may pass.
type setback struct {
	why      string
	final    bool
	launches []string // the replacements that are to blame
}

func waitFor(format string, args ...any) *setback { return &setback{why: fmt.Sprintf(format, args...)} }

func giveUp(format string, args ...any) *setback {
	return &setback{why: fmt.Sprintf(format, args...), final: true}
}

// suffer lets the command wait, or fails it if the setback is final or its phase has lasted too long.
func (s *step) suffer(j *job, b *setback) {
	limit := s.options.LaunchTimeout
	switch j.Phase { //nolint:exhaustive // the others cannot fail
	case Confirming:
		limit = s.options.ConfirmTimeout
	case Draining:
		limit = s.options.DrainTimeout + lo.Max(lo.Values(j.Grace))
	}
	switch {
	case b.final:
		j.Failure = b.why
	case s.since(j.Since) >= limit:
		j.Failure = fmt.Sprintf("still %s after %s: %s", j.Phase, limit, b.why)
	default:
		s.out.Waiting[j.Command.ID] = b.why
		return
	}
	j.FailedLaunches = b.launches
	s.strike(j, s.now)
	s.enter(j, RollingBack)
}

// callOff rolls back the commands that may no longer run, through no fault of their own.
func (s *step) callOff() {
	if s.Paused {
		s.Failures = 0
	}
	for _, j := range s.Jobs {
		why := cmp.Or(lo.Ternary(s.Paused, "the executor is paused", ""), s.notOurs(j.Command))
		if why != "" && j.running() {
			j.recall(s.now)
		}
		if why = cmp.Or(why, lo.Ternary(j.Pods > 0, s.stuck(), "")); why != "" && j.advancing() {
			j.Failure = why
			s.enter(j, RollingBack)
		}
	}
}
