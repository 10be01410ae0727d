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
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// replica puts a pod of web on the node. Those prefer nodes that have none.
func (s *scene) replica(n *scheduling.Node) {
	p := s.Pod("web-"+n.Name, n.Name, 200, 256)
	p.Labels = map[string]string{"app": "web"}
	p.Spread = []scheduling.SpreadConstraint{
		{TopologyKey: scheduling.LabelHostname, MaxSkew: 1, ScheduleAnyway: true, Selector: &scheduling.Selector{MatchLabels: p.Labels}},
	}
}

// newHiddenRival cannot delete "risky", whose large pod fits only on x. Its small pod prefers x, the one node with no
// replica of it. Sixty nodes are emptier than x, so a replay that scores only the emptiest few does not see that.
func newHiddenRival() *scene {
	s := newScene()
	s.noLaunches()
	s.budgets(nodepool.Budget{Nodes: "100%"})
	for i := range 60 {
		s.replica(s.spare(fmt.Sprint("small", i), "small"))
	}
	s.Pod("db-1", s.spare("x", "large").Name, 4000, 256)
	s.replica(s.loaded("risky", "default", "large", 3900))
	return s
}

func deleting(names ...string) consolidation.Search {
	return consolidation.SearchFunc(func(_ context.Context, w *consolidation.WhatIf) error {
		for _, name := range names {
			if c, found := lo.Find(w.Candidates(), func(c consolidation.Candidate) bool { return c.Name() == name }); found {
				w.Commit(w.Try(c))
			}
		}
		return nil
	})
}

func TestAPlanIsReplayedOnAsManyNodesAsKubeSchedulerScores(t *testing.T) {
	for name, c := range map[string]struct {
		search consolidation.Search
		budget string
		risky  consolidation.Code
	}{
		"found by repack":             {nil, "100%", consolidation.CodeStranding},
		"after another command":       {deleting("safe", "risky"), "100%", consolidation.CodeStranding},
		"first, and the whole budget": {deleting("risky"), "1", consolidation.CodeBudget},
	} {
		t.Run(name, func(t *testing.T) {
			s := newHiddenRival()
			s.replica(s.Node("safe", "default", "small"))
			s.options.Search = c.search
			s.budgets(nodepool.Budget{Nodes: c.budget})

			plan := s.plan(t)

			assert.Equal(t, []string{"safe"}, removed(plan))
			assert.Equal(t, 1, codesOf(plan)[c.risky])
		})
	}
}

func TestAPlanThatIsCutShortKeepsOnlyWhatHasHadThatReplay(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s := newHiddenRival()
	s.replica(s.Node("safe", "default", "small"))
	s.loaded("untried", "default", "small", 2000)
	s.options.Search = consolidation.SearchFunc(func(ctx context.Context, w *consolidation.WhatIf) error {
		lo.Must0(deleting("safe", "risky").Search(ctx, w))
		cancel()
		assert.Equal(t, consolidation.CodeDeadline, w.Try(w.Candidates()...).Refusal().Code)
		time.Sleep(20 * time.Millisecond) // which leaves no time for another replay
		return nil
	})

	plan, err := lo.Must(consolidation.NewPlanner(s.options)).Plan(ctx, s.Cluster())

	require.NoError(t, err)
	assert.Equal(t, []string{"safe"}, removed(plan))
	assert.Equal(t, 2, codesOf(plan)[consolidation.CodeDeadline])
}

// In the quick replay, risky's small pod takes the room of a's pod, and a gives way as it saves less.
func TestACommandThatGaveWayComesBackIfItsRivalIsDropped(t *testing.T) {
	s := newHiddenRival()
	y := s.spare("y", "medium")
	s.replica(y)
	a := s.Node("a", "default", s.Type("dear", 4, 16, 0.35).Name) // it ranks before risky, and so gets no second try
	s.Pod("a-1", "a", 3700, 256).NodeSelector = map[string]string{"disk": "fast"}
	a.Labels["disk"], y.Labels["disk"] = "fast", "fast"
	s.options.Search = deleting("a")

	assert.Equal(t, []string{"a"}, removed(s.plan(t)))
}

func TestAScaleDownDoesNotStandInForAPlansFirstEvictions(t *testing.T) {
	s := newHiddenRival()
	s.Pool("fixed").Replicas = lo.ToPtr(0)
	s.loaded("surplus", "fixed", "small", 1)
	s.replica(s.Node("safe", "default", "small"))
	s.budgets(nodepool.Budget{Nodes: "1"})
	s.options.Search = deleting("risky")

	assert.Equal(t, []string{"surplus", "safe"}, removed(s.plan(t)))
}
