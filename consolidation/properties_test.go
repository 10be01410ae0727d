package consolidation_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/plantest"
	"github.com/dovetail/dovetail/internal/synth"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

func TestMain(m *testing.M) {
	// The same short run every time, unless the command line says otherwise:
	// -rapid.seed=0 -rapid.checks=5000 is a soak on new clusters.
	lo.Must0(flag.Set("rapid.seed", "1"))
	lo.Must0(flag.Set("rapid.checks", "25"))
	lo.Must0(flag.Set("rapid.nofailfile", "true"))
	lo.Must0(flag.Set("rapid.shrinktime", "1s"))
	m.Run()
}

// invariantsOfOnePlan leaves out the invariants that run the planner again.
func invariantsOfOnePlan() []plantest.Invariant {
	return lo.Reject(plantest.Invariants(), func(i plantest.Invariant, _ int) bool {
		return slices.Contains([]string{"input-unchanged", "determinism", "validate", "convergence"}, i.Name)
	})
}

func invariantsNamed(names ...string) []plantest.Invariant {
	return lo.Filter(plantest.Invariants(), func(i plantest.Invariant, _ int) bool { return slices.Contains(names, i.Name) })
}

// untimedJSON is the plan as it would be saved, without the one field that differs between runs.
func untimedJSON(plan consolidation.Plan, err error) string {
	if err != nil {
		return err.Error()
	}
	plan.PlanSeconds = 0
	return string(lo.Must(json.Marshal(plan)))
}

func TestEverySearchAndPlacementKeepsTheInvariants(t *testing.T) {
	searches := map[string]consolidation.Search{"prefix": consolidation.Prefix(), "shuffle": consolidation.Shuffle(3), "repack": consolidation.Repack()}
	for name, search := range searches {
		for _, placement := range []consolidation.Placement{consolidation.PlacementScheduler, consolidation.PlacementExact} {
			t.Run(name+"/"+string(placement), func(t *testing.T) {
				plantest.Check(t, consolidation.Options{Search: search, Placement: placement})
			})
		}
	}
}

func TestEveryOptionKeepsTheInvariants(t *testing.T) {
	for name, options := range map[string]consolidation.Options{
		"spot to spot":        {SpotToSpot: true, MinSpotTypes: 2, Seed: 7},
		"respect preferences": {Preferences: consolidation.PreferencesRespect},
		"pack tightly":        {Preferences: consolidation.PreferencesIgnore, Scoring: consolidation.MostAllocated, EvictUnsafePods: true},
		"delete only":         {DeleteOnly: true},
		"provision":           {Provision: true},
		"eviction cap":        {EvictionCap: 5},
		"forbid outages":      {ForbidOutages: true},
		"brakes":              {Brakes: nodepool.Brakes{MinSavings: 0.05, MaxNodes: 3, MaxReplacements: 1, HeadroomPercent: 10, NodeSurcharge: 0.02}},
		"constraint": {Constraints: map[string]consolidation.Constraint{"licence": consolidation.ConstraintFunc{
			PodLabels: []string{"licence"}, NodeLabels: []string{"licence", scheduling.LabelZone},
			Func: func(pod, node map[string]string) consolidation.Verdict {
				if pod["licence"] != "" && pod["licence"] != node["licence"] && node[scheduling.LabelZone] != "zone-b" {
					return consolidation.Refuse("not licensed")
				}
				return consolidation.Allow()
			},
		}}},
	} {
		t.Run(name, func(t *testing.T) { plantest.Check(t, options) })
	}
}

// With every feature on, most commands are stopped by something else before these rules come to matter.
func TestFeaturesThatInteractKeepTheInvariants(t *testing.T) {
	for name, features := range map[string]plantest.Feature{
		"topology":   plantest.Spread | plantest.Affinity | plantest.Preferences | plantest.Taints,
		"node rules": plantest.Selectors | plantest.HostPorts | plantest.Volumes | plantest.DaemonSets,
		"money":      plantest.Spot | plantest.Pricing | plantest.Limits | plantest.Brakes,
		"lifecycle":  plantest.StaticPools | plantest.Drift | plantest.Churn | plantest.Limits | plantest.Budgets,
		"groups":     plantest.NodeGroups | plantest.Drift | plantest.Selectors | plantest.Spot,
		"new nodes":  plantest.LateLabels | plantest.NodeGroups | plantest.DaemonSets | plantest.Spread,
	} {
		t.Run(name, func(t *testing.T) {
			clusters := plantest.Clusters(plantest.Shape{MinNodes: 4, MaxNodes: 16, Without: plantest.AllFeatures &^ features})
			plantest.CheckClusters(t, consolidation.Options{SpotToSpot: true}, clusters)
		})
	}
}

