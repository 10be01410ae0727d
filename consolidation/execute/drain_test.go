package execute_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/consolidation/plantest"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// replicated is oversized, with that many pods of web.
func replicated(replicas int, change func(*scheduling.Pod)) *plantest.Builder {
	b := sizes()
	b.Node("old", "pool", "large")
	for i := range replicas {
		change(b.Pod(fmt.Sprint("web-", i), "old", 100, 256))
	}
	return b
}

func plain(*scheduling.Pod) {}

func spreading(p *scheduling.Pod) {
	p.Spread = []scheduling.SpreadConstraint{{TopologyKey: scheduling.LabelZone, MaxSkew: 10, Selector: &scheduling.Selector{MatchLabels: p.Labels}}}
}

func TestADrainGoesInTiersAndSkipsWhatEndsWithTheNode(t *testing.T) {
	const critical = 2_000_000_000
	b := oversized()
	b.DaemonSet("a-critical-daemon", 10, 10).Template.Priority = critical
	b.Pod("b-critical-0", "old", 10, 10).Priority = critical
	b.DaemonSet("c-daemon", 10, 10)
	b.DaemonSet("tolerant", 10, 10).Template.Tolerations = []scheduling.Toleration{{Exists: true}}
	b.Pod("mirror", "old", 10, 10).Owner = scheduling.Owner{Kind: scheduling.KindNode, Name: "old"}
	b.Pod("finished-0", "old", 10, 10).Phase = scheduling.Succeeded
	s := newScene(t, b, execute.Options{})
	s.start()
	s.finish()
	assert.Equal(t, []string{"web-0", "c-daemon-old", "b-critical-0", "a-critical-daemon-old"}, s.evicted)
	assert.Equal(t, execute.Done, s.phase())
}

func TestAWorkloadMovesAtAPaceAndWaitsForItsSuccessorsToBeReady(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*scheduling.Pod)
		budget string
		atOnce int
	}{
		"a quarter without a budget":    {plain, "", 2},
		"as many as its budget allows":  {plain, "3", 3},
		"one at a time under a budget":  {plain, "1", 1},
		"one at a time if it is spread": {spreading, "3", 1},
	} {
		t.Run(name, func(t *testing.T) {
			b := replicated(8, test.change)
			if test.budget != "" {
				b.PDB("web", test.budget)
			}
			s := newScene(t, b, execute.Options{})
			s.nothingStarts = true
			s.start()
			s.wait(5 * time.Minute)
			assert.Len(t, s.did(execute.Evict), test.atOnce)

			s.nothingStarts = false
			s.finish()
			assert.Equal(t, "Done: machine-1", s.summary())
			assert.Equal(t, 8, s.evictions)
		})
	}
}

func TestWorkloadsThatShareABudgetTakeTurns(t *testing.T) {
	b := oversized()
	b.Pod("api-0", "old", 100, 256)
	b.PDB("all", "1").Selector = &scheduling.Selector{}
	s := newScene(t, b, execute.Options{Lag: lag})
	s.loses = every(execute.Evict) // as it looks until the cache has caught up
	s.start()
	s.reach(execute.Draining)
	s.wait(lag - tick)
	assert.Equal(t, []string{"evict default/api-0 old to machine-1"}, s.did(execute.Evict))

	s.loses = nil
	s.finish()
	assert.Equal(t, []string{"api-0", "web-0"}, s.evicted)
}

// draining has a drain that has begun, in which the first eviction has been lost.
func draining(t *testing.T, b *plantest.Builder) *scene {
	t.Helper()
	s := newScene(t, b, execute.Options{})
	s.loses = every(execute.Evict)
	s.start()
	s.reach(execute.Draining)
	s.loses = nil
	return s
}

func TestADrainWaitsForAPodThatAsksToStay(t *testing.T) {
	b := oversized()
	b.Pod("job-0", "old", 100, 256)
	s := draining(t, b)
	job := s.pod("default/job-0")
	job.Annotations = doNotDisrupt((s.now().Sub(job.Started) + 10*time.Minute).String())
	s.wait(10*time.Minute - tick)
	assert.Equal(t, []string{"web-0"}, s.evicted)
	s.wait(tick)
	assert.Equal(t, []string{"web-0", "job-0"}, s.evicted)
}

