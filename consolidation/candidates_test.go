package consolidation_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

func TestANodeMustBeManagedAndSettled(t *testing.T) {
	play(t, newOversized, []variant{
		{"an ordinary node is a candidate", asItIs, downsized},
		{"a node of no pool is unmanaged", func(s *scene) { delete(s.a.Labels, nodepool.LabelNodePool) }, " | belongs to no NodePool"},
		{"so is one whose pool is missing", func(s *scene) { s.a.Labels[nodepool.LabelNodePool] = "lost" }, " | NodePool lost is not in the snapshot"},
		{"it must be initialized", func(s *scene) { delete(s.a.Labels, nodepool.LabelInitialized) }, "a: NotInitialized"},
		{"in an inferred pool, ready is enough", func(s *scene) {
			s.pool.Inferred = true
			s.require(scheduling.LabelInstanceType, scheduling.In, "small", "large")
			delete(s.a.Labels, nodepool.LabelInitialized)
		}, downsized},
		{"and is needed", func(s *scene) {
			s.pool.Inferred, s.a.NotReady, s.a.Created = true, true, s.Now
			delete(s.a.Labels, nodepool.LabelInitialized)
		}, "a: NotInitialized | not Ready"},
		{"a deleted node is left alone", func(s *scene) { s.a.Deleting = true }, "a: Deleting"},
		{"so is one whose claim is deleted", func(s *scene) { s.Claim("a").Deleting = true }, "a: Deleting"},
		{"or that Karpenter is draining", func(s *scene) { s.a.Taints = noSchedule(nodepool.TaintDisrupted) }, "a: Deleting"},
		{"or that cluster-autoscaler is", func(s *scene) { s.a.Taints = noSchedule(nodepool.TaintToBeDeleted) }, "a: Deleting"},
		{"a cordon does not keep it", func(s *scene) { s.a.Cordoned = true }, downsized},
		{"a nomination does", func(s *scene) { s.Pod("job-1", "", 8000, 1).NominatedNodeName = "a" }, "a: Nominated | default/job-1"},
		{"a static pool's node stays", func(s *scene) { s.pool.Replicas = lo.ToPtr(1) }, "a: StaticPool"},
		{"its price must be known", func(s *scene) { s.a.Labels[scheduling.LabelInstanceType] = "retired" }, "a: UnknownPrice | retired"},
		{"in its own zone", func(s *scene) { s.large.Offerings = s.large.Offerings[1:] }, "a: UnknownPrice | zone-a"},
		{"a sold-out offering still has a price", func(s *scene) { soldOut(s.large) }, downsized},
		{"an empty node needs no price", func(s *scene) {
			s.a.Labels[scheduling.LabelInstanceType], s.web.Phase = "retired", scheduling.Succeeded
		}, "empty a"},
		{"the first failure is the reason", func(s *scene) {
			s.a.Annotations[nodepool.AnnotationDoNotDisrupt] = "true"
			s.PDB("web", "0")
			s.budgets(nodepool.Budget{Nodes: "0"})
		}, "a: DoNotDisrupt"},
	})
}

func TestWhatCannotBeReadKeepsItsNodes(t *testing.T) {
	play(t, newOversized, []variant{
		{"a node", func(s *scene) { s.a.Invalid = "status.capacity: bad" }, "a: Invalid | Node a: status.capacity: bad"},
		{"a pod", func(s *scene) { s.web.Invalid = "spec.overhead: bad" }, "a: Invalid | Pod default/web-1: spec.overhead: bad"},
		{"a negative request", func(s *scene) { s.web.Requests[scheduling.CPU] = -1 }, "a: Invalid | Pod default/web-1"},
		{"a claim", func(s *scene) { s.Claim("a").Invalid = "spec.expireAfter: bad" }, "a: Invalid | NodeClaim a"},
		{"two claims for one node", func(s *scene) { s.Claim("a"); s.Claim("a").Name = "twin" }, "a: Invalid | two NodeClaims, a and twin"},
		{"a PDB", func(s *scene) { s.PDB("web", "some") }, "a: Invalid | PodDisruptionBudget default/web"},
		{"one whose selector might have meant any pod", func(s *scene) {
			s.PDB("db", "1").Selector.MatchExpressions = requirement("tier", "Like", "front")
		}, "a: Invalid | PodDisruptionBudget default/db"},
		{"but not one over other pods", func(s *scene) { s.PDB("db", "some") }, downsized + " | PodDisruptionBudget default/db"},
		{"a pool, while the others go on", func(s *scene) {
			s.Pool("odd").Disruption.Policy = "Whenever"
			s.Node("b", "odd", "large")
		}, downsized + "; b: Invalid | NodePool odd: spec.disruption.consolidationPolicy"},
		{"a pod on a node that is gone is only a warning", func(s *scene) { s.Pod("job-1", "gone", 1, 1) }, downsized + " | default/job-1"},
	})
}

