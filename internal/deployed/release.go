package deployed

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dovetail/dovetail/internal/controlplane"
)

const (
	releaseName = "dovetail"
	coreAPI     = "/api/v1/namespaces/" + Namespace
	jobsAPI     = "/apis/batch/v1/namespaces/" + Namespace + "/jobs"
)

// Release is the chart, installed with Helm. Its pods match no node, and the test runs them as processes instead.
type Release struct {
	program Program
	admin   *controlplane.Client
}

// Install puts the chart and a catalog into a new namespace with the restricted Pod Security Standard. Values are as for helm's --set.
func Install(tb testing.TB, cluster *controlplane.ControlPlane, catalogPath string, values ...string) *Release {
	tb.Helper()
	r := &Release{program: Build(tb, cluster), admin: cluster.Admin}
	catalog, err := os.ReadFile(filepath.Clean(catalogPath))
	require.NoError(tb, err)
	restricted := map[string]string{"pod-security.kubernetes.io/enforce": "restricted"}
	r.do(tb, http.MethodPost, "/api/v1/namespaces", corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: Namespace, Labels: restricted}})
	r.do(tb, http.MethodPost, coreAPI+"/configmaps", corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: "prices"}, BinaryData: map[string][]byte{"catalog.json": catalog},
	})
	r.Upgrade(tb, append(values, "catalogConfigMap=prices", "nodeSelector.runs=outside", fmt.Sprint("webhookPort=", controlplane.FreePort(tb)))...)
	return r
}

func (r *Release) do(tb testing.TB, method, path string, body any) {
	tb.Helper()
	require.NoError(tb, r.admin.Do(tb.Context(), method, path, body, nil))
}

func read[T any](tb testing.TB, r *Release, path string) (object T) {
	tb.Helper()
	require.NoError(tb, r.admin.Do(tb.Context(), http.MethodGet, path, nil, &object))
	return object
}

// Upgrade changes these values and keeps the others.
func (r *Release) Upgrade(tb testing.TB, values ...string) {
	tb.Helper()
	r.helm(tb, "upgrade", "--install", "--reuse-values", releaseName, inRepository("charts/dovetail"), "--set", strings.Join(values, ","))
}

func (r *Release) Uninstall(tb testing.TB) {
	tb.Helper()
	r.helm(tb, "uninstall", releaseName)
}

// helm runs the Jobs of the hooks that it waits for.
func (r *Release) helm(tb testing.TB, args ...string) {
	tb.Helper()
	ended := r.admin.StartHelm(tb, append(args, "--namespace="+Namespace)...)
	for {
		select {
		case err := <-ended:
			require.NoError(tb, err)
			return
		case <-time.After(200 * time.Millisecond):
		}
		for _, job := range read[batchv1.JobList](tb, r, jobsAPI).Items {
			if job.Status.Succeeded == 0 {
				r.runJob(tb, &job)
			}
		}
	}
}

func (r *Release) runJob(tb testing.TB, job *batchv1.Job) {
	tb.Helper()
	process := r.run(tb, job.Spec.Template)
	require.True(tb, process.Succeeds(), process.Output())
	r.do(tb, http.MethodPatch, jobsAPI+"/"+job.Name+"/status", json.RawMessage(fmt.Sprintf(`{"status": {
		"succeeded": 1, "startTime": %[1]q, "completionTime": %[1]q,
		"conditions": [{"type": "SuccessCriteriaMet", "status": "True"}, {"type": "Complete", "status": "True"}]}}`, time.Now().UTC().Format(time.RFC3339))))
}

// StartController adds flags to the chart's, and waits for its probes. Only one at a time can serve the webhook.
func (r *Release) StartController(tb testing.TB, flags ...string) *Controller {
	tb.Helper()
	template := r.template(tb, releaseName)
	c, container := r.run(tb, template, flags...), template.Spec.Containers[0]
	Eventually(tb, func(t *assert.CollectT) {
		get(t, c.probes, container.LivenessProbe.HTTPGet.Path)
		get(t, c.probes, container.ReadinessProbe.HTTPGet.Path)
	})
	return c
}

func (r *Release) StartJanitor(tb testing.TB, flags ...string) *Controller {
	tb.Helper()
	return r.run(tb, r.template(tb, releaseName+"-janitor"), flags...)
}

// RouteWebhook does for the webhook's Service what kube-proxy would. Until then the API server cannot reach it.
func (r *Release) RouteWebhook(tb testing.TB) {
	tb.Helper()
	r.do(tb, http.MethodPatch, coreAPI+"/services/"+releaseName+"-webhook", json.RawMessage(`{"spec": {"type": "ExternalName", "externalName": "localhost"}}`))
}

func (r *Release) template(tb testing.TB, deployment string) corev1.PodTemplateSpec {
	tb.Helper()
	return read[appsv1.Deployment](tb, r, "/apis/apps/v1/namespaces/"+Namespace+"/deployments/"+deployment).Spec.Template
}

// run first checks that the namespace would admit the pod.
func (r *Release) run(tb testing.TB, template corev1.PodTemplateSpec, flags ...string) *Controller {
	tb.Helper()
	r.do(tb, http.MethodPost, coreAPI+"/pods?dryRun=All", corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "trial"}, Spec: template.Spec})
	container := template.Spec.Containers[0]
	args := container.Args
	for _, mount := range container.VolumeMounts {
		folder := r.mount(tb, lo.Must(lo.Find(template.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })))
		args = lo.Map(args, func(arg string, _ int) string { return strings.Replace(arg, mount.MountPath, folder, 1) })
	}
	return r.program.Start(tb, template.Spec.ServiceAccountName, slices.Concat(args, flags)...)
}

func (r *Release) mount(tb testing.TB, volume corev1.Volume) (folder string) {
	tb.Helper()
	var files map[string][]byte
	if volume.Secret != nil {
		files = read[corev1.Secret](tb, r, coreAPI+"/secrets/"+volume.Secret.SecretName).Data
	} else {
		files = read[corev1.ConfigMap](tb, r, coreAPI+"/configmaps/"+volume.ConfigMap.Name).BinaryData
	}
	folder = tb.TempDir()
	for name, content := range files {
		require.NoError(tb, os.WriteFile(filepath.Join(folder, name), content, 0o600))
	}
	return folder
}
