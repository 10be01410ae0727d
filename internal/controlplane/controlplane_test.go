package controlplane

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const nodeAndDeployment = `
apiVersion: v1
kind: Node
metadata: {name: only}
status: {allocatable: {cpu: "1", memory: 1Gi, pods: "10"}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {schedulerName: custom, containers: [{name: web, image: web}]}
`

func TestControlPlane(t *testing.T) {
	Require(t, "etcd", "kube-apiserver", "kube-scheduler", "kube-controller-manager", "kubectl")
	cp := Start(t, Options{})

	t.Run("the user may do only what a role allows", func(t *testing.T) {
		var refusal *StatusError
		require.ErrorAs(t, cp.User.Do(t.Context(), http.MethodGet, "/api/v1/nodes", nil, nil), &refusal)
		assert.Equal(t, http.StatusForbidden, refusal.Code)
		_, err := cp.User.Kubectl(t, "", "get", "nodes")
		assert.ErrorContains(t, err, fmt.Sprintf("User %q cannot list", UserName))
	})

	t.Run("a patch is merged and the answer decoded", func(t *testing.T) {
		var namespace struct {
			Metadata struct{ Labels map[string]string }
		}
		patch := json.RawMessage(`{"metadata": {"labels": {"team": "a"}}}`)
		require.NoError(t, cp.Admin.Do(t.Context(), http.MethodPatch, "/api/v1/namespaces/default", patch, &namespace))
		assert.Equal(t, map[string]string{"team": "a", "kubernetes.io/metadata.name": "default"}, namespace.Metadata.Labels)
	})

	t.Run("the configured scheduler binds a Deployment's pod", func(t *testing.T) {
		cp.StartScheduler(t, "profiles: [{schedulerName: custom}]")
		cp.StartControllerManager(t, "deployment", "replicaset")
		_, err := cp.Admin.Kubectl(t, nodeAndDeployment, "create", "-f", "-")
		require.NoError(t, err)
		assert.EventuallyWithT(t, func(c *assert.CollectT) {
			node, err := cp.Admin.Kubectl(t, "", "get", "pods", "-o", "jsonpath={.items[*].spec.nodeName}")
			require.NoError(c, err)
			assert.Equal(c, "only", node)
		}, time.Minute, 200*time.Millisecond)
	})
}

// verdict records how a helper ends a test.
type verdict struct {
	testing.TB
	skipped, failed string
}

func (v *verdict) Skipf(format string, args ...any) {
	v.skipped = fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func (v *verdict) Fatalf(format string, args ...any) {
	v.failed = fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func verdictOf(t *testing.T, helper func(testing.TB)) *verdict {
	t.Helper()
	v, done := &verdict{TB: t}, make(chan struct{})
	go func() {
		defer close(done)
		helper(v)
	}()
	<-done
	return v
}

func TestAMissingProgramSkipsUnlessRequired(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	t.Setenv(assetsVariable, t.TempDir())
	locateEtcd := func(tb testing.TB) { tb.Helper(); locate(tb, "etcd") }

	t.Setenv(requireVariable, "")
	assert.Contains(t, verdictOf(t, locateEtcd).skipped, "etcd is neither in $KUBEBUILDER_ASSETS nor on PATH")
	t.Setenv(requireVariable, "1")
	assert.Contains(t, verdictOf(t, locateEtcd).failed, "DOVETAIL_REQUIRE_CONTROL_PLANE=1, but etcd is neither")
}

func TestAssetsComeBeforePath(t *testing.T) {
	install := func(dir, name string) string {
		path := filepath.Join(dir, name)
		require.NoError(t, os.WriteFile(path, nil, 0o700))
		return path
	}
	assets, bin := t.TempDir(), t.TempDir()
	t.Setenv(assetsVariable, assets)
	t.Setenv("PATH", bin)
	install(bin, "etcd")
	etcd, kubectl := install(assets, "etcd"), install(bin, "kubectl")

	assert.Equal(t, etcd, locate(t, "etcd"))
	assert.Equal(t, kubectl, locate(t, "kubectl"))
}

func TestAChildInheritsNoEnvironment(t *testing.T) {
	p := (&ControlPlane{dir: t.TempDir()}).Spawn(t, locate(t, "env"), "ONLY=this")
	<-p.exited
	assert.Equal(t, "ONLY=this\n", p.Output())
}
