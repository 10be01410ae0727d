package consolidation_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// newMergeable has two medium nodes, a and b. Neither can go alone, but one xlarge holds the pods of both for less.
func newMergeable() *scene {
	s := newScene()
	s.Type("xlarge", 7, 28, 0.30)
	s.a = s.loaded("a", "default", "medium", 3000)
	s.loaded("b", "default", "medium", 3000)
	return s
}

const (
	merged = "multi-node a b -> xlarge"
	// Only Repack tries a merge that the policy forbids.
	unmerged = "a: NotCheaper; b: NotCheaper, or with repack a: Policy; b: Policy"
)

func TestEachBuiltInPolicyAllowsItsMethods(t *testing.T) {
	const kept, bothKept = "a: Policy", "a: Policy; b: Policy"
	for policy, want := range map[nodepool.PolicyName]struct{ single, multi string }{
		nodepool.WhenEmpty:                  {kept, bothKept},
		nodepool.WhenCheaper:                {downsized, unmerged},
		nodepool.WhenUnderutilized:          {kept, merged},
		nodepool.WhenUnderutilizedOrCheaper: {downsized, merged},
		nodepool.WhenEmptyOrUnderutilized:   {downsized, merged},
		"":                                  {downsized, merged},
	} {
		t.Run(string(policy), func(t *testing.T) {
			choose := func(s *scene) { s.pool.Disruption.Policy = policy }
			play(t, newScene, []variant{{"empty", func(s *scene) { choose(s); s.Node("a", "default", "small") }, "empty a"}})
			play(t, newOversized, []variant{{"single-node", choose, want.single}})
			play(t, newMergeable, []variant{{"multi-node", choose, want.multi}})
		})
	}
}

func TestPoliciesBelongToPools(t *testing.T) {
	play(t, newMergeable, []variant{
		{"the annotation overrides the field", func(s *scene) {
			s.pool.Disruption.Policy, s.pool.Annotations[nodepool.AnnotationPolicy] = nodepool.WhenEmpty, string(nodepool.WhenUnderutilized)
		}, merged},
		{"nodes of two pools merge", func(s *scene) { s.a.Labels[nodepool.LabelNodePool] = s.Pool("other").Name }, merged},
		{"only if both allow it", func(s *scene) {
			s.a.Labels[nodepool.LabelNodePool], s.Pool("other").Disruption.Policy = "other", nodepool.WhenCheaper
		}, unmerged},
	})
}

func TestBalancedWeighsSavingsAgainstDisruption(t *testing.T) {
	savingShare := func(share float64) func(*scene) { // a is the whole pool, so all its disruption cost is spent
		return func(s *scene) {
			s.pool.Disruption.Policy = nodepool.Balanced
			soldOut(s.medium)
			reprice(s.small, 0.40*(1-share))
		}
	}
	play(t, newOversized, []variant{
		{"half is enough", savingShare(0.5), downsized},
		{"less is not", savingShare(0.49), "a: Policy | save 49.0% of the pool's cost for 100.0% of its disruption cost"},
		{"a node with few of the pool's pods needs to save less", func(s *scene) {
			savingShare(0.25)(s)
			s.loaded("b", "default", "large", slices.Repeat([]int64{400}, 20)...).Annotations[nodepool.AnnotationDoNotDisrupt] = "true"
		}, downsized + "; b: DoNotDisrupt"},
	})
}

func TestBalancedJudgesACommandAlikeOnceOthersHaveBegun(t *testing.T) {
	s := newScene()
	s.pool.Disruption.Policy, s.options.Brakes.MaxNodes = nodepool.Balanced, 1
	s.loaded("a", "default", "small", 2000)
	s.loaded("b", "default", "small", 2000)
	s.loaded("c", "default", "small", 2000)
	s.loaded("d", "default", "large", 2000).Annotations[nodepool.AnnotationDoNotDisrupt] = "true"
	commands := s.plan(t).Commands
	require.Len(t, commands, 3, "each saves a seventh for a quarter of the disruption")

	s.running(commands[:2]...)

	require.NoError(t, s.planner(t).Validate(t.Context(), s.cluster(), commands[2]))
}

