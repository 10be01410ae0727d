package consolidation_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/plantest"
	"github.com/dovetail/dovetail/nodepool"
)

// recklessSearch tries random sets, with repeats and with nodes that have gone,
// and commits outcomes late, twice, and whether or not they are OK.
func recklessSearch(_ context.Context, w *consolidation.WhatIf) error {
	candidates, outcomes := w.Candidates(), []consolidation.Outcome{{}, w.Try()}
	for range 4 * len(candidates) {
		nodes := lo.Times(1+w.Rand().IntN(3), func(int) consolidation.Candidate { return candidates[w.Rand().IntN(len(candidates))] })
		outcomes = append(outcomes, w.Try(nodes...))
		if w.Rand().IntN(3) == 0 {
			w.Commit(outcomes[w.Rand().IntN(len(outcomes))])
		}
	}
	for _, outcome := range outcomes {
		w.Commit(outcome)
	}
	return nil
}

func TestNonsenseFromPluginsCannotMakeAnUnsafePlan(t *testing.T) {
	for name, options := range map[string]consolidation.Options{
		"a reckless search": {Search: consolidation.SearchFunc(recklessSearch)},
		"a search that reorders and clears its candidates": {Search: consolidation.SearchFunc(func(ctx context.Context, w *consolidation.WhatIf) error {
			slices.Reverse(w.Candidates())
			clear(w.Candidates())
			return consolidation.Prefix().Search(ctx, w)
		})},
		"a policy that allows everything": {Policies: map[nodepool.PolicyName]consolidation.Policy{"Anything": consolidation.PolicyFuncs{}}},
		"a policy that clears the proposal's nodes": {Policies: map[nodepool.PolicyName]consolidation.Policy{"Vandal": consolidation.PolicyFuncs{
			WorthFunc: func(p consolidation.Proposal) consolidation.Verdict {
				clear(p.Nodes())
				return consolidation.Allow()
			},
		}}},
		"a ranker that is no order": {Ranker: consolidation.RankerFuncs{CompareFunc: func(_, _ consolidation.Candidate) int { return -1 }}},
	} {
		t.Run(name, func(t *testing.T) {
			clusters := plantest.Clusters(plantest.Shape{MinNodes: 3, Policies: lo.Keys(options.Policies)})
			plantest.CheckClusters(t, options, clusters, append(invariantsOfOnePlan(), invariantsNamed("input-unchanged", "validate")...)...)
		})
	}
}

func TestOutcomesOfAnEarlierPlanCannotMakeAnUnsafePlan(t *testing.T) {
	var nodes []consolidation.Candidate
	var outcome consolidation.Outcome
	hoarder := consolidation.SearchFunc(func(_ context.Context, w *consolidation.WhatIf) error {
		w.Commit(outcome)
		w.Commit(w.Try(nodes...))
		nodes = lo.Slice(w.Candidates(), 0, 2)
		outcome = w.Try(nodes...)
		return nil
	})
	plantest.CheckClusters(t, consolidation.Options{Search: hoarder}, plantest.Clusters(plantest.Shape{MinNodes: 3}), invariantsOfOnePlan()...)
}

func TestAbsurdDisruptionCostsCannotMakeAnUnsafePlan(t *testing.T) {
	for _, cost := range []float64{0, -1, math.NaN(), math.Inf(1), math.MaxFloat64} {
		options := consolidation.Options{Ranker: consolidation.RankerFuncs{DisruptionCostFunc: func(consolidation.Candidate) float64 { return cost }}}
		planner := lo.Must(consolidation.NewPlanner(options))
		for seed := range 10 {
			cluster := plantest.Clusters(plantest.Shape{MinNodes: 3}).Example(seed)
			plan, err := planner.Plan(t.Context(), cluster)
			if err != nil {
				require.ErrorAs(t, err, new(*consolidation.PluginError), "cost %v", cost)
				continue
			}
			require.NoError(t, plantest.Verify(plantest.Case{Options: options, Cluster: cluster, Plan: plan}, invariantsOfOnePlan()...), "cost %v", cost)
		}
	}
}

func TestAPluginThatFailsIsNamed(t *testing.T) {
	policy := func(funcs consolidation.PolicyFuncs) consolidation.Options {
		return consolidation.Options{Policies: map[nodepool.PolicyName]consolidation.Policy{"Shaky": funcs}}
	}
	const trouble = "out of order"
	for name, test := range map[string]struct {
		options consolidation.Options
		plugin  string
	}{
		"Allows panics":         {policy(consolidation.PolicyFuncs{AllowsFunc: func(consolidation.Candidate, consolidation.Method) consolidation.Verdict { panic(trouble) }}), "shaky"},
		"Worth panics":          {policy(consolidation.PolicyFuncs{WorthFunc: func(consolidation.Proposal) consolidation.Verdict { panic(trouble) }}), "shaky"},
		"Search panics":         {consolidation.Options{Search: consolidation.SearchFunc(func(context.Context, *consolidation.WhatIf) error { panic(trouble) })}, "search"},
		"Search fails":          {consolidation.Options{Search: consolidation.SearchFunc(func(context.Context, *consolidation.WhatIf) error { return errors.New(trouble) })}, "search"},
		"DisruptionCost panics": {consolidation.Options{Ranker: consolidation.RankerFuncs{DisruptionCostFunc: func(consolidation.Candidate) float64 { panic(trouble) }}}, "ranker"},
		"Compare panics":        {consolidation.Options{Ranker: consolidation.RankerFuncs{CompareFunc: func(_, _ consolidation.Candidate) int { panic(trouble) }}}, "ranker"},
		"Permits panics": {consolidation.Options{Constraints: map[string]consolidation.Constraint{
			"licences": consolidation.ConstraintFunc{Func: func(_, _ map[string]string) consolidation.Verdict { panic(trouble) }},
		}}, "licences"},
	} {
		t.Run(name, func(t *testing.T) {
			shape := plantest.Shape{MinNodes: 60, MaxNodes: 60, Without: plantest.AllFeatures, Policies: lo.Keys(test.options.Policies)}

			plan, err := lo.Must(consolidation.NewPlanner(test.options)).Plan(t.Context(), plantest.Clusters(shape).Example(1))

			var failure *consolidation.PluginError
			require.ErrorAs(t, err, &failure)
			assert.Contains(t, strings.ToLower(failure.Plugin), test.plugin)
			require.ErrorContains(t, err, failure.Plugin)
			require.ErrorContains(t, err, trouble)
			assert.Empty(t, plan.Commands)
		})
	}
}
