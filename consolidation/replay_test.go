package consolidation_test

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// newScarceRoom has hundreds of empty small nodes, and x, which alone has room for a large pod: 12 cores.
// A pod of one core takes half of a small node, and so scores best on x, although that is the fullest.
func newScarceRoom() *scene {
	s := newScene()
	s.noLaunches()
	s.budgets(nodepool.Budget{Nodes: "100%"})
	for i := range 300 {
		s.spare(fmt.Sprint("small", i), "small")
	}
	s.Pod("db-1", s.spare("x", s.Type("huge", 16, 64, 0.80).Name).Name, 3700, 256)
	return s
}

func deleting(names ...string) consolidation.Search {
	return consolidation.SearchFunc(func(_ context.Context, w *consolidation.WhatIf) error {
		for _, name := range names {
			if c, found := lo.Find(w.Candidates(), func(c consolidation.Candidate) bool { return c.Name() == name }); found {
				w.Commit(w.Try(c))
			}
		}
		return nil
	})
}

func TestAReplayFindsTheBestNodeBehindHundredsOfEmptierOnes(t *testing.T) {
	for name, search := range map[string]consolidation.Search{"repack": nil, "a search that insists": deleting("both")} {
		t.Run(name, func(t *testing.T) {
			s := newScarceRoom()
			s.loaded("both", "default", "huge", 12_000, 1000)
			s.options.Search = search

			plan := s.plan(t)

			assert.Empty(t, plan.Commands)
			assert.Equal(t, 1, codesOf(plan)[consolidation.CodeStranding])
		})
	}
}

func TestAReplayFindsTheOneNodeThatHasNoReplica(t *testing.T) {
	s := newScene()
	s.noLaunches()
	replica := func(n *scheduling.Node) {
		p := s.Pod("web-"+n.Name, n.Name, 200, 256)
		p.Labels = map[string]string{"app": "web"}
		p.Spread = []scheduling.SpreadConstraint{
			{TopologyKey: scheduling.LabelHostname, MaxSkew: 1, ScheduleAnyway: true, Selector: &scheduling.Selector{MatchLabels: p.Labels}},
		}
	}
	for i := range 300 {
		replica(s.spare(fmt.Sprint("small", i), "small"))
	}
	s.Pod("db-1", s.spare("x", "large").Name, 4000, 256)
	replica(s.loaded("both", "default", "large", 3900))

	assert.Equal(t, 1, codesOf(s.plan(t))[consolidation.CodeStranding])
}

func TestASettledCommandGivesWayOnlyToRivalsThatSaveMore(t *testing.T) {
	for price, want := range map[float64]string{0.05: "little", 0.15: "large"} {
		s := newScarceRoom()
		s.loaded("large", "default", s.Type("bargain", 16, 64, price).Name, 12_000)
		s.loaded("little", "default", "small", 1000)
		s.options.Search = deleting("large", "little")

		assert.Equal(t, []string{want}, removed(s.plan(t)))
	}
}

// The pods of a scale-down are not replayed, so they must not put off the replay that drops large.
func TestACommandThatIsDroppedGivesItsBudgetToTheNext(t *testing.T) {
	for surplusPods := range 4 {
		s := newScarceRoom()
		s.budgets(nodepool.Budget{Nodes: "2"})
		s.Pool("fixed").Replicas = lo.ToPtr(0)
		s.loaded("surplus", "fixed", "small", slices.Repeat([]int64{1}, surplusPods)...)
		s.loaded("little", "default", "small", 1000)
		s.loaded("large", "default", s.Type("bargain", 16, 64, 0.05).Name, 12_000)
		s.loaded("next", "default", "small", 10)
		budgetLeft := 0
		s.options.Search = consolidation.SearchFunc(func(ctx context.Context, w *consolidation.WhatIf) error {
			lo.Must0(deleting("little", "large").Search(ctx, w))
			budgetLeft = w.Budget("default")
			return nil
		})

		plan, err := s.planner(t).Plan(t.Context(), s.cluster())

		require.NoError(t, err)
		assert.Equal(t, []string{"surplus", "little", "next"}, removed(plan))
		assert.Equal(t, 1, budgetLeft)
	}
}

