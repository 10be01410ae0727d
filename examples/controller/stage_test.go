package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/internal/controlplane"
	"github.com/dovetail/dovetail/internal/deployed"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

func TestMain(m *testing.M) {
	ctrl.SetLogger(logr.Discard())
	m.Run()
}

// brisk are the flags that keep a test short.
var brisk = []string{"--interval=300ms", "--validation-delay=200ms", "--poll=150ms", "--lag=2s"}

// stage is a real control plane with the CRDs, a DaemonSet and the cloud.
type stage struct {
	*controlplane.ControlPlane
	client  client.Client
	cloud   *cloud
	catalog string
}

func newStage(t *testing.T) *stage {
	t.Helper()
	controlplane.Require(t, "etcd", "kube-apiserver", "kube-scheduler", "kube-controller-manager", "kubectl")
	s := &stage{
		ControlPlane: controlplane.Start(t, controlplane.Options{EnableAdmission: []string{"OwnerReferencesPermissionEnforcement"}}),
		catalog:      filepath.Join(t.TempDir(), "catalog.json"),
	}
	s.StartScheduler(t, "")
	s.StartControllerManager(t, "deployment", "replicaset", "daemonset", "disruption")
	s.kubectl(t, "apply", "-k", "deploy/crds")
	s.kubectl(t, "wait", "--for=condition=Established", "crd", "--all")
	s.apply(t, daemonSet)

	config, err := connect(s.Admin.Kubeconfig)
	require.NoError(t, err)
	s.client, err = client.New(config, client.Options{})
	require.NoError(t, err)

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
	require.NoError(c, client.IgnoreNotFound(s.client.List(t.Context(), claims, client.MatchingLabels{nodepool.LabelNodePool: pool})))
	require.NoError(c, s.client.List(t.Context(), pods, client.MatchingLabels{"app": pool}))
	types := lo.KeyBy(testCatalog().InstanceTypes, func(t cloudprovider.InstanceType) string { return t.Name })
	v := poolView{claims: len(claims.Items)}
	for _, node := range nodes.Items {
		instanceType := types[node.Labels[scheduling.LabelInstanceType]]
		v.nodes, v.types = append(v.nodes, node.Name), append(v.types, instanceType.Name)
		v.price += instanceType.Offerings[0].Price
		if tainted(&node, nodepool.TaintDisrupted) {
			v.disrupted = append(v.disrupted, node.Name)
		}
		if tainted(&node, execute.TaintAvoid) {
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
	deployed.Eventually(t, func(c *assert.CollectT) {
		v = s.view(t, c, pool)
		wanted(c, v)
		assert.Len(c, v.nodes, v.claims, "a node for each NodeClaim")
		assert.Len(c, v.serving, replicas)
		assert.Empty(c, slices.Concat(v.waiting, v.disrupted, v.avoided))
		assert.Empty(c, s.running(t, c))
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

func tainted(node *corev1.Node, key string) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == key })
}

// running returns the record's summary, which has a line for each running command.
func (s *stage) running(t *testing.T, c require.TestingT) string {
	t.Helper()
	var record corev1.ConfigMap
	require.NoError(c, client.IgnoreNotFound(s.client.Get(t.Context(), client.ObjectKey{Namespace: deployed.Namespace, Name: "dovetail-record"}, &record)))
	return record.Data["running"]
}

// awaitEvent waits for an Event about the node whose "reason/action: note" contains the text.
func (s *stage) awaitEvent(t *testing.T, node, text string) {
	t.Helper()
	deployed.Eventually(t, func(c *assert.CollectT) {
		var events eventsv1.EventList
		require.NoError(c, s.client.List(t.Context(), &events, client.MatchingFields{"regarding.name": node}))
		lines := lo.Map(events.Items, func(e eventsv1.Event, _ int) string { return fmt.Sprintf("%s/%s: %s", e.Reason, e.Action, e.Note) })
		assert.Contains(c, strings.Join(lines, "\n"), text)
	})
}
