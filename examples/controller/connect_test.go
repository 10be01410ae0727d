package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyTheKubeconfigThatIsNamedIsUsed(t *testing.T) {
	home := t.TempDir()
	usual, empty := filepath.Join(home, ".kube", "config"), filepath.Join(home, "empty")
	require.NoError(t, os.Mkdir(filepath.Dir(usual), 0o700))
	require.NoError(t, os.WriteFile(empty, nil, 0o600))
	require.NoError(t, os.WriteFile(usual, []byte(`
current-context: c
contexts: [{name: c, context: {cluster: c}}]
clusters: [{name: c, cluster: {server: "https://cluster.invalid"}}]
`), 0o600))
	t.Setenv("HOME", home)
	t.Setenv("KUBECONFIG", usual)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")

	_, err := connect("")
	require.ErrorContains(t, err, "--kubeconfig is needed")
	for _, path := range []string{empty, filepath.Join(home, "missing")} {
		_, err = connect(path)
		require.ErrorContains(t, err, "--kubeconfig "+path)
	}
	config, err := connect(usual) // it only reads the file
	require.NoError(t, err)
	assert.Equal(t, "https://cluster.invalid", config.Host)
}
