package consolidation_test

import (
	"context"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// confirm returns what ConfirmDrains makes of the commands, and its code for each: "" for a yes.
func (s *scene) confirm(t *testing.T, commands ...consolidation.Command) ([]consolidation.Command, []consolidation.Code) {
	t.Helper()
	confirmed, refusals, err := s.planner(t).ConfirmDrains(t.Context(), s.cluster(), commands)
	require.NoError(t, err)
	return confirmed, lo.Map(refusals, func(r *consolidation.RefusalError, _ int) consolidation.Code { return lo.FromPtr(r).Code })
}

func move(pod, from, to string) consolidation.Move {
	return consolidation.Move{Pod: "default/" + pod, From: from, To: to}
}

func TestAConfirmedDrainHasThePodsAndThePriceOfNow(t *testing.T) {
	s := newOversized()
	cmd := s.command(t)
	name := cmd.Replacements[0].Name
	begun("medium", true, func(s *scene) { s.web.Name = "web-9" })(s, &cmd)

	confirmed, codes := s.confirm(t, cmd)

	require.Equal(t, []consolidation.Code{""}, codes)
	want := cmd
	want.Moves, want.Savings = []consolidation.Move{move("web-9", "a", name)}, 0.20
	assert.Equal(t, want, confirmed[0])
	assert.Equal(t, []consolidation.Move{move("web-1", "a", name)}, cmd.Moves, "the argument is unchanged")
	assert.Equal(t, 0.30, cmd.Savings)
}

func TestAConfirmedDrainListsTheExpendablePodsOfNow(t *testing.T) {
	s := newGroup()
	s.spare("x", "large")
	s.Pod("filler-2", "a", 100, 1).Priority = -100
	cmd := deletion("a")
	cmd.Unplaced = []string{"default/filler-1"}
	s.running(cmd)

	confirmed, codes := s.confirm(t, cmd)

	require.Equal(t, []consolidation.Code{""}, codes)
	assert.Equal(t, []string{"default/filler-2"}, confirmed[0].Unplaced)
}

func TestARefusedDrainComesBackAsItWas(t *testing.T) {
	s := newOversized()
	waiting := s.command(t)
	begun("small", false, asItIs)(s, &waiting)
	s.web.Name = "web-9"
	s.loaded("b", "default", "medium", 100)
	s.spare("x", "large")
	s.running(deletion("b"))

	confirmed, codes := s.confirm(t, waiting, deletion("b"))

	require.Equal(t, []consolidation.Code{consolidation.CodeNotInitialized, ""}, codes)
	assert.Equal(t, waiting, confirmed[0])
	assert.Equal(t, []consolidation.Move{move("b-1", "b", "x")}, confirmed[1].Moves)
	assert.Equal(t, 0.20, confirmed[1].Savings)
}

func TestConfirmedDrainsShareTheRoom(t *testing.T) {
	s := newScene()
	s.options.Placement = consolidation.PlacementExact
	s.spare("x", "small")
	s.spare("y", "small")
	commands := lo.Map([]string{"a", "b", "c"}, func(node string, _ int) consolidation.Command {
		s.loaded(node, "default", "large", 1500)
		return deletion(node, move(node+"-1", node, "x"))
	})
	s.running(commands...)

	confirmed, codes := s.confirm(t, commands...)

	require.Equal(t, []consolidation.Code{"", "", consolidation.CodeUnschedulable}, codes)
	assert.Equal(t, []consolidation.Move{move("a-1", "a", "x")}, confirmed[0].Moves)
	assert.Equal(t, []consolidation.Move{move("b-1", "b", "y")}, confirmed[1].Moves)
}

func TestConfirmDrainsSaysWhenItCannotTell(t *testing.T) {
	s := newOversized()
	ended, cancel := context.WithCancel(t.Context())
	cancel()

	_, _, err := s.planner(t).ConfirmDrains(ended, s.cluster(), []consolidation.Command{deletion("a")})
	assert.ErrorIs(t, err, context.Canceled)

	_, _, err = s.planner(t).ConfirmDrains(t.Context(), s.cluster(), []consolidation.Command{deletion("a"), deletion("a")})
	assert.EqualError(t, err, `commands[1].id: "a" is used twice`)

	confirmed, _ := s.confirm(t)
	assert.Empty(t, confirmed)
}

func TestAReplacementIsTheNodeThatItNames(t *testing.T) {
	comes := func(named string) func(*scene, *consolidation.Command) {
		return func(s *scene, cmd *consolidation.Command) {
			cmd.Replacements[0].Node = named
			s.running(*cmd)
			s.Node("ip-1", "default", "small").Created = s.Now.Add(time.Minute)
		}
	}
	revalidateBy(t, (*consolidation.Planner).ValidateDrain, newOversized, []verdict{
		{"whatever that is called", comes("ip-1"), ""},
		{"and no stranger", comes(""), "NotInitialized"},
	})
	revalidateBy(t, (*consolidation.Planner).ValidateDrain, newGroup, []verdict{
		{"in a group, a new node if it names none", comes(""), ""},
		{"but not in place of the one that it names", comes("ip-2"), "NotInitialized"},
	})
}

func TestAGroupsNewNodeStandsForTheReplacementOfItsZone(t *testing.T) {
	s := newGroup()
	s.a.Labels[scheduling.LabelZone], s.web.NodeSelector = "zone-b", map[string]string{scheduling.LabelZone: "zone-b"}
	cmd := s.command(t)
	require.Equal(t, []string{"zone-b"}, cmd.Replacements[0].Zones)
	s.running(cmd)
	s.Node("ip-1", "default", "small", "zone-a").Created = s.Now.Add(time.Minute)
	s.Node("ip-2", "default", "small", "zone-b").Created = s.Now.Add(time.Minute)

	plan, err := s.planner(t).Plan(t.Context(), s.cluster())

	require.NoError(t, err)
	assert.Equal(t, "empty ip-1; a: Deleting; ip-2: Nominated", outline(plan))
}

func TestAPlanSparesTheNodeThatAReplacementNames(t *testing.T) {
	s := newOversized()
	cmd := s.command(t)
	cmd.Replacements[0].Node = s.Node("ip-1", "default", "small").Name
	s.running(cmd)

	plan, err := s.planner(t).Plan(t.Context(), s.cluster())

	require.NoError(t, err)
	assert.Equal(t, "a: Deleting; ip-1: Nominated", outline(plan))
}

func TestApplyMovesPodsToTheNodeThatAReplacementNames(t *testing.T) {
	s := newOversized()
	cmd := s.command(t)
	cmd.Replacements[0].Node = s.Node("ip-1", "default", "small").Name

	after, err := s.cluster().Apply(cmd)

	require.NoError(t, err)
	require.Len(t, after.Nodes, 1)
	assert.Equal(t, "ip-1", after.Pods[0].NodeName)
}

func TestConsolidateAfterClosesNoDestinationOfACommandInFlight(t *testing.T) {
	s := newOversized()
	s.Pool("calm").Disruption.ConsolidateAfter = time.Hour
	s.Node("x", "calm", "large").Created = s.Now.Add(-time.Minute)
	cmd := deletion("a", move("web-1", "a", "x"))
	assert.Equal(t, []consolidation.Code{consolidation.CodeUnschedulable}, s.codes(t, cmd), "before it has begun")

	s.running(cmd)

	assert.Equal(t, []consolidation.Code{""}, s.codes(t, cmd))
	assert.NoError(t, s.planner(t).ValidateDrain(t.Context(), s.cluster(), cmd))
}

func TestANodeThatDovetailDrainsIsOnItsWayOut(t *testing.T) {
	for _, key := range []string{nodepool.TaintDraining, nodepool.TaintDrainingStatus} {
		t.Run(key, func(t *testing.T) {
			s := newScene()
			s.budgets(nodepool.Budget{Nodes: "1"})
			s.Node("a", "default", "large").Taints = []scheduling.Taint{{Key: key, Effect: scheduling.NoSchedule}}
			s.Node("b", "default", "small")
			assert.Equal(t, "a: Deleting; b: Budget", outline(s.plan(t)))

			cluster := s.cluster()
			cluster.Catalog.Commitments = []cloudprovider.Commitment{{Name: "reserved", Count: 1, InstanceType: "large", Rate: 0.5}}
			assert.Equal(t, []consolidation.CommitmentUse{{Name: "reserved", Idle: 0.20}}, cluster.Bill().Commitments, "it leaves its share to others")
		})
	}
}
