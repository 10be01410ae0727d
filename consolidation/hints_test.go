package consolidation_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/internal/synth"
	"github.com/dovetail/dovetail/nodepool"
)

// newEbbing has four large nodes that are nearly full, and a small one at twice the price for its size. No command pays.
func newEbbing() *scene {
	s := newScene()
	s.noLaunches()
	s.Type("dear", 2, 8, 0.20)
	s.a = s.loaded("dear", "default", "dear", 1500)
	for i, cpu := range []int64{1100, 1150, 1200, 1250} {
		s.loaded(fmt.Sprint("large", i), "default", "large", cpu, cpu, cpu, cpu, cpu, cpu)
	}
	return s
}

// startedWithin has the pods start one after the other, over that long a time before now.
func (s *scene) startedWithin(span time.Duration) {
	s.edit(func(c *consolidation.Cluster) {
		for i := range c.Pods {
			c.Pods[i].Started = c.Now.Add(-span * time.Duration(i) / time.Duration(len(c.Pods)))
		}
	})
}

func TestPodsScaleInFromTheNodesThatCostMostForWhatTheyHold(t *testing.T) {
	plan := newEbbing().plan(t)

	assert.Empty(t, plan.Commands)
	assert.Equal(t, []string{"dear", "large0", "large1", "large2", "large3"}, plan.ScaleInOrder)
}

func TestPodsScaleInFromTheNodesOfACommandFirst(t *testing.T) {
	s := newEbbing()
	s.Type("cheap", 2, 8, 0.001)
	s.loaded("going", "default", "cheap", 100)
	s.running(consolidation.Command{ID: "1", Method: consolidation.MethodSingleNode, Nodes: []string{"going"}})

	assert.Equal(t, []string{"going", "dear"}, s.plan(t).ScaleInOrder[:2])
}

func TestNewPodsAvoidTheWorstNodesOnlyWherePodsComeAndGo(t *testing.T) {
	for name, c := range map[string]struct {
		span time.Duration
		want []string
	}{
		"all day":     {12 * time.Hour, []string{"dear", "large0"}},
		"one rollout": {30 * time.Minute, nil},
		"long ago":    {1000 * time.Hour, nil},
	} {
		t.Run(name, func(t *testing.T) {
			s := newEbbing()
			s.startedWithin(c.span)

			assert.Equal(t, c.want, s.plan(t).Avoid)
		})
	}
}

func TestHintsNameOnlyNodesThatCanGo(t *testing.T) {
	for name, c := range map[string]struct {
		given            func(*scene)
		avoided, scaleIn bool
	}{
		"it waits": {func(s *scene) {
			s.pool.Disruption.ConsolidateAfter, s.Claim("dear").LastPodEvent = time.Hour, s.Now
		}, true, true},
		"it has drifted":        {func(s *scene) { s.Claim("dear").Drifted = true }, true, true},
		"its budget is closed":  {func(s *scene) { s.budgets(nodepool.Budget{Nodes: "0"}) }, false, true},
		"it may go once empty":  {func(s *scene) { s.pool.Disruption.Policy = nodepool.WhenEmpty }, false, true},
		"its pod is protected":  {func(s *scene) { s.PDB("dear", "0") }, false, false},
		"it is never to change": {func(s *scene) { s.pool.Disruption.ConsolidateAfter = nodepool.Never }, false, false},
		"it has drifted, and asks to stay": {func(s *scene) {
			s.Claim("dear").Drifted, s.a.Annotations = true, map[string]string{nodepool.AnnotationDoNotDisrupt: "true"}
		}, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := newEbbing()
			s.startedWithin(12 * time.Hour)
			c.given(s)

			plan := s.plan(t)

			assert.Equal(t, c.avoided, slices.Contains(plan.Avoid, "dear"), "avoid")
			assert.Equal(t, c.scaleIn, slices.Contains(plan.ScaleInOrder, "dear"), "scaleInOrder")
		})
	}
}

func TestANodeThatOnlySpotToSpotCouldReplaceIsNotAvoided(t *testing.T) {
	planner := lo.Must(consolidation.NewPlanner(consolidation.Options{}))
	cluster := lo.Must(synth.Generate(synth.Spot, 30, 0))
	require.NotEmpty(t, lo.Must(planner.Plan(t.Context(), cluster)).Avoid)

	cluster.NodePools[0].Annotations = map[string]string{nodepool.AnnotationSpotToSpot: "false"}
	plan := lo.Must(planner.Plan(t.Context(), cluster))

	assert.NotEmpty(t, plan.Commands)
	assert.Empty(t, plan.Avoid)
}
