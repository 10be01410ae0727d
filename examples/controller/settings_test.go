package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
)

func TestTheDefaultIsADryRun(t *testing.T) {
	s, err := parseSettings(nil, t.Output())
	require.NoError(t, err)
	assert.False(t, s.act)
}

func TestBadFlagsAreExplained(t *testing.T) {
	for args, want := range map[string]string{
		"--act":                                         "--act needs --catalog",
		"--beside=Karpenter":                            "it is none of cluster-autoscaler, karpenter, none",
		"--max-nodes-per-hour=-1":                       "--max-nodes-per-hour must not be negative",
		"--janitor --clean-up=all":                      "exclude each other",
		"--act --catalog=c --steering=pods":             "needs --canary-image",
		"--act --catalog=c --beside=cluster-autoscaler": "needs --pools",
		"--act --catalog=c --pools=":                    "it names no pool",
		"--provision --beside=karpenter":                "--provision needs --beside=none",
		"--interval=0":                                  "--interval must be at least 1ms",
		"--retry-after=-1s":                             "--retry-after must be at least 0s",
		"--lease-duration=1s":                           "--lease-duration must be at least 2s",
		"--namespace=":                                  "--namespace must not be empty",
		"--log-level=loud":                              `invalid value "loud"`,
		"--catalog=c --act false":                       `unexpected argument "false"`,
	} {
		var stderr strings.Builder
		_, err := parseSettings(strings.Fields(args), &stderr)
		require.Error(t, err, args)
		assert.Contains(t, stderr.String(), want)
	}
}

func TestTheBalanceOverZonesCanBeGivenUp(t *testing.T) {
	s, err := parseSettings([]string{"--preferences=ignore"}, t.Output())
	require.NoError(t, err)
	assert.Equal(t, consolidation.PreferencesIgnore, s.executor.Planner.Preferences)
}

func TestTimeoutsOfZeroStayZero(t *testing.T) {
	s, err := parseSettings([]string{"--retry-after=0", "--confirm-timeout=0"}, t.Output())
	require.NoError(t, err)
	assert.Equal(t, []time.Duration{time.Nanosecond, time.Nanosecond}, []time.Duration{s.executor.RetryAfter, s.executor.ConfirmTimeout})
}

func TestABadCatalogIsNamedAndTheLastGoodOneStays(t *testing.T) {
	var good bytes.Buffer
	require.NoError(t, cloudprovider.WriteCatalog(&good, testCatalog()))
	file := &catalogFile{path: filepath.Join(t.TempDir(), "catalog.json")}
	require.NoError(t, os.WriteFile(file.path, good.Bytes(), 0o600))
	require.NoError(t, file.reload())

	require.NoError(t, os.WriteFile(file.path, []byte(`{"instanceTypes": [{}]}`), 0o600))
	assert.ErrorContains(t, file.reload(), "--catalog "+file.path)
	assert.Len(t, file.forCluster(consolidation.Cluster{}).InstanceTypes, len(testCatalog().InstanceTypes))
}

func TestWithoutACatalogPricesAreEstimated(t *testing.T) {
	var none catalogFile
	require.NoError(t, none.reload())
	assert.True(t, none.forCluster(consolidation.Cluster{}).Estimated)
}
