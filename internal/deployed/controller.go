// Package deployed runs examples/controller for a test as a cluster would: as a process,
// with the arguments, files and rights that its manifests or its Helm chart give it.
package deployed

import (
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/internal/controlplane"
)

// Namespace is the controller's.
const Namespace = "dovetail"

// Program is the controller, built.
type Program struct {
	cluster *controlplane.ControlPlane
	path    string
}

func Build(tb testing.TB, cluster *controlplane.ControlPlane) Program {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), "controller")
	out, err := exec.CommandContext(tb.Context(), "go", "-C", inRepository("examples/controller"), "build", "-ldflags=-s", "-o", path).CombinedOutput()
	require.NoError(tb, err, "%s", out)
	return Program{cluster, path}
}

func inRepository(path string) string {
	_, self, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(self), "../..", path)
}

// Controller is one process of the program.
type Controller struct {
	*controlplane.Process
	metrics, probes string
}

// Start runs the program as the ServiceAccount, on loopback. The test fails if it is ever forbidden something.
func (p Program) Start(tb testing.TB, account string, args ...string) *Controller {
	tb.Helper()
	address := func() string { return fmt.Sprint("127.0.0.1:", controlplane.FreePort(tb)) }
	c := &Controller{metrics: address(), probes: address()}
	c.Process = p.cluster.Spawn(tb, p.path, append([]string{
		"--kubeconfig=" + p.cluster.ServiceAccount(tb, Namespace, account).Kubeconfig,
		"--metrics-address=" + c.metrics, "--probe-address=" + c.probes, "--webhook-host=127.0.0.1",
	}, args...)...)
	tb.Cleanup(func() {
		for line := range strings.Lines(c.Output()) {
			if !assert.NotContains(tb, line, "forbidden", "%s has too few rights", account) {
				return
			}
		}
	})
	return c
}

func get(t require.TestingT, address, path string) string {
	response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Get("http://" + address + path) //nolint:noctx // loopback, in a poll
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	page, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode, "%s: %s", path, page)
	return string(page)
}

// Metric returns the value of a series such as `name{label="value"}`.
func (c *Controller) Metric(t require.TestingT, series string) float64 {
	_, rest, found := strings.Cut(get(t, c.metrics, "/metrics"), "\n"+series+" ")
	require.True(t, found, "there is no series %s", series)
	text, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.ParseFloat(text, 64)
	require.NoError(t, err)
	return value
}

// AwaitRounds waits until the process has planned a few more times, and so has had every chance to act.
func (c *Controller) AwaitRounds(tb testing.TB) {
	tb.Helper()
	const plans, rounds = "dovetail_plan_duration_seconds_count", 4
	var before float64
	Eventually(tb, func(t *assert.CollectT) { before = c.Metric(t, plans) })
	Eventually(tb, func(t *assert.CollectT) { assert.GreaterOrEqual(t, c.Metric(t, plans), before+rounds) })
}

// Eventually waits long, for a busy machine's sake. A condition normally holds within seconds.
func Eventually(tb testing.TB, condition func(*assert.CollectT)) {
	tb.Helper()
	require.EventuallyWithT(tb, condition, 3*time.Minute, 200*time.Millisecond)
}
