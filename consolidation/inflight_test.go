package consolidation_test

import (
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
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
