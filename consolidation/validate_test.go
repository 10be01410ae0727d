package consolidation_test

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// A verdict plans a scene's one command, changes the scene or the command, and says what Validate
// must then answer: "" for a yes, else the code, and after " | " words of the error.
type verdict struct {
	name  string
	since func(*scene, *consolidation.Command)
	want  string
}

func revalidate(t *testing.T, start func() *scene, verdicts []verdict) {
	t.Helper()
	revalidateBy(t, (*consolidation.Planner).Validate, start, verdicts)
}

type validator func(*consolidation.Planner, context.Context, consolidation.Cluster, consolidation.Command) error

func revalidateBy(t *testing.T, validate validator, start func() *scene, verdicts []verdict) {
	t.Helper()
	for _, v := range verdicts {
		t.Run(v.name, func(t *testing.T) {
			s := start()
			cmd := s.command(t)
			v.since(s, &cmd)

			err := validate(s.planner(t), t.Context(), s.cluster(), cmd)

			code, words, _ := strings.Cut(v.want, " | ")
			if code == "" {
				require.NoError(t, err)
				return
			}
			var refusal *consolidation.RefusalError
			require.ErrorAs(t, err, &refusal)
			assert.EqualValues(t, code, refusal.Code, err)
			assert.Contains(t, err.Error(), words)
		})
	}
}

func then(change func(*scene)) func(*scene, *consolidation.Command) {
	return func(s *scene, _ *consolidation.Command) { change(s) }
}

// begun puts the command in flight, with a tainted, and with its replacement as a claim or a node of the type.
func begun(instanceType string, up bool, change func(*scene)) func(*scene, *consolidation.Command) {
	return func(s *scene, cmd *consolidation.Command) {
		s.running(*cmd)
		s.a.Taints = noSchedule(nodepool.TaintDisrupted)
		if name := cmd.Replacements[0].Name; up {
			s.Node(name, "default", instanceType)
		} else if instanceType != "" {
			s.starting(name, "default", map[string]*cloudprovider.InstanceType{"small": s.small, "medium": s.medium}[instanceType])
		}
		change(s)
	}
}

func TestValidateAcceptsWhatIsStillSound(t *testing.T) {
	revalidate(t, newOversized, []verdict{
		{"nothing changed", then(asItIs), ""},
		{"another node came", then(func(s *scene) { s.loaded("b", "default", "large", 500) }), ""},
		{"a pod came that fits too", then(func(s *scene) { s.Pod("web-2", "a", 1000, 1) }), ""},
		{"a pod is pending that has room elsewhere", then(func(s *scene) {
			s.Node("b", "default", "large")
			s.Pod("job-1", "", 6000, 1)
		}), ""},
		{"the pod was replaced", then(func(s *scene) { s.web.Name = "web-9" }), ""},
		{"the pod left", then(func(s *scene) { s.web.Phase = scheduling.Succeeded }), ""},
		{"prices moved, and it still saves", then(func(s *scene) { reprice(s.medium, 0.39) }), ""},
		{"one listed type sold out", then(func(s *scene) { soldOut(s.small) }), ""},
		{"a better command appeared", then(func(s *scene) { s.Type("tiny", 1, 4, 0.01) }), ""},
		{"it was saved as JSON", func(_ *scene, cmd *consolidation.Command) {
			var saved consolidation.Command
			lo.Must0(json.Unmarshal(lo.Must(json.Marshal(cmd)), &saved))
			*cmd = saved
		}, ""},
		{"it has no IDs or moves", func(_ *scene, cmd *consolidation.Command) { cmd.ID, cmd.Targets, cmd.Moves = "", nil, nil }, ""},
	})
}

