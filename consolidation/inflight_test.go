package consolidation_test

import (
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

func TestPlanningTwiceNeverActsTwice(t *testing.T) {
	for name, stage := range map[string]func(*scene, *consolidation.Command){
		"listed, and no more": func(s *scene, cmd *consolidation.Command) { s.running(*cmd) },
		"tainted":             begun("", false, asItIs),
		"starting":            begun("medium", false, asItIs),
		"up, and still empty": begun("medium", true, asItIs),
		"drained":             begun("medium", true, func(s *scene) { s.edit(func(c *consolidation.Cluster) { c.Pods[0].NodeName = c.Nodes[1].Name }) }),
	} {
		t.Run(name, func(t *testing.T) {
			s := newOversized()
			cmd := s.command(t)
			stage(s, &cmd)

			plan := s.plan(t)

			assert.Empty(t, plan.Commands)
			assert.Equal(t, consolidation.CodeDeleting, plan.Kept[0].Code)
		})
	}
}

func TestALeftoverLaunchDoesNotBlockItsCommand(t *testing.T) {
	s := newOversized()
	abandoned := s.replacement(t).Name
	s.starting(abandoned, "default", s.small).Deleting = true

	assert.NotEqual(t, abandoned, s.replacement(t).Name)
}

func TestPlanningTwiceScalesAStaticPoolUpOnce(t *testing.T) {
	s := newStatic()
	s.pool.Replicas = lo.ToPtr(6)
	commands := s.plan(t).Commands
	require.Len(t, commands, 4)

	s.running(commands...)

	assert.Empty(t, s.plan(t).Commands)
}

// x is held for a's homeless pod, which closes it to all commands but scale-downs.
func TestAScaleDownInFlightKeepsANodeThatIsHeldForAnothersPod(t *testing.T) {
	s := newScene()
	s.pool.Replicas = lo.ToPtr(0)
	s.budgets(nodepool.Budget{Nodes: "100%"})
	s.loaded("a", "default", "medium", 3000)
	s.loaded("b", "default", "small", 500)
	s.Pod("db-1", s.spare("x", "medium").Name, 2000, 256)
	commands := s.plan(t).Commands
	require.Len(t, commands, 2)
	s.running(commands...)

	for _, c := range commands {
		assert.NoError(t, s.planner(t).Validate(t.Context(), s.cluster(), c), "%v", c.Nodes)
	}
}

// newStaleDrain has two scale-downs. That of spare is running, and so is a drain that moves all of a's pods to x.
// Once spare is tainted, web-a can join web-x. It cannot while spare counts as an empty domain, and that is no fault of b's.
func newStaleDrain(t *testing.T, more func(*scene)) (s *scene, ofB consolidation.Command) {
	t.Helper()
	s = newScene()
	s.noLaunches()
	s.Pool("fixed").Replicas = lo.ToPtr(0)
	for _, n := range []*scheduling.Node{s.Node("a", "default", "small"), s.Node("b", "fixed", "small"), s.spare("x", "small")} {
		p := s.Pod("web-"+n.Name, n.Name, 200, 256)
		p.Labels = map[string]string{"app": "web"}
		p.Spread = []scheduling.SpreadConstraint{
			{TopologyKey: scheduling.LabelHostname, MaxSkew: 1, HonorTaints: true, Selector: &scheduling.Selector{MatchLabels: p.Labels}},
		}
	}
	s.Node("spare", "fixed", "small")
	more(s)
	scaleDowns := lo.KeyBy(s.plan(t).Commands, func(c consolidation.Command) string { return c.Nodes[0] })
	drain := consolidation.Command{ID: "z", Method: consolidation.MethodSingleNode, Nodes: []string{"a"}}
	for _, p := range s.cluster().Pods {
		if p.NodeName == "a" {
			drain.Moves = append(drain.Moves, consolidation.Move{Pod: p.Key(), From: "a", To: "x"})
		}
	}
	s.running(scaleDowns["spare"], drain)
	return s, scaleDowns["b"]
}

func TestACommandIsNotHeldUpForAnothersMoveThatFailsWithoutItToo(t *testing.T) {
	s, ofB := newStaleDrain(t, func(*scene) {})

	assert.NoError(t, s.planner(t).Validate(t.Context(), s.cluster(), ofB))
}

func TestOneMoveThatFailsAnywayLeavesTheOthersOfItsCommandProtected(t *testing.T) {
	s, ofB := newStaleDrain(t, func(s *scene) {
		db := s.Pod("db-1", "b", 100, 256)
		db.Labels, db.NodeSelector = map[string]string{"app": "db"}, map[string]string{scheduling.LabelHostname: "b"}
		s.Pod("worker-1", "a", 100, 256).Affinity = []scheduling.PodAffinityTerm{
			{TopologyKey: scheduling.LabelZone, Selector: &scheduling.Selector{MatchLabels: db.Labels}},
		}
	})

	assert.ErrorContains(t, s.planner(t).Validate(t.Context(), s.cluster(), ofB), "would depend on which other commands run first")
}

// With web-b beside web-x, cache-a could no longer go to x. That it unbalances its workload there does not stop it.
func TestARunningMoveKeepsItsHardRulesThoughItBreaksAPreference(t *testing.T) {
	for _, zoneOfX := range []string{"zone-a", "zone-b"} {
		s := newScene()
		s.noLaunches()
		s.options.Placement = consolidation.PlacementExact // no replay catches it
		s.Node("a", "default", "small")
		s.Node("b", "default", "small", zoneOfX)
		s.spare("x", "large", zoneOfX)
		s.Pod("web-b", "b", 200, 256)
		s.Pod("web-x", "x", 200, 256)
		for _, node := range []string{"a", "x"} {
			s.Pod("cache-"+node, node, 200, 256).Spread = []scheduling.SpreadConstraint{
				{TopologyKey: scheduling.LabelHostname, MaxSkew: 1, Selector: &scheduling.Selector{MatchLabels: map[string]string{"app": "web"}}},
			}
		}
		s.running(consolidation.Command{
			ID: "z", Method: consolidation.MethodSingleNode, Nodes: []string{"a"}, Targets: []consolidation.Target{{Node: "a"}},
			Moves: []consolidation.Move{{Pod: "default/cache-a", From: "a", To: "x"}},
		})

		plan := s.plan(t)

		assert.Empty(t, plan.Commands, zoneOfX)
		b, _ := lo.Find(plan.Kept, func(k consolidation.Kept) bool { return k.Node == "b" })
		assert.Equal(t, consolidation.CodeDeferred, b.Code, zoneOfX)
	}
}

// web-a unbalances its workload unless web-b leaves zone-b first. So the drift of d, which undoes that, is not to blame.
func TestACommandIsNotHeldUpForABalanceThatARunningMoveCanBreakWithoutIt(t *testing.T) {
	s := newScene()
	s.noLaunches()
	s.options.Placement = consolidation.PlacementExact
	for node, zone := range map[string]string{"a": "zone-a", "d": "zone-a", "b": "zone-b", "c": "zone-b"} {
		s.Node(node, "default", "small", zone)
		s.Pod("web-"+node, node, 200, 256)
	}
	s.Claim("d").Drifted = true
	s.spare("x", "large", "zone-b")
	s.spare("y", "large", "zone-c")
	moving := func(id string, method consolidation.Method, from, to string) consolidation.Command {
		return consolidation.Command{
			ID: id, Method: method, Nodes: []string{from}, Moves: []consolidation.Move{{Pod: "default/web-" + from, From: from, To: to}},
		}
	}
	s.running(moving("1", consolidation.MethodSingleNode, "a", "x"), moving("2", consolidation.MethodDrift, "b", "y"))

	assert.NoError(t, s.planner(t).Validate(t.Context(), s.cluster(), moving("3", consolidation.MethodDrift, "d", "x")))
}

// A waiting pod seems to take x, so that web-a would go to y. But web-a may get there first, and then db-b cannot go to zone-b.
func TestARunningMoveCountsAsPlannedToo(t *testing.T) {
	s := newScene()
	s.noLaunches()
	s.options.Placement = consolidation.PlacementExact
	s.Node("a", "default", "small")
	s.Node("b", "default", "small", "zone-c")
	s.spare("x", "small", "zone-b")
	s.spare("y", "small")
	s.spare("z", "small", "zone-b")
	s.Pod("cache-z", "z", 1000, 256)
	s.Pod("web-a", "a", 1500, 256)
	s.Pod("job-1", "", 1500, 256).NominatedNodeName = "x"
	db := s.Pod("db-b", "b", 800, 256)
	db.AntiAffinity = []scheduling.PodAffinityTerm{{TopologyKey: scheduling.LabelZone, Selector: &scheduling.Selector{MatchLabels: map[string]string{"app": "web"}}}}
	s.running(consolidation.Command{
		ID: "1", Method: consolidation.MethodSingleNode, Nodes: []string{"a"}, Moves: []consolidation.Move{{Pod: "default/web-a", From: "a", To: "x"}},
	})

	assert.Empty(t, s.plan(t).Commands)
}

// The spread lets web-a into zone-a as soon as web-b has left it, and then web-b cannot come back.
func TestARunningMoveToAReplacementCountsAsPlannedToo(t *testing.T) {
	s := newScene()
	s.options.Placement = consolidation.PlacementExact
	s.require(scheduling.LabelZone, scheduling.In, "zone-a")
	s.spare("x", "small", "zone-b")
	s.Pod("db-1", "x", 1000, 256)
	for _, node := range []string{"a", "b"} {
		s.Node(node, "default", "large")
		p := s.Pod("web-"+node, node, 800, 256)
		p.Spread, p.Owner.Kind, p.Terminating = spreadOver(scheduling.LabelZone, "web"), scheduling.KindStatefulSet, node == "a"
	}
	s.running(consolidation.Command{
		ID: "1", Method: consolidation.MethodSingleNode, Nodes: []string{"a"}, Moves: []consolidation.Move{{Pod: "default/web-a", From: "a", To: "new"}},
		Replacements: []consolidation.Replacement{{
			Name: "new", NodePool: "default", InstanceTypes: []string{"small"}, Zones: []string{"zone-a"}, MaxPrice: 0.10,
			CapacityTypes: []cloudprovider.CapacityType{cloudprovider.OnDemand},
			Cheapest:      consolidation.Launch{InstanceType: "small", Zone: "zone-a", CapacityType: cloudprovider.OnDemand, Price: 0.10},
		}},
	})

	assert.Empty(t, s.plan(t).Commands)
}

// The starting node will use up the reservation, so that a then costs its list price.
func TestASavingCountsOnANodeThatIsStarting(t *testing.T) {
	s := newOversized()
	s.starting("x", "default", s.large)
	s.edit(func(c *consolidation.Cluster) {
		c.Catalog.Commitments = []cloudprovider.Commitment{{Name: "reserved", Count: 1, InstanceType: "large", Rate: 0.5}}
	})

	assert.InDelta(t, 0.30, s.command(t).Savings, 1e-9)
}
