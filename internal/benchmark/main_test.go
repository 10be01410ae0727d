package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestMain lets the test binary be its own child.
func TestMain(m *testing.M) {
	if os.Getenv(childVariable) != "" {
		main()
	}
	os.Exit(m.Run())
}

func invoke(t *testing.T, args ...string) (status int, stdout, stderr string) {
	t.Helper()
	var out, errs strings.Builder
	status = run(t.Context(), args, &out, &errs)
	return status, out.String(), errs.String()
}

// measured runs the command on one cluster, and returns what it saved in path.
func measured(t *testing.T, path string, args ...string) report {
	t.Helper()
	status, stdout, stderr := invoke(t, append(args, "-save", path)...)
	require.Zero(t, status, stderr)
	require.NotContains(t, stderr, "warning")
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	var reports []report
	require.NoError(t, json.Unmarshal(data, &reports))
	require.Len(t, reports, 1)
	require.Contains(t, stdout, tables(reports)+"\nMeasured on ")
	return reports[0]
}

func TestCompareThenSweep(t *testing.T) {
	dir := t.TempDir()
	saved, svg := filepath.Join(dir, "saved.json"), filepath.Join(dir, "sweep.svg")

	compared := measured(t, saved, "-shapes", "web", "-nodes", "4")
	require.Equal(t, allPlanners(), lo.Map(compared.Results, func(r result, _ int) planner { return r.Planner }))
	require.Positive(t, compared.lowerBound())
	for _, r := range compared.Results {
		assert.True(t, r.Converged, r.Planner)
		assert.Less(t, r.Cost, compared.Cost, r.Planner)
		assert.GreaterOrEqual(t, r.Cost, compared.lowerBound(), r.Planner)
		assert.Positive(t, r.PodsMoved, r.Planner)
		assert.LessOrEqual(t, r.PodsMoved, min(r.Evictions, compared.MovablePods), r.Planner)
		assert.Positive(t, r.PeakBytes, r.Planner)
	}

	swept := measured(t, filepath.Join(dir, "swept.json"), "-shapes", "web", "-nodes", "4", "-planners", "karpenter,exact", "-reuse", saved, "-sweep", svg)
	want := compared.Results[0]
	want.Reused = true
	assert.Equal(t, want, swept.Results[0])
	require.NotEmpty(t, swept.swept(plannerExact))
	for _, r := range swept.swept(plannerExact) {
		assert.LessOrEqual(t, r.Evictions, r.EvictionCap)
	}
	picture, err := os.ReadFile(svg)
	require.NoError(t, err)
	assert.Equal(t, plot([]report{swept}), string(picture))

	status, _, stderr := invoke(t, "-shapes", "web", "-nodes", "4", "-seed", "1", "-reuse", saved)
	assert.Equal(t, 1, status)
	assert.Contains(t, stderr, "no result of Karpenter's on web-4 as that cluster is now")
}

func TestFilesGiveWhatTheGeneratorDoes(t *testing.T) {
	t.Chdir(t.TempDir())
	status, _, stderr := invoke(t, "-shapes", "web", "-nodes", "4", "-export", "out")
	require.Zero(t, status, stderr)
	require.NoError(t, os.Rename("out/web-4.json", "mine.json"))

	read := measured(t, "read.json", "-planners", "prefix", "-f", "mine.json", "-catalog", "out/catalog.json", "-now", "2026-06-01T12:00:00Z")
	generated := measured(t, "generated.json", "-planners", "prefix", "-shapes", "web", "-nodes", "4")
	assert.Equal(t, "mine", read.Name)
	assert.Equal(t, generated.Pods, read.Pods)
	assert.InDelta(t, generated.Results[0].Cost, read.Results[0].Cost, 1e-9)
}

func TestDeadline(t *testing.T) {
	r := measured(t, filepath.Join(t.TempDir(), "saved.json"), "-shapes", "web", "-nodes", "4", "-planners", "karpenter,default", "-deadline", "1ns")
	require.Len(t, r.Results, 2)
	for _, res := range r.Results {
		assert.False(t, res.Converged, res.Planner)
		assert.InDelta(t, r.Cost, res.Cost, 1e-9, res.Planner)
	}
}

func TestBadInput(t *testing.T) {
	const files = " -catalog c.json -now 2026-06-01T12:00:00Z"
	for args, want := range map[string]struct {
		status  int
		message string
	}{
		"-shapes web,wob":                  {2, `-shapes: "wob" is not one of web,spot,`},
		"-planners ,":                      {2, `-planners: "" is not one of karpenter,`},
		"web":                              {2, `unexpected argument "web"`},
		"-deadline 0":                      {2, "-deadline must be positive"},
		"-f a.json":                        {2, "-f needs -catalog and -now"},
		"-catalog c.json":                  {2, "-catalog and -now need -f"},
		"-now noon":                        {2, `invalid value "noon" for flag -now`},
		"-f a.json -nodes 5" + files:       {2, "do not go with -f"},
		"-planners prefix -sweep a.svg":    {2, "-sweep needs default or exact"},
		"-planners prefix -reuse a.json":   {2, "-reuse needs karpenter"},
		"-export out -planners prefix":     {2, "-export goes only with"},
		"-nodes 0":                         {1, "at least 1 node"},
		"-f missing.json" + files:          {1, "missing.json"},
		"-shapes web -reuse missing.json":  {1, "-reuse missing.json: "},
		"-shapes web -sweep missing/a.svg": {1, "missing/a.svg"},
		"-shapes web -save missing/a.json": {1, "missing/a.json"},
	} {
		status, stdout, stderr := invoke(t, strings.Fields(args)...)
		assert.Equal(t, want.status, status, args)
		assert.Contains(t, stderr, want.message, args)
		assert.Empty(t, stdout, args)
	}
}

func TestASweepHasKarpentersEvictionsAmongItsCaps(t *testing.T) {
	r := report{Results: []result{{Planner: plannerKarpenter, Evictions: 55}, {Planner: plannerExact, Evictions: 80}}}
	assert.Equal(t, []int{10, 20, 30, 40, 50, 60, 70, 55}, r.caps(plannerExact))
}

func TestOverChangingLoadBothPlannersAreCompared(t *testing.T) {
	status, stdout, stderr := invoke(t, "-shapes", "web", "-nodes", "4", "-for", "1h", "-planners", "karpenter,default")

	require.Zero(t, status, stderr)
	assert.NotContains(t, stderr, "warning")
	assert.Regexp(t, `\| \*\*web-4\*\* \| Karpenter \| [\d.]+ \|  \|.*\n\|  \| Dovetail, default \| [\d.]+ \| [-+][\d.]+% \| \d+ \|`, stdout)
}
