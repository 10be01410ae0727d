package consolidation_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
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

func using(search consolidation.Search, given func(*scene)) func(*scene) {
	return func(s *scene) { s.options.Search = search; given(s) }
}

func TestPrefixIsKarpentersSearch(t *testing.T) {
	prefix := consolidation.Prefix()
	four := func(s *scene) { s.loaded("c", "default", "medium", 3000); s.loaded("d", "default", "medium", 3000) }
	play(t, newMergeable, []variant{
		{"it takes the longest prefix", using(prefix, func(s *scene) { four(s); s.Type("huge", 12, 48, 0.55) }), "multi-node a b c d -> huge"},
		{"and repeats on the rest", using(prefix, four), merged + "; multi-node c d -> xlarge"},
		{"within budget", using(prefix, func(s *scene) { four(s); s.budgets(nodepool.Budget{Nodes: "3"}) }), merged + "; c: NotCheaper; d: NotCheaper"},
	})
	play(t, newScene, []variant{{"it does not buy back a type that it removes", using(prefix, func(s *scene) {
		s.loaded("a", "default", "small", 1000)
		s.loaded("b", "default", "small", 1000)
	}), "single-node a => b; b: Destination"}})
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

func TestShuffleFindsWhatOneOrderHides(t *testing.T) {
	const nothing = "a: NotCheaper; b: NotCheaper; c: NotCheaper; d: NotCheaper"
	play(t, newExclusive, []variant{
		{"prefix finds nothing", using(consolidation.Prefix(), asItIs), nothing},
		{"nor do no shuffles", using(consolidation.Shuffle(0), asItIs), nothing},
	})
	for _, search := range []consolidation.Search{consolidation.Shuffle(20), consolidation.Repack()} {
		s := newExclusive()
		s.options.Search = search
		assert.ElementsMatch(t, []string{"multi-node a c -> xlarge@red", "multi-node b d -> xlarge@blue"}, strings.Split(outline(s.plan(t)), "; "))
	}
}

func TestShuffleFollowsItsSeedAndLeavesTiesToPrefix(t *testing.T) {
	firsts := lo.Times(8, func(seed int) string {
		s := newExclusive()
		s.options.Search, s.options.Seed = consolidation.Shuffle(20), uint64(seed)
		return s.plan(t).Commands[0].Nodes[0]
	})
	assert.ElementsMatch(t, []string{"a", "b"}, lo.Uniq(firsts))

	play(t, newMergeable, []variant{{"any pair saves the same", using(consolidation.Shuffle(20), func(s *scene) {
		s.loaded("c", "default", "medium", 3000)
	}), merged + "; c: NotCheaper"}})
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
