package consolidation_test

import (
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/plantest"
	"github.com/dovetail/dovetail/internal/synth"
	"github.com/dovetail/dovetail/nodepool"
)

var update = flag.Bool("update", false, "rewrite the expected output in testdata")

// A setup is one way to plan a recorded cluster.
type setup struct {
	name    string
	options consolidation.Options
	// again plans a second time, with half of the first plan in flight.
	again bool
}

func setups() []setup {
	return []setup{
		{name: "repack"},
		{name: "prefix", options: consolidation.Options{Search: consolidation.Prefix()}},
		{name: "shuffle", options: consolidation.Options{Search: consolidation.Shuffle(3), Seed: 7}},
		{name: "exact", options: consolidation.Options{Placement: consolidation.PlacementExact}},
		{name: "prefix-exact", options: consolidation.Options{Search: consolidation.Prefix(), Placement: consolidation.PlacementExact}},
		{name: "spot-to-spot", options: consolidation.Options{SpotToSpot: true, MinSpotTypes: 2}},
		{name: "brakes", options: consolidation.Options{
			ForbidOutages: true,
			Brakes:        nodepool.Brakes{MinSavings: 0.05, MaxNodes: 3, MaxReplacements: 1, HeadroomPercent: 10, NodeSurcharge: 0.02},
		}},
		{name: "preferences", options: consolidation.Options{Preferences: consolidation.PreferencesRespect, Scoring: consolidation.MostAllocated}},
		{name: "delete-only", options: consolidation.Options{DeleteOnly: true}},
		{name: "in-flight", again: true},
	}
}

func TestGeneratedClustersGetTheRecordedPlans(t *testing.T) {
	for name, features := range map[string]plantest.Feature{
		"everything": plantest.AllFeatures &^ plantest.Budgets,
		"topology":   plantest.Spread | plantest.Affinity | plantest.Preferences | plantest.Taints,
		"node-rules": plantest.Selectors | plantest.HostPorts | plantest.Volumes | plantest.DaemonSets | plantest.SharedDisks,
		"money":      plantest.Spot | plantest.Pricing | plantest.Limits | plantest.Brakes,
		"lifecycle":  plantest.StaticPools | plantest.Drift | plantest.Churn | plantest.Limits | plantest.Budgets | plantest.PDBs,
		"groups":     plantest.NodeGroups | plantest.LateLabels | plantest.DaemonSets | plantest.Drift | plantest.Spot,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			clusters := plantest.Clusters(plantest.Shape{MinNodes: 6, MaxNodes: 20, Without: plantest.AllFeatures &^ features})
			holdToRecord(t, name, lo.Times(6, func(seed int) consolidation.Cluster { return clusters.Example(seed) }))
		})
	}
}

func TestModelledClustersGetTheRecordedPlans(t *testing.T) {
	for _, shape := range synth.Realistic() {
		t.Run(string(shape), func(t *testing.T) {
			t.Parallel()
			holdToRecord(t, "modelled-"+string(shape), []consolidation.Cluster{lo.Must(synth.Generate(shape, 30, 1))})
		})
	}
}

// holdToRecord gives each cluster a digest too, to tell a changed generator from a changed planner.
func holdToRecord(t *testing.T, name string, clusters []consolidation.Cluster) {
	t.Helper()
	if fusesMultiplyAdd() {
		t.Skip("this build fuses multiply and add, which rounds prices and scores differently from the record")
	}
	var record strings.Builder
	for i, cluster := range clusters {
		fmt.Fprintf(&record, "cluster %d: %s, %d nodes, %d pods\n", i, digest(lo.Must(json.Marshal(cluster))), len(cluster.Nodes), len(cluster.Pods))
		firstWith := map[string]string{}
		for _, setup := range setups() {
			plan := setup.plan(t, cluster)
			sum := digest([]byte(untimedJSON(plan, nil)))
			if first, ok := firstWith[sum]; ok {
				fmt.Fprintf(&record, "  %s: as %s\n", setup.name, first)
				continue
			}
			firstWith[sum] = setup.name
			fmt.Fprintf(&record, "  %s: %s %s\n", setup.name, sum, summary(plan))
		}
	}
	path := filepath.Join("testdata", "recorded", name+".txt")
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(record.String()), 0o644))
	}
	want, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, strings.ReplaceAll(string(want), "\r\n", "\n"), record.String(), "if the change is meant, run with -update")
}

func (s setup) plan(t *testing.T, cluster consolidation.Cluster) consolidation.Plan {
	t.Helper()
	planner, err := consolidation.NewPlanner(s.options)
	require.NoError(t, err)
	plan, err := planner.Plan(t.Context(), cluster)
	require.NoError(t, err)
	if s.again {
		cluster.InFlight = plan.Commands[:(len(plan.Commands)+1)/2]
		plan, err = planner.Plan(t.Context(), cluster)
		require.NoError(t, err)
	}
	return plan
}

// summary is a short outline: the first commands, and a count of the nodes that stay.
func summary(plan consolidation.Plan) string {
	const width = 200
	commands := lo.Map(plan.Commands, func(cmd consolidation.Command, _ int) string { return outlineCommand(cmd) })
	short := strings.NewReplacer("node-0000", "", "node-000", "", "node-", "").Replace(strings.Join(commands, "; "))
	savings := lo.SumBy(plan.Commands, func(cmd consolidation.Command) float64 { return cmd.Savings })
	return strings.TrimSpace(fmt.Sprintf("saves %.4f, keeps %d | %s", savings, len(plan.Kept), lo.Ellipsis(short, width)))
}

func digest(data []byte) string { return fmt.Sprintf("%.5x", sha256.Sum256(data)) }

// fusesMultiplyAdd is true on arm64, and on amd64 from GOAMD64=v3. Rounded by itself, the product is exactly 1.
func fusesMultiplyAdd() bool { return multiplyAdd(1+0x1p-30, 1-0x1p-30, -1) != 0 }

//go:noinline
func multiplyAdd(x, y, z float64) float64 { return x*y + z }
