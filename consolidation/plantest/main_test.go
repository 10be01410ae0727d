package plantest_test

import (
	"context"
	"flag"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/plantest"
)

func TestMain(m *testing.M) {
	// The same clusters on every run, unless the command line says otherwise: -rapid.seed=0 draws new ones.
	lo.Must0(flag.Set("rapid.seed", "1"))
	lo.Must0(flag.Set("rapid.checks", "50"))
	lo.Must0(flag.Set("rapid.nofailfile", "true"))
	lo.Must0(flag.Set("rapid.shrinktime", "200ms"))
	m.Run()
}

func invariant(name string) plantest.Invariant {
	return lo.Must(lo.Find(plantest.Invariants(), func(i plantest.Invariant) bool { return i.Name == name }))
}

func plan(t require.TestingT, options consolidation.Options, cluster consolidation.Cluster) consolidation.Plan {
	planner, err := consolidation.NewPlanner(options)
	require.NoError(t, err)
	result, err := planner.Plan(context.Background(), cluster)
	require.NoError(t, err)
	return result
}
