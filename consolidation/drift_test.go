package consolidation_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

func TestADriftedNodeIsReplaced(t *testing.T) {
	const replaced = "drift a -> small"
	drifted := func(given func(*scene, *nodepool.NodeClaim)) func(*scene) {
		return func(s *scene) {
			claim := s.Claim("a")
			claim.Drifted = true
			given(s, claim)
		}
	}
	with := func(given func(*scene)) func(*scene) {
		return drifted(func(s *scene, _ *nodepool.NodeClaim) { given(s) })
	}
	graced := func(given func(*scene)) func(*scene) {
		return drifted(func(s *scene, claim *nodepool.NodeClaim) {
			claim.TerminationGracePeriod = lo.ToPtr(time.Hour)
			given(s)
		})
	}
	protectPod := func(s *scene) { s.web.Annotations[nodepool.AnnotationDoNotDisrupt] = "true" }
	play(t, newOversized, []variant{
		{"by its condition", with(asItIs), replaced},
		{"or by its pool's requirements", func(s *scene) { s.Claim("a"); s.require(scheduling.LabelZone, scheduling.In, "zone-b") }, replaced},
		{"or deleted, if its pods fit elsewhere", with(func(s *scene) { s.spare("x", "small") }), "drift a => x"},
		{"at any price", with(func(s *scene) { reprice(s.large, 0.01); soldOut(s.large) }), replaced},
		{"at an unknown one too", with(func(s *scene) { s.a.Labels[scheduling.LabelInstanceType] = "retired" }), replaced},
		{"by several, if need be", with(func(s *scene) {
			soldOut(s.large)
			s.Pod("job-1", "a", 3500, 1)
			s.Pod("job-2", "a", 3500, 1)
		}), "drift a -> medium medium medium"},
		{"whatever consolidateAfter says", with(func(s *scene) { s.pool.Disruption.ConsolidateAfter = nodepool.Never }), replaced},
		{"whatever the brakes say", with(func(s *scene) { s.options.Brakes = nodepool.Brakes{MinSavings: 9, MinNodeAge: 99 * time.Hour} }), replaced},
		{"even with a bare pod", with(func(s *scene) { s.web.Owner = scheduling.Owner{} }), replaced},
		{"not if its pod fits nowhere", with((*scene).noLaunches), "a: Unschedulable | it has drifted"},
		{"not beyond its budget", with(func(s *scene) { s.budgets(nodepool.Budget{Nodes: "0"}) }), "a: Budget | no Drifted disruptions"},
		{"not against a PDB", with(func(s *scene) { s.PDB("web", "0") }), "a: PodDisruptionBudget"},
		{"nor a pod's do-not-disrupt", with(protectPod), "a: DoNotDisrupt"},
		{"a terminationGracePeriod waives both", graced(func(s *scene) { s.PDB("web", "0"); protectPod(s) }), replaced},
		{"but not the node's own annotation", graced(func(s *scene) { s.a.Annotations[nodepool.AnnotationDoNotDisrupt] = "true" }), "a: DoNotDisrupt"},
		{"and only for drift", func(s *scene) { s.Claim("a").TerminationGracePeriod = lo.ToPtr(time.Hour); protectPod(s) }, "a: DoNotDisrupt"},
		{"before consolidation takes the budget", func(s *scene) {
			s.budgets(nodepool.Budget{Nodes: "1"})
			s.loaded("b", "default", "small", 2000)
			s.Claim("b").Drifted = true
		}, "drift b => a; a: Budget"},
	})
}

func TestAnExpiringNodeIsNotWorthAReplacement(t *testing.T) {
	expiresIn := func(left time.Duration, given func(*scene)) func(*scene) {
		return func(s *scene) { s.Claim("a").ExpireAfter = s.Now.Sub(s.a.Created) + left; given(s) }
	}
	play(t, newOversized, []variant{
		{"in its last minutes", expiresIn(10*time.Minute, asItIs), "a: Expiring | expires in 10m0s"},
		{"it may still be deleted", expiresIn(10*time.Minute, func(s *scene) { s.spare("x", "small") }), "single-node a => x"},
		{"a day earlier it is worth one", expiresIn(24*time.Hour, asItIs), downsized},
	})
}

func TestADriftedNodeGoesIfEachOfItsPodsFitsSomeType(t *testing.T) {
	for seed := range uint64(100) {
		s, random := newScene(), rand.New(rand.NewPCG(seed, 0))
		s.Type("huge", 32, 128, 1.60)
		soldOut(s.large)
		s.require(scheduling.LabelInstanceType, scheduling.NotIn, "huge")
		requests := lo.Times(2+random.IntN(7), func(int) int64 { return 250 * (1 + random.Int64N(16)) })
		s.loaded("a", "default", "huge", requests...)

		plan, err := s.planner(t).Plan(t.Context(), s.cluster())

		require.NoError(t, err)
		assert.Empty(t, plan.Kept, "pods of %v millicores", requests)
	}
}

func TestTheNodeThatDriftedFirstGoesFirst(t *testing.T) {
	s := newScene()
	s.budgets(nodepool.Budget{Nodes: "1"})
	for name, since := range map[string]time.Duration{"a": time.Hour, "b": 2 * time.Hour} {
		s.loaded(name, "default", "small", 1500).Created = s.Now.Add(since - 100*time.Hour) // a is the older
		claim := s.Claim(name)
		claim.Drifted, claim.DriftedSince = true, s.Now.Add(-since)
	}
	assert.Equal(t, []string{"b"}, s.command(t).Nodes)
}

func TestAPodThatAsksToStayHoldsADriftedNode(t *testing.T) {
	asks := func(s *scene, value string) *nodepool.NodeClaim {
		claim := s.Claim("a")
		claim.Drifted, s.web.Annotations[scheduling.AnnotationSafeToEvict] = true, value
		return claim
	}
	play(t, newOversized, []variant{
		{"for good", func(s *scene) { asks(s, "false") }, "a: DoNotDisrupt"},
		{"until it ends", func(s *scene) { asks(s, "on-completion") }, "a: DoNotDisrupt"},
		{"but not past a grace period", func(s *scene) { asks(s, "false").TerminationGracePeriod = lo.ToPtr(time.Hour) }, "drift a -> small"},
	})
}

func TestANodeMeetsARequirementOnAnAliasOfItsLabel(t *testing.T) {
	const alias = "topology.ebs.csi.aws.com/zone"
	play(t, newOversized, []variant{
		{"in that zone", func(s *scene) { s.require(alias, scheduling.In, "zone-a") }, downsized},
		{"and not in another", func(s *scene) { s.require(alias, scheduling.In, "zone-b") }, "drift a -> small"},
	})
}