func TestProtectionsKeepANode(t *testing.T) {
	const protect, safe = nodepool.AnnotationDoNotDisrupt, scheduling.AnnotationSafeToEvict
	play(t, newOversized, []variant{
		{"do-not-disrupt on the node", func(s *scene) { s.a.Annotations[protect] = "true" }, "a: DoNotDisrupt"},
		{"scale-down-disabled", func(s *scene) { s.a.Annotations[nodepool.AnnotationScaleDownDisabled] = "true" }, "a: DoNotDisrupt"},
		{"do-not-disrupt on a pod", func(s *scene) { s.web.Annotations[protect] = "true" }, "a: DoNotDisrupt | default/web-1"},
		{"on a DaemonSet pod too", func(s *scene) { s.DaemonSet("agent", 1, 1).Template.Annotations[protect] = "true" }, "a: DoNotDisrupt"},
		{"false protects nothing", func(s *scene) { s.a.Annotations[protect], s.web.Annotations[protect] = "false", "false" }, downsized},
		{"a duration protects from the pod's start", func(s *scene) { s.web.Annotations[protect] = "61m" }, "a: DoNotDisrupt | for 61m"},
		{"until it has run out", func(s *scene) { s.web.Annotations[protect] = "60m" }, downsized},
		{"a finished pod protects nothing", func(s *scene) { s.web.Annotations[protect], s.web.Phase = "true", scheduling.Failed }, "empty a"},
		{"nor does a terminating one", func(s *scene) { s.web.Annotations[protect], s.web.Terminating = "true", true }, "empty a"},
		{"safe-to-evict false", func(s *scene) { s.web.Annotations[safe] = "false" }, "a: DoNotDisrupt | safe-to-evict"},
		{"a pod without a controller", func(s *scene) { s.web.Owner = scheduling.Owner{} }, "a: DoNotDisrupt | no controller"},
		{"unless it is safe to evict", func(s *scene) { s.web.Owner, s.web.Annotations[safe] = scheduling.Owner{}, "true" }, downsized},
		{"an option waives both", func(s *scene) {
			s.web.Owner, s.web.Annotations[safe], s.options.EvictUnsafePods = scheduling.Owner{}, "false", true
		}, downsized},
		{"but not do-not-disrupt", func(s *scene) { s.web.Annotations[protect], s.options.EvictUnsafePods = "true", true }, "a: DoNotDisrupt"},
		{"what is not modelled is not moved", func(s *scene) { s.web.Unsupported = "it has a resource claim" }, "a: Unsupported | resource claim"},
	})
}

func TestANodeIsEmptyWhenNoPodNeedsAHome(t *testing.T) {
	play(t, newOversized, []variant{
		{"a DaemonSet pod needs none", func(s *scene) { s.web.Owner.Kind = scheduling.KindDaemonSet }, "empty a"},
		{"nor a mirror pod", func(s *scene) { s.web.Owner.Kind = scheduling.KindNode }, "empty a"},
		{"nor a finished one", func(s *scene) { s.web.Phase = scheduling.Succeeded }, "empty a"},
		{"nor a terminating one", func(s *scene) { s.web.Terminating = true }, "empty a"},
		{"unless a StatefulSet owns it", func(s *scene) { s.web.Terminating, s.web.Owner.Kind = true, scheduling.KindStatefulSet }, downsized},
		{"a pod that tolerates the drain needs one", func(s *scene) { s.web.Tolerations = []scheduling.Toleration{{Exists: true}} }, downsized},
	})
}

