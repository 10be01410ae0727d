package consolidation_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"

	"github.com/dovetail/dovetail/consolidation"
)

// newStranding has 60 nodes of 100 pods, each of which would do with a smaller one if its small pods went to the spare node.
// But kube-scheduler gives them the new node first.
func newStranding() *scene {
	s := newScene()
	s.options.Search = consolidation.Prefix()
	for i := range 60 {
		s.loaded(fmt.Sprint("node", i), "default", "large", append(slices.Repeat([]int64{10}, 99), 3900)...)
	}
	s.Pod("db-1", s.spare("spare", "small").Name, 1000, 1)
	return s
}

func codesOf(plan consolidation.Plan) map[consolidation.Code]int {
	return lo.CountValuesBy(plan.Kept, func(k consolidation.Kept) consolidation.Code { return k.Code })
}

func TestAnEmptyPlanTriesEveryReplacement(t *testing.T) {
	plan := newStranding().plan(t)

	assert.Empty(t, plan.Commands)
	assert.Equal(t, 60, codesOf(plan)[consolidation.CodeStranding])
}

func TestAPlanWithCommandsLeavesReplacementsAfterManyThatStrandAPod(t *testing.T) {
	s := newStranding()
	s.Type("tiny", 1, 1, 0.0001)
	s.loaded("first", "default", "small", 1)
	s.loaded("last", "default", "tiny", 1)
	s.options.Brakes.MaxNodes = 1

	plan := s.plan(t)

	assert.Equal(t, []string{"first", "last"}, lo.FlatMap(plan.Commands, func(c consolidation.Command, _ int) []string { return c.Nodes }))
	assert.Equal(t, 51, codesOf(plan)[consolidation.CodeStranding])
	assert.Equal(t, 9, codesOf(plan)[consolidation.CodeDeferred])
}
