package consolidation_test

import (
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// newStatic has a static pool of two: a runs two pods, and b one. The unmanaged x has room for them.
func newStatic() *scene {
	s := newScene()
	s.pool.Replicas = lo.ToPtr(2)
	s.a = s.loaded("a", "default", "medium", 1500, 1500)
	s.Node("b", "default", "medium", "zone-b")
	s.web = s.Pod("web-1", "b", 3000, 1)
	s.spare("x", "large")
	return s
}

func scaledTo(replicas int, given func(*scene)) func(*scene) {
	return func(s *scene) { s.pool.Replicas = &replicas; given(s) }
}

func TestAStaticPoolLaunchesWhatItLacks(t *testing.T) {
	const both, launch = "a: StaticPool; b: StaticPool", "static -> small; "
	play(t, newStatic, []variant{
		{"nothing at its count, however idle", asItIs, both},
		{"the difference", scaledTo(4, asItIs), launch + launch + both},
		{"whatever its budgets", scaledTo(3, func(s *scene) { s.budgets(nodepool.Budget{Nodes: "0"}) }), launch + both},
		{"counting starting nodes", scaledTo(4, func(s *scene) { s.starting("new", "default", s.small) }), launch + both},
		{"but not deleting ones", func(s *scene) { s.a.Deleting = true }, launch + "a: Deleting; b: StaticPool"},
		{"within its limit", scaledTo(5, func(s *scene) { s.pool.Limits = scheduling.Resources{nodepool.Nodes: 3} }), launch + both + " | lacks 2 nodes"},
		{"unless it is not ready", scaledTo(3, (*scene).noLaunches), both},
		{"or no type suits it", scaledTo(3, func(s *scene) { soldOut(s.small); soldOut(s.medium); soldOut(s.large) }), both + " | no available instance type"},
		{"consolidation settings are ignored with a warning", scaledTo(3, func(s *scene) {
			s.pool.Disruption.Policy, s.pool.Disruption.ConsolidateAfter = nodepool.WhenEmpty, time.Hour
		}), launch + both + " | spec.disruption.consolidateAfter"},
	})
}

func TestStaticLaunchesFillTheEmptiestZones(t *testing.T) {
	s := newStatic()
	s.pool.Replicas = lo.ToPtr(6)

	commands := s.plan(t).Commands

	zones := lo.Map(commands, func(cmd consolidation.Command, _ int) []string { return cmd.Replacements[0].Zones })
	assert.Equal(t, [][]string{{"zone-c"}, {"zone-a"}, {"zone-b"}, {"zone-c"}}, zones)
	s.running(commands...)
	assert.Empty(t, s.plan(t).Commands, "planning twice launches once")
}

func TestAStaticPoolShedsWhatIsCheapestToLose(t *testing.T) {
	const aGoes, bGoes = "static a => x; b: StaticPool", "static b => x; a: StaticPool"
	play(t, newStatic, []variant{
		{"first a claim that never launched", func(s *scene) {
			s.starting("new", "default", s.small).ProviderID = ""
			s.web.Phase = scheduling.Succeeded
		}, "static new; a: StaticPool; b: StaticPool"},
		{"then an empty node", func(s *scene) { s.Node("c", "default", "large") }, "static c; a: StaticPool; b: StaticPool"},
		{"then the one with fewer pods", scaledTo(1, asItIs), bGoes},
		{"or with little of its life left", scaledTo(1, func(s *scene) { s.Claim("a").ExpireAfter = 30 * time.Hour }), aGoes},
		{"do-not-disrupt goes last", scaledTo(1, func(s *scene) { s.web.Annotations[nodepool.AnnotationDoNotDisrupt] = "true" }), "static a => x; b: DoNotDisrupt"},
		{"but goes", scaledTo(0, func(s *scene) { s.web.Annotations[nodepool.AnnotationDoNotDisrupt] = "true" }), "static a => x; static b => x"},
		{"whatever its budgets", scaledTo(1, func(s *scene) { s.budgets(nodepool.Budget{Nodes: "0"}) }), bGoes},
		{"a node that is deleting is shed already", scaledTo(1, func(s *scene) { s.a.Deleting = true }), "a: Deleting; b: StaticPool"},
	})
}

func TestAScaleDownListsThePodsThatFitNowhere(t *testing.T) {
	s := newStatic()
	s.pool.Replicas, s.web.NodeSelector = lo.ToPtr(1), map[string]string{scheduling.LabelZone: "zone-b"}

	cmd := s.command(t)

	assert.Equal(t, []string{"default/web-1"}, cmd.Unplaced)
	assert.Empty(t, cmd.Moves)
	assert.Equal(t, nodepool.ReasonReplicas, cmd.Reason)
}

func TestAPodThatAScaleDownStrandsHoldsTheNodesItCouldUse(t *testing.T) {
	s := newScene()
	s.Pool("fixed").Replicas = lo.ToPtr(0)
	s.loaded("a", "fixed", "large", 7500)
	s.loaded("b", "default", "large", 1000)

	assert.Equal(t, "static a; b: Nominated", outline(s.plan(t)))
}

func TestAStaticPoolReplacesDriftedNodesOneForOne(t *testing.T) {
	drifted := func(given func(*scene)) func(*scene) {
		return func(s *scene) { s.Claim("b").Drifted = true; given(s) }
	}
	play(t, newStatic, []variant{
		{"even if the pods fit elsewhere", drifted(asItIs), "drift b -> small => x; a: StaticPool"},
		{"from its own pool", drifted(func(s *scene) { s.Pool("heavy").Weight = 100 }), "drift b -> small => x; a: StaticPool"},
		{"within budget", drifted(func(s *scene) { s.budgets(nodepool.Budget{Nodes: "0"}) }), "a: StaticPool; b: Budget"},
		{"once it has shrunk", drifted(scaledTo(1, func(s *scene) { s.Claim("a").Drifted = true })), "static b => x; a: StaticPool"},
		{"given a free slot", drifted(func(s *scene) { s.pool.Limits = scheduling.Resources{nodepool.Nodes: 2} }), "a: StaticPool; b: PoolLimit"},
	})
}

func TestAStaticPoolThatIsBeingDeletedIsNotScaled(t *testing.T) {
	play(t, newOversized, []variant{
		{"down", func(s *scene) { s.pool.Replicas, s.pool.Deleting = lo.ToPtr(0), true }, "a: StaticPool"},
		{"or up", func(s *scene) { s.pool.Replicas, s.pool.Deleting = lo.ToPtr(2), true }, "a: StaticPool"},
		{"and its nodes receive nothing", func(s *scene) {
			going := s.Pool("going")
			going.Replicas, going.Deleting = lo.ToPtr(1), true
			s.Node("b", "going", "large")
		}, downsized + "; b: StaticPool"},
	})
}
