package conformance

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/scheduling"
)

var modelDrainTaint = scheduling.Taint{Key: drainTaint.Key, Effect: scheduling.NoSchedule}

// convert reads the world as a controller or the command line would. The API server took every object, so none is faulty.
func convert(t *testing.T, w world) consolidation.Cluster {
	t.Helper()
	w.NodePools = []unstructured.Unstructured{{Object: map[string]any{ // a snapshot needs one
		"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": map[string]any{"name": "unused"},
		"spec": map[string]any{"weight": int64(1), "template": map[string]any{"spec": map[string]any{}}},
	}}}
	cluster, _, err := w.Cluster()
	require.NoError(t, err)
	for i := range cluster.Pods {
		pod := &cluster.Pods[i]
		require.Empty(t, cmp.Or(pod.Invalid, pod.Unsupported), pod.Name)
	}
	return cluster
}

// model is internal/fit's side of the comparison.
type model struct {
	*fit.State
	nodes []string             // by NodeID
	pods  map[string]fit.PodID // by name
}

func compile(c consolidation.Cluster) model {
	nodes := lo.ToSlicePtr(c.Nodes)
	slices.SortFunc(nodes, func(a, b *scheduling.Node) int { return strings.Compare(a.Name, b.Name) })
	m := model{
		State: fit.Compile(fit.Input{
			Nodes: nodes, Pods: c.Pods, Namespaces: c.Namespaces, Services: c.Services, DrainTaint: modelDrainTaint, Scores: true,
		}),
		nodes: lo.Map(nodes, func(n *scheduling.Node, _ int) string { return n.Name }),
		pods:  map[string]fit.PodID{},
	}
	for p := range fit.PodID(m.Model().NumPods()) {
		m.pods[m.Model().Pod(p).Name] = p
	}
	return m
}

func (m model) node(name string) fit.NodeID { return fit.NodeID(slices.Index(m.nodes, name)) }

func (m model) feasible(pod string) []string {
	return lo.Filter(m.nodes, func(_ string, n int) bool { return m.Fits(m.pods[pod], fit.NodeID(n)) })
}

// compileMidCommand reaches the same cluster as a plan does, by changing a compiled state in place.
// It starts from an earlier one: the pending pods still run on nodes that are now gone, and the
// nodes with the drain taint do not have it yet. Then it drains those and puts their pods back.
func compileMidCommand(c consolidation.Cluster) (m model, draining []string) {
	c.Nodes, c.Pods = slices.Clone(c.Nodes), slices.Clone(c.Pods)
	for i := range c.Nodes {
		if node := &c.Nodes[i]; slices.Contains(node.Taints, modelDrainTaint) {
			node.Taints = lo.Without(node.Taints, modelDrainTaint)
			draining = append(draining, node.Name)
		}
	}
	var gone []string
	for i, node := range c.Nodes[:3] {
		node.Name, node.Labels = fmt.Sprint("gone-", i), maps.Clone(node.Labels)
		node.Labels[scheduling.LabelHostname], node.Labels[labelRack] = node.Name, "gone"
		c.Nodes, gone = append(c.Nodes, node), append(gone, node.Name)
	}
	for i := range c.Pods {
		c.Pods[i].NodeName = cmp.Or(c.Pods[i].NodeName, gone[i%len(gone)])
	}

	m = compile(c)
	for _, name := range gone {
		m.Drain(m.node(name))
		m.Remove(m.node(name))
	}
	for _, name := range draining {
		n := m.node(name)
		m.Drain(n)
		for p, end := m.Model().Residents(n); p < end; p++ {
			if m.At(p) == fit.Nowhere {
				m.Place(p, n)
			}
		}
	}
	return m, draining
}