func TestTheEvictionAPIDecidesWhichPodsMayGo(t *testing.T) {
	const blocked = "a: PodDisruptionBudget"
	type status = scheduling.PodDisruptionBudgetStatus
	play(t, newOversized, []variant{
		{"an open budget lets the pod go", func(s *scene) { s.PDB("web", "1") }, downsized},
		{"a closed one does not", func(s *scene) { s.PDB("web", "0") }, blocked + " | default/web, which allows no disruptions"},
		{"the status counts, not the spec", func(s *scene) { s.PDB("web", "0").Status = &status{DisruptionsAllowed: 1} }, downsized},
		{"a stale status is closed", func(s *scene) { s.PDB("web", "1").Status = &status{DisruptionsAllowed: 1, Stale: true} }, blocked + " | out of date"},
		{"a missing status counts the healthy pods", func(s *scene) {
			s.PDB("web", "1")
			s.Pod("web-2", "", 9000, 1)
		}, blocked + " | 1 healthy, 1 needed"},
		{"and not one whose node is gone", func(s *scene) { s.PDB("web", "1"); s.Pod("web-2", "gone", 1, 1) }, blocked},
		{"two open budgets block for good", func(s *scene) { s.PDB("web", "1"); s.PDB("web", "1").Name = "again" }, blocked + " | under two"},
		{"an empty selector covers the namespace", func(s *scene) { s.PDB("all", "0").Selector = &scheduling.Selector{} }, blocked},
		{"a missing selector covers nothing", func(s *scene) { s.PDB("web", "0").Selector = nil }, downsized},
		{"nor does one in another namespace", func(s *scene) { s.PDB("web", "0").Namespace = "shop" }, downsized},
		{"a pod in phase Pending is exempt", func(s *scene) { s.PDB("web", "0"); s.web.Phase = scheduling.Pending }, downsized},
		{"an unready pod is not", func(s *scene) { s.PDB("web", "0"); s.web.Unready = true }, blocked},
		{"except under AlwaysAllow", func(s *scene) { s.PDB("web", "0").AlwaysAllowUnready, s.web.Unready = true, true }, downsized},
		{"or while enough others are healthy", func(s *scene) {
			s.PDB("web", "0").Status, s.web.Unready = &status{CurrentHealthy: 2, DesiredHealthy: 2}, true
		}, downsized},
		{"a DaemonSet pod's budget counts", func(s *scene) { s.DaemonSet("agent", 1, 1); s.PDB("agent", "0") }, blocked + " | default/agent"},
		{"unless it tolerates the drain", func(s *scene) {
			s.DaemonSet("agent", 1, 1).Template.Tolerations = []scheduling.Toleration{{Exists: true}}
			s.PDB("agent", "0")
		}, downsized},
		{"a workload's pod cannot dodge its budget that way", func(s *scene) {
			s.web.Tolerations = []scheduling.Toleration{{Exists: true}}
			s.PDB("web", "0")
		}, blocked},
	})
}

func TestConsolidateAfterWaitsForQuiet(t *testing.T) {
	wait := func(d time.Duration, given func(*scene)) func(*scene) {
		return func(s *scene) { s.pool.Disruption.ConsolidateAfter = d; given(s) }
	}
	play(t, newOversized, []variant{
		{"Never turns consolidation off", wait(nodepool.Never, asItIs), "a: ConsolidationDisabled"},
		{"for empty nodes too", wait(nodepool.Never, func(s *scene) { s.web.Phase = scheduling.Succeeded }), "a: ConsolidationDisabled"},
		{"it counts from the last pod event", wait(time.Hour, func(s *scene) {
			s.Claim("a").LastPodEvent = s.Now.Add(-45 * time.Minute)
		}), "a: ConsolidateAfter | 15m0s of consolidateAfter"},
		{"and ends on the dot", wait(time.Hour, func(s *scene) { s.Claim("a").LastPodEvent = s.Now.Add(-time.Hour) }), downsized},
		{"without one, from initialization", wait(time.Hour, func(s *scene) { s.Claim("a").Initialized = s.Now }), "a: ConsolidateAfter"},
		{"without a claim, from the node's creation", wait(25*time.Hour, asItIs), "a: ConsolidateAfter"},
	})
}