func TestPlansUnderCommitmentsKeepTheInvariants(t *testing.T) {
	for name, c := range map[string]struct {
		options  consolidation.Options
		features plantest.Feature
	}{
		"money":      {consolidation.Options{SpotToSpot: true, MinSpotTypes: 2}, plantest.Spot | plantest.Pricing | plantest.Limits | plantest.Brakes},
		"prefix":     {consolidation.Options{Search: consolidation.Prefix(), Placement: consolidation.PlacementExact}, plantest.Spot | plantest.Drift | plantest.StaticPools},
		"everything": {consolidation.Options{}, plantest.AllFeatures},
	} {
		t.Run(name, func(t *testing.T) {
			plantest.CheckClusters(t, c.options, plantest.Clusters(plantest.Shape{MinNodes: 4, Billing: true, Without: plantest.AllFeatures &^ c.features}))
		})
	}
}

// Commands get in each other's way through spread and affinity. These cases are cheap, so a soak can try many.
func TestCommandsHoldWhicheverOthersRun(t *testing.T) {
	const features = plantest.Spread | plantest.Affinity | plantest.Churn | plantest.Drift | plantest.StaticPools | plantest.DaemonSets | plantest.Limits
	clusters := plantest.Clusters(plantest.Shape{MinNodes: 4, MaxNodes: 8, Without: plantest.AllFeatures &^ features})
	plantest.CheckClusters(t, consolidation.Options{Search: consolidation.Prefix()}, clusters, invariantsNamed("pods-placed", "waiting-pods", "validate")...)
}

func TestSharedDisksKeepTheInvariantsUnderEitherPlacement(t *testing.T) {
	clusters := plantest.Clusters(plantest.Shape{MinNodes: 4, Without: plantest.AllFeatures &^ (plantest.SharedDisks | plantest.Drift | plantest.PDBs)})
	for _, placement := range []consolidation.Placement{consolidation.PlacementScheduler, consolidation.PlacementExact} {
		plantest.CheckClusters(t, consolidation.Options{Placement: placement}, clusters)
	}
}

func TestEveryRoundOfASimulationKeepsTheInvariants(t *testing.T) {
	planner := lo.Must(consolidation.NewPlanner(consolidation.Options{}))
	everyRound := plantest.Invariant{Name: "every-round", Check: func(c plantest.Case) (err error) {
		for round := 2; len(c.Plan.Commands) > 0; round++ {
			if round > 100 {
				return errors.New("it does not end")
			}
			if c.Cluster, err = c.Cluster.Apply(c.Plan.Commands...); err != nil {
				return err
			}
			if c.Plan, err = planner.Plan(t.Context(), c.Cluster); err != nil {
				return err
			}
			if err = plantest.Verify(c, invariantsOfOnePlan()...); err != nil {
				return fmt.Errorf("round %d: %w", round, err)
			}
		}
		return nil
	}}
	plantest.CheckClusters(t, consolidation.Options{}, plantest.Clusters(plantest.Shape{MinNodes: 4}), everyRound)
}

func TestPlanningWithAPlanInFlightKeepsTheInvariants(t *testing.T) {
	planner := lo.Must(consolidation.NewPlanner(consolidation.Options{}))
	inFlight := plantest.Invariant{Name: "in-flight", Check: func(c plantest.Case) (err error) {
		started := c.Plan.Commands[:(len(c.Plan.Commands)+1)/2]
		c.Cluster.InFlight = slices.Concat(c.Cluster.InFlight, started)
		// Each is validated with the others in flight too. A command that is listed twice counts once.
		if err = plantest.Verify(plantest.Case{Cluster: c.Cluster, Plan: consolidation.Plan{Commands: started}}, invariantsNamed("validate")...); err != nil {
			return err
		}
		if c.Plan, err = planner.Plan(t.Context(), c.Cluster); err != nil {
			return err
		}
		return plantest.Verify(c, invariantsOfOnePlan()...)
	}}
	plantest.CheckClusters(t, consolidation.Options{}, plantest.Clusters(plantest.Shape{MinNodes: 4}), inFlight)
}