func TestADrainThatIsHeldUp(t *testing.T) {
	for name, test := range map[string]struct {
		then          func(*scene)
		want, failure string
	}{
		"is rolled back in the end": {func(s *scene) { s.wait(time.Hour) }, "RolledBack: old", "still Draining after 1h0m0s: pod default/web-0"},
		"stops if the replacement is lost": {func(s *scene) {
			s.stop("machine-1")
			s.pod("default/web-0").Annotations = nil
		}, "RolledBack: old", "is gone"},
		"stops if someone annotates the node": {func(s *scene) { s.node("old").Annotations = doNotDisrupt("true") }, "RolledBack: old", "node old has karpenter.sh/do-not-disrupt"},
		"stops if the pod's room is taken": {func(s *scene) {
			s.arrive("latecomer-0", "machine-1", 2000)
			s.pod("default/web-0").Annotations = nil
		}, "RolledBack: old machine-1", "pod default/web-0 fits on no node"},
	} {
		t.Run(name, func(t *testing.T) {
			s := draining(t, oversized())
			s.pod("default/web-0").Annotations = doNotDisrupt("true")
			s.wait(time.Minute)
			require.Equal(t, "Draining: old(closed) machine-1", s.summary())
			test.then(s)
			s.wait(3 * time.Minute)
			assert.Equal(t, test.want, s.summary())
			assert.Contains(t, s.last().Failure, test.failure)
			assert.Empty(t, s.evicted)
		})
	}
}

func TestALeaderThatHasNotSeenTheDeletionYetLeavesTheNodeClosed(t *testing.T) {
	s := newScene(t, oversized(), execute.Options{Lag: 4 * tick})
	s.start()
	var stale execute.Observation
	s.until(func() bool {
		if !s.node("old").Deleting {
			stale = s.snapshot()
		}
		return s.phase() == execute.Done
	})

	outcome, err := s.executor.Step(t.Context(), s.record(), stale, consolidation.Plan{})

	require.NoError(t, err)
	assert.Empty(t, lo.Filter(outcome.Actions, func(a execute.Action, _ int) bool { return a.Node == "old" }))
}

func TestOnlyANodeThatMustGoIsForcedOutByItsGracePeriod(t *testing.T) {
	for _, drifted := range []bool{true, false} {
		b := oversized()
		claim := b.Claim("old")
		claim.Drifted, claim.TerminationGracePeriod = drifted, lo.ToPtr(3*time.Hour)
		s := draining(t, b)
		s.pod("default/web-0").Annotations = doNotDisrupt("true")
		s.wait(3*time.Hour - tick)
		assert.Equal(t, lo.Ternary(drifted, execute.Draining, execute.RollingBack), s.phase())
		s.finish()
		assert.Equal(t, lo.Ternary(drifted, "Done: machine-1", "RolledBack: old"), s.summary())
		assert.Equal(t, lo.Ternary(drifted, []string{"default/web-0"}, nil), s.casualties)
	}
}

func TestAPodThatToleratesEverythingAndComesBackIsEvictedOnce(t *testing.T) {
	for _, kind := range []string{"ReplicaSet", scheduling.KindStatefulSet} {
		b := replicated(1, func(p *scheduling.Pod) {
			p.Owner.Kind, p.Tolerations = kind, []scheduling.Toleration{{Exists: true}}
		})
		s := newScene(t, b, execute.Options{})
		s.start()
		s.until(func() bool { return len(s.evicted) > 0 })
		s.due["default/web-0"] = s.now() // so no observation shows it terminating
		s.finish()
		assert.Equal(t, "RolledBack: old", s.summary(), kind)
		assert.Contains(t, s.last().Failure, "has come to node old since it was closed", kind)
		assert.Equal(t, []string{"web-0"}, s.evicted, kind)
	}
}