func TestCandidatesGoInOrderOfPricePerDisruption(t *testing.T) {
	start := func() *scene { // only one of a and b may go
		s := newOversized()
		s.options.Search = consolidation.Prefix()
		s.loaded("b", "default", "large", 1000)
		s.spare("x", "large")
		s.budgets(nodepool.Budget{Nodes: "1"})
		return s
	}
	const aGoes, bGoes = "single-node a => x; b: Budget", "single-node b => x; a: Budget"
	play(t, start, []variant{
		{"a tie goes by name", asItIs, aGoes},
		{"the dearer goes first", func(s *scene) { s.a.Labels[scheduling.LabelInstanceType] = "medium" }, bGoes},
		{"or the one with fewer pods", func(s *scene) { s.Pod("web-2", "a", 1, 1) }, bGoes},
		{"or with pods of lower priority", func(s *scene) { s.web.Priority = 1000 }, bGoes},
		{"or of lower deletion cost", func(s *scene) { s.web.Annotations[scheduling.AnnotationDeletionCost] = "100" }, bGoes},
		{"one pod counts for ten at most", func(s *scene) {
			s.web.Priority = 2_000_000_000
			for i := range 10 {
				s.Pod(fmt.Sprint("job-", i), "b", 1, 1)
			}
		}, aGoes},
		{"a Ranker may set the cost", func(s *scene) {
			s.options.Ranker = consolidation.RankerFuncs{DisruptionCostFunc: func(c consolidation.Candidate) float64 {
				return lo.Ternary(c.Name() == "a", 2.0, 1.0)
			}}
		}, bGoes},
	})
}

func TestANodeThatIsPaidForIsFilledAndNotRemoved(t *testing.T) {
	reserved := func(s *scene, price float64) *scheduling.Node {
		s.medium.Offerings = append(s.medium.Offerings, cloudprovider.Offering{Zone: "zone-a", CapacityType: cloudprovider.Reserved, ReservationID: "r", Price: price})
		return s.Node("b", "default", "medium", "reserved")
	}
	play(t, newOversized, []variant{
		{"an empty reserved node takes the pods of a rented one", func(s *scene) { reserved(s, 0) }, "single-node a => b; b: NotCheaper"},
		{"also at a price", func(s *scene) { reserved(s, 0.05) }, "single-node a => b; b: NotCheaper"},
		{"and so does a free one", func(s *scene) { reprice(s.medium, 0); s.Node("b", "default", "medium") }, "single-node a => b; b: NotCheaper"},
		{"one whose reservation the catalog lacks is free", func(s *scene) {
			s.loaded("b", "default", "medium", 100).Labels[nodepool.LabelCapacityType] = "reserved"
		}, "single-node a => b; b: NotCheaper | costs nothing"},
		{"its pods do not move to a rented node", func(s *scene) {
			reserved(s, 0)
			s.Pod("job-1", "b", 3500, 1)
			s.a.Annotations[nodepool.AnnotationDoNotDisrupt] = "true"
		}, "a: DoNotDisrupt; b: NotCheaper"},
		{"one that is of no use goes", func(s *scene) { reserved(s, 0).Taints, s.small.Offerings = noSchedule("gpu"), nil; s.noLaunches() }, "empty b; a: Unschedulable"},
	})
}

func TestPodsThatRequestNothingAreWarnedOf(t *testing.T) {
	play(t, newOversized, []variant{
		{"with what the plan assumes", func(s *scene) { s.web.Requests = nil }, downsized + " | 1 pod requests no CPU or memory, so the plan assumes"},
	})
	assert.Empty(t, newOversized().plan(t).Warnings)
}

func TestANodeThatItsPoolDoesNotOwnIsLeftAlone(t *testing.T) {
	play(t, newOversized, []variant{
		{"it stays", func(s *scene) { s.a.Unmanaged = true }, " | but no NodeClaim"},
		{"and receives nothing", func(s *scene) { s.Node("b", "default", "large").Unmanaged = true }, downsized},
	})
}

func TestTheDisruptionCostTakesThePlaceOfTheDeletionCost(t *testing.T) {
	s := newScene()
	s.budgets(nodepool.Budget{Nodes: "1"})
	s.options.Search = consolidation.Prefix()
	for _, name := range []string{"a", "b"} {
		s.Node(name, "default", "large").Cordoned = true
	}
	first := s.Pod("web-1", "a", 1000, 1)
	s.Pod("web-2", "b", 1000, 1)
	first.Annotations[scheduling.AnnotationDeletionCost], first.Annotations[nodepool.AnnotationDisruptionCost] = "-100000000", "100000000"
	assert.Equal(t, []string{"b"}, s.command(t).Nodes)
	delete(first.Annotations, nodepool.AnnotationDisruptionCost)
	assert.Equal(t, []string{"a"}, s.command(t).Nodes)
}
