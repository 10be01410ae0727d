package consolidation_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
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

func TestRunningCommandsHoldWhatTheyNeed(t *testing.T) {
	drains := func(node, to string, replacements ...consolidation.Replacement) consolidation.Command {
		return consolidation.Command{
			ID: "busy", Method: consolidation.MethodSingleNode, Nodes: []string{node}, Replacements: replacements,
			Moves: []consolidation.Move{{Pod: "default/" + node + "-1", From: node, To: to}},
		}
	}
	launch := consolidation.Replacement{
		Name: "new", NodePool: "default", InstanceTypes: []string{"small", "large"}, Zones: []string{"zone-a"},
		CapacityTypes: []cloudprovider.CapacityType{cloudprovider.OnDemand},
		Cheapest:      consolidation.Launch{InstanceType: "small", Zone: "zone-a", CapacityType: cloudprovider.OnDemand},
	}
	start := func() *scene {
		s := newOversized()
		s.loaded("b", "default", "medium", 1500)
		return s
	}
	play(t, start, []variant{
		{"their destinations", func(s *scene) { s.running(drains("b", "a")) }, "a: Nominated; b: Deleting | running command busy"},
		{"their room there", func(s *scene) { s.spare("x", "small"); s.running(drains("b", "x")) }, downsized + "; b: Deleting"},
		{"and no more", func(s *scene) { s.spare("x", "medium"); s.running(drains("b", "x")) }, "single-node a => x; b: Deleting"},
		{"a launch that is not up receives nothing", func(s *scene) {
			s.web.Requests[scheduling.CPU] = 100
			s.running(drains("b", "new", launch))
		}, downsized + "; b: Deleting"},
		{"it counts against limits at its largest", func(s *scene) {
			s.pool.Limits = scheduling.Resources{scheduling.CPU: 19 * scheduling.Core}
			s.running(drains("b", "new", launch))
		}, "a: PoolLimit; b: Deleting | at 20"},
		{"and once launched, at what it is", func(s *scene) {
			s.pool.Limits = scheduling.Resources{scheduling.CPU: 14 * scheduling.Core}
			s.running(drains("b", "new", launch))
			s.starting("new", "default", s.small)
		}, downsized + "; b: Deleting"},
		{"not a node that has only taken a target's name", func(s *scene) {
			s.edit(func(c *consolidation.Cluster) { c.Nodes, c.Pods = c.Nodes[:1], c.Pods[:1] })
			s.running(consolidation.Command{ID: "old", Nodes: []string{"a"}, Targets: []consolidation.Target{{Node: "a", UID: "former"}}})
		}, downsized},
	})
}

func TestALeftoverLaunchDoesNotBlockItsCommand(t *testing.T) {
	s := newOversized()
	abandoned := s.replacement(t).Name
	s.starting(abandoned, "default", s.small).Deleting = true

	assert.NotEqual(t, abandoned, s.replacement(t).Name)
}
