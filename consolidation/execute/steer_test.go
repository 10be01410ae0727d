package execute_test

import (
	"slices"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/consolidation/plantest"
	"github.com/dovetail/dovetail/scheduling"
)

// tight has a node "old" whose pods fit on the others only if small-0, which kube-scheduler would send to roomy, goes to snug.
func tight() *plantest.Builder {
	b := sizes()
	b.Node("old", "pool", "large")
	b.Pod("big-0", "old", 2500, 256)
	b.Pod("small-0", "old", 1000, 256)
	b.Node("roomy", "pool", "medium").Annotations = doNotDisrupt("true")
	b.Pod("resident-0", "roomy", 1000, 256)
	b.Node("snug", "pool", "medium").Annotations = doNotDisrupt("true")
	b.Pod("resident-1", "snug", 3000, 256)
	return b
}

func (s *scene) nodeOf(workload string) string {
	return find(s.Cluster.Pods, func(p *scheduling.Pod) bool { return p.Owner.Name == workload && !p.Terminating }).NodeName
}

func TestAnExactPlanComesTrueWithEitherKindOfSteering(t *testing.T) {
	for _, steering := range []execute.Steering{execute.SteerTaints, execute.SteerPods} {
		t.Run(string(steering), func(t *testing.T) {
			s := newScene(t, tight(), exactly())
			s.Steering = steering
			s.start()
			s.finish()
			assert.Equal(t, execute.Done, s.phase())
			assert.Equal(t, []string{"roomy", "snug"}, []string{s.nodeOf("big"), s.nodeOf("small")})
			assert.Equal(t, tally{evictions: 2, asPlanned: 2}, s.tally)
			assert.Empty(t, s.bought)
			assert.NotContains(t, s.state(), "(")
			assert.Len(t, s.did(execute.Steer), lo.Ternary(steering == execute.SteerPods, 2, 0))
		})
	}
}

func TestSteerTaintsEvictsAPodOnlyWhileItsNodeIsTheOneLeftOpen(t *testing.T) {
	s := newScene(t, tight(), exactly())
	s.Steering = execute.SteerTaints
	var open []string
	s.loses = func(a execute.Action) bool {
		for _, n := range s.Cluster.Nodes {
			if a.Verb == execute.Evict && len(n.Taints) == 0 {
				open = append(open, a.Pod+" "+n.Name)
			}
		}
		return false
	}
	s.start()
	s.finish()
	assert.Equal(t, []string{"default/big-0 roomy", "default/small-0 snug"}, open)
}

func TestWithoutSteeringNoPlanIsExact(t *testing.T) {
	s := newScene(t, tight(), exactly())
	s.Steering = execute.SteerPods
	exact := s.plan()
	s.Steering = execute.SteerNone
	s.turn(exact)
	assert.Equal(t, execute.Refused, s.phase())
	assert.Equal(t, "its pods must be steered, and steering does not work", s.last().Failure)
	assert.True(t, s.start().MovesPredicted)
}

func TestAnExactCommandEvictsNothingOnceSteeringFails(t *testing.T) {
	s := newScene(t, tight(), exactly())
	s.Steering = execute.SteerPods
	s.start()
	s.Steering = execute.SteerNone
	s.finish()
	assert.Contains(t, s.last().Failure, "steering does not work")
	assert.Empty(t, s.evicted)
}

func TestAGatedPodThatIsNoSuccessorIsLetGo(t *testing.T) {
	for name, begin := range map[string]func(*scene){
		"no command runs": func(s *scene) { s.awaited = []string{"default/ReplicaSet/web"} },
		"the eviction has not happened": func(s *scene) {
			s.loses = every(execute.Evict)
			s.start()
			s.reach(execute.Draining)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, oversized(), exactly())
			s.Steering = execute.SteerPods
			begin(s)
			s.workloads[0].replicas++
			s.wait(tick)
			require.Len(t, s.did(execute.Steer), 1)
			assert.Regexp(t, `^steer default/web-new\d$`, s.did(execute.Steer)[0])
			assert.Empty(t, s.Gated)
		})
	}
}

