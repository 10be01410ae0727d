package consolidation_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/plantest"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// newGroup is newOversized as a node group of small and large machines in zone-a.
func newGroup() *scene {
	s := newScene()
	s.pool.Group = &nodepool.Group{}
	s.require(scheduling.LabelInstanceType, scheduling.In, "small", "large")
	s.a, s.web = s.Node("a", "default", "large"), s.Pod("web-1", "a", 1000, 1024)
	return s
}

func ExampleCluster_nodeGroups() {
	var b plantest.Builder
	b.Type("large", 8, 32, 0.40)
	b.Pool("workers").Group = &nodepool.Group{MinSize: 2}
	for _, name := range []string{"a", "b", "c"} {
		b.Node(name, "workers", "large")
	}

	planner, err := consolidation.NewPlanner(consolidation.Options{DeleteOnly: true})
	if err != nil {
		panic(err)
	}
	plan, err := planner.Plan(context.Background(), b.Cluster())
	if err != nil {
		panic(err)
	}
	fmt.Println("delete", plan.Commands[0].Nodes)
	fmt.Println(plan.Kept[0].Node+":", plan.Kept[0].Message)
	// Output:
	// delete [a]
	// b: node group workers would have fewer than its minimum of 2 nodes
}

func TestAGroupLaunchesMoreOfWhatItHas(t *testing.T) {
	unlisted := func(s *scene) { s.pool.Template.Requirements = nil }
	inTwoZones := func(s *scene) {
		s.require(scheduling.LabelZone, scheduling.In, "zone-a", "zone-b")
		s.web.NodeSelector = map[string]string{scheduling.LabelZone: "zone-a"}
	}
	play(t, newGroup, []variant{
		{"the types that it lists", asItIs, downsized},
		{"or else those of its nodes", unlisted, "a: NotCheaper"},
		{"or any, if asked", func(s *scene) { unlisted(s); s.pool.Group.AnyType = true }, downsized},
		{"not spot, if it has none", func(s *scene) { s.Spot("small", 0.01) }, downsized},
		{"its cloud chooses the zone", inTwoZones, "a: CloudsZone | could launch it in another zone"},
		{"but Karpenter would not", func(s *scene) { inTwoZones(s); s.pool.Group.AnyType = true }, downsized},
		{"with the taints that its nodes have", func(s *scene) { s.a.Taints = noSchedule("dedicated") }, "a: Unschedulable"},
		{"but not those of one node's state", func(s *scene) { s.a.Taints = noSchedule("node.kubernetes.io/disk-pressure") }, downsized},
	})
}

func TestNoMethodCrossesAGroupsSizes(t *testing.T) {
	drift := func(s *scene) { s.a.Labels["team"] = "old"; s.require("team", scheduling.In, "new") }
	play(t, newGroup, []variant{
		{"empty nodes go down to the minimum", func(s *scene) {
			s.pool.Group.MinSize, s.web.Phase = 1, scheduling.Succeeded
			s.Node("b", "default", "small")
		}, "empty a; b: GroupMinimum"},
		{"a node at the minimum is replaced, and not deleted", func(s *scene) { s.pool.Group.MinSize = 1; s.spare("other", "large") }, "single-node a -> small => other"},
		{"or stays, if nothing is cheaper", func(s *scene) { s.pool.Group.MinSize = 1; s.spare("other", "large"); soldOut(s.small) }, "a: GroupMinimum"},
		{"another pool's node does not make up for it", func(s *scene) { s.pool.Group.MinSize = 1; s.Pool("other").Weight = 10 }, downsized},
		{"a node that is going does not count", func(s *scene) {
			s.pool.Group.MinSize, s.web.Phase, s.Node("b", "default", "small").Deleting = 1, scheduling.Succeeded, true
		}, "a: GroupMinimum; b: Deleting"},
		{"a replacement needs room below the maximum", func(s *scene) { s.pool.Group.MaxSize = lo.ToPtr(1) }, "a: PoolLimit | over its maximum of 1 node"},
		{"which a node that is going still takes", func(s *scene) {
			s.pool.Group.MaxSize, s.Node("b", "default", "small").Deleting = lo.ToPtr(2), true
		}, "a: PoolLimit; b: Deleting"},
		{"an empty node that has drifted stays, if nothing can replace it", func(s *scene) {
			drift(s)
			s.pool.Group.MinSize, s.options.DeleteOnly, s.web.Phase = 1, true, scheduling.Succeeded
		}, "a: GroupMinimum"},
		{"pods that spread go with the replacement, wherever that comes up", func(s *scene) {
			s.pool.Group.MinSize, s.web.Spread, s.Pool("other").Weight = 2, spreadOver(scheduling.LabelZone, "web"), 10
			s.Node("b", "default", "large", "zone-b").Annotations[nodepool.AnnotationDoNotDisrupt] = "true"
		}, "single-node a -> small; b: DoNotDisrupt"},
		{"drift keeps to the maximum", func(s *scene) { drift(s); s.pool.Group.MaxSize = lo.ToPtr(1) }, "a: PoolLimit"},
		{"and to the minimum", func(s *scene) { drift(s); s.pool.Group.MinSize = 1; s.spare("other", "large") }, "drift a -> small => other"},
	})
}

