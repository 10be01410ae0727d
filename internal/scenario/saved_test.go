package scenario

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/plantest"
	"github.com/dovetail/dovetail/nodepool"
)

func TestASavedCaseIsLoadedAsItWas(t *testing.T) {
	options := consolidation.Options{Seed: 7, Placement: consolidation.PlacementExact, Brakes: nodepool.Brakes{EvictionPrice: lo.ToPtr(0.0)}}
	for _, name := range []string{"case.json", "case.json.gz"} {
		folder := t.TempDir()
		for seed := range 20 {
			cluster := plantest.Clusters(plantest.Shape{}).Example(seed)
			require.NoError(t, Save(filepath.Join(folder, name), cluster, options))

			loaded, err := build(folder, []statement{{text: "load " + name}})

			require.NoError(t, err)
			require.Equal(t, input{cluster: cluster, options: options}, loaded, "seed %d", seed)
		}
	}
}

func TestSaveRefusesPlugIns(t *testing.T) {
	err := Save(filepath.Join(t.TempDir(), "case.json"), consolidation.Cluster{}, consolidation.Options{Ranker: consolidation.RankerFuncs{}})
	assert.ErrorContains(t, err, "cannot have a Ranker")
}

func TestLoadRefusesAFieldThatTheModelLacks(t *testing.T) {
	path := filepath.Join(t.TempDir(), "case.json")
	require.NoError(t, os.WriteFile(path, []byte(`{"Cluster": {"Machines": []}}`), 0o644))

	_, err := readSaved(path)

	assert.ErrorContains(t, err, `case.json: json: unknown field "Machines"`)
}

// A forgiving test hears of failures, and does not fail.
type forgiving struct{ rapid.TB }

func (forgiving) Errorf(string, ...any) {}

func TestSaveFailuresLeavesTheSmallestCluster(t *testing.T) {
	folder := t.TempDir()
	t.Chdir(folder) // rapid and plantest save files of their own
	t.Setenv("TMPDIR", folder)
	oneNode := plantest.Invariant{Name: "one-node", Check: func(c plantest.Case) error {
		return lo.Ternary(len(c.Cluster.Nodes) > 1, errors.New("too many"), nil)
	}}
	clusters := rapid.Just(plantest.Clusters(plantest.Shape{MinNodes: 5}).Example(1))

	plantest.CheckClusters(forgiving{t}, consolidation.Options{Seed: 7}, clusters, SaveFailures("case.json.gz", oneNode)...)

	got, err := readSaved("case.json.gz")
	require.NoError(t, err)
	assert.Len(t, got.Cluster.Nodes, 2)
	assert.Empty(t, got.Cluster.Pods)
	assert.Equal(t, uint64(7), got.Options.Seed)
}
