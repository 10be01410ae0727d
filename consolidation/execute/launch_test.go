package execute_test

import (
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

func TestNoPodIsEvictedUntilTheReplacementIsReady(t *testing.T) {
	s := newScene(t, oversized(), execute.Options{})
	s.launchHangs = true
	s.start()
	s.wait(10 * time.Minute)
	assert.Equal(t, "Launching: old(closed) booting:small", s.summary())

	s.booting[0].ready = s.now()
	s.advance()
	s.node("machine-1").NotReady = true
	s.wait(time.Minute)
	assert.Equal(t, "Launching: old(closed) machine-1", s.summary())
	assert.Empty(t, s.evicted)

	s.node("machine-1").NotReady = false
	s.finish()
	assert.Equal(t, "Done: machine-1", s.summary())
	assert.Equal(t, []string{"web-0"}, s.evicted)
	assert.Equal(t, []string{"keep machine-1"}, s.did(execute.Keep))
}

func TestTheSavingIsThatOfTheMachineThatCame(t *testing.T) {
	s := newScene(t, oversized(), execute.Options{})
	s.dearest = true
	s.start()
	s.finish()
	assert.InDelta(t, 0.36-0.10, s.last().Command.Savings, 1e-9)
	assert.InDelta(t, 0.36-0.21, s.last().Saved, 1e-9)
}

func TestALaunchThatFailsIsRolledBack(t *testing.T) {
	for name, test := range map[string]struct {
		weather weather
		then    func(s *scene, launch string)
		failure string
	}{
		"it times out":       {weather{launchHangs: true}, func(s *scene, _ string) { s.wait(15 * time.Minute) }, "still Launching after 15m0s"},
		"it is out of stock": {weather{stockOut: true}, func(*scene, string) {}, "failed to launch: out of stock"},
		"its claim is deleted": {weather{launchHangs: true}, func(s *scene, launch string) {
			s.wait(tick)
			s.delete(execute.Action{NodeClaim: launch}, nil)
		}, "was deleted before it had a node"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, oversized(), execute.Options{})
			s.weather = test.weather
			test.then(s, s.start().Replacements[0].Name)
			s.finish()
			assert.Equal(t, "RolledBack: old", s.summary())
			assert.Contains(t, s.last().Failure, test.failure)
			assert.Len(t, s.bought, 1, "it is not made again")
			assert.Empty(t, s.Launches)
		})
	}
}

func TestAfterAFailedLaunchTheNodeRestsAndTheOfferingsRestLonger(t *testing.T) {
	b := oversized()
	b.Pool("pool").Weight = 10
	b.Pool("other")
	s := newScene(t, b, execute.Options{})
	s.stockOut = true
	first := s.start()
	s.finish()
	require.Equal(t, "pool", first.Replacements[0].NodePool)

	resting := s.plan()
	assert.Empty(t, resting.Commands)
	assert.Equal(t, consolidation.CodeDeferred, resting.Kept[0].Code)
	assert.Contains(t, resting.Kept[0].Message, "it is left alone until 2025-01-15T12:05:")
	s.turn(consolidation.Plan{Commands: []consolidation.Command{first}})
	assert.Equal(t, "Refused: old", s.summary())

	s.wait(5 * time.Minute)
	assert.Equal(t, "other", s.plan().Commands[0].Replacements[0].NodePool)
	s.wait(5 * time.Minute)
	assert.Equal(t, first.Replacements, s.plan().Commands[0].Replacements)
}

func TestASecondAttemptMayUseTheNamesThatTheFirstGaveUp(t *testing.T) {
	s := newScene(t, oversized(), execute.Options{})
	s.stockOut = true
	first := s.start()
	s.finish()

	s.stockOut = false
	s.wait(10 * time.Minute)
	require.Equal(t, first.Replacements[0].Name, s.start().Replacements[0].Name)
	s.finish()
	assert.Equal(t, "Done: machine-1", s.summary())
}

func TestALostLaunchIsAskedForAgainOnlyWhileItsCommandHolds(t *testing.T) {
	for want, meanwhile := range map[string]func(*scene){
		"Done: machine-1": func(*scene) {},
		"RolledBack: old": func(s *scene) { s.node("old").Annotations = doNotDisrupt("true") },
	} {
		s := newScene(t, oversized(), execute.Options{})
		s.loses = every(execute.Launch)
		s.start()
		meanwhile(s)
		s.loses = nil
		s.finish()
		assert.Equal(t, want, s.summary())
		assert.Len(t, s.bought, lo.Ternary(s.phase() == execute.Done, 1, 0))
	}
}