// modelled returns a cluster of each realistic shape.
func modelled(nodes int) []consolidation.Cluster {
	return lo.Map(synth.Realistic(), func(shape synth.Shape, _ int) consolidation.Cluster { return lo.Must(synth.Generate(shape, nodes, 1)) })
}

func TestPlansAreIdenticalOnAnyNumberOfCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	planner := lo.Must(consolidation.NewPlanner(consolidation.Options{SpotToSpot: true}))
	// The last two are large enough for every stage to share out its work: in a settled cluster, single nodes are tried side by side.
	settled := lo.Must(consolidation.Simulate(t.Context(), planner, lo.Must(synth.Generate(synth.Web, 300, 1)), consolidation.SimulateOptions{MaxRounds: 8}))
	for i, cluster := range append(modelled(40), settled.Final, lo.Must(synth.Generate(synth.Web, 600, 1))) {
		plans := lo.Map([]int{1, 2, 8}, func(cores, _ int) string {
			runtime.GOMAXPROCS(cores)
			return untimedJSON(planner.Plan(t.Context(), cluster))
		})
		require.Contains(t, plans[0], `"kept"`)
		require.Len(t, lo.Uniq(plans), 1, "cluster %d", i)
	}
}

// A plan's commands are tried alone and all together, but a controller starts them one by one.
func TestCommandsThatStartOneByOneAreNeverRefused(t *testing.T) {
	planner := lo.Must(consolidation.NewPlanner(consolidation.Options{}))
	rapid.Check(t, func(t *rapid.T) {
		cluster := plantest.Clusters(plantest.Shape{MinNodes: 15, MaxNodes: 25, Without: plantest.Budgets}).Draw(t, "cluster")
		commands := lo.Must(planner.Plan(t.Context(), cluster)).Commands
		for _, cmd := range rapid.Permutation(commands).Draw(t, "order") {
			require.NoError(t, planner.Validate(t.Context(), cluster, cmd), "command %s after %d others", cmd.ID, len(cluster.InFlight))
			cluster.InFlight = append(slices.Clip(cluster.InFlight), cmd)
		}
	})
}

func TestOnePlannerServesConcurrentCalls(t *testing.T) {
	planner := lo.Must(consolidation.NewPlanner(consolidation.Options{}))
	var calls sync.WaitGroup
	for _, cluster := range modelled(25) {
		alone, err := planner.Plan(t.Context(), cluster)
		require.NoError(t, err)
		for range 3 {
			calls.Add(1)
			go func() {
				defer calls.Done()
				assert.Equal(t, untimedJSON(alone, nil), untimedJSON(planner.Plan(t.Context(), cluster)))
				for _, cmd := range lo.Slice(alone.Commands, 0, 3) {
					assert.NoError(t, planner.Validate(t.Context(), cluster, cmd))
				}
			}()
		}
	}
	calls.Wait()
}

func TestAPlanThatIsCutShortIsSound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		var patience atomic.Int64
		patience.Store(rapid.Int64Range(0, 20).Draw(t, "questions before the deadline"))
		options := consolidation.Options{Policies: map[nodepool.PolicyName]consolidation.Policy{"Clock": consolidation.PolicyFuncs{
			WorthFunc: func(consolidation.Proposal) consolidation.Verdict {
				if patience.Add(-1) < 0 {
					cancel()
				}
				return consolidation.Allow()
			},
		}}}
		cluster := plantest.Clusters(plantest.Shape{MinNodes: 4, Policies: []nodepool.PolicyName{"Clock"}}).Draw(t, "cluster")

		plan, err := lo.Must(consolidation.NewPlanner(options)).Plan(ctx, cluster)

		require.NoError(t, err)
		safety := lo.Reject(invariantsOfOnePlan(), func(i plantest.Invariant, _ int) bool { return i.Name == "policy" })
		require.NoError(t, plantest.Verify(plantest.Case{Options: options, Cluster: cluster, Plan: plan}, safety...))
	})
}
