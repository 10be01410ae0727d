package consolidation_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
)

// newFull has on-demand nodes n0, n1 and so on, each filled by one pod. Their type is cheaper as spot.
func newFull(nodes int) *scene {
	s := newScene()
	s.Spot("medium", 0.08)
	for i := range nodes {
		s.Pod(fmt.Sprint("web-", i), s.Node(fmt.Sprint("n", i), "default", "medium").Name, 3500, 512)
	}
	soldOut(s.large)
	return s
}

func removed(plan consolidation.Plan) []string {
	return lo.FlatMap(plan.Commands, func(cmd consolidation.Command, _ int) []string { return cmd.Nodes })
}

func atLeastNodes(least int) consolidation.Policy {
	return worth(func(p consolidation.Proposal) consolidation.Verdict {
		if p.After().Pool(p.NodePool()).Nodes() < least {
			return consolidation.Refuse("the minimum is %d", least)
		}
		return consolidation.Allow()
	})
}

func TestAPolicyCanKeepAPoolsMinimum(t *testing.T) {
	s := newScene()
	for i := range 5 {
		s.Node(fmt.Sprint("n", i), "default", "medium")
	}
	s.options.Policy = atLeastNodes(3)

	assert.Equal(t, "empty n0; empty n1; n2: Policy; n3: Policy; n4: Policy", outline(s.plan(t)))
}

func TestAFullGroupIsAskedForNoFurtherNode(t *testing.T) {
	for most, want := range map[int]string{2: "n0: PoolLimit; n1: NotCheaper", 3: "drift n0 -> medium; n1: NotCheaper"} {
		s := newFull(2)
		s.pool.Group = &nodepool.Group{MaxSize: &most}
		s.Claim("n0").Drifted = true

		assert.Equal(t, want, outline(s.plan(t)))
	}
}

func TestACapOnEvictionsHoldsForTheWholePlan(t *testing.T) {
	withEachSearch(t, func(t *testing.T, search consolidation.Search) {
		s := newFull(10)
		s.options.Search, s.options.Policy = search, consolidation.MaxEvictions(2, "")

		assert.Len(t, removed(s.plan(t)), 2)
		assert.InDelta(t, 0.80, s.simulate(t).CostAfter, 1e-9, "it sets the pace, and not the end")
	})
}

func TestAnOnDemandShareHoldsForTheWholePlan(t *testing.T) {
	withEachSearch(t, func(t *testing.T, search consolidation.Search) {
		s := newFull(10)
		s.options.Search, s.options.Policy = search, consolidation.KeepOnDemand(30)

		assert.Len(t, removed(s.plan(t)), 7)
		assert.InDelta(t, 3*0.20+7*0.08, s.simulate(t).CostAfter, 1e-9)
	})
}

func TestOptionsPolicyAppliesBesideEachPoolsOwn(t *testing.T) {
	closed := allows(func(consolidation.Candidate, consolidation.Method) consolidation.Verdict {
		return consolidation.Refuse("closed")
	})
	play(t, []variant{
		{"to every pool", func(s *scene) {
			s.options.Policy = closed
			s.Node("b", "other", "small")
		}, "a: Policy; b: Policy | policy for all pools: closed"},
		{"it does not overrule a pool's", func(s *scene) {
			s.options.Policy, s.pool.Disruption.Policy = consolidation.PolicyFuncs{}, nodepool.WhenEmpty
		}, "a: Policy | policy WhenEmpty"},
		{"nor is it overruled", func(s *scene) {
			s.options.Policy, s.pool.Disruption.Policy = closed, "Open"
			s.options.Policies = map[nodepool.PolicyName]consolidation.Policy{"Open": consolidation.PolicyFuncs{}}
		}, "a: Policy | closed"},
		{"drift does not ask it", func(s *scene) { s.options.Policy, s.Claim("a").Drifted = closed, true }, "drift a -> small"},
	})
}

func TestValidateAsksAPolicyAboutThePlanAsItIsThen(t *testing.T) {
	s := newFull(3)
	commands := s.plan(t).Commands
	require.Len(t, commands, 3)
	s.options.Policy = consolidation.MaxEvictions(2, "")
	codes := func(commands ...consolidation.Command) []consolidation.Code {
		refusals := lo.Must(s.planner(t).ValidateAll(t.Context(), s.cluster(), commands))
		return lo.Map(refusals, func(r *consolidation.RefusalError, _ int) consolidation.Code { return lo.FromPtr(r).Code })
	}

	assert.Equal(t, []consolidation.Code{""}, codes(commands[2]))
	assert.Equal(t, []consolidation.Code{"", "", consolidation.CodePolicy}, codes(commands...))
	s.running(commands[:2]...)
	assert.Equal(t, []consolidation.Code{""}, codes(commands[0]), "a command in flight does not count against itself")
	assert.Equal(t, []consolidation.Code{consolidation.CodePolicy}, codes(commands[2]))
	assert.Empty(t, s.plan(t).Commands)
}

