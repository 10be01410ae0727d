package consolidation_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// A variant gives newOversized a plug-in, which a scenario cannot do, and says what the plan must then be, as by outline.
// After " | " may come words that a kept node's message must have.
type variant struct {
	name  string
	given func(*scene)
	want  string
}

// play plans each variant with Prefix and with Repack.
func play(t *testing.T, variants []variant) {
	t.Helper()
	for _, v := range variants {
		for name, search := range map[string]consolidation.Search{"prefix": consolidation.Prefix(), "repack": consolidation.Repack()} {
			t.Run(v.name+"/"+name, func(t *testing.T) {
				s := newOversized()
				s.options.Search = search
				v.given(s)

				plan := s.plan(t)

				want, words, _ := strings.Cut(v.want, " | ")
				assert.Equal(t, want, outline(plan))
				assert.Contains(t, fmt.Sprint(plan.Kept), words)
			})
		}
	}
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
	play(t, []variant{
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
	play(t, []variant{
		{"none", notOn(), "single-node a => x"},
		{"one type", notOn("small"), "single-node a -> medium"},
		{"all", notOn("small", "medium", "large"), "a: Unschedulable | constraint licence: too few cores"},
	})
}

func TestARankerMaySetTheDisruptionCost(t *testing.T) {
	s := newOversized()
	s.loaded("b", "default", "large", 1000)
	s.spare("x", "large")
	s.budgets(nodepool.Budget{Nodes: "1"})
	s.options.Search = consolidation.Prefix()
	s.options.Ranker = consolidation.RankerFuncs{DisruptionCostFunc: func(c consolidation.Candidate) float64 {
		return lo.Ternary(c.Name() == "a", 2.0, 1.0)
	}}

	assert.Equal(t, "single-node b => x; a: Budget", outline(s.plan(t)), "a tie would go to a")
}
