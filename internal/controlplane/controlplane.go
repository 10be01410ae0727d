// Package controlplane runs a real Kubernetes control plane for a test: etcd,
// kube-apiserver and, on request, kube-scheduler and kube-controller-manager.
//
// There is no kubelet. The programs listen on 127.0.0.1 alone, get an empty
// environment and a temporary folder, and end with the test.
//
// They are looked for in the folder that KUBEBUILDER_ASSETS names, then on PATH.
// A test is skipped under -short or when one is missing, but
// DOVETAIL_REQUIRE_CONTROL_PLANE=1 turns a missing program into a failure.
package controlplane

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Options configure the API server.
type Options struct {
	// DisableAdmission names admission plug-ins to turn off. ServiceAccount and
	// TaintNodesByCondition always are, as they wait for controllers that may not run.
	DisableAdmission []string
	// EnableAdmission names admission plug-ins to add to the default ones.
	EnableAdmission []string
}

// ControlPlane is a running API server, with RBAC on.
type ControlPlane struct {
	// Admin may do anything.
	Admin *Client
	// User is the user named UserName, who may do nothing until the test binds a role to that name.
	User *Client

	dir, server string
	creds       credentials
	http        *http.Client
}

// UserName is the name under which the API server knows ControlPlane.User.
const UserName = "tester"

// Start starts etcd and kube-apiserver, and returns when the namespace "default" can be used.
func Start(tb testing.TB, opts Options) *ControlPlane {
	tb.Helper()
	Require(tb, "etcd", "kube-apiserver")
	cp := &ControlPlane{dir: tb.TempDir()}
	creds, err := newCredentials()
	if err != nil {
		tb.Fatalf("making the control plane's credentials: %v", err)
	}
	cp.http = creds.httpClient()
	tb.Cleanup(cp.http.CloseIdleConnections)
	cp.write(tb, certFile, creds.cert)
	cp.write(tb, keyFile, creds.key)
	cp.write(tb, tokenFile, creds.tokenTable())

	port := cp.startAPIServer(tb, cp.startEtcd(tb), creds.adminToken, opts)
	cp.server, cp.creds = loopbackURL("https", port), creds
	cp.Admin, cp.User = cp.client(tb, "admin", creds.adminToken), cp.client(tb, UserName, creds.userToken)
	return cp
}

func (cp *ControlPlane) client(tb testing.TB, name, token string) *Client {
	tb.Helper()
	kubeconfig := cp.write(tb, name+".kubeconfig", cp.creds.kubeconfig(cp.server, token))
	return &Client{Kubeconfig: kubeconfig, server: cp.server, token: token, http: cp.http, dir: cp.dir}
}

// ServiceAccount returns a client with the rights of one that exists.
func (cp *ControlPlane) ServiceAccount(tb testing.TB, namespace, name string) *Client {
	tb.Helper()
	var issued struct{ Status struct{ Token string } }
	path := "/api/v1/namespaces/" + namespace + "/serviceaccounts/" + name + "/token"
	if err := cp.Admin.Do(tb.Context(), http.MethodPost, path, json.RawMessage(`{"spec": {"expirationSeconds": 86400}}`), &issued); err != nil {
		tb.Fatal(err)
	}
	return cp.client(tb, namespace+"."+name, issued.Status.Token)
}

// StartScheduler runs kube-scheduler until tb ends. config is "" or top-level YAML
// fields of a KubeSchedulerConfiguration, such as profiles and extenders.
func (cp *ControlPlane) StartScheduler(tb testing.TB, config string) {
	tb.Helper()
	path := cp.write(tb, "scheduler.yaml", fmt.Appendf(nil, `apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
leaderElection: {leaderElect: false}
clientConnection: {kubeconfig: %q, qps: 1000, burst: 1000}
%s
`, cp.Admin.Kubeconfig, config))
	cp.run(tb, "kube-scheduler", func(p ports) launch {
		return launch{
			args:  append(servingArgs(p.main), "--config="+path),
			ready: []string{loopbackURL("https", p.main) + "/readyz"},
		}
	})
}

// StartControllerManager runs the named controllers of kube-controller-manager, such as
// "deployment" or "disruption", until tb ends.
func (cp *ControlPlane) StartControllerManager(tb testing.TB, controller string, more ...string) {
	tb.Helper()
	cp.run(tb, "kube-controller-manager", func(p ports) launch {
		return launch{
			args: append(servingArgs(p.main),
				"--kubeconfig="+cp.Admin.Kubeconfig,
				"--controllers="+strings.Join(append([]string{controller}, more...), ","),
				"--leader-elect=false", "--kube-api-qps=1000", "--kube-api-burst=1000",
				"--flex-volume-plugin-dir="+filepath.Join(cp.dir, "flex")),
			ready: []string{loopbackURL("https", p.main) + "/healthz"},
		}
	})
}

func (cp *ControlPlane) startEtcd(tb testing.TB) (url string) {
	tb.Helper()
	chosen := cp.run(tb, "etcd", func(p ports) launch {
		clients, peers := loopbackURL("http", p.main), loopbackURL("http", p.peer)
		return launch{
			args: []string{
				fmt.Sprintf("--data-dir=etcd-%d", p.main), "--unsafe-no-fsync",
				"--listen-client-urls=" + clients, "--advertise-client-urls=" + clients,
				"--listen-peer-urls=" + peers, "--initial-advertise-peer-urls=" + peers,
				"--initial-cluster=default=" + peers,
			},
			ready: []string{clients + "/health"},
		}
	})
	return loopbackURL("http", chosen.main)
}

func (cp *ControlPlane) startAPIServer(tb testing.TB, etcd, adminToken string, opts Options) (port int) {
	tb.Helper()
	disabled := append([]string{"ServiceAccount", "TaintNodesByCondition"}, opts.DisableAdmission...)
	return cp.run(tb, "kube-apiserver", func(p ports) launch {
		url := loopbackURL("https", p.main)
		return launch{
			args: append(servingArgs(p.main),
				"--etcd-servers="+etcd,
				"--advertise-address="+loopback, "--endpoint-reconciler-type=none",
				"--service-cluster-ip-range=10.0.0.0/24",
				"--authorization-mode=RBAC", "--token-auth-file="+tokenFile,
				"--service-account-issuer="+url,
				"--service-account-key-file="+keyFile, "--service-account-signing-key-file="+keyFile,
				"--enable-priority-and-fairness=false",
				"--disable-admission-plugins="+strings.Join(disabled, ","),
				"--enable-admission-plugins="+strings.Join(opts.EnableAdmission, ",")),
			ready: []string{url + "/readyz", url + "/api/v1/namespaces/default"},
			token: adminToken,
		}
	}).main
}

func servingArgs(port int) []string {
	return []string{
		"--bind-address=" + loopback, fmt.Sprint("--secure-port=", port),
		"--tls-cert-file=" + certFile, "--tls-private-key-file=" + keyFile,
	}
}

func (cp *ControlPlane) write(tb testing.TB, name string, content []byte) (path string) {
	tb.Helper()
	path = filepath.Join(cp.dir, name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		tb.Fatal(err)
	}
	return path
}
