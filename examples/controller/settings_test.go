package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/consolidation"
)

func TestTheDefaultIsADryRun(t *testing.T) {
	s, err := parseSettings(nil, t.Output())
	require.NoError(t, err)
	assert.False(t, s.act)
}

func TestBadFlagsAreExplained(t *testing.T) {
	for args, want := range map[string]string{
		"--act":                   "--act needs --catalog",
		"--interval=0":            "--interval must be at least 1ms",
		"--retry-after=-1s":       "--retry-after must be at least 0s",
		"--lease-duration=1s":     "--lease-duration must be at least 2s",
		"--namespace=":            "--namespace must not be empty",
		"--log-level=loud":        `invalid value "loud"`,
		"--catalog=c --act false": `unexpected argument "false"`,
	} {
		var stderr strings.Builder
		_, err := parseSettings(strings.Fields(args), &stderr)
		require.Error(t, err, args)
		assert.Contains(t, stderr.String(), want)
	}
}

func TestACatalogsFaultNamesItsFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "catalog.json")
	require.NoError(t, os.WriteFile(path, []byte(`{"instanceTypes": [{}]}`), 0o600))
	_, err := loadCatalog(path, consolidation.Cluster{})
	assert.ErrorContains(t, err, "--catalog "+path)
}

func TestWithoutACatalogPricesAreEstimated(t *testing.T) {
	builtIn, err := loadCatalog("", consolidation.Cluster{})
	require.NoError(t, err)
	assert.True(t, builtIn.Estimated)
}
