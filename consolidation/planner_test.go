package consolidation_test

import (
	"bytes"
	"context"
	"log/slog"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

func TestNewPlannerNamesEveryFaultyOption(t *testing.T) {
	_, err := consolidation.NewPlanner(consolidation.Options{
		Effort: -1, MinSpotTypes: -1, Placement: "x", Scoring: "x", Preferences: "x", Brakes: nodepool.Brakes{HeadroomPercent: 101},
		Policies:    map[nodepool.PolicyName]consolidation.Policy{nodepool.Balanced: consolidation.PolicyFuncs{}},
		Constraints: map[string]consolidation.Constraint{"licence": nil},
	})
	for _, field := range []string{"Effort", "MinSpotTypes", "Placement", "Scoring", "Preferences", "Brakes", "Policies", "Constraints"} {
		require.ErrorContains(t, err, "Options."+field+": ")
	}
}

func TestAClusterThatCannotBePlannedIsAnError(t *testing.T) {
	for want, given := range map[string]func(*scene){
		"Node a: metadata.name":           func(s *scene) { s.Node("a", "default", "small") },
		"NodePool default: metadata.name": func(s *scene) { s.Pool("twin").Name = "default" },
		"no NodePool is valid":            func(s *scene) { s.pool.Weight = 101 },
		"small":                           func(s *scene) { reprice(s.small, -0.1) },
		"NodeOverlay deal": func(s *scene) {
			s.edit(func(c *consolidation.Cluster) {
				c.Overlays = []cloudprovider.Overlay{{Name: "deal", PriceAdjustment: "half"}}
			})
		},
	} {
		s := newOversized()
		given(s)
		_, err := s.planner(t).Plan(t.Context(), s.cluster())
		require.ErrorContains(t, err, want)
	}
}

func TestNoClusterGivesAnEmptyPlan(t *testing.T) {
	assert.JSONEq(t, `{"version":1,"commands":[],"kept":[],"planSeconds":0}`, untimedJSON(newScene().planner(t).Plan(t.Context(), consolidation.Cluster{})))
}

func TestAnEndedContextGivesAnIncompletePlan(t *testing.T) {
	s := newOversized()
	ended, cancel := context.WithCancel(t.Context())
	cancel()

	plan, err := s.planner(t).Plan(ended, s.cluster())

	require.NoError(t, err)
	assert.Equal(t, "a: Deadline", outline(plan))
	assert.True(t, plan.Incomplete)
	assert.True(t, plan.Stats.DeadlineHit)
}

func TestAPlanCountsItsWork(t *testing.T) {
	s := newOversized()
	s.options.Search = consolidation.Prefix()
	s.Pod("web-2", "a", 1000, 1024)
	s.loaded("b", "default", "small", 2000).Annotations[nodepool.AnnotationDoNotDisrupt] = "true"

	stats := s.plan(t).Stats

	phases := lo.Map(stats.Phases, func(p consolidation.Phase, _ int) string { return p.Name })
	assert.Equal(t, []string{"compile", "static", "provision", "empty", "drift", "multi-node", "single-node", "predict"}, phases)
	stats.Phases = nil
	assert.Equal(t, consolidation.Stats{Candidates: 1, PodClasses: 2, WhatIfs: 1}, stats)
}

func TestAPlanIsLogged(t *testing.T) {
	logged := func(level slog.Level) string {
		var log bytes.Buffer
		s := newOversized()
		s.options.Logger = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: level}))
		lo.Must(s.planner(t).Plan(t.Context(), s.cluster()))
		return log.String()
	}

	assert.Regexp(t, `^\S+ level=INFO msg=planned nodes=1 candidates=1 .*commands=1 incomplete=false.*\n$`, logged(slog.LevelInfo))
	assert.Regexp(t, `(?s)msg=phase name=compile.*msg=command .*method=single-node nodes=\[a\]`, logged(slog.LevelDebug))
}

func TestEventsAreForNodesThatAnOperatorCanFree(t *testing.T) {
	s := newSpot(15)
	s.loaded("b", "default", "large", 8000)
	s.PDB("b", "0")
	s.Node("c", "default", "small").Deleting = true
	s.spare("x", "small").Cordoned = true

	plan := s.plan(t)

	assert.Equal(t, []consolidation.Event{
		{Node: "a", Reason: consolidation.EventUnconsolidatable, Code: consolidation.CodeSpotToSpotDisabled, Message: plan.Kept[0].Message},
		{Node: "b", Reason: consolidation.EventDisruptionBlocked, Code: consolidation.CodePodDisruptionBudget, Message: plan.Kept[1].Message},
	}, plan.Events())
	assert.Equal(t, []string{"default/b-1", "default/b"}, []string{plan.Kept[1].Pod, plan.Kept[1].PodDisruptionBudget})
}

func TestExplainPodFindsALaunchForAPendingPod(t *testing.T) {
	s := newOversized()
	s.Pod("job-1", "", 3000, 1).NodeSelector = map[string]string{scheduling.LabelZone: "zone-c"}

	e, err := s.planner(t).ExplainPod(t.Context(), s.cluster(), "default/job-1")

	require.NoError(t, err)
	assert.Equal(t, []int{1, 0}, []int{e.Nodes, e.Fitting})
	assert.Equal(t, &consolidation.Launch{InstanceType: "medium", Zone: "zone-c", CapacityType: cloudprovider.OnDemand, Price: 0.20}, e.Launch)
}
