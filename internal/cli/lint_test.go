package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/internal/report"
)

func TestLintOfAFolderSaysWhatItPassedOver(t *testing.T) {
	const pool = "apiVersion: karpenter.sh/v1\nkind: NodePool\nmetadata: {name: web}\n" +
		"spec:\n  weight: 1\n  template: {spec: {requirements: [], nodeClassRef: {group: example.com, kind: Class, name: a}}}\n"
	t.Chdir(t.TempDir())
	for path, text := range map[string]string{
		"chart/Chart.yaml": "apiVersion: v2\nname: pools\n",
		"chart/pool.yaml":  strings.Replace(pool, "weight: 1", "weight: {{ .Values.weight }}", 1),
		"prod/web.yaml":    pool + "---\n" + strings.Replace(pool, "weight: 1", "weight: 101", 1),
		"test/web.yaml":    pool,
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}

	r := run(t, "lint", ".")
	assert.Equal(t, 1, r.status)
	assert.Equal(t, `prod/web.yaml:8: error: NodePool web: spec.weight: 101 is not a whole number from 1 to 100; Karpenter's CRD will refuse the file
Passed over 1 template whose NodePools are not checked (chart/pool.yaml); 1 file with no NodePool of Karpenter's.
Checked 3 NodePools: 1 error, 0 warnings.
`, filepath.ToSlash(r.stdout))

	assert.Equal(t, report.Lint{NodePools: 1, Findings: []report.Finding{}, Templates: []string{filepath.Join("chart", "pool.yaml")}, OtherFiles: 1},
		decode[report.Lint](t, run(t, "lint", "-o", "json", "--strict", "chart", "test").ok(t)))

	assert.Contains(t, run(t, "lint", "chart").ok(t), "Checked 0 NodePools")
	r = run(t, "lint", "--strict", "chart")
	assert.Equal(t, 1, r.status)
	assert.Contains(t, r.stderr, "render them first")
}
