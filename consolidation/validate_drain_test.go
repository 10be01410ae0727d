package consolidation_test

import (
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
	"github.com/stretchr/testify/require"
)

func TestADrainCountsOnlyOnWhatHasCome(t *testing.T) {
	replacement := func(change func(*scheduling.Node)) func(*scene) {
		return func(s *scene) { s.edit(func(c *consolidation.Cluster) { change(&c.Nodes[1]) }) }
	}
	revalidateBy(t, (*consolidation.Planner).ValidateDrain, newOversized, []verdict{
		{"a replacement that is up", begun("small", true, asItIs), ""},
		{"not one that has not been launched", begun("", false, asItIs), "NotInitialized | is not there yet"},
		{"nor one that is starting", begun("small", false, asItIs), "NotInitialized"},
		{"even if its pods have found other room", begun("small", false, func(s *scene) { s.spare("x", "large") }), "NotInitialized"},
		{"nor one that has failed", begun("small", true, replacement(func(n *scheduling.Node) { n.NotReady = true })), "NotReady"},
		{"nor one that came with a taint", begun("small", true, replacement(func(n *scheduling.Node) { n.Taints = noSchedule("gpu") })), "Stale | default/web-1"},
		{"nor one that came too small", begun("small", true, replacement(func(n *scheduling.Node) {
			n.Allocatable = scheduling.Resources{scheduling.CPU: 999, scheduling.Memory: 8 * scheduling.GiB, scheduling.Pods: 110}
		})), "Stale | as it has come"},
	})
}

func TestADrainLeavesAWaitingPodTheRoomThatIsReady(t *testing.T) {
	s := newOversized()
	s.spare("x", "small")
	cmd := s.command(t)
	s.running(cmd)
	s.a.Taints = noSchedule(nodepool.TaintDisrupted)
	s.Pod("job-1", "", 1500, 1)
	s.starting("new", "default", s.small)

	require.NoError(t, s.planner(t).Validate(t.Context(), s.cluster(), cmd), "job-1 will have the new node")
	require.ErrorContains(t, s.planner(t).ValidateDrain(t.Context(), s.cluster(), cmd), "Unschedulable")
}

func TestADrainIsWorthWhatItWasWhicheverLaunchHasCome(t *testing.T) {
	priced := func() *scene { s := newOversized(); s.options.Brakes.EvictionPrice = lo.ToPtr(0.25); return s }
	revalidateBy(t, (*consolidation.Planner).ValidateDrain, priced, []verdict{
		{"the dearest that it listed", begun("medium", true, asItIs), ""},
		{"but not at a price that has risen since", begun("medium", true, func(s *scene) { reprice(s.medium, 0.30) }), "EvictionPrice"},
	})
}

func TestABufferLeavesAReplacementToItsPods(t *testing.T) {
	buffered := func() *scene {
		s := newOversized()
		onSmall := &scheduling.Pod{Requests: scheduling.Resources{scheduling.CPU: 1500}, NodeSelector: map[string]string{scheduling.LabelInstanceType: "small"}}
		s.edit(func(c *consolidation.Cluster) {
			c.CapacityBuffers = []scheduling.CapacityBuffer{{Namespace: "default", Name: "spare", Replicas: 1, Template: onSmall}}
		})
		return s
	}
	revalidateBy(t, (*consolidation.Planner).ValidateDrain, buffered, []verdict{{"though it fits nowhere else", begun("small", true, asItIs), ""}})
}

func TestADrainWaitsForAGroupsNode(t *testing.T) {
	comes := func(s *scene, cmd *consolidation.Command, pool string) *scheduling.Node {
		s.running(*cmd)
		n := s.Node("ip-1", pool, "small")
		n.Created = s.Now.Add(time.Minute)
		return n
	}
	revalidateBy(t, (*consolidation.Planner).ValidateDrain, newGroup, []verdict{
		{"to lose its startup taint", func(s *scene, cmd *consolidation.Command) {
			s.pool.Template.StartupTaints = noSchedule("example.com/starting")
			comes(s, cmd, "default").Taints = s.pool.Template.StartupTaints
		}, "NotInitialized"},
	})
	emptyGroup := func() *scene {
		s := newOversized()
		s.noLaunches()
		group := s.Pool("group")
		group.Group = &nodepool.Group{AnyType: true}
		return s
	}
	revalidateBy(t, (*consolidation.Planner).ValidateDrain, emptyGroup, []verdict{
		{"and knows the first that it has", func(s *scene, cmd *consolidation.Command) { comes(s, cmd, "group") }, ""},
	})
}

func TestAGroupsNewNodesGoFirstToTheCommandWithLeastChoice(t *testing.T) {
	s := newGroup()
	s.options.Placement = consolidation.PlacementExact
	s.loaded("b", "default", "large", 3500)
	replace := func(node, pod string, types ...string) consolidation.Command {
		cmd := deletion(node, consolidation.Move{Pod: pod, From: node, To: "for-" + node})
		cmd.Replacements = []consolidation.Replacement{{Name: "for-" + node, NodePool: "default", InstanceTypes: types, After: s.Now.Add(-time.Hour)}}
		return cmd
	}
	fussy := replace("b", "default/b-1", "medium")
	s.running(replace("a", "default/web-1", "small", "medium"), fussy)
	s.Node("ip-1", "default", "medium").Created, s.Node("ip-2", "default", "small").Created = s.Now, s.Now

	require.NoError(t, s.planner(t).ValidateDrain(t.Context(), s.cluster(), fussy))
}

func TestADrainDoesNotLetAnotherCountOnANodeThatHasNotCome(t *testing.T) {
	s := newScene()
	s.loaded("a", "default", "large", 1500)
	s.loaded("b", "default", "large", 1500)
	s.spare("x", "small")
	s.starting("new", "default", s.small)
	s.running(deletion("a", consolidation.Move{Pod: "default/a-1", From: "a", To: "x"}), deletion("b"))

	require.NoError(t, s.planner(t).Validate(t.Context(), s.cluster(), s.cluster().InFlight[0]))
	require.ErrorContains(t, s.planner(t).ValidateDrain(t.Context(), s.cluster(), s.cluster().InFlight[0]), "Unschedulable")
}

func TestADrainIsTriedWithTheOthers(t *testing.T) {
	drain := func(s *scene, node string) error {
		return s.planner(t).ValidateDrain(t.Context(), s.cluster(), deletion(node))
	}

	s := newScene() // b-1 can take x before a-1, which fits nowhere else
	s.loaded("a", "default", "large", 3500)
	s.loaded("b", "default", "large", 1000)
	s.spare("x", "medium")
	s.spare("y", "small")
	s.Pod("db-1", "y", 900, 4096)
	s.running(deletion("a"), deletion("b"))
	require.ErrorContains(t, drain(s, "b"), "Stranding")

	s = newTight() // a strands a pod whatever c does
	s.Node("c", "default", "small")
	s.Pod("job-1", "c", 1, 1)
	s.running(deletion("a"), deletion("c"))
	require.NoError(t, drain(s, "c"))
}