func TestValidateRefusesWhatHasGoneStale(t *testing.T) {
	revalidate(t, newOversized, []verdict{
		{"a pod came that does not fit", then(func(s *scene) { s.Pod("web-2", "a", 1001, 1) }), "Unschedulable | node a"},
		{"a pod came that needs one zone", then(func(s *scene) {
			s.Pod("db-1", "a", 1, 1).NodeSelector = map[string]string{scheduling.LabelZone: "zone-a"}
		}), "Unschedulable | default/db-1"},
		{"a DaemonSet came", then(func(s *scene) { s.DaemonSet("agent", 1001, 1) }), "Unschedulable"},
		{"the node was annotated", then(func(s *scene) { s.a.Annotations[nodepool.AnnotationDoNotDisrupt] = "true" }), "DoNotDisrupt | node a"},
		{"a pod was", then(func(s *scene) { s.web.Annotations[nodepool.AnnotationDoNotDisrupt] = "true" }), "DoNotDisrupt | default/web-1"},
		{"a PDB closed", then(func(s *scene) { s.PDB("web", "0") }), "PodDisruptionBudget"},
		{"the budget closed", then(func(s *scene) { s.budgets(nodepool.Budget{Nodes: "0"}) }), "Budget"},
		{"another command took the budget", then(func(s *scene) {
			s.budgets(nodepool.Budget{Nodes: "1"})
			s.running(consolidation.Command{Method: consolidation.MethodEmpty, Nodes: []string{s.Node("b", "default", "small").Name}})
		}), "Budget"},
		{"another command took the node", then(func(s *scene) { s.running(consolidation.Command{ID: "other", Nodes: []string{"a"}}) }), "Deleting"},
		{"a pending pod needs it", then(func(s *scene) { s.Pod("job-1", "", 6000, 1) }), "Nominated"},
		{"the policy changed", then(func(s *scene) { s.pool.Disruption.Policy = nodepool.WhenEmpty }), "Policy"},
		{"a brake was set", then(func(s *scene) { s.pool.Annotations[nodepool.AnnotationMinSavings] = "1" }), "MinSavings"},
		{"the dearest launch is no saving", then(func(s *scene) { reprice(s.medium, 0.40) }), "NotCheaper"},
		{"the node became spot", then(func(s *scene) { s.Spot("large", 0.30); s.a.Labels[nodepool.LabelCapacityType] = "spot" }), "Stale | spot nodes"},
		{"every launch sold out", then(func(s *scene) { soldOut(s.small); soldOut(s.medium) }), "Stale | no launch"},
		{"the pool narrowed", then(func(s *scene) { s.require(scheduling.LabelZone, scheduling.In, "zone-a") }), "Stale | no longer allows"},
		{"minValues rose", then(func(s *scene) { s.require(scheduling.LabelInstanceType, scheduling.Exists).MinValues = 3 }), "MinValues"},
		{"the limit fell", then(func(s *scene) { s.pool.Limits = scheduling.Resources{scheduling.CPU: 3000} }), "PoolLimit"},
		{"the pool is not ready", then((*scene).noLaunches), "Stale"},
		{"the node is gone", then(func(s *scene) { s.a.Name = "b" }), "Stale | node a"},
		{"another has its name", then(func(s *scene) { s.a.UID = "reborn" }), "Stale | node a"},
		{"it names a node twice", func(_ *scene, cmd *consolidation.Command) { cmd.Targets = slices.Repeat(cmd.Targets, 2) }, "Invalid"},
		{"its method is unknown", func(_ *scene, cmd *consolidation.Command) { cmd.Method = "magic" }, "Invalid | magic"},
		{"it poses as drift", func(_ *scene, cmd *consolidation.Command) { cmd.Method = consolidation.MethodDrift }, "Stale | has not drifted"},
		{"it poses as a scale-down", func(_ *scene, cmd *consolidation.Command) {
			cmd.Method, cmd.Replacements = consolidation.MethodStatic, nil
		}, "Stale"},
		{"it poses as empty", func(_ *scene, cmd *consolidation.Command) {
			cmd.Method, cmd.Replacements = consolidation.MethodEmpty, nil
		}, "Stale | no longer empty"},
	})
}

func TestValidateFindsAnotherDestination(t *testing.T) {
	var x *scheduling.Node
	start := func() *scene {
		s := newOversized()
		x = s.spare("x", "small")
		return s
	}
	revalidate(t, start, []verdict{
		{"not if the only one is lost", then(func(*scene) { x.NotReady = true }), "Unschedulable | default/web-1"},
		{"or filled", then(func(s *scene) { s.Pod("db-1", "x", 1001, 1) }), "Unschedulable"},
		{"or promised to a running command", then(func(s *scene) {
			s.loaded("b", "default", "small", 1500)
			s.a.Cordoned = true
			s.running(consolidation.Command{ID: "other", Nodes: []string{"b"}, Moves: []consolidation.Move{{Pod: "default/b-1", From: "b", To: "x"}}})
		}), "Unschedulable"},
		{"but if there is one", then(func(s *scene) { x.NotReady = true; s.spare("y", "small") }), ""},
	})
	revalidate(t, func() *scene { s := newTight(); s.options.Scoring = consolidation.MostAllocated; return s }, []verdict{
		{"that kube-scheduler would find too", then(func(s *scene) { s.options.Scoring = consolidation.LeastAllocated }), "Stranding"},
	})
}