func TestAnotherCommandsClaimIsNeitherUsedNorDeleted(t *testing.T) {
	s := newScene(t, oversized(), execute.Options{})
	plan := s.plan()
	s.launchHangs = true
	s.order(plan.Commands[0].Replacements[0].Name, "pool", consolidation.Launch{InstanceType: "medium"})
	s.turn(plan)
	assert.Equal(t, "Refused: old booting:medium", s.summary())
	assert.Empty(t, s.actions)
}

func TestANodeThatOnlySharesTheNameIsLeftAlone(t *testing.T) {
	t.Run("before the start", func(t *testing.T) {
		s := newScene(t, oversized(), execute.Options{})
		plan := s.plan()
		s.node("old").UID = "another"
		s.turn(plan)
		assert.Equal(t, "Refused: old", s.summary())
		assert.Empty(t, s.actions)
	})
	t.Run("during the launch", func(t *testing.T) {
		s := newScene(t, oversized(), execute.Options{})
		s.start()
		s.node("old").UID, s.node("old").Taints = "another", nil
		s.finish()
		assert.Equal(t, "RolledBack: old", s.summary())
		assert.Equal(t, "old is gone", s.last().Failure)
		assert.False(t, lo.SomeBy(s.actions, func(a execute.Action) bool { return a.UID == "another" }))
	})
}

func TestARefusalBeforeTheDrain(t *testing.T) {
	refused := func(t *testing.T) *scene {
		t.Helper()
		b := oversized()
		b.PDB("web", "1")
		s := newScene(t, b, execute.Options{})
		id := s.start().ID
		s.Cluster.PodDisruptionBudgets[0].MaxUnavailable = "0"
		s.wait(time.Minute)
		require.Equal(t, "Confirming: old(closed) machine-1", s.summary())
		require.Contains(t, s.outcome.Waiting[id], "PodDisruptionBudget default/web")
		return s
	}
	t.Run("may pass", func(t *testing.T) {
		s := refused(t)
		s.Cluster.PodDisruptionBudgets[0].MaxUnavailable = "1"
		s.finish()
		assert.Equal(t, "Done: machine-1", s.summary())
	})
	t.Run("rolls back if it lasts", func(t *testing.T) {
		s := refused(t)
		s.finish()
		assert.Equal(t, "RolledBack: old", s.summary())
		assert.Contains(t, s.last().Failure, "still Confirming after 2m0s")
		assert.Zero(t, s.last().Saved)
		assert.Empty(t, s.evicted)
	})
	t.Run("spares a replacement that gets a pod at the last moment", func(t *testing.T) {
		s := refused(t)
		s.reach(execute.RollingBack)
		require.Equal(t, "RollingBack: old machine-1(closed)", s.summary())
		s.arrive("latecomer-0", "machine-1", 100)
		s.finish()
		assert.Equal(t, "RolledBack: old machine-1", s.summary())
		assert.InDelta(t, -0.10, s.last().Saved, 1e-9)
	})
}

func TestAScaleUpKeepsTheNodesThatCameUp(t *testing.T) {
	b := sizes()
	b.Pool("pool").Replicas = lo.ToPtr(2)
	s := newScene(t, b, execute.Options{})
	plan := s.plan()
	plan.Commands[0].Replacements = append(plan.Commands[0].Replacements, plan.Commands[1].Replacements...)
	s.turn(consolidation.Plan{Commands: plan.Commands[:1]})
	s.booting[1].ready = time.Time{}
	s.finish()
	assert.Equal(t, "RolledBack: machine-1", s.summary())
	assert.Empty(t, s.Launches)

	s.wait(10 * time.Minute)
	s.start()
	s.finish()
	assert.Equal(t, "Done: machine-1 machine-2", s.summary())
}

func grouped(t *testing.T) *scene {
	t.Helper()
	b := oversized()
	b.Pool("pool").Group = &nodepool.Group{AnyType: true}
	return newScene(t, b, execute.Options{})
}