func TestAGroupsPodsFollowClusterAutoscalersRules(t *testing.T) {
	const held = "a: DoNotDisrupt | "
	annotate := func(s *scene, key, value string) { s.web.Annotations[key] = value }
	play(t, newGroup, []variant{
		{"local storage", func(s *scene) { s.web.LocalVolumes = []string{"cache"} }, held + "would lose its local storage: cache"},
		{"that may be lost", func(s *scene) {
			s.web.LocalVolumes = []string{"cache"}
			annotate(s, scheduling.AnnotationSafeLocalVolumes, "logs,cache")
		}, downsized},
		{"in part", func(s *scene) {
			s.web.LocalVolumes = []string{"cache", "data"}
			annotate(s, scheduling.AnnotationSafeLocalVolumes, "cache")
		}, held + "local storage: data"},
		{"is no matter in Karpenter's pools", func(s *scene) {
			s.pool.Group, s.a.Labels[nodepool.LabelInitialized], s.web.LocalVolumes = nil, "true", []string{"cache"}
		}, downsized},
		{"where on-completion holds too", func(s *scene) {
			s.pool.Group, s.a.Labels[nodepool.LabelInitialized] = nil, "true"
			annotate(s, scheduling.AnnotationSafeToEvict, "on-completion")
		}, held + "on-completion"},
		{"kube-system", func(s *scene) { s.web.Namespace = "kube-system" }, held + "has no PodDisruptionBudget"},
		{"with a budget", func(s *scene) { s.web.Namespace, s.PDB("web", "1").Namespace = "kube-system", "kube-system" }, downsized},
		{"or marked as safe", func(s *scene) { s.web.Namespace = "kube-system"; annotate(s, scheduling.AnnotationSafeToEvict, "true") }, downsized},
		{"an unknown controller", func(s *scene) { s.web.Owner.Kind = "Workflow" }, held + "of the kind Workflow"},
		{"unless the caller allows it", func(s *scene) { s.web.Owner.Kind, s.options.EvictUnsafePods = "Workflow", true }, downsized},
		{"a pod at the cutoff needs a home", func(s *scene) { s.web.Priority = -10 }, downsized},
		{"one below it does not", func(s *scene) { s.web.Priority = -11 }, "empty a"},
		{"but may still ask to stay", func(s *scene) { s.web.Priority = -11; annotate(s, scheduling.AnnotationSafeToEvict, "false") }, "a: DoNotDisrupt"},
		{"and holds no room while it waits", func(s *scene) { s.Pod("filler-1", "", 7000, 1).Priority = -11 }, downsized},
	})
}

func TestAnExpendablePodIsListedAsUnplacedAndLeftOutOfTheLowerBound(t *testing.T) {
	s := newGroup()
	s.web.Priority = -11
	assert.Equal(t, []string{"default/web-1"}, s.command(t).Unplaced)

	s.require(scheduling.LabelZone, scheduling.In, "zone-a")
	s.require(nodepool.LabelCapacityType, scheduling.In, "on-demand")
	s.a.Labels[nodepool.LabelNodePool], s.a.Labels[nodepool.LabelInitialized], s.Pool("karpenter").NotReady = "karpenter", "true", true
	simulation := s.simulate(t)
	assert.Zero(t, simulation.CostAfter)
	assert.Zero(t, simulation.LowerBound)
}

