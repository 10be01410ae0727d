package main

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/client-go/tools/clientcmd"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/internal/controlplane"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// asController makes the test binary run main, so that a test can kill a real process.
const asController = "run-controller"

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == asController {
		os.Args = slices.Delete(os.Args, 1, 2)
		main()
		return
	}
	ctrl.SetLogger(logr.Discard())
	m.Run()
}

// stage is a real control plane with the CRDs, the adviser's manifests, a DaemonSet and the cloud.
type stage struct {
	*controlplane.ControlPlane
	client client.Client
	cloud  *cloud
	// kubeconfig has the rights of the manifests' ServiceAccount, and no more.
	kubeconfig, catalog string
}

func newStage(t *testing.T) *stage {
	t.Helper()
	controlplane.Require(t, "etcd", "kube-apiserver", "kube-scheduler", "kube-controller-manager", "kubectl")
	dir := t.TempDir()
	s := &stage{
		ControlPlane: controlplane.Start(t, controlplane.Options{EnableAdmission: []string{"OwnerReferencesPermissionEnforcement"}}),
		kubeconfig:   filepath.Join(dir, "kubeconfig"), catalog: filepath.Join(dir, "catalog.json"),
	}
	s.StartScheduler(t, "")
	s.StartControllerManager(t, "deployment", "replicaset", "daemonset", "disruption")
	s.kubectl(t, "apply", "-k", "deploy/crds")
	s.kubectl(t, "apply", "-k", "deploy/advise")
	s.kubectl(t, "wait", "--for=condition=Established", "crd", "--all")
	s.apply(t, daemonSet)

	config, err := connect(s.Admin.Kubeconfig)
	require.NoError(t, err)
	s.client, err = client.New(config, client.Options{})
	require.NoError(t, err)
	kubeconfig, err := clientcmd.LoadFromFile(s.Admin.Kubeconfig)
	require.NoError(t, err)
	for _, user := range kubeconfig.AuthInfos {
		user.Token = strings.TrimSpace(s.kubectl(t, "create", "token", "dovetail", "--namespace=dovetail"))
	}
	require.NoError(t, clientcmd.WriteToFile(*kubeconfig, s.kubeconfig))

	var catalog bytes.Buffer
	require.NoError(t, cloudprovider.WriteCatalog(&catalog, testCatalog()))
	require.NoError(t, os.WriteFile(s.catalog, catalog.Bytes(), 0o600))
	s.cloud = startCloud(t, s.client)
	return s
}

func (s *stage) kubectl(t *testing.T, args ...string) string {
	t.Helper()
	out, err := s.Admin.Kubectl(t, "", args...)
	require.NoError(t, err)
	return out
}

func (s *stage) apply(t *testing.T, manifests ...string) {
	t.Helper()
	_, err := s.Admin.Kubectl(t, strings.Join(manifests, "\n---\n"), "apply", "-f", "-")
	require.NoError(t, err)
}

// eventually waits long, for a busy machine's sake. A condition normally holds within seconds.
func eventually(t *testing.T, condition func(c *assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, condition, 90*time.Second, 200*time.Millisecond)
}

// replica is one process of the controller.
type replica struct {
	*controlplane.Process
	metricsAddress string
}

func (s *stage) startController(t *testing.T, flags ...string) *replica {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	self, err := os.Executable()
	require.NoError(t, err)
	r := &replica{metricsAddress: listener.Addr().String()}
	r.Process = s.Spawn(t, self, append([]string{
		asController, "--kubeconfig=" + s.kubeconfig, "--catalog=" + s.catalog,
		"--metrics-address=" + r.metricsAddress, "--probe-address=0",
		"--interval=300ms", "--validation-delay=200ms", "--poll=150ms",
	}, flags...)...)
	t.Cleanup(func() { assert.NotContains(t, r.Output(), "forbidden", "the manifests grant too little") })
	return r
}

// metric returns the value of a series such as `name{label="value"}`.
func (r *replica) metric(t require.TestingT, series string) float64 {
	response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Get("http://" + r.metricsAddress + "/metrics") //nolint:noctx // loopback, in a poll
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	page, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	_, rest, found := strings.Cut(string(page), "\n"+series+" ")
	require.True(t, found, "there is no series %s", series)
	text, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.ParseFloat(text, 64)
	require.NoError(t, err)
	return value
}

