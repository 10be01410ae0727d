package execute_test

import (
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/consolidation/plantest"
	"github.com/dovetail/dovetail/nodepool"
)

// oneAtATime is loners under a budget of one node.
func oneAtATime(count int) *plantest.Builder {
	b := loners(count)
	b.Pool("pool").Disruption.Budgets = []nodepool.Budget{{Nodes: "1"}}
	return b
}

func TestAPauseRollsBackWhatRunsAndHoldsNothingAgainstIt(t *testing.T) {
	for _, phase := range []execute.Phase{execute.Launching, execute.Draining} {
		t.Run(string(phase), func(t *testing.T) {
			s := newScene(t, oversized(), execute.Options{})
			s.loses = every(execute.Evict)
			s.start()
			s.reach(phase)
			s.Paused, s.loses = true, nil
			s.finish()
			assert.Equal(t, "RolledBack: old", s.summary())
			assert.Equal(t, "the executor is paused", s.last().Failure)

			s.actions = nil
			s.start()
			assert.Empty(t, s.actions)
			assert.Empty(t, s.evicted)

			s.Paused = false
			s.start()
			s.finish()
			assert.Equal(t, execute.Done, s.phase())
		})
	}
}

func TestTheHourlyCapsHold(t *testing.T) {
	for why, options := range map[string]execute.Options{
		"no more than 2 nodes may go in an hour":        {MaxNodesPerHour: 2},
		"no more than 2 pods may be evicted in an hour": {MaxEvictionsPerHour: 2},
	} {
		s := newScene(t, loners(3), options)
		s.start()
		assert.Equal(t, []string{why}, lo.Intersect(lo.Values(s.outcome.Waiting), []string{why}))
		s.finish()
		s.operate(55*time.Minute, 5*time.Minute)
		assert.Len(t, s.evicted, 2, why)
		s.operate(15*time.Minute, 5*time.Minute)
		assert.Len(t, s.evicted, 3, why)
	}
}

func TestNoCommandIsPlannedThatCouldNeverPassACap(t *testing.T) {
	plan := newScene(t, replicated(3, plain), execute.Options{MaxEvictionsPerHour: 2}).plan()
	assert.Empty(t, plan.Commands)
	assert.Contains(t, plan.Kept[0].Message, "no more than 2 pods may be evicted in an hour")
}

// halted has failed to launch three times in a row.
func halted(t *testing.T) *scene {
	t.Helper()
	s := newScene(t, loners(6), execute.Options{})
	s.stockOut = true
	for range 3 {
		require.Empty(t, s.outcome.Halted)
		s.wait(time.Hour)
		s.start()
		s.finish()
	}
	require.Contains(t, s.outcome.Halted, "3 commands failed in a row, so none starts until")
	s.stockOut = false
	return s
}

func TestAfterRepeatedFailuresItHaltsAndThenTriesOneCommand(t *testing.T) {
	s := halted(t)
	s.actions = nil
	s.turn(newScene(t, loners(6), execute.Options{}).plan())
	assert.Empty(t, s.actions)
	assert.Equal(t, execute.RolledBack, s.phase())

	s.wait(time.Hour)
	assert.Empty(t, s.outcome.Halted)
	s.start()
	assert.Len(t, s.record().Running(), 1)
	assert.Contains(t, lo.Values(s.outcome.Waiting), "one command is on trial, after several failed")
	s.finish()
	s.start()
	assert.Len(t, s.record().Running(), 5)
}

func TestAPauseEndsAHalt(t *testing.T) {
	s := halted(t)
	s.Paused = true
	s.wait(tick)
	assert.Empty(t, s.outcome.Halted)
}

func TestASuccessorThatStaysPendingStopsEverything(t *testing.T) {
	for name, end := range map[string]func(*scene){
		"until it has a node": func(s *scene) { s.nothingBinds = false },
		"until a pause":       func(s *scene) { s.Paused = true },
		"for a day":           func(s *scene) { s.wait(24 * time.Hour) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, loners(2), execute.Options{})
			s.nothingBinds = true
			s.start()
			s.booting[1].ready = time.Time{}
			s.wait(3 * time.Minute)
			const why = "a pod of default/ReplicaSet/app0 has stayed Pending since it was evicted"
			assert.Equal(t, why, s.outcome.Halted)
			assert.ElementsMatch(t, []string{"a pod of default/ReplicaSet/app0 has been Pending for 1m0s", why},
				lo.Map(s.entered(execute.RolledBack), func(p execute.Status, _ int) string { return p.Failure }))
			assert.Equal(t, "old-0 old-1", s.state())

			s.wait(time.Hour)
			s.start()
			assert.Empty(t, s.record().Running())
			assert.Equal(t, []string{"app0-0"}, s.evicted)

			end(s)
			s.wait(tick)
			assert.Empty(t, s.outcome.Halted)
		})
	}
}

func TestAScaleUpStartsThoughASuccessorStaysPending(t *testing.T) {
	b := oversized()
	b.Pool("static").Replicas = lo.ToPtr(0)
	s := newScene(t, b, execute.Options{})
	s.nothingBinds = true
	s.start()
	s.wait(3 * time.Minute)
	require.NotEmpty(t, s.outcome.Halted)

	s.pool("static").Replicas = lo.ToPtr(1)
	s.start()
	running := s.record().Running()
	require.Len(t, running, 1)
	assert.Equal(t, "static", running[0].Command.Replacements[0].NodePool)
}

