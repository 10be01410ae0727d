package cli_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/internal/cli"
)

const sample = "../../examples/cluster.yaml"

// TestMain hides the machine's kubeconfig and in-cluster settings, so that no test can reach a cluster that it did not start.
func TestMain(m *testing.M) {
	for key, value := range map[string]string{
		"KUBECONFIG": os.DevNull, "KUBERNETES_MASTER": "", "KUBERNETES_SERVICE_HOST": "", "KUBERNETES_SERVICE_PORT": "", "NO_COLOR": "",
	} {
		if err := os.Setenv(key, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

type result struct {
	status         int
	stdout, stderr string
}

// runAs runs the program under the name in args[0].
func runAs(ctx context.Context, stdin string, args ...string) result {
	var stdout, stderr strings.Builder
	status := cli.Run(ctx, args, strings.NewReader(stdin), &stdout, &stderr)
	return result{status, stdout.String(), stderr.String()}
}

func pipe(t *testing.T, stdin string, args ...string) result {
	t.Helper()
	return runAs(t.Context(), stdin, append([]string{"dovetail"}, args...)...)
}

func run(t *testing.T, args ...string) result {
	t.Helper()
	return pipe(t, "", args...)
}

// ok requires success, and returns standard output.
func (r result) ok(t *testing.T) string {
	t.Helper()
	require.Zero(t, r.status, r.stderr)
	return r.stdout
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value), text)
	return value
}

func planOf(t *testing.T, args ...string) consolidation.Plan {
	t.Helper()
	return decode[consolidation.Plan](t, run(t, append([]string{"plan", "-o", "json"}, args...)...).ok(t))
}

// codes returns each node's kept code, or "removed": by which command is up to the search.
func codes(plan consolidation.Plan) map[string]string {
	codes := map[string]string{}
	for _, kept := range plan.Kept {
		codes[kept.Node] = string(kept.Code)
	}
	for _, command := range plan.Commands {
		for _, node := range command.Nodes {
			codes[node] = "removed"
		}
	}
	return codes
}

func file(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// editedSample returns the sample's text with replacements, given as old and new in turn.
func editedSample(t *testing.T, replacements ...string) string {
	t.Helper()
	data, err := os.ReadFile(sample)
	require.NoError(t, err)
	for i := 0; i < len(replacements); i += 2 {
		require.Contains(t, string(data), replacements[i])
	}
	return strings.NewReplacer(replacements...).Replace(string(data))
}
