package consolidation_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/cloudprovider/estimate"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

func ExampleLint() {
	pool := nodepool.NodePool{Name: "web", Weight: 200, Disruption: nodepool.Disruption{Budgets: []nodepool.Budget{
		{Nodes: "0"},
		{Nodes: "5", Schedule: "0 2 * * *", Duration: 3 * time.Hour},
	}}}
	for _, f := range consolidation.Lint([]nodepool.NodePool{pool}, estimate.Catalog(nil, nil), consolidation.Options{}) {
		fmt.Printf("%s: %s: %s\n", f.Severity, f.Path, f.Message)
	}
	// Output:
	// error: spec.weight: 200 is not between 1 and 100
	// error: spec.disruption.budgets: never open, so no node can be disrupted: a budget of 0 is active at all times, and the smallest active budget wins
}

// lintCatalog has 16 types, with the label "cores" from 1 to 16, whose spot is sold out.
func lintCatalog() cloudprovider.Catalog {
	return cloudprovider.Catalog{InstanceTypes: lo.Times(16, func(i int) cloudprovider.InstanceType {
		return cloudprovider.InstanceType{
			Name: fmt.Sprint("type-", i+1), Labels: map[string]string{"cores": fmt.Sprint(i + 1), scheduling.LabelArch: "amd64"},
			Allocatable: scheduling.Resources{scheduling.CPU: int64(i+1) * scheduling.Core, scheduling.Pods: 10},
			Offerings:   []cloudprovider.Offering{{Zone: "a", Price: 1}, {Zone: "b", CapacityType: cloudprovider.Spot, Price: 1, Unavailable: true}},
		}
	})}
}

func linted(catalog cloudprovider.Catalog, options consolidation.Options, pools ...nodepool.NodePool) []string {
	return lo.Map(consolidation.Lint(pools, catalog, options), func(f consolidation.Finding, _ int) string {
		return fmt.Sprintf("%s: %s: %s", f.Severity, f.Path, f.Message)
	})
}

func TestLintFindsOneFaultForEachMistake(t *testing.T) {
	type pool = nodepool.NodePool
	type labels = map[string]string
	req := func(key string, operator scheduling.Operator, values ...string) scheduling.Requirement {
		return scheduling.Requirement{Key: key, Operator: operator, Values: values}
	}
	requiring := func(requirements ...scheduling.Requirement) nodepool.Template {
		return nodepool.Template{Requirements: requirements}
	}
	budgets := func(budgets ...nodepool.Budget) nodepool.Disruption { return nodepool.Disruption{Budgets: budgets} }
	spotToSpot := nodepool.Disruption{SpotToSpot: lo.ToPtr(true)}
	noUnderutilized := []nodepool.Budget{{Nodes: "0", Reasons: []nodepool.Reason{nodepool.ReasonUnderutilized}}}

	for name, c := range map[string]struct {
		pool pool
		want string // a pattern, or empty if the pool is sound
	}{
		"defaults":                 {pool{}, ""},
		"a custom label":           {pool{Template: requiring(req("team", scheduling.In, "shop"))}, ""},
		"sold out for now":         {pool{Template: requiring(req(scheduling.LabelZone, scheduling.In, "b"))}, ""},
		"unreadable":               {pool{Invalid: "spec.limits.cpu: is not a quantity"}, "^error: : spec.limits.cpu"},
		"a malformed requirement":  {pool{Template: requiring(req("cores", scheduling.Gt, "two"))}, `^error: .*requirements\[0\].values: Gt needs`},
		"a static pool's policy":   {pool{Replicas: lo.ToPtr(1), Disruption: nodepool.Disruption{Policy: nodepool.WhenEmpty}}, "^warning: .*no effect in a static pool"},
		"a misspelt annotation":    {pool{Annotations: labels{"dovetail/min-saving": "1"}}, `^warning: metadata.annotations\[dovetail/min-saving\]: has no effect`},
		"a misspelt capacity type": {pool{Template: requiring(req(nodepool.LabelCapacityType, scheduling.In, "spot", "ondemand"))}, `^warning: .*"ondemand" is not`},
		"no capacity type":         {pool{Template: requiring(req(nodepool.LabelCapacityType, scheduling.In, "Spot"))}, `^error: .*"Spot" is not`},
		"a contradiction":          {pool{Template: requiring(req("team", scheduling.Exists), req("team", scheduling.DoesNotExist))}, "^error: .*no value of team"},
		"against its own label": {
			pool{Template: nodepool.Template{Labels: labels{"team": "a"}, Requirements: scheduling.Requirements{req("team", scheduling.NotIn, "a")}}}, "^error: .*no value of team",
		},
		"a label that no type has": {pool{Template: nodepool.Template{Labels: labels{scheduling.LabelArch: "arm64"}}}, "^error: spec.template.metadata.labels: "},
		"no type": {
			pool{Template: requiring(req(scheduling.LabelArch, scheduling.Exists), req("cores", scheduling.Gt, "16"))}, `^error: .*\[1\]: no instance type meets cores Gt 16$`,
		},
		"no offering": {
			pool{Template: requiring(req(scheduling.LabelZone, scheduling.In, "a"), req(nodepool.LabelCapacityType, scheduling.In, "spot"))}, `^error: .*\[1\]: .* together with`,
		},
		"too few values": {
			pool{Template: requiring(scheduling.Requirement{Key: "cores", Operator: scheduling.Gt, Values: []string{"14"}, MinValues: 3})}, "^error: .*minValues: needs 3 .* have 2$",
		},
		"a limit below every type": {
			pool{Template: requiring(req("cores", scheduling.Gt, "7")), Limits: scheduling.Resources{scheduling.CPU: 4000, nodepool.Nodes: 1}}, "^warning: spec.limits.cpu: 4 is less than the 8 ",
		},
		"just wide enough for spot": {pool{Disruption: spotToSpot}, ""},
		"too narrow for spot":       {pool{Disruption: spotToSpot, Template: requiring(req("cores", scheduling.Gt, "1"))}, "^warning: .*takes 15 cheaper types, and the pool has 15 in all"},
		"spot-to-spot without spot": {pool{Disruption: spotToSpot, Template: requiring(req(scheduling.LabelZone, scheduling.In, "a"))}, "^warning: .*launches no spot"},
		"open for a minute a day":   {pool{Disruption: budgets(nodepool.Budget{Nodes: "0", Schedule: "@daily", Duration: 24*time.Hour - time.Minute})}, ""},
		"closed all day":            {pool{Disruption: budgets(nodepool.Budget{Nodes: "0", Schedule: "@daily", Duration: 24 * time.Hour})}, "^error: .*never open, so"},
		"closed for one reason":     {pool{Disruption: budgets(noUnderutilized...)}, "^warning: .*never open for Underutilized:"},
		"closed for an idle reason": {pool{Disruption: nodepool.Disruption{Policy: nodepool.WhenEmpty, Budgets: noUnderutilized}}, ""},
		"a faulty budget":           {pool{Disruption: budgets(nodepool.Budget{Nodes: "some"})}, `^error: .*budgets\[0\].nodes: `},
		"a date that never comes":   {pool{Disruption: budgets(nodepool.Budget{Nodes: "1", Schedule: "0 0 31 4 *", Duration: time.Hour})}, "^warning: .*names no date"},
	} {
		c.pool.Name = "p"
		findings := linted(lintCatalog(), consolidation.Options{}, c.pool)
		if c.want == "" {
			assert.Empty(t, findings, name)
		} else if assert.Len(t, findings, 1, name) {
			assert.Regexp(t, c.want, findings[0], name)
		}
	}
}

