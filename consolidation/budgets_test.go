package consolidation_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

func TestBudgetsLimitHowManyNodesGo(t *testing.T) {
	type budget = nodepool.Budget
	only := func(reason nodepool.Reason) []nodepool.Reason { return []nodepool.Reason{reason} }
	for _, test := range []struct {
		name    string
		budgets []budget
		given   func(*scene, []*scheduling.Node)
		want    int
	}{
		{name: "absent means a tenth, rounded up", want: 2},
		{name: "an empty list means no limit", budgets: []budget{}, want: 11},
		{name: "a count", budgets: []budget{{Nodes: "3"}}, want: 3},
		{name: "a percentage rounds up", budgets: []budget{{Nodes: "30%"}}, want: 4},
		{name: "the smallest wins", budgets: []budget{{Nodes: "5"}, {Nodes: "1"}, {Nodes: "50%"}}, want: 1},
		{name: "one for this reason applies", budgets: []budget{{Nodes: "0", Reasons: only(nodepool.ReasonEmpty)}}, want: 0},
		{name: "one for another does not", budgets: []budget{{Nodes: "0", Reasons: only(nodepool.ReasonDrifted)}}, want: 11},
		{name: "a schedule is active after a hit", budgets: []budget{{Nodes: "0", Schedule: "0 9 * * mon-fri", Duration: 8 * time.Hour}}, want: 0},
		{name: "from its very minute", budgets: []budget{{Nodes: "0", Schedule: "0 12 * * *", Duration: time.Minute}}, want: 0},
		{name: "until the duration is over", budgets: []budget{{Nodes: "0", Schedule: "0 9 * * *", Duration: 3 * time.Hour}}, want: 11},
		{name: "across midnight too", budgets: []budget{{Nodes: "0", Schedule: "0 22 * * tue", Duration: 15 * time.Hour}}, want: 0},
		{
			name: "in UTC, whatever the clock's zone", budgets: []budget{{Nodes: "0", Schedule: "0 12 * * *", Duration: time.Hour}}, want: 0,
			given: func(s *scene, _ []*scheduling.Node) { s.Now = s.Now.In(time.FixedZone("east", 9*60*60)) },
		},
		{
			name: "deleting nodes count against it", budgets: []budget{{Nodes: "3"}}, want: 2,
			given: func(_ *scene, nodes []*scheduling.Node) { nodes[10].Deleting = true },
		},
		{
			name: "so do unready ones", budgets: []budget{{Nodes: "3"}}, want: 2,
			given: func(_ *scene, nodes []*scheduling.Node) { nodes[10].NotReady = true },
		},
		{
			name: "starting ones neither count nor add to the total", budgets: []budget{{Nodes: "10%"}}, want: 1,
			given: func(_ *scene, nodes []*scheduling.Node) {
				nodes[10].NotReady = true
				delete(nodes[10].Labels, nodepool.LabelInitialized)
			},
		},
		{
			name: "running commands count", budgets: []budget{{Nodes: "3"}}, want: 1,
			given: func(s *scene, nodes []*scheduling.Node) {
				s.running(consolidation.Command{Method: consolidation.MethodDrift, Nodes: []string{nodes[0].Name, nodes[1].Name}})
			},
		},
		{
			name: "one that cannot be parsed closes the pool", budgets: []budget{{Nodes: "5"}, {Nodes: "5", Schedule: "at noon", Duration: time.Hour}}, want: 0,
			given: func(s *scene, _ []*scheduling.Node) { s.Pool("sound") },
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := newScene()
			s.budgets(test.budgets...)
			nodes := lo.Times(11, func(i int) *scheduling.Node { return s.Node(fmt.Sprintf("empty-%02d", i), "default", "small") })
			if test.given != nil {
				test.given(s, nodes)
			}
			assert.Equal(t, test.want, lo.SumBy(s.plan(t).Commands, func(cmd consolidation.Command) int { return len(cmd.Nodes) }))
		})
	}
}

func TestMethodsShareOneBudget(t *testing.T) {
	play(t, newOversized, []variant{
		{"a closed budget says so", func(s *scene) { s.budgets(nodepool.Budget{Nodes: "0"}) }, "a: Budget | allow no Underutilized disruptions"},
		{"empty nodes take it first", func(s *scene) {
			s.budgets(nodepool.Budget{Nodes: "1"})
			s.Node("b", "default", "small")
		}, "empty b; a: Budget | this plan removes 1"},
		{"what goes for one reason counts against another's", func(s *scene) {
			s.budgets(nodepool.Budget{Nodes: "1", Reasons: []nodepool.Reason{nodepool.ReasonUnderutilized}})
			s.Node("b", "default", "small")
		}, "empty b; a: Budget"},
		{"each pool has its own", func(s *scene) {
			s.budgets(nodepool.Budget{Nodes: "1"})
			s.Node("b", "other", "small")
		}, "empty b; " + downsized},
	})
	play(t, newMergeable, []variant{
		{"a merge needs room for all its nodes", func(s *scene) { s.budgets(nodepool.Budget{Nodes: "1"}) }, "a: NotCheaper; b: NotCheaper"},
	})
}