func TestAGroupsNodeNeedsNoClaim(t *testing.T) {
	play(t, newGroup, []variant{
		{"one that is new is starting", func(s *scene) { s.a.NotReady, s.a.Created = true, s.Now.Add(-14*time.Minute) }, "a: NotInitialized"},
		{"one that is old has failed", func(s *scene) { s.a.NotReady = true }, "a: NotReady | too old to be starting"},
		{"and so has one that is unreachable", func(s *scene) {
			s.a.NotReady, s.a.Created, s.a.Taints = true, s.Now, noSchedule("node.kubernetes.io/unreachable")
		}, "a: NotReady | unreachable"},
		{"consolidateAfter counts from the last pod's start", func(s *scene) { s.pool.Disruption.ConsolidateAfter = 61 * time.Minute }, "a: ConsolidateAfter"},
		{"with a warning of what that misses", func(s *scene) { s.pool.Disruption.ConsolidateAfter = 59 * time.Minute }, downsized + " | pods that left are not seen"},
	})
}

func TestAReplacementThatTheCloudHasNamedIsRecognised(t *testing.T) {
	s := newGroup()
	cmd := s.command(t)
	s.running(cmd)
	launched := s.Node("ip-10-0-0-7", "default", "small")
	launched.Created = s.Now
	assert.Equal(t, "a: Deleting; ip-10-0-0-7: Nominated", outline(lo.Must(s.planner(t).Plan(t.Context(), s.cluster()))))
	require.NoError(t, s.planner(t).Validate(t.Context(), s.cluster(), cmd))

	launched.Allocatable[scheduling.CPU] = 900
	var refusal *consolidation.RefusalError
	require.ErrorAs(t, s.planner(t).Validate(t.Context(), s.cluster(), cmd), &refusal, "it is judged as it came up")
	assert.Equal(t, consolidation.CodeUnschedulable, refusal.Code)
}

func TestAReplacementThatCannotBeRecognisedIsWarnedOf(t *testing.T) {
	s := newOversized()
	s.running(s.command(t))
	s.Node("ip-10-0-0-7", "default", "small")
	assert.Contains(t, fmt.Sprint(s.plan(t).Warnings), "if it is node ip-10-0-0-7")
}

func TestTheControlPlaneStaysInAnyPool(t *testing.T) {
	mark := func(s *scene) { s.a.Labels["node-role.kubernetes.io/control-plane"] = "" }
	play(t, newOversized, []variant{
		{"by its label", mark, "a: ControlPlane"},
		{"when it is empty", func(s *scene) { s.a.Labels["node-role.kubernetes.io/etcd"], s.web.Phase = "true", scheduling.Succeeded }, "a: ControlPlane"},
		{"by its taint", func(s *scene) { s.a.Taints = noSchedule("node-role.kubernetes.io/master") }, "a: ControlPlane"},
		{"by a static pod alone", func(s *scene) { s.staticPod("etcd", s.a, 100) }, "a: ControlPlane"},
		{"when it has drifted", func(s *scene) { mark(s); s.Claim("a").Drifted = true }, "a: ControlPlane"},
		{"in a static pool that has too many", func(s *scene) { mark(s); s.pool.Replicas = lo.ToPtr(0) }, "a: ControlPlane"},
		{"a role that is false is none", func(s *scene) { s.a.Labels["node-role.kubernetes.io/etcd"] = "false" }, downsized},
	})
}

func TestDeleteOnlyLaunchesNothing(t *testing.T) {
	start := func() *scene {
		s := newOversized()
		s.options.DeleteOnly = true
		return s
	}
	play(t, start, []variant{
		{"no replacement", asItIs, "a: Unschedulable | none may be launched"},
		{"but a deletion", func(s *scene) { s.spare("b", "small") }, "single-node a => b"},
		{"none for drift", func(s *scene) { s.Claim("a").Drifted = true }, "a: Unschedulable"},
		{"and no scale-up", func(s *scene) { s.pool.Replicas = lo.ToPtr(2) }, "a: StaticPool"},
	})
	s := start()
	assert.ErrorContains(t, s.planner(t).Validate(t.Context(), s.cluster(), newOversized().command(t)), "only deletions are allowed")
}