func TestAPoolIsConsolidatedInRoundsUnlessACommandIsSlow(t *testing.T) {
	b := loners(3)
	b.Pool("pool").Disruption.Budgets = []nodepool.Budget{{Nodes: "10"}}
	s := newScene(t, b, execute.Options{})
	s.launchHangs = true
	s.turn(consolidation.Plan{Commands: lo.Filter(s.plan().Commands, func(c consolidation.Command, _ int) bool { return c.Nodes[0] == "old-0" })})
	require.Len(t, s.record().Running(), 1)
	reasons := func() []nodepool.Reason {
		return lo.Uniq(lo.Map(s.plan().Commands, func(c consolidation.Command, _ int) nodepool.Reason { return c.Reason }))
	}

	s.wait(9 * time.Minute)
	assert.Empty(t, reasons())
	assert.Contains(t, s.plan().Kept, consolidation.Kept{
		Node: "old-1", Code: consolidation.CodeDeferred, Message: "it waits for the nodes that are leaving NodePool pool, so that the next plan has the whole budget",
	})
	s.claim("old-2").Drifted = true
	assert.Equal(t, []nodepool.Reason{nodepool.ReasonDrifted}, reasons())

	s.wait(time.Minute)
	assert.Equal(t, []nodepool.Reason{nodepool.ReasonDrifted, nodepool.ReasonUnderutilized}, reasons())
}

func TestAPermanentFaultCostsFewMachinesAndPodsInAWeek(t *testing.T) {
	// The waits between commands double from 20 minutes up to a day.
	const most = 15
	for name, fault := range map[string]weather{
		"no stock":          {stockOut: true},
		"launches hang":     {launchHangs: true},
		"no pod gets ready": {nothingStarts: true},
		"no machine stops":  {nothingStops: true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, oneAtATime(20), execute.Options{})
			s.weather = fault
			s.operate(7*24*time.Hour, time.Hour)
			assert.Greater(t, len(s.entered(execute.RolledBack)), 7, "it never gives up for good")
			assert.LessOrEqual(t, len(s.bought), most)
			assert.LessOrEqual(t, len(s.evicted), most)
		})
	}
}

func TestNothingHappensInAPoolThatIsOffLimits(t *testing.T) {
	fenced := func(t *testing.T) *scene {
		t.Helper()
		b := oversized()
		b.Pool("theirs").Weight = 10
		b.Node("idle", "theirs", "small")
		b.Pod("filler-0", "idle", 1900, 256)
		b.Node("empty", "theirs", "small").Allocatable["cpu"] = 100
		return newScene(t, b, exactly())
	}
	t.Run("plans keep out", func(t *testing.T) {
		s := fenced(t)
		s.OffLimits, s.Steering = []string{"theirs"}, execute.SteerTaints
		assert.Contains(t, s.plan().Kept, consolidation.Kept{Node: "idle", Code: consolidation.CodeUnmanaged, Message: "NodePool theirs is not left to Dovetail"})
		s.operate(time.Hour, 10*time.Minute)
		assert.Equal(t, "Done: idle empty machine-1", s.summary())
		for _, a := range s.actions {
			assert.NotContains(t, []string{"idle", "empty"}, a.Node, a)
			assert.True(t, a.Pool == nil || a.Pool.Name == "pool", a)
		}
	})
	t.Run("a plan from before is refused", func(t *testing.T) {
		s := fenced(t)
		plan := s.plan()
		s.OffLimits = []string{"theirs"}
		s.turn(plan)
		assert.Equal(t, "NodePool theirs is not left to Dovetail", s.last().Failure)
		assert.Empty(t, s.actions)
	})
	t.Run("a running command is rolled back", func(t *testing.T) {
		s := newScene(t, oversized(), execute.Options{})
		s.start()
		s.OffLimits = []string{"pool"}
		s.finish()
		assert.Equal(t, "RolledBack: old", s.summary())
		assert.Empty(t, s.evicted)
	})
}

func TestDriftAndStaticPoolsAreLeftToAnAutoscalerThatSharesThePools(t *testing.T) {
	b := oversized()
	b.Claim("old").Drifted = true
	b.Pool("static").Replicas = lo.ToPtr(1)
	s := newScene(t, b, execute.Options{})
	alone := s.plan()
	require.Len(t, alone.Commands, 2)

	s.Shared = true
	const why = "drift, static pools and pending pods are left to the other autoscaler"
	assert.Empty(t, s.plan().Commands)
	assert.Equal(t, []consolidation.Kept{{Node: "old", Code: consolidation.CodeUnmanaged, Message: why}}, s.plan().Kept)
	s.turn(alone)
	assert.Len(t, s.entered(execute.Refused), 2)
	assert.Empty(t, s.actions)
}

func TestNoScaleInIsOrderedInAPoolThatIsOffLimits(t *testing.T) {
	s := newScene(t, oversized(), execute.Options{})
	require.Equal(t, []string{"old"}, s.plan().ScaleInOrder)

	s.OffLimits = []string{"pool"}

	assert.Empty(t, s.plan().ScaleInOrder)
}
