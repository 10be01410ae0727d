package execute

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/internal/fault"
	"github.com/dovetail/dovetail/nodepool"
)

// maxMoves bounds those of all running commands, so that a record fits the megabyte of a ConfigMap once it is gzipped.
const maxMoves = 30_000

// admit validates the plan's commands, and records those that may start.
func (s *step) admit(ctx context.Context, plan consolidation.Plan) error {
	if s.failing(s.now, &s.options) != "" {
		plan.Commands = lo.Filter(plan.Commands, func(c consolidation.Command, _ int) bool { return provides(c) })
	}
	if len(plan.Commands) == 0 || s.Paused {
		return nil
	}
	for i, c := range plan.Commands {
		if c.ID == "" || len(c.Targets) < len(c.Nodes) {
			return fault.Atf(fmt.Sprintf("commands[%d]", i), "lacks its id or its targets")
		}
	}
	exact := slices.ContainsFunc(plan.Commands, func(c consolidation.Command) bool { return c.Evictions() > 0 && !c.MovesPredicted })
	resting := s.resting(s.now, &s.options)
	commands := lo.Filter(plan.Commands, func(c consolidation.Command, _ int) bool {
		if slices.ContainsFunc(s.Jobs, func(j *job) bool { return j.running() && j.Command.ID == c.ID }) {
			return false
		}
		why := s.notOurs(c)
		for _, name := range lo.Ternary(provides(c), nil, namesOf(c)) {
			why = cmp.Or(why, resting[name])
		}
		return s.passes(c, cmp.Or(why, s.unsteered(exact && c.Evictions() > 0)))
	})
	refusals, err := s.planner(exact).ValidateAll(ctx, forValidation(s.view, s.memory, &s.options, exact), commands)
	if err != nil {
		return err
	}
	for i, c := range commands {
		if refusals[i] != nil {
			s.passes(c, refusals[i].Error())
		} else if s.hasTurn(c) {
			j := &job{Command: c, Started: s.now, Exact: exact && c.Evictions() > 0, Pods: evictionsOf(c), Saved: c.Savings}
			j.Command.Moves, j.Command.Replacements = slices.Clone(c.Moves), slices.Clone(c.Replacements)
			j.Grace = gracePeriods(s.view, j)
			s.Jobs, s.Avoid = append(s.Jobs, j), plan.Avoid
			s.enter(j, Launching)
		}
	}
	return nil
}

// passes tells of a refusal, if there is one.
func (s *step) passes(c consolidation.Command, refusal string) bool {
	if refusal != "" {
		s.out.Progress = append(s.out.Progress, Status{Command: c, Pods: evictionsOf(c), Phase: Refused, Since: s.now, Failure: refusal})
	}
	return refusal == ""
}

func (v *view) unsteered(exact bool) string {
	return lo.Ternary(exact && v.Steering == SteerNone, "its pods must be steered, and steering does not work", "")
}

// hasTurn reports whether a sound command may start now. After a halt, they start one at a time until one succeeds.
func (s *step) hasTurn(c consolidation.Command) bool {
	running := lo.Filter(s.Jobs, func(j *job, _ int) bool { return j.running() })
	moves := len(c.Moves) + lo.SumBy(running, func(j *job) int { return len(j.Command.Moves) })
	why := s.options.overCap(s.lastHour(s.now).plus(load{len(c.Targets), evictionsOf(c)}))
	switch {
	case len(running) > 0 && moves > maxMoves:
		why = "too many pods are being moved already"
	case provides(c):
		why = ""
	case len(c.Targets) > 0 && s.stuck() != "": // a scale-up may be the cure
		why = s.stuck()
	case len(running) > 0 && s.Failures >= failuresToHalt:
		why = "one command is on trial, after several failed"
	}
	if why != "" {
		s.out.Waiting[c.ID] = why
	}
	return why == ""
}

func evictionsOf(c consolidation.Command) int { return c.Evictions() + len(c.Unplaced) }

// provides reports whether pods wait for the command. No cap, back-off or halt holds it up: plans avoid the launches that failed.
func provides(c consolidation.Command) bool { return c.Method == consolidation.MethodProvision }

// gracePeriods collects terminationGracePeriod for the nodes that must go. A saving never forces a pod out.
func gracePeriods(v *view, j *job) (periods map[string]time.Duration) {
	if j.Command.Reason != nodepool.ReasonDrifted && j.Command.Reason != nodepool.ReasonReplicas {
		return nil
	}
	for _, m := range v.targets(j) {
		if m.claim != nil && m.claim.TerminationGracePeriod != nil {
			periods = with(periods, m.claim.Name, *m.claim.TerminationGracePeriod)
		}
	}
	return periods
}

// with sets a key in a map that may be nil.
func with[V time.Time | time.Duration](m map[string]V, key string, value V) map[string]V {
	return lo.Assign(m, map[string]V{key: value})
}