func TestCustomPoliciesSpeakInTheirOwnWords(t *testing.T) {
	use := func(p consolidation.Policy) func(*scene) {
		return func(s *scene) {
			s.pool.Disruption.Policy, s.options.Policies = "Mine", map[nodepool.PolicyName]consolidation.Policy{"Mine": p}
		}
	}
	anything := consolidation.PolicyFuncs{}
	closed := consolidation.PolicyFuncs{AllowsFunc: func(consolidation.Candidate, consolidation.Method) consolidation.Verdict {
		return consolidation.Refuse("closed for %s", "lunch")
	}}
	greedy := consolidation.PolicyFuncs{WorthFunc: func(p consolidation.Proposal) consolidation.Verdict {
		return consolidation.Refuse("%.2f is too little", p.Savings())
	}}
	play(t, newOversized, []variant{
		{"nil functions allow", use(anything), downsized},
		{"Allows refuses", use(closed), "a: Policy | policy Mine: closed for lunch"},
		{"Worth refuses", use(greedy), "a: Policy | policy Mine: 0.30 is too little"},
		{"AllOf needs every one", use(consolidation.AllOf(anything, greedy)), "a: Policy | too little"},
		{"AnyOf needs one", use(consolidation.AnyOf(closed, greedy, anything)), downsized},
		{"and not half of each", use(consolidation.AnyOf(closed, greedy)), "a: Policy | closed for lunch; and 0.30 is too little"},
		{"AnyOf nothing refuses", use(consolidation.AnyOf()), "a: Policy"},
		{"drift asks no policy", func(s *scene) { use(closed)(s); s.Claim("a").Drifted = true }, "drift a -> small"},
	})
}

func TestAPolicySeesTheNodeAndTheCommand(t *testing.T) {
	s := newOversized()
	s.a.Annotations["owner"], s.web.Annotations["note"], s.web.Priority = "shop", "warm", 1<<25
	s.DaemonSet("agent", 100, 1)
	s.loaded("b", "default", "small", 1900).Annotations[nodepool.AnnotationDoNotDisrupt] = "true"
	s.pool.Disruption.Policy = "Echo"
	s.options.Policies = map[nodepool.PolicyName]consolidation.Policy{"Echo": consolidation.PolicyFuncs{
		WorthFunc: func(p consolidation.Proposal) consolidation.Verdict {
			node := p.Nodes()[0]
			pod := slices.Collect(node.Pods())[0]
			return consolidation.Refuse("%v", [][]any{
				{p.Method(), p.NodePool(), p.Replacements(), p.Evictions(), p.Savings(), p.PoolPrice(), p.PoolDisruptionCost(), p.Now().Hour()},
				{node.Name(), node.Label(scheduling.LabelZone), node.Annotation("owner"), node.Price(), node.DisruptionCost(), node.Age()},
				{node.Requested(scheduling.CPU), node.Allocatable(scheduling.CPU), node.Requested(scheduling.Pods)},
				{pod.Key(), pod.Label("app"), pod.Annotation("note"), pod.Request(scheduling.CPU), pod.Priority(), pod.Owner()},
			})
		},
	}}

	assert.Equal(t, "policy Echo: [[single-node default 1 1 0.3 0.5 5 12] [a zone-a shop 0.4 3 24h0m0s] [1100 8000 2] "+
		"[default/web-1 web warm 1000 33554432 {ReplicaSet web}]]", s.plan(t).Kept[0].Message)
}

func TestAConstraintVetoesNodesAndReplacements(t *testing.T) {
	notOn := func(instanceTypes ...string) func(*scene) {
		return func(s *scene) {
			s.spare("x", "small")
			s.options.Constraints = map[string]consolidation.Constraint{"licence": consolidation.ConstraintFunc{
				PodLabels: []string{"app"}, NodeLabels: []string{scheduling.LabelInstanceType},
				Func: func(pod, node map[string]string) consolidation.Verdict {
					if pod["app"] == "web" && slices.Contains(instanceTypes, node[scheduling.LabelInstanceType]) {
						return consolidation.Refuse("too few cores")
					}
					return consolidation.Allow()
				},
			}}
		}
	}
	play(t, newOversized, []variant{
		{"none", notOn(), "single-node a => x"},
		{"one type", notOn("small"), "single-node a -> medium"},
		{"all", notOn("small", "medium", "large"), "a: Unschedulable | constraint licence: too few cores"},
	})
}
