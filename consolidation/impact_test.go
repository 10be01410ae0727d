package consolidation_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

func TestACommandSaysWhatItsDrainCosts(t *testing.T) {
	s := newOversized()
	s.spare("x", "small")
	s.Pod("api-1", "a", 100, 1)
	s.Pod("api-2", "x", 100, 1)
	s.Pod("job-1", "a", 100, 1)
	s.Pod("job-2", "x", 100, 1).Unready = true
	for _, name := range []string{"db-1", "db-2", "db-3"} {
		s.Pod(name, "a", 100, 1)
	}
	s.PDB("db", "1")
	s.PDB("api", "1")

	cmd := s.command(t)

	assert.Equal(t, []string{"default/ReplicaSet/job", "default/ReplicaSet/web"}, cmd.Outages, "api has a replica on x, and db's budget keeps one up")
	assert.Equal(t, []consolidation.Pacing{{PodDisruptionBudget: "default/db", Pods: 3, Allowed: 1}}, cmd.PacedBy)
}

func TestOutagesCanBeForbidden(t *testing.T) {
	start := func() *scene {
		s := newOversized()
		s.options.ForbidOutages = true
		return s
	}
	secondNode := func(s *scene) {
		s.pool.Disruption.Policy, s.a.Cordoned = nodepool.WhenCheaper, true
		s.Node("b", "default", "large").Cordoned = true
		s.Pod("web-2", "b", 1000, 1)
	}
	play(t, start, []variant{
		{"an only replica keeps its node", asItIs, "a: Outage | default/ReplicaSet/web"},
		{"a second one elsewhere frees it", func(s *scene) { s.spare("x", "small"); s.Pod("web-2", "x", 2000, 1) }, downsized},
		{"so does a PDB that paces two", func(s *scene) { s.Pod("web-2", "a", 1, 1); s.PDB("web", "1") }, downsized},
		{"a pod that is not ready loses nothing", func(s *scene) { s.web.Unready = true }, downsized},
		{"two commands do not take one replica each", secondNode, downsized + "; b: Outage"},
		{"nor does one with a running one", func(s *scene) {
			secondNode(s)
			s.running(consolidation.Command{Method: consolidation.MethodDrift, Nodes: []string{"b"}})
		}, "a: Outage; b: Deleting"},
		{"unless a PDB paces them", func(s *scene) {
			secondNode(s)
			s.PDB("web", "1")
			s.running(consolidation.Command{Method: consolidation.MethodDrift, Nodes: []string{"b"}})
		}, downsized + "; b: Deleting"},
		{"drift goes ahead", func(s *scene) { s.Claim("a").Drifted = true }, "drift a -> small"},
	})
}

// newTight can delete a only if its large pod gets x, and its small one y. kube-scheduler
// gives the small one to x, the emptier, if that pod comes back first.
func newTight() *scene {
	s := newScene()
	s.noLaunches()
	s.loaded("a", "default", "large", 3500, 1000)
	s.spare("x", "medium")
	s.spare("y", "small")
	s.Pod("db-1", "y", 900, 4096)
	return s
}

func TestACommandMustSurviveTheSchedulersOwnChoices(t *testing.T) {
	play(t, newTight, []variant{
		{"one that could strand a pod is refused", asItIs, "a: Stranding | default/a-1"},
		{"or repaired with more room", func(s *scene) { s.pool.NotReady = false }, "single-node a -> medium => x"},
		{"exact placement needs none", func(s *scene) { s.options.Placement = consolidation.PlacementExact }, "single-node a => x y"},
		{"nor a scheduler that fills the fullest", func(s *scene) { s.options.Scoring = consolidation.MostAllocated }, "single-node a => x y"},
	})
}

func TestAReplacementStaysOutOfAZoneWhereItWouldLureAnotherPod(t *testing.T) {
	s := newScene()
	s.options.Search = consolidation.Prefix()
	soldOut(s.medium)
	s.Node("a", "default", "large", "zone-b")
	s.spare("x", "small", "zone-b")
	s.Pod("big-1", "a", 1500, 1)
	s.Pod("zonal-1", "a", 1000, 1).NodeSelector = map[string]string{scheduling.LabelZone: "zone-b"}
	s.Pod("db-1", "x", 1000, 1)

	assert.NotContains(t, s.replacement(t).Zones, "zone-b", "there zonal-1 could take the room of big-1")
}

func TestMovesPredictTheSchedulersScores(t *testing.T) {
	start := func() *scene {
		s := newOversized()
		s.spare("empty", "medium")
		s.spare("full", "medium", "zone-b")
		s.Pod("db-1", "full", 2000, 8192)
		return s
	}
	const toFull = "single-node a => full"
	play(t, start, []variant{
		{"the emptiest node", asItIs, "single-node a => empty"},
		{"or the fullest", func(s *scene) { s.options.Scoring = consolidation.MostAllocated }, toFull},
		{"a preferred node", func(s *scene) {
			s.web.NodePreferences = []scheduling.NodePreference{{Weight: 1, Term: nodesWith(scheduling.LabelZone, "zone-b")[0]}}
		}, toFull},
		{"a preferred neighbour", func(s *scene) {
			s.web.Affinity = affinityTerm(scheduling.LabelHostname, "db")
			s.web.Affinity[0].Weight = 1
		}, toFull},
		{"away from PreferNoSchedule", func(s *scene) {
			s.edit(func(c *consolidation.Cluster) {
				c.Nodes[1].Taints = []scheduling.Taint{{Key: "busy", Effect: scheduling.PreferNoSchedule}}
			})
		}, toFull},
		{"away from its siblings", func(s *scene) { s.Pod("web-2", "empty", 1, 1); s.Pod("web-3", "empty", 1, 1) }, toFull},
	})

	s := start()
	assert.True(t, s.command(t).MovesPredicted)
	s.options.Placement = consolidation.PlacementExact
	assert.False(t, s.command(t).MovesPredicted)
}

// The prediction for a sends db-1 to z, which breaks the spread of b's web-1 there.
func TestAPredictionThatFailsIsDroppedWhole(t *testing.T) {
	s := newScene()
	s.noLaunches()
	s.options.Search, s.pool.Disruption.Policy = consolidation.Prefix(), nodepool.WhenCheaper
	s.Node("a", "default", "large").Cordoned = true
	s.Node("b", "default", "medium").Cordoned = true
	s.spare("y", "small", "zone-b")
	s.spare("z", "large", "zone-c")
	s.Pod("job-1", "y", 1000, 1)
	s.Pod("db-1", "a", 1000, 1).Owner = scheduling.Owner{Kind: "Job", Name: "db"} // which the default spread leaves alone
	s.Pod("db-2", "b", 1500, 1)
	s.Pod("web-1", "b", 100, 1).Spread = append(spreadOver(scheduling.LabelZone, "web"), spreadOver(scheduling.LabelHostname, "db")...)

	assert.Equal(t, "single-node a => y; single-node b => z", outline(s.plan(t)))
}
