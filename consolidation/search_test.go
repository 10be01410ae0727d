package consolidation_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// newExclusive has two pools whose pods cannot mix, and whose nodes alternate in the ranking.
// In each, two medium nodes would fit on one xlarge.
func newExclusive() *scene {
	s := newScene()
	s.Type("xlarge", 7, 28, 0.30)
	for i, pool := range []string{"red", "blue", "red", "blue"} {
		node := s.Node(string(rune('a'+i)), pool, "medium")
		s.Pod(fmt.Sprint(pool, "-", i), node.Name, 3000, 1).NodeSelector = map[string]string{nodepool.LabelNodePool: pool}
	}
	return s
}

func TestPrefixTakesAtMostAHundredNodes(t *testing.T) {
	s := newScene()
	s.options.Search = consolidation.Prefix()
	s.spare("x", "large").Allocatable[scheduling.Pods] = 200
	for i := range 103 {
		s.loaded(fmt.Sprint("node", i), "default", "small", 10)
	}

	plan, err := s.planner(t).Plan(t.Context(), s.cluster())

	require.NoError(t, err)
	assert.Equal(t, []int{100, 3}, lo.Map(plan.Commands, func(cmd consolidation.Command, _ int) int { return len(cmd.Nodes) }))
}

func TestShuffleFollowsItsSeed(t *testing.T) {
	firsts := lo.Times(8, func(seed int) string {
		s := newExclusive()
		s.options.Search, s.options.Seed = consolidation.Shuffle(20), uint64(seed)
		return s.plan(t).Commands[0].Nodes[0]
	})
	assert.ElementsMatch(t, []string{"a", "b"}, lo.Uniq(firsts))
}

func TestASearchsErrorIsWrapped(t *testing.T) {
	s := newMergeable()
	s.options.Search = consolidation.SearchFunc(func(context.Context, *consolidation.WhatIf) error { return errors.ErrUnsupported })

	_, err := s.planner(t).Plan(t.Context(), s.cluster())

	require.ErrorIs(t, err, errors.ErrUnsupported)
}

func TestASearchLearnsWhatATryWouldDo(t *testing.T) {
	s := newMergeable()
	s.budgets(nodepool.Budget{Nodes: "3"})
	var seen []any
	s.options.Search = consolidation.SearchFunc(func(_ context.Context, w *consolidation.WhatIf) error {
		alone, both := w.Try(w.Candidates()[0]), w.Try(w.Candidates()...)
		seen = []any{alone.OK(), alone.Refusal().Code, both.Savings(), both.Evictions(), both.Replacements(), w.Budget("default")}
		seen = append(seen, w.Commit(alone), w.Commit(both), w.Commit(both))
		seen = append(seen, w.Budget("default"), len(w.Candidates()))
		return nil
	})

	plan, err := s.planner(t).Plan(t.Context(), s.cluster())

	require.NoError(t, err)
	assert.Equal(t, merged, outline(plan))
	assert.Equal(t, []any{false, consolidation.CodeNotCheaper, 0.10, 2, 1, 3, false, true, false, 1, 0}, seen)
}

func TestRepackIsASearchLikeAnyOther(t *testing.T) {
	wrapped := func(within func(context.Context) context.Context) consolidation.Options {
		return consolidation.Options{Search: consolidation.SearchFunc(func(ctx context.Context, w *consolidation.WhatIf) error {
			return consolidation.Repack().Search(within(ctx), w)
		})}
	}
	plan := func(options consolidation.Options, cluster consolidation.Cluster) consolidation.Plan {
		return lo.Must(lo.Must(consolidation.NewPlanner(options)).Plan(t.Context(), cluster))
	}
	for _, cluster := range modelled(25) {
		inFunc := plan(wrapped(func(ctx context.Context) context.Context { return ctx }), cluster)
		assert.Equal(t, untimedJSON(plan(consolidation.Options{}, cluster), nil), untimedJSON(inFunc, nil))
	}

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	cutShort := plan(wrapped(func(context.Context) context.Context { return ended }), newMergeable().cluster())
	assert.Empty(t, cutShort.Commands, "it heeds the context that it is given")
	assert.True(t, cutShort.Incomplete)
}
