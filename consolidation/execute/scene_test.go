package execute_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/consolidation/plantest"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

func sizes() *plantest.Builder {
	b := &plantest.Builder{}
	b.Type("small", 2, 8, 0.10)
	b.Type("small2", 2, 8, 0.11)
	b.Type("medium", 4, 16, 0.19)
	b.Type("medium2", 4, 16, 0.21)
	b.Type("large", 8, 32, 0.36)
	b.Pool("pool")
	return b
}

// oversized has one node, "old", which a small one could replace. It runs the pod web-0.
func oversized() *plantest.Builder {
	b := sizes()
	b.Node("old", "pool", "large")
	b.Pod("web-0", "old", 500, 256)
	return b
}

// loners has oversized nodes that cannot be merged, each with a pod of a workload of its own.
func loners(count int) *plantest.Builder {
	b := sizes()
	for i := range count {
		node := b.Node(fmt.Sprint("old-", i), "pool", "large").Name
		b.Pod(fmt.Sprint("app", i, "-0"), node, 500, 256).HostPorts = []scheduling.HostPort{{Port: 80}}
	}
	return b
}

func exactly() execute.Options {
	return execute.Options{Planner: consolidation.Options{Placement: consolidation.PlacementExact}}
}

func doNotDisrupt(value string) map[string]string {
	return map[string]string{nodepool.AnnotationDoNotDisrupt: value}
}

// scene is one leader and its fleet, for a test to take through a script.
type scene struct {
	*fleet
	test     *testing.T
	executor *execute.Executor
	// loses, if set, says which actions never reach the fleet.
	loses func(execute.Action) bool

	actions  []execute.Action
	progress []execute.Status
	outcome  execute.Outcome // the last
	tally
}

func newScene(t *testing.T, b *plantest.Builder, o execute.Options) *scene {
	t.Helper()
	executor, err := execute.New(o)
	require.NoError(t, err)
	return &scene{fleet: newFleet(t, newWorld(b.Cluster(), 0), o), test: t, executor: executor}
}

func (s *scene) Do(ctx context.Context, a execute.Action) error {
	if s.actions = append(s.actions, a); s.loses != nil && s.loses(a) {
		return nil
	}
	return s.fleet.Do(ctx, a)
}

func every(verb execute.Verb) func(execute.Action) bool {
	return func(a execute.Action) bool { return a.Verb == verb }
}

func (s *scene) plan() consolidation.Plan {
	plan, err := s.executor.Plan(s.test.Context(), s.record(), s.snapshot())
	require.NoError(s.t, err)
	return plan
}

func (s *scene) turn(plan consolidation.Plan) {
	var err error
	s.outcome, err = s.executor.Turn(s.test.Context(), s, plan)
	require.NoError(s.t, err)
	s.progress = append(s.progress, s.outcome.Progress...)
	s.add(s.outcome)
}

// start hands in a fresh plan, and returns its first command.
func (s *scene) start() consolidation.Command {
	plan := s.plan()
	require.NotEmpty(s.t, plan.Commands, "%+v", plan.Kept)
	s.turn(plan)
	return plan.Commands[0]
}

// wait lets time pass, with no new plan. Only the first minutes and the last tick of a long wait are played.
func (s *scene) wait(d time.Duration) {
	end := s.now().Add(d)
	for i := 0; s.now().Before(end); i++ {
		if i == 40 {
			s.Cluster.Now = end.Add(-tick)
		}
		s.advance()
		s.turn(consolidation.Plan{})
	}
}

func (s *scene) until(done func() bool) {
	for i := 0; !done(); i++ {
		s.must(i < 1000, "it waits in vain, at %v: %v", s.phase(), s.outcome.Waiting)
		s.wait(tick)
	}
}

func (s *scene) reach(phase execute.Phase) {
	s.until(func() bool {
		return slices.ContainsFunc(s.progress, func(p execute.Status) bool { return p.Phase == phase })
	})
}

func (s *scene) finish() {
	s.until(func() bool {
		return s.record().Idle() && len(s.outcome.Actions) == 0 && !lo.SomeBy(s.Cluster.Nodes, func(n scheduling.Node) bool { return n.Deleting })
	})
}

// operate plans every so often, and lets each plan run to its end.
func (s *scene) operate(d, interval time.Duration) {
	for end := s.now().Add(d); s.now().Before(end); s.Cluster.Now = s.now().Add(interval) {
		s.turn(s.plan())
		s.finish()
	}
}

func (s *scene) last() execute.Status { return lo.LastOrEmpty(s.progress) }
func (s *scene) phase() execute.Phase { return s.last().Phase }

// summary has the phase that was entered last and the nodes, as in "Launching: old(closed) booting:small".
func (s *scene) summary() string { return fmt.Sprint(s.phase(), ": ", s.state()) }

func (s *scene) entered(phase execute.Phase) []execute.Status {
	return lo.Filter(s.progress, func(p execute.Status, _ int) bool { return p.Phase == phase })
}

// did lists the actions of one kind that were asked for, without repeats.
func (s *scene) did(verb execute.Verb) []string {
	return lo.Uniq(lo.FilterMap(s.actions, func(a execute.Action, _ int) (string, bool) { return a.String(), a.Verb == verb }))
}

// arrive puts a running pod of a new workload on the node.
func (s *scene) arrive(name, node string, milliCPU int64) *scheduling.Pod {
	p := *sizes().Pod(name, "", milliCPU, 256)
	p.NodeName, p.Phase, p.Started = node, scheduling.Running, s.now()
	s.workloads, s.Cluster.Pods = append(s.workloads, &workload{template: p, replicas: 1}), append(s.Cluster.Pods, p)
	return s.pod(p.Key())
}