func TestValidateAcceptsACommandInFlight(t *testing.T) {
	tight := func(s *scene) {
		s.budgets(nodepool.Budget{Nodes: "1"})
		s.pool.Limits = scheduling.Resources{scheduling.CPU: 8 * scheduling.Core}
	}
	beside := func(budget nodepool.Budget) func(*scene) {
		return func(s *scene) {
			s.budgets(budget)
			s.running(consolidation.Command{Method: consolidation.MethodEmpty, Nodes: []string{s.Node("b", "default", "small").Name}})
		}
	}
	revalidate(t, newOversized, []verdict{
		{"beside one under a larger budget", begun("", false, beside(nodepool.Budget{Nodes: "1", Reasons: []nodepool.Reason{nodepool.ReasonUnderutilized}})), ""},
		{"but not beyond a budget that they share", begun("", false, beside(nodepool.Budget{Nodes: "1"})), "Budget"},
		{"before its launch", begun("", false, tight), ""},
		{"while it starts", begun("small", false, tight), ""},
		{"once it is up", begun("small", true, tight), ""},
		{"though its type has since sold out", begun("small", true, func(s *scene) { soldOut(s.small); soldOut(s.medium) }), ""},
		{"with the room that came up", begun("medium", true, func(s *scene) { s.Pod("web-2", "a", 2500, 1) }), ""},
		{"and no more", begun("small", true, func(s *scene) { s.Pod("web-2", "a", 2500, 1) }), "Unschedulable"},
		{"not if the node was annotated since", begun("small", true, func(s *scene) {
			s.a.Annotations[nodepool.AnnotationDoNotDisrupt] = "true"
		}), "DoNotDisrupt"},
		{"nor if the replacement is being deleted", begun("small", true, func(s *scene) {
			s.edit(func(c *consolidation.Cluster) { c.Nodes[1].Deleting = true })
		}), "Stale | being deleted"},
		{"nor if it has failed", begun("small", true, func(s *scene) {
			s.edit(func(c *consolidation.Cluster) { c.Nodes[1].NotReady = true })
		}), "Unschedulable"},
		{"nor twice", func(s *scene, cmd *consolidation.Command) { s.Node(cmd.Replacements[0].Name, "default", "small") }, "Stale | exists already"},
	})
}