func TestAGroupsNodeIsBoundWhateverItsName(t *testing.T) {
	launch := func(s *scene, instanceType string) {
		s.register(boot{pool: "pool", launch: consolidation.Launch{InstanceType: instanceType, Zone: "zone-a"}})
	}
	for name, test := range map[string]struct {
		come func(s *scene, replacement string)
		want string
	}{
		"the one that the group has gained":  {func(s *scene, _ string) { launch(s, "small") }, "machine-1"},
		"one of a listed type before others": {func(s *scene, _ string) { launch(s, "large"); launch(s, "small") }, "machine-2"},
		"the one that the driver names": {func(s *scene, replacement string) {
			launch(s, "small")
			launch(s, "small")
			s.Launches = map[string]execute.Launched{replacement: {Node: "machine-2"}}
		}, "machine-2"},
	} {
		t.Run(name, func(t *testing.T) {
			s := grouped(t)
			replacement := s.start().Replacements[0].Name
			s.booting = nil
			test.come(s, replacement)
			s.finish()
			assert.Equal(t, execute.Done, s.phase())
			assert.Equal(t, test.want, s.last().Command.Replacements[0].Node)
			assert.Empty(t, s.Launches)
		})
	}
}

func TestAGroupsNodesAreBoundByTheirZones(t *testing.T) {
	b := sizes()
	b.Pool("pool").Group = &nodepool.Group{AnyType: true}
	b.Pool("pool").Disruption.Budgets = []nodepool.Budget{{Nodes: "2"}}
	for _, zone := range []string{"zone-a", "zone-b"} {
		b.Pod("web-"+zone, b.Node("old-"+zone, "pool", "large", zone).Name, 500, 256).NodeSelector = map[string]string{scheduling.LabelZone: zone}
	}
	s := newScene(t, b, execute.Options{})
	s.start()
	require.Len(t, s.booting, 2)
	second := s.booting[1]
	s.booting = []boot{{name: s.booting[0].name, pool: "pool"}}
	s.register(second)
	s.wait(tick)

	bound := lo.FlatMap(s.record().Running(), func(r execute.Status, _ int) []string { return []string{r.Command.Replacements[0].Node} })
	assert.Equal(t, []string{"", "machine-1"}, bound)
}

func TestAPlanKnowsAReplacementsNodeBeforeAStepHasSeenIt(t *testing.T) {
	s := grouped(t)
	s.start()
	s.Cluster.Now = s.now().Add(time.Minute)
	s.register(s.booting[0])
	plan := s.plan()
	assert.Empty(t, plan.Commands)
	kept, _ := lo.Find(plan.Kept, func(k consolidation.Kept) bool { return k.Node == "machine-1" })
	assert.Equal(t, consolidation.CodeNominated, kept.Code)
}

func TestAReplacementIsNotLostToAnObservationFromBeforeItCame(t *testing.T) {
	b := oversized()
	b.Pool("pool").Group = &nodepool.Group{AnyType: true}
	s := newScene(t, b, execute.Options{Lag: lag})
	s.launchHangs = true
	id := s.start().ID
	s.wait(time.Minute)
	stale := s.snapshot()
	s.booting[0].ready = s.now()
	s.wait(tick)

	stale.Cluster.Now = s.now()
	outcome, err := s.executor.Step(t.Context(), s.record(), stale, consolidation.Plan{})
	require.NoError(t, err)
	assert.Empty(t, outcome.Progress)
	assert.Contains(t, outcome.Waiting[id], "has no ready, initialized node")
}

func TestALaunchThatHangsIsCalledOffThoughAnothersNodeStoodInForIt(t *testing.T) {
	for want, paused := range map[string]bool{"Done: machine-1": false, "RolledBack: old": true} {
		s := grouped(t)
		s.launchHangs = true
		s.start()
		s.register(boot{pool: "pool", launch: consolidation.Launch{InstanceType: "small", Zone: "zone-a"}})
		s.Paused = paused
		s.loses = every(execute.Evict)
		s.wait(tick)
		s.loses = nil
		s.finish()
		assert.Equal(t, want, s.summary())
		assert.Empty(t, s.Launches)
	}
}

func TestALaunchThatNoCommandHasIsKeptOnlyIfItHasANode(t *testing.T) {
	s := newScene(t, oversized(), execute.Options{})
	s.launchHangs = true
	s.order("hung", "pool", consolidation.Launch{InstanceType: "small"})
	s.Launches = map[string]execute.Launched{"hung": {}, "made": {Node: "old"}}
	s.wait(tick)
	assert.Equal(t, []string{"delete hung"}, s.did(execute.Delete))
	assert.Equal(t, []string{"keep old"}, s.did(execute.Keep))
	assert.Equal(t, "old", s.state())
}