func TestADrainStopsWhenSuccessorsFail(t *testing.T) {
	for name, test := range map[string]struct {
		weather weather
		evicted int
		failure string
	}{
		"to become ready": {weather{nothingStarts: true}, 1, "pods of default/ReplicaSet/web are not ready 10m0s after they were moved"},
		// The first time, the workload may just have scaled in.
		"to be created": {weather{nothingIsCreated: true}, 2, "default/ReplicaSet/web got no successor for 1 evicted pod"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, replicated(4, plain), execute.Options{})
			s.weather = test.weather
			s.start()
			s.finish()
			assert.Equal(t, execute.RolledBack, s.phase())
			assert.Equal(t, test.failure, s.last().Failure)
			assert.Len(t, s.evicted, test.evicted)
			assert.Empty(t, s.node("old").Taints)
		})
	}
}

func TestAWaveDoesNotEndOnAnObservationFromBeforeItLanded(t *testing.T) {
	s := newScene(t, replicated(2, spreading), execute.Options{Lag: lag})
	s.nothingBinds, s.nothingStarts = true, true
	s.start()
	s.until(func() bool { return len(s.pending()) > 0 })
	stale := s.snapshot()
	s.nothingBinds = false
	s.wait(tick)

	stale.Cluster.Now = s.now()
	outcome, err := s.executor.Step(t.Context(), s.record(), stale, consolidation.Plan{})
	require.NoError(t, err)
	assert.Empty(t, outcome.Actions)
}

func TestAnEmptiedNodeThatDoesNotGoIsOpenedAgain(t *testing.T) {
	for failure, then := range map[string]func(*scene){
		"old is still there 1h0m0s after it was emptied": func(s *scene) { s.wait(time.Hour) },
		"node old got a pod after it was emptied":        func(s *scene) { s.arrive("latecomer-0", "old", 100) },
	} {
		s := newScene(t, oversized(), execute.Options{})
		s.nothingStops = true
		s.start()
		s.until(func() bool { return len(s.did(execute.Delete)) > 0 })
		then(s)
		s.finish()
		assert.Equal(t, "RolledBack: old machine-1", s.summary())
		assert.Equal(t, failure, s.last().Failure)
	}
}

func TestAnEmptiedNodeIsDeletedOnlyWhileItIsClosed(t *testing.T) {
	s := newScene(t, oversized(), execute.Options{})
	s.loses = every(execute.Delete)
	s.start()
	s.until(func() bool { return len(s.did(execute.Delete)) > 0 })
	s.node("old").Taints, s.loses, s.actions = nil, nil, nil
	s.wait(tick)
	assert.Empty(t, s.did(execute.Delete))
	s.finish()
	assert.Equal(t, "Done: machine-1", s.summary())
}

func TestNothingIsEvictedFromANodeThatIsNotSeenToBeClosed(t *testing.T) {
	s := draining(t, oversized())
	s.node("old").Taints, s.loses = nil, every(execute.Taint)
	s.wait(time.Minute)
	assert.Empty(t, s.evicted)
	s.loses = nil
	s.finish()
	assert.Equal(t, "Done: machine-1", s.summary())
}

func TestTheDriverChoosesTheTaintAndThoseLeftBehindGo(t *testing.T) {
	s := newScene(t, oversized(), execute.Options{})
	theirs := scheduling.Taint{Key: "example.com/theirs", Effect: scheduling.PreferNoSchedule}
	s.node("old").Taints = []scheduling.Taint{
		theirs, {Key: nodepool.TaintDraining, Effect: scheduling.NoSchedule}, {Key: execute.TaintAvoid, Effect: scheduling.PreferNoSchedule},
	}
	s.DrainTaint = nodepool.TaintDisrupted
	s.wait(tick)
	assert.Equal(t, []scheduling.Taint{theirs}, s.node("old").Taints)
	s.start()
	assert.Equal(t, []string{"taint old karpenter.sh/disrupted"}, s.did(execute.Taint))
}