func TestValidateHoldsTheRulesOfEachMethod(t *testing.T) {
	revalidate(t, func() *scene { s := newSpot(15); s.options.SpotToSpot = true; return s }, []verdict{
		{"the spot gate closed", then(func(s *scene) { s.pool.Disruption.SpotToSpot = lo.ToPtr(false) }), "SpotToSpotDisabled"},
		{"a spot type sold out", then(func(s *scene) {
			s.edit(func(c *consolidation.Cluster) { soldOut(&c.Catalog.InstanceTypes[3]) })
		}), "SpotFlexibility | found 14"},
	})
	revalidate(t, func() *scene { s := newOversized(); reserve(s.large, 1); return s }, []verdict{
		{"the reservation was used up", then(func(s *scene) { s.large.Offerings[3].Remaining = 0 }), "Stale"},
		{"or taken by a running command", func(s *scene, cmd *consolidation.Command) {
			rival := cmd.Replacements[0]
			rival.Name = "rival"
			s.running(consolidation.Command{ID: "other", Replacements: []consolidation.Replacement{rival}})
		}, "Stale"},
	})
	static := func(replicas int) func() *scene {
		return func() *scene { s := newStatic(); s.pool.Replicas = &replicas; return s }
	}
	protect := func(s *scene) { s.web.Annotations[nodepool.AnnotationDoNotDisrupt] = "true" }
	var claim *nodepool.NodeClaim
	revalidate(t, func() *scene { s := newStatic(); claim = s.starting("new", "default", s.small); return s }, []verdict{
		{"a surplus claim came up and got pods", then(func(s *scene) { claim.NodeName = s.loaded("c", "default", "small", 100).Name }), "Stale | now runs pods"},
	})
	revalidate(t, static(3), []verdict{
		{"a scale-up was taken back", then(scaledTo(2, asItIs)), "Stale | more than its 2 replicas"},
		{"or done by someone else", then(func(s *scene) { s.starting("new", "default", s.small) }), "Stale"},
		{"or raised further", then(scaledTo(9, asItIs)), ""},
	})
	revalidate(t, static(1), []verdict{
		{"a scale-down was taken back", then(scaledTo(2, asItIs)), "Stale | no longer has too many"},
		{"or another node went", then(func(s *scene) { s.a.Deleting = true }), "Stale"},
		{"or a running command now counts on the node", then(func(s *scene) {
			s.running(consolidation.Command{ID: "other", Moves: []consolidation.Move{{Pod: "default/job-1", To: "b"}}})
		}), "Nominated"},
		{"or it was annotated, and another could go", then(protect), "DoNotDisrupt"},
		{"or it was annotated, and all must go", then(scaledTo(0, protect)), ""},
		{"or a pod came that fits nowhere", then(func(s *scene) { s.Pod("job-1", "b", 1, 1).NodeSelector = map[string]string{"disk": "ssd"} }), ""},
	})
}

func TestValidateSaysWhenItCannotTell(t *testing.T) {
	s := newOversized()
	cmd := s.command(t)
	ended, cancel := context.WithCancel(t.Context())
	cancel()

	require.ErrorIs(t, s.planner(t).Validate(ended, s.cluster(), cmd), context.Canceled)

	reprice(s.small, -1)
	err := s.planner(t).Validate(t.Context(), s.cluster(), cmd)
	require.ErrorContains(t, err, "catalog")
	assert.NotErrorAs(t, err, new(*consolidation.RefusalError))
}

// moveWebPod replaces the node by a small one in the zone.
func moveWebPod(node, zone string) consolidation.Command {
	return consolidation.Command{
		Method: consolidation.MethodSingleNode, Nodes: []string{node},
		Moves: []consolidation.Move{{Pod: "default/web-" + node, From: node, To: "new-" + node}},
		Replacements: []consolidation.Replacement{{
			Name: "new-" + node, NodePool: "default", InstanceTypes: []string{"small"}, Zones: []string{zone},
			CapacityTypes: []cloudprovider.CapacityType{cloudprovider.OnDemand}, Cheapest: consolidation.Launch{InstanceType: "small", Zone: zone},
		}},
	}
}

func TestARunningCommandsLaunchIsNoSpreadDomainBeforeItsPodsMove(t *testing.T) {
	s := newScene()
	s.options.Placement = consolidation.PlacementExact
	for name, zone := range map[string]string{"a": "zone-b", "b": "zone-c", "c": "zone-b"} {
		s.Node(name, "default", "large", zone)
		s.Pod("web-"+name, name, 500, 1).Spread = spreadOver(scheduling.LabelZone, "web")
	}
	s.running(moveWebPod("b", "zone-a"))

	require.NoError(t, s.planner(t).Validate(t.Context(), s.cluster(), moveWebPod("a", "zone-c")))
}

func TestRunningCommandsDoNotMoveAWaitingPodIntoAnothersRoom(t *testing.T) {
	s := newOversized()
	s.options.Placement = consolidation.PlacementExact
	s.loaded("x", "default", "large", 4000).Labels["disk"] = "ssd"
	s.web.NodeSelector = map[string]string{"disk": "ssd"}
	s.loaded("y", "default", "medium", 500)
	s.Pod("job-1", "", 3500, 1) // it has room on y, or on x in place of web-1
	s.loaded("b", "default", "small", 100)
	s.running(consolidation.Command{Nodes: []string{"b"}, Moves: []consolidation.Move{{Pod: "default/b-1", From: "b", To: "x"}}})

	err := s.planner(t).Validate(t.Context(), s.cluster(), consolidation.Command{Method: consolidation.MethodSingleNode, Nodes: []string{"a"}})

	require.NoError(t, err)
}
