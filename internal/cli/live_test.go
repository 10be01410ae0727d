package cli_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/internal/controlplane"
	"github.com/dovetail/dovetail/internal/manifest"
)

const crd = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]ss.karpenter.sh}
spec:
  group: karpenter.sh
  scope: Cluster
  names: {kind: %[1]s, plural: %[2]ss}
  versions:
    - {name: v1, served: true, storage: true, subresources: {status: {}},
       schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`

const builtinKinds = "nodes,pods,daemonsets,persistentvolumes,persistentvolumeclaims,storageclasses,csinodes,namespaces"

type apiServer struct{ *controlplane.ControlPlane }

func (s apiServer) kubectl(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	out, err := s.Admin.Kubectl(t, stdin, args...)
	require.NoError(t, err)
	return out
}

// grant lets the plain user list the resources, and waits until the path shows that it can.
func (s apiServer) grant(t *testing.T, role, resources, path string) {
	t.Helper()
	s.kubectl(t, "", "create", "clusterrole", role, "--verb=list", "--resource="+resources)
	s.bind(t, role, path)
}

func (s apiServer) bind(t *testing.T, role, path string) {
	t.Helper()
	s.kubectl(t, "", "create", "clusterrolebinding", role, "--clusterrole="+role, "--user="+controlplane.UserName)
	require.Eventually(t, func() bool { return s.User.Do(t.Context(), http.MethodGet, path, nil, nil) == nil }, time.Minute, 20*time.Millisecond)
}

// decisions is a plan as text, without the UIDs that a server gives and the IDs that derive from them.
func decisions(plan consolidation.Plan) string {
	var renames []string
	for i := range plan.Commands {
		renames = append(renames, plan.Commands[i].ID, fmt.Sprint("command", i))
		for j := range plan.Commands[i].Targets {
			plan.Commands[i].Targets[j].UID = ""
		}
	}
	text := lo.Must(json.MarshalIndent(consolidation.Plan{Commands: plan.Commands, Kept: plan.Kept}, "", " "))
	return strings.NewReplacer(renames...).Replace(string(text))
}

// documentedRole returns the ClusterRole in the manual.
func documentedRole(t *testing.T) string {
	t.Helper()
	manual, err := os.ReadFile("../../docs/cli.md")
	require.NoError(t, err)
	role := regexp.MustCompile("apiVersion: rbac[^`]+").Find(manual)
	require.NotEmpty(t, role)
	return string(role)
}

func TestOnARealAPIServer(t *testing.T) {
	controlplane.Require(t, "kubectl")
	s := apiServer{controlplane.Start(t, controlplane.Options{})}
	admin, user := "--kubeconfig="+s.Admin.Kubeconfig, "--kubeconfig="+s.User.Kubeconfig
	want := decisions(planOf(t, "-f", sample))

	s.grant(t, "most", builtinKinds, "/api/v1/nodes")
	r := run(t, "plan", user)
	assert.Equal(t, 1, r.status)
	assert.Contains(t, r.stderr, "no plan is safe without poddisruptionbudgets.policy;", "Karpenter's kinds are missing, not forbidden")

	for _, kind := range []string{"NodePool", "NodeClaim"} {
		s.kubectl(t, fmt.Sprintf(crd, kind, strings.ToLower(kind)), "create", "-f", "-")
	}
	s.kubectl(t, "", "wait", "--for=condition=Established", "crd", "--all")
	loaded := editedSample(t, "image: debug,", "image: secret-image, args: [secret-arg], env: [{name: KEY, value: secret-value}],")
	s.kubectl(t, loaded, "create", "--validate=strict", "-f", "-")
	s.kubectl(t, loaded, "apply", "--server-side", "--force-conflicts", "--subresource=status", "-f", "-")

	t.Run("kubectl's dumps give the sample's plan", func(t *testing.T) {
		for _, format := range []string{"json", "yaml"} {
			dump := s.kubectl(t, "", append(strings.Fields(manifest.DumpCommand)[1:], "-o", format, "--show-managed-fields")...)
			require.Contains(t, dump, "secret-value")
			assert.Equal(t, want, decisions(planOf(t, "-f", file(t, "dump."+format, dump))), format)
		}
	})
	t.Run("so does the cluster, in pages of any size", func(t *testing.T) {
		assert.Equal(t, want, decisions(planOf(t, admin, "--chunk-size=2")))
		t.Setenv("KUBECONFIG", s.Admin.Kubeconfig)
		assert.Equal(t, want, decisions(planOf(t)))
	})
	t.Run("so does a snapshot, which holds no secrets", func(t *testing.T) {
		snapshot := run(t, "snapshot", admin, "--chunk-size=3").ok(t)
		assert.NotContains(t, snapshot, "secret")
		assert.Equal(t, want, decisions(planOf(t, "-f", file(t, "snapshot.json", snapshot))))
	})
	t.Run("a file goes on top of the cluster", func(t *testing.T) {
		assert.Equal(t, "Policy", codes(planOf(t, admin, "--live", "-f", file(t, "pool.json", emptyOnlyPool)))["data-2"])
	})
	t.Run("an unknown context is an error", func(t *testing.T) {
		r := run(t, "plan", admin, "--context=elsewhere")
		assert.Equal(t, 1, r.status)
		assert.Contains(t, r.stderr, `"elsewhere"`)
	})
	t.Run("every forbidden kind is named, and some may be", func(t *testing.T) {
		r := run(t, "snapshot", user)
		assert.Equal(t, 1, r.status)
		assert.Empty(t, r.stdout)
		assert.Contains(t, r.stderr, "without nodeclaims.karpenter.sh, poddisruptionbudgets.policy, nodepools.karpenter.sh;")

		s.grant(t, "rest", "poddisruptionbudgets,nodepools,nodeclaims", "/apis/policy/v1/poddisruptionbudgets")
		plan := planOf(t, user)
		assert.Equal(t, want, decisions(plan))
		assert.Contains(t, fmt.Sprint(plan.Warnings), "listing services is forbidden")
	})
	t.Run("the role in the manual is enough", func(t *testing.T) {
		s.kubectl(t, "", "delete", "clusterrolebinding", "most", "rest")
		s.kubectl(t, documentedRole(t), "create", "-f", "-")
		s.bind(t, "dovetail", "/api/v1/services")
		plan := planOf(t, user)
		assert.Equal(t, want, decisions(plan))
		assert.NotContains(t, fmt.Sprint(plan.Warnings), "forbidden")
	})
}

func TestAnAnonymousSnapshotPlansAlikeWithoutTheNames(t *testing.T) {
	snapshot := run(t, "snapshot", "-f", sample, "--anonymize").ok(t)
	assert.NotRegexp(t, "shop|storefront|checkout|postgres|web-1|train", snapshot)

	outline := func(plan consolidation.Plan) (lines []string) {
		for _, c := range plan.Commands {
			lines = append(lines, fmt.Sprint(c.Method, len(c.Nodes), len(c.Replacements), len(c.Moves), c.Savings))
		}
		return append(lines, lo.Map(plan.Kept, func(k consolidation.Kept, _ int) string { return string(k.Code) })...)
	}
	assert.Equal(t, outline(planOf(t, "-f", sample)), outline(planOf(t, "-f", file(t, "snapshot.json", snapshot))))
}