func TestANominationThatDoesNotWorkIsTakenBackEvenIfTheWorkloadIsWholeAgain(t *testing.T) {
	options := exactly()
	options.Lag = lag
	s := newScene(t, oversized(), options)
	s.Steering, s.nothingBinds = execute.SteerPods, true
	s.start()
	s.until(func() bool { return len(s.did(execute.Steer)) > 0 })
	successor := s.pending()[0].Key()
	s.arrive("web-9", "machine-1", 100)
	s.workloads = s.workloads[:1]
	s.workloads[0].replicas++

	s.wait(lag - tick)
	assert.Equal(t, "machine-1", s.pod(successor).NominatedNodeName, "the scheduler may not have seen it yet")
	s.finish()
	assert.Empty(t, s.pod(successor).NominatedNodeName)
	assert.Equal(t, "Done: machine-1", s.summary())
}

func TestAPlanWithoutCommandsIsFollowedUntilTheNext(t *testing.T) {
	b := oversized()
	b.Node("next", "pool", "small")
	s := newScene(t, b, execute.Options{})
	avoiding := func(nodes ...string) consolidation.Plan {
		return consolidation.Plan{Version: consolidation.PlanVersion, Avoid: nodes}
	}

	s.turn(avoiding("next"))
	s.wait(time.Minute)
	assert.Equal(t, "old next(avoided)", s.state())

	s.turn(avoiding("old"))
	s.wait(time.Minute)
	assert.Equal(t, "old(avoided) next", s.state())

	s.Paused = true
	s.wait(time.Minute)
	assert.Equal(t, "old next", s.state())
}

func TestTheNodesThatAPlanAvoidsAreTaintedOnlyWhileItsCommandsRun(t *testing.T) {
	for _, shared := range []bool{false, true} {
		b := oversized()
		b.Node("next", "pool", "small").Annotations = doNotDisrupt("true")
		s := newScene(t, b, execute.Options{})
		s.Shared = shared
		s.turn(consolidation.Plan{Avoid: []string{"next"}})
		assert.Equal(t, "old next", s.state())

		plan := s.plan()
		plan.Avoid = []string{"next"}
		s.turn(plan)
		assert.Equal(t, lo.Ternary(shared, "old(closed) next", "old(closed) next(avoided)"), s.state())
		s.finish()
		assert.Equal(t, "Done: next", s.summary())
	}
}

func TestSoftTaintsGiveWayIfTheyWouldStrandAPod(t *testing.T) {
	b := sizes()
	b.Node("old", "pool", "large")
	b.Pod("big-0", "old", 1500, 256)
	b.Pod("small-0", "old", 500, 256)
	// The small pod prefers "empty", which cannot hold the big one. If it shuns that, it takes the big one's room.
	b.Type("tiny", 1, 64, 0.01)
	b.Node("empty", "pool", "tiny").Annotations = doNotDisrupt("true")
	b.Node("full", "pool", "large").Annotations = doNotDisrupt("true")
	b.Pod("resident-0", "full", 6500, 30_000)
	s := newScene(t, b, execute.Options{})
	plan := s.plan()
	require.Len(t, plan.Commands, 1)
	require.Empty(t, plan.Commands[0].Replacements)
	plan.Avoid = []string{"empty"}
	s.turn(plan)
	s.finish()
	assert.Equal(t, "Done: empty full", s.summary())
	assert.Equal(t, "full", s.nodeOf("big"))
	assert.Less(t, slices.IndexFunc(s.actions, every(execute.Undo)), slices.IndexFunc(s.actions, every(execute.Evict)))
	assert.Less(t, s.now().Sub(s.progress[0].Since), 2*time.Minute)
}