func TestDriftCountsAgainstAPolicyButNotAgainstEmptyNodesPlannedBeforeIt(t *testing.T) {
	s := newOversized()
	s.Node("idle", "default", "small").Cordoned = true
	s.loaded("old", "default", "small", 100)
	s.Claim("old").Drifted = true
	s.options.Policy = atLeastNodes(2)

	assert.Equal(t, "empty idle; drift old => a; a: Destination", outline(s.plan(t)), "and it validates in any order")
}

func TestAnotherPoolsCommandDoesNotSpoilOneThatAPolicyAllowed(t *testing.T) {
	withEachSearch(t, func(t *testing.T, search consolidation.Search) {
		s := newScene()
		s.options.Search, s.options.Brakes.MaxNodes = search, 1
		s.options.Policies = map[nodepool.PolicyName]consolidation.Policy{"Capped": consolidation.MaxEvictions(1, "")}
		s.pool.Disruption.Policy = "Capped"
		s.loaded("a", "default", "large", 1000).Cordoned = true
		s.loaded("b", "free", "medium", 1500).Cordoned = true

		plan := s.plan(t)

		assert.Equal(t, "single-node a -> small; b: Policy", outline(plan))
		assert.Contains(t, plan.Kept[0].Message, "beside the command on node a")
	})
}

func TestAnotherPoolsCommandDoesNotSpoilOneInFlight(t *testing.T) {
	s := newScene()
	s.options.Policies = map[nodepool.PolicyName]consolidation.Policy{"Alone": worth(func(p consolidation.Proposal) consolidation.Verdict {
		return lo.Ternary(len(slices.Collect(p.Plan().Commands())) == 0, consolidation.Allow(), consolidation.Refuse("one at a time"))
	})}
	s.pool.Disruption.Policy = "Alone"
	s.loaded("a", "default", "large", 1000)
	s.running(s.command(t))
	s.loaded("b", "free", "medium", 1500).Cordoned = true

	assert.Equal(t, "a: Deleting; b: Policy", outline(s.plan(t)))
}

func TestAPlanValidatesWhicheverOfItsDriftHasBegun(t *testing.T) {
	s := newScene()
	s.pool.Annotations["dovetail/max-evictions"] = "2"
	s.loaded("a", "default", "large", 1000).Cordoned = true
	s.running(s.command(t))
	for _, name := range []string{"old-1", "old-2"} {
		s.loaded(name, "free", "medium", 1500).Cordoned = true
		s.Claim(name).Drifted = true
	}
	s.loaded("b", "free", "medium", 1500).Cordoned = true
	plan, cluster := s.plan(t), s.Cluster()
	require.Equal(t, "drift old-1 -> small; drift old-2 -> small; single-node b -> small; a: Deleting", outline(plan))

	refusals, err := lo.Must(consolidation.NewPlanner(s.options)).ValidateAll(t.Context(), cluster, plan.Commands[1:])

	require.NoError(t, err)
	assert.Empty(t, lo.Compact(refusals))
}

func TestValidateKeepsAnotherPoolsCommandFromSpoilingOneInFlight(t *testing.T) {
	s := newScene()
	s.options.Brakes.MaxNodes = 1
	s.loaded("a", "default", "large", 1000).Cordoned = true
	s.loaded("b", "free", "medium", 1500).Cordoned = true
	commands := s.plan(t).Commands
	require.Equal(t, [][]string{{"a"}, {"b"}}, lo.Map(commands, func(c consolidation.Command, _ int) []string { return c.Nodes }))
	s.pool.Annotations["dovetail/max-evictions"] = "1"
	cluster := s.Cluster()
	cluster.InFlight = commands[:1]

	err := lo.Must(consolidation.NewPlanner(s.options)).Validate(t.Context(), cluster, commands[1])

	assert.ErrorContains(t, err, "beside the command on node a, policy dovetail/max-evictions")
}

