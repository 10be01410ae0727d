package examples_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const root = ".."

var goFence = regexp.MustCompile("(?ms)^[ \t]*```go(?:lang)?\\b[^\n]*\n(.*?)^[ \t]*```")

// files returns the text of the repository's files with the extension, by path. It
// leaves out what the go command does: testdata, and folders that start with a dot or an underscore.
func files(t *testing.T, extension string) map[string]string {
	t.Helper()
	texts := map[string]string{}
	repository := os.DirFS(root)
	require.NoError(t, fs.WalkDir(repository, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != "." && (entry.Name() == "testdata" || strings.ContainsAny(entry.Name()[:1], "._")):
			return fs.SkipDir
		case filepath.Ext(path) != extension:
			return nil
		}
		text, err := fs.ReadFile(repository, path)
		texts[path] = string(text)
		return err
	}))
	return texts
}

// unindented returns whole lines, each between line breaks, so that one text contains another only line for line.
func unindented(text string) string {
	lines := lo.Map(strings.Split(strings.TrimSpace(text), "\n"), func(line string, _ int) string { return strings.TrimSpace(line) })
	return "\n" + strings.Join(lines, "\n") + "\n"
}

// checkSnippet accepts an excerpt of one of the sources, or a whole file that compiles.
func checkSnippet(t *testing.T, snippet string, sources []string) error {
	t.Helper()
	excerpt := unindented(snippet)
	if slices.ContainsFunc(sources, func(source string) bool { return strings.Contains(source, excerpt) }) {
		return nil
	}
	if !strings.Contains(excerpt, "\npackage ") {
		return errors.New("it is neither an excerpt of a Go file in the repository nor a whole file")
	}
	file := filepath.Join(t.TempDir(), "snippet.go")
	require.NoError(t, os.WriteFile(file, []byte(snippet), 0o600))
	if output, err := exec.CommandContext(t.Context(), "go", "vet", file).CombinedOutput(); err != nil {
		return fmt.Errorf("it does not compile: %w\n%s", err, output)
	}
	return nil
}

func TestGoSnippetsInTheDocsCompile(t *testing.T) {
	sources := lo.MapToSlice(files(t, ".go"), func(_, text string) string { return unindented(text) })
	snippets := 0
	for path, page := range files(t, ".md") {
		for _, at := range goFence.FindAllStringSubmatchIndex(page, -1) {
			snippets++
			assert.NoError(t, checkSnippet(t, page[at[2]:at[3]], sources), "%s:%d", path, 1+strings.Count(page[:at[0]], "\n"))
		}
	}
	assert.Positive(t, snippets)
}

func TestStaleSnippetsAreCaught(t *testing.T) {
	sources := []string{unindented("func f() {\n\tx := planner.Plan(ctx)\n\tuse(x)\n}")}
	const file = "package p\n\nimport \"github.com/dovetail/dovetail/scheduling\"\n\nvar _ scheduling."

	require.NoError(t, checkSnippet(t, "x := planner.Plan(ctx)\nuse(x)\n", sources))
	require.ErrorContains(t, checkSnippet(t, "planner.Plan(ctx)\n", sources), "neither")
	require.NoError(t, checkSnippet(t, file+"Pod\n", sources))
	require.ErrorContains(t, checkSnippet(t, file+"Pea\n", sources), "undefined: scheduling.Pea")
}

func TestEmbeddingCompilesNoKubernetesPackage(t *testing.T) {
	output, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-test", "./quickstart", "./policy", "./search", "./runners").Output()
	require.NoError(t, err)
	assert.Contains(t, string(output), "consolidation/plantest")
	assert.Contains(t, string(output), "consolidation/execute")
	assert.NotContains(t, string(output), "k8s.io")
}

func TestReadingObjectsCompilesNoKubernetesClient(t *testing.T) {
	output, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "../consolidation/kube").Output()
	require.NoError(t, err)
	assert.Contains(t, string(output), "k8s.io/api/")
	assert.NotContains(t, string(output), "k8s.io/client-go")
}