// awaitRounds waits until the replica has planned a few more times, and so has had every chance to act.
func (r *replica) awaitRounds(t *testing.T) {
	t.Helper()
	const plans, rounds = "dovetail_plan_duration_seconds_count", 4
	var before float64
	eventually(t, func(c *assert.CollectT) { before = r.metric(c, plans) })
	eventually(t, func(c *assert.CollectT) { assert.GreaterOrEqual(c, r.metric(c, plans), before+rounds) })
}

// poolView is a pool's share of the cluster at one moment.
type poolView struct {
	nodes, types, disrupted, avoided []string // all sorted
	claims                           int
	price                            float64
	// serving and waiting name the pods of the pool's Deployment.
	serving, waiting []string
	occupied         []string // their nodes
}

func (s *stage) view(t *testing.T, c require.TestingT, pool string) poolView {
	t.Helper()
	nodes, claims, pods := &corev1.NodeList{}, newList(nodeClaimKind), &corev1.PodList{}
	require.NoError(c, s.client.List(t.Context(), nodes, client.MatchingLabels{nodepool.LabelNodePool: pool}))
	require.NoError(c, s.client.List(t.Context(), claims, client.MatchingLabels{nodepool.LabelNodePool: pool}))
	require.NoError(c, s.client.List(t.Context(), pods, client.MatchingLabels{"app": pool}))
	types := lo.KeyBy(testCatalog().InstanceTypes, func(t cloudprovider.InstanceType) string { return t.Name })
	v := poolView{claims: len(claims.Items)}
	for _, node := range nodes.Items {
		instanceType := types[node.Labels[scheduling.LabelInstanceType]]
		v.nodes, v.types = append(v.nodes, node.Name), append(v.types, instanceType.Name)
		v.price += instanceType.Offerings[0].Price
		if disruptedTaint.isOn(&node) {
			v.disrupted = append(v.disrupted, node.Name)
		}
		if avoidTaint.isOn(&node) {
			v.avoided = append(v.avoided, node.Name)
		}
	}
	slices.Sort(v.types)
	for _, pod := range pods.Items {
		list := lo.Ternary(serves(pod), &v.serving, &v.waiting)
		*list = append(*list, pod.Name)
		v.occupied = lo.Union(v.occupied, []string{pod.Spec.NodeName})
	}
	return v
}

// awaitRest waits until the pool is as wanted, all its pods run, and nothing of a command is left.
func (s *stage) awaitRest(t *testing.T, pool string, replicas int, wanted func(*assert.CollectT, poolView)) (v poolView) {
	t.Helper()
	eventually(t, func(c *assert.CollectT) {
		v = s.view(t, c, pool)
		wanted(c, v)
		assert.Len(c, v.nodes, v.claims, "a node for each NodeClaim")
		assert.Len(c, v.serving, replicas)
		assert.Empty(c, slices.Concat(v.waiting, v.disrupted, v.avoided))
		assert.Empty(c, lo.Without(s.phases(t, c), phaseRolledBack))
	})
	return v
}

func ofTypes(types ...string) func(*assert.CollectT, poolView) {
	return func(c *assert.CollectT, v poolView) { assert.ElementsMatch(c, types, v.types) }
}

// cheaperThan leaves the choice of nodes to the planner, but wants each of them in use.
func cheaperThan(price float64) func(*assert.CollectT, poolView) {
	return func(c *assert.CollectT, v poolView) {
		assert.Less(c, v.price, price)
		assert.ElementsMatch(c, v.nodes, v.occupied, "no node is spare")
	}
}

func (s *stage) phases(t *testing.T, c require.TestingT) []phase {
	t.Helper()
	records, err := (&recordStore{client: s.client, namespace: "dovetail"}).list(t.Context())
	require.NoError(c, err)
	return lo.Map(records, func(r *record, _ int) phase { return r.Phase })
}

// awaitEvent waits for an Event about the node whose "reason/action: note" contains the text.
func (s *stage) awaitEvent(t *testing.T, node, text string) {
	t.Helper()
	eventually(t, func(c *assert.CollectT) {
		var events eventsv1.EventList
		require.NoError(c, s.client.List(t.Context(), &events, client.MatchingFields{"regarding.name": node}))
		lines := lo.Map(events.Items, func(e eventsv1.Event, _ int) string { return fmt.Sprintf("%s/%s: %s", e.Reason, e.Action, e.Note) })
		assert.Contains(c, strings.Join(lines, "\n"), text)
	})
}