func TestLintFollowsTheOptionsAndTheCatalog(t *testing.T) {
	pool := nodepool.NodePool{Name: "p"}
	assert.Equal(t, []string{"error: metadata.name: another NodePool has this name"}, linted(lintCatalog(), consolidation.Options{}, pool, pool))
	assert.Empty(t, linted(lintCatalog(), consolidation.Options{MinSpotTypes: 16}, pool))
	assert.Len(t, linted(lintCatalog(), consolidation.Options{MinSpotTypes: 16, SpotToSpot: true}, pool), 1)

	pool.Disruption.Policy = "Mine"
	pool.Template.Requirements = scheduling.Requirements{{Key: scheduling.LabelInstanceType, Operator: scheduling.In, Values: []string{"x9.large"}}}
	options := consolidation.Options{Policies: map[nodepool.PolicyName]consolidation.Policy{"Mine": consolidation.BuiltinPolicy(nodepool.WhenEmpty)}}
	assert.Empty(t, linted(cloudprovider.Catalog{}, options, pool))
	findings := linted(estimate.Catalog(nil, nil), options, pool)
	require.Len(t, findings, 1)
	assert.Regexp(t, "^warning: .*by the estimate", findings[0])
}

func TestAUsualStaticPoolLintsCleanAndLaunchesFromTheEstimate(t *testing.T) {
	pools := []nodepool.NodePool{{Name: "fixed", Replicas: lo.ToPtr(5), Template: nodepool.Template{
		NodeClass:   nodepool.NodeClassRef{Group: "karpenter.k8s.aws", Kind: "EC2NodeClass", Name: "default"},
		ExpireAfter: 720 * time.Hour,
		Requirements: scheduling.Requirements{
			{Key: scheduling.LabelArch, Operator: scheduling.In, Values: []string{"amd64"}},
			{Key: scheduling.LabelOS, Operator: scheduling.In, Values: []string{"linux"}},
			{Key: nodepool.LabelCapacityType, Operator: scheduling.In, Values: []string{"on-demand"}},
			{Key: "karpenter.k8s.aws/instance-category", Operator: scheduling.In, Values: []string{"c", "m", "r"}},
			{Key: "karpenter.k8s.aws/instance-generation", Operator: scheduling.Gt, Values: []string{"2"}},
		},
	}}}
	catalog := estimate.Catalog(nil, pools)
	assert.Empty(t, consolidation.Lint(pools, catalog, consolidation.Options{}))

	planner, err := consolidation.NewPlanner(consolidation.Options{})
	require.NoError(t, err)
	planned, err := planner.Plan(t.Context(), consolidation.Cluster{NodePools: pools, Catalog: catalog, Now: time.Date(2026, time.June, 1, 12, 0, 0, 0, time.UTC)})
	require.NoError(t, err)
	assert.Equal(t, 5, lo.SumBy(planned.Commands, func(c consolidation.Command) int { return len(c.Replacements) }))
}