// The little pods take x and y. Large gives way to the three later commands, but then the one that saves most is dropped too.
func TestACommandThatGaveWayComesBackIfItsRivalsEndUpSavingLess(t *testing.T) {
	s := newScarceRoom()
	s.Pod("db-2", s.spare("y", "huge").Name, 3700, 256)
	s.loaded("large", "default", s.Type("bargain", 16, 64, 0.25).Name, 12_000, 10, 10)
	s.loaded("little1", "default", "small", 1000)
	s.loaded("little2", "default", "small", 1000)
	s.loaded("dear", "default", "huge", 12_000)
	s.options.Search = deleting("large", "little1", "little2", "dear")

	assert.Equal(t, []string{"large"}, removed(s.plan(t)))
}

// Half of all arrival orders strand the large pod. A plan of this size has fewest of them, and runs them side by side.
func TestALargePlanIsTriedInEnoughOrdersOnOneCoreAsOnTwo(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, cores := range []int{1, 2} {
		runtime.GOMAXPROCS(cores)
		s := newScarceRoom()
		crowded := lo.Times(45, func(i int) string { return s.Node(fmt.Sprint("crowded", i), "default", "small").Name })
		for i := range 100 * len(crowded) {
			s.Pod(fmt.Sprint("tiny", i), crowded[i/100], 5, 8)
		}
		s.loaded("large", "default", "huge", 12_000)
		s.loaded("little", "default", "small", 1000)
		s.options.Search = deleting(append(crowded, "large", "little")...)

		plan, err := s.planner(t).Plan(t.Context(), s.cluster()) // too large for plantest's invariants

		require.NoError(t, err)
		assert.ElementsMatch(t, append(crowded, "little"), removed(plan))
	}
}

// All of a's pods prefer x, which has a place for all but one. So the one that can go nowhere else is stranded if it comes last.
func TestInALargeClusterAReplayFindsAStrandingThatFewOrdersBringAbout(t *testing.T) {
	const rivals = 59
	s := newScene()
	s.noLaunches()
	s.options.Search = deleting("a")
	s.Node("a", "default", "small")
	s.spare("y", "small")
	x := s.spare("x", "large")
	x.Labels["disk"], x.Allocatable = "fast", lo.Assign(x.Allocatable, scheduling.Resources{scheduling.Pods: rivals})
	s.Pod("bound", "a", 10, 8).NodeSelector = map[string]string{"disk": "fast"}
	for i := range rivals {
		s.Pod(fmt.Sprint("rival", i), "a", 10, 8).NodePreferences = []scheduling.NodePreference{
			{Weight: 1, Term: scheduling.NodeSelectorTerm{MatchExpressions: requirement("disk", scheduling.In, "fast")}},
		}
	}
	for i := range 1500 {
		n := s.spare(fmt.Sprint("other", i), "small")
		n.Cordoned = true
		for j := range 100 {
			s.Pod(fmt.Sprint("other-", 100*i+j), n.Name, 10, 8)
		}
	}
	cluster := s.cluster()
	for s.options.Seed = range uint64(5) {
		plan, err := s.planner(t).Plan(t.Context(), cluster)

		require.NoError(t, err)
		assert.Equal(t, "a: Stranding", outline(plan))
	}
}

func TestAPlanThatIsCutShortKeepsOnlyWhatHasBeenReplayedTogether(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s := newScarceRoom()
	s.loaded("first", "default", "small", 1000, 10)
	s.loaded("large", "default", "huge", 12_000) // too few pods to call for a replay with the first at once
	s.loaded("untried", "default", "small", 2000)
	s.options.Search = consolidation.SearchFunc(func(ctx context.Context, w *consolidation.WhatIf) error {
		lo.Must0(deleting("first", "large").Search(ctx, w))
		cancel()
		assert.Equal(t, consolidation.CodeDeadline, w.Try(w.Candidates()...).Refusal().Code)
		time.Sleep(20 * time.Millisecond) // which leaves no time for another replay
		return nil
	})

	plan, err := lo.Must(consolidation.NewPlanner(s.options)).Plan(ctx, s.Cluster())

	require.NoError(t, err)
	assert.Equal(t, []string{"first"}, removed(plan))
	assert.Equal(t, 2, codesOf(plan)[consolidation.CodeDeadline])
}