func TestARefusalSteersToTheNextBestCommand(t *testing.T) {
	notWith := func(node string) consolidation.Policy {
		return worth(func(p consolidation.Proposal) consolidation.Verdict {
			if slices.Contains(names(p.Nodes()), node) {
				return consolidation.Refuse("not %s", node)
			}
			return consolidation.Allow()
		})
	}
	// mediums adds nodes that can go only two at a time.
	mediums := func(s *scene, zones ...string) {
		s.Type("xlarge", 7, 28, 0.30)
		for i, zone := range zones {
			s.Pod(fmt.Sprint("web-", i), s.Node(string(rune('a'+i)), "default", "medium", zone).Name, 3000, 1)
		}
	}
	for name, test := range map[string]struct {
		given func(*scene)
		want  []string
	}{
		"empty": {func(s *scene) {
			s.budgets(nodepool.Budget{Nodes: "1"})
			s.Node("a", "default", "large")
			s.Node("b", "default", "medium")
			s.Node("c", "default", "small")
			s.options.Policy = notWith("a")
		}, []string{"b"}},
		"single-node": {func(s *scene) {
			s.budgets(nodepool.Budget{Nodes: "1"})
			s.loaded("a", "default", "large", 1000).Cordoned = true
			s.loaded("b", "default", "large", 1500, 100).Cordoned = true
			s.loaded("c", "default", "medium", 1500, 100).Cordoned = true
			s.options.Policy = notWith("a")
		}, []string{"b"}},
		"a merge without the first":  {func(s *scene) { mediums(s, "zone-a", "zone-a", "zone-a"); s.options.Policy = notWith("a") }, []string{"b", "c"}},
		"a merge without the second": {func(s *scene) { mediums(s, "zone-a", "zone-a", "zone-a"); s.options.Policy = notWith("b") }, []string{"a", "c"}},
		"merges within one zone": {func(s *scene) {
			mediums(s, "zone-a", "zone-b", "zone-a", "zone-c", "zone-a", "zone-a")
			s.options.Policy = consolidation.OneZoneAtATime()
		}, []string{"a", "c", "e", "f"}},
	} {
		t.Run(name, func(t *testing.T) {
			withEachSearch(t, func(t *testing.T, search consolidation.Search) {
				s := newScene()
				s.options.Search = search
				test.given(s)

				assert.ElementsMatch(t, test.want, removed(s.plan(t)))
			})
		})
	}
}

// Beyond ten nodes, Repack walks from node to node.
func TestARefusalSteersALargerSearch(t *testing.T) {
	withEachSearch(t, func(t *testing.T, search consolidation.Search) {
		s := newScene()
		s.Type("xlarge", 7, 28, 0.30)
		for i := range 36 {
			node := s.Node(fmt.Sprintf("n%02d", i), "default", "medium", []string{"zone-a", "zone-b", "zone-c"}[i%3])
			s.Pod(fmt.Sprint("web-", i), node.Name, 3000, 1)
		}
		s.options.Search, s.options.Policy, s.options.Preferences = search, consolidation.OneZoneAtATime(), consolidation.PreferencesIgnore

		assert.Len(t, removed(s.plan(t)), 12, "all of one zone")
	})
}

func TestAPlanAwarePolicyGivesOnePlanInAnyOrderAndOnAnyNumberOfCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	// It is large enough for several shards, and has commands in flight.
	cluster := guardable(600)
	planner := lo.Must(consolidation.NewPlanner(consolidation.Options{
		Policy: consolidation.AllOf(consolidation.MaxEvictions(25, ""), consolidation.KeepOnDemand(99), consolidation.PayBack(10)),
	}))
	cluster.InFlight = lo.Must(planner.Plan(t.Context(), cluster)).Commands[:3]
	want := lo.Must(planner.Plan(t.Context(), cluster))
	require.Greater(t, len(want.Commands), 3)
	unguarded := lo.Must(lo.Must(consolidation.NewPlanner(consolidation.Options{})).Plan(t.Context(), cluster))
	require.Less(t, len(removed(want)), len(removed(unguarded)), "the policy holds it back")

	random := rand.New(rand.NewPCG(0, 0))
	for _, cores := range []int{1, 2, 8} {
		runtime.GOMAXPROCS(cores)
		for _, list := range []any{cluster.Nodes, cluster.Pods, cluster.NodeClaims, cluster.InFlight, cluster.Catalog.InstanceTypes} {
			random.Shuffle(reflect.ValueOf(list).Len(), reflect.Swapper(list))
		}
		assert.Equal(t, untimedJSON(want, nil), untimedJSON(planner.Plan(t.Context(), cluster)), "on %d cores", cores)

		commands := slices.Clone(want.Commands)
		random.Shuffle(len(commands), reflect.Swapper(commands))
		assert.Empty(t, lo.Compact(lo.Must(planner.ValidateAll(t.Context(), cluster, commands))))
	}
}
