package cli_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/internal/report"
)

func backtestOf(t *testing.T, args ...string) result {
	t.Helper()
	return run(t, append([]string{"backtest", "-f", sample}, args...)...)
}

func TestABacktestGivesTheSameBytesForTheSameSeedWithoutAClock(t *testing.T) {
	first := backtestOf(t, "--for", "2h", "-o", "json").ok(t)

	assert.Equal(t, first, backtestOf(t, "--for", "2h", "-o", "json").ok(t))
	assert.NotEqual(t, first, backtestOf(t, "--for", "2h", "-o", "json", "--seed", "1").ok(t))
	for _, field := range []string{"cost", "evictions", "launches", "pendingPodSeconds"} {
		assert.Contains(t, first, "\n  \""+field+"\": ")
	}
}

func TestComparedSettingsAddToTheGivenOnes(t *testing.T) {
	all := decode[report.Backtest](t, backtestOf(t, "--for", "1h", "-o", "json", "--policy", "WhenEmpty",
		"--compare", "--placement exact", "--compare", "--policy WhenUnderutilizedOrCheaper").ok(t))

	require.Len(t, all.Compared, 2)
	assert.Equal(t, "--placement exact", all.Compared[0].Name)
	assert.Equal(t, []int{0, 0}, []int{all.Evictions, all.Compared[0].Evictions})
	assert.Positive(t, all.Compared[1].Evictions)
	assert.Less(t, all.Compared[1].Cost, all.Cost)
}

func TestABacktestPlaysALogOfKubereplay(t *testing.T) {
	all := decode[report.Backtest](t, backtestOf(t, "--load", "../kubereplay/testdata/replay.json", "--policy", "WhenEmpty", "-o", "json").ok(t))

	assert.InDelta(t, 90*60, all.Seconds, 0)
	assert.GreaterOrEqual(t, all.Samples[2].Pods-all.Samples[0].Pods, 39+2)
	assert.Positive(t, all.Launches)
}

func TestABacktestRefusesWhatItCannotPlay(t *testing.T) {
	unknown := file(t, "load.csv", "time,workload,replicas\n5m,shop/nothing,0\n10m,shop/nothing,3\n")
	for _, c := range []struct {
		status int
		want   string
		args   []string
	}{
		{1, `load.csv: line 3: workload: the cluster has no pod of "shop/nothing"`, []string{"--load", unknown}},
		{2, "must be a duration such as 90m, 24h or 7d", []string{"--for", "400d"}},
		{2, "WhenEmpty, WhenCheaper", []string{"--policy", "Never"}},
		{2, "unknown flag: --for", []string{"--compare", "--for 1h"}},
		{2, `--compare "": it takes flags`, []string{"--compare", ""}},
		{2, "--delete-only would leave new pods without nodes", []string{"--compare", "--delete-only"}},
	} {
		got := backtestOf(t, c.args...)

		assert.Equal(t, c.status, got.status, c.want)
		assert.Contains(t, got.stderr, c.want)
	}
}
