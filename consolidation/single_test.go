package consolidation_test

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/consolidation"
)

// newStranding has nodes of 100 pods, each of which would do with a smaller one if its small pods went to the spare node.
// But kube-scheduler gives them the new node first.
func newStranding(nodes int) *scene {
	s := newScene()
	s.options.Search = consolidation.Prefix()
	for i := range nodes {
		s.loaded(fmt.Sprint("node", i), "default", "large", append(slices.Repeat([]int64{10}, 99), 3900)...)
	}
	s.Pod("db-1", s.spare("spare", "small").Name, 1000, 1)
	return s
}

func codesOf(plan consolidation.Plan) map[consolidation.Code]int {
	return lo.CountValuesBy(plan.Kept, func(k consolidation.Kept) consolidation.Code { return k.Code })
}

func TestAnEmptyPlanTriesEveryReplacement(t *testing.T) {
	plan := newStranding(60).plan(t)

	assert.Empty(t, plan.Commands)
	assert.Equal(t, 60, codesOf(plan)[consolidation.CodeStranding])
}

type dearestFirst struct{}

func (dearestFirst) DisruptionCost(consolidation.Candidate) float64 { return 1 }
func (dearestFirst) Compare(a, b consolidation.Candidate) int {
	return cmp.Compare(b.Price(), a.Price())
}

func TestOnceTheBestNodesAreFutileThoseWithSmallPodsComeFirst(t *testing.T) {
	for name, c := range map[string]struct {
		stranding int
		ranker    consolidation.Ranker
		want      string
	}{"few failures": {2, nil, "dear"}, "many failures": {60, nil, "easy"}, "a ranker": {60, dearestFirst{}, "dear"}} {
		t.Run(name, func(t *testing.T) {
			s := newStranding(c.stranding)
			s.Type("slim", 1, 1, 0.0002)
			s.Type("tiny", 1, 1, 0.0001)
			s.loaded("dear", "default", "slim", 700)
			s.loaded("easy", "default", "tiny", 600)
			s.options.Brakes.MaxNodes, s.options.Ranker = 1, c.ranker

			plan := s.plan(t)

			require.NotEmpty(t, plan.Commands)
			assert.Equal(t, []string{c.want}, plan.Commands[0].Nodes)
		})
	}
}

func TestAfterRepackAPlanWithCommandsLeavesFutileAttemptsToTheNext(t *testing.T) {
	s := newStranding(60)
	s.loaded("first", "default", "small", 1)
	s.options.Search, s.options.Brakes.MaxNodes, s.options.Brakes.MaxReplacements = nil, 1, 1

	plan := s.plan(t)

	require.Len(t, plan.Commands, 1)
	codes := codesOf(plan)
	assert.Positive(t, codes[consolidation.CodeDeferred])
	assert.Equal(t, 60, codes[consolidation.CodeDeferred]+codes[consolidation.CodeStranding]+codes[consolidation.CodeDestination])
}

// Either small pod has room on the spare node, so neither counts.
func TestThePodsWithoutRoomAloneCanKeepANode(t *testing.T) {
	s := newScene()
	s.loaded("full", "default", "large", 3000, 3000, 600, 600)
	s.Pod("db-1", s.spare("spare", "small").Name, 1000, 1)

	kept := s.plan(t).Kept[0]

	assert.Equal(t, "full", kept.Node)
	assert.Equal(t, consolidation.CodeNotCheaper, kept.Code)
	assert.Contains(t, kept.Message, "2 pods have no room on other nodes, and the cheapest node that would do, large at")
}
