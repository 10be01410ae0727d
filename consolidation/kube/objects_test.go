package kube_test

import (
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/dovetail/dovetail/consolidation/kube"
)

// decodeAll fills list with the objects of a kind. Typed ones have no TypeMeta, as in a client's cache.
func decodeAll[T any](objects []fields, kind string, list *[]T) {
	for _, object := range objects {
		var typed T
		if object["kind"] != kind {
			continue
		}
		if _, custom := any(typed).(unstructured.Unstructured); !custom {
			object = lo.OmitByKeys(object, []string{"apiVersion", "kind"})
		}
		lo.Must0(yaml.Unmarshal([]byte(toJSON(object)), &typed))
		*list = append(*list, typed)
	}
}

func typed(all []fields) kube.Objects {
	var o kube.Objects
	decodeAll(all, "Node", &o.Nodes)
	decodeAll(all, "Pod", &o.Pods)
	decodeAll(all, "DaemonSet", &o.DaemonSets)
	decodeAll(all, "PodDisruptionBudget", &o.PodDisruptionBudgets)
	decodeAll(all, "PersistentVolume", &o.PersistentVolumes)
	decodeAll(all, "PersistentVolumeClaim", &o.PersistentVolumeClaims)
	decodeAll(all, "StorageClass", &o.StorageClasses)
	decodeAll(all, "CSINode", &o.CSINodes)
	decodeAll(all, "Namespace", &o.Namespaces)
	decodeAll(all, "Service", &o.Services)
	decodeAll(all, "NodePool", &o.NodePools)
	decodeAll(all, "NodeClaim", &o.NodeClaims)
	decodeAll(all, "NodeOverlay", &o.NodeOverlays)
	return o
}

func TestObjectsGiveTheSameClusterAsFilesAndAreNotChanged(t *testing.T) {
	build := func() kube.Objects {
		o := typed(sampleObjects())
		o.Pods[0].ManagedFields = []metav1.ManagedFieldsEntry{{Manager: "kubelet"}}
		return o
	}
	want, _ := mustRead(t, sample())
	objects := build()
	got, warnings, err := objects.Cluster()
	require.NoError(t, err)
	assert.Empty(t, warnings)
	assert.Equal(t, want, got)
	assert.Equal(t, build(), objects)
}

func TestObjectsAreTakenToBeAllThereIs(t *testing.T) {
	node := corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a", ResourceVersion: "7", Labels: map[string]string{"agentpool": "main"}}}
	for _, objects := range []kube.Objects{{}, {Nodes: []corev1.Node{node}}} {
		c, warnings, err := objects.Cluster()
		require.NoError(t, err)
		assert.Empty(t, warnings)
		assert.Empty(t, c.NodePools)
		assert.Len(t, c.Nodes, len(objects.Nodes))
	}
}

func TestObjectsThatCannotBeRead(t *testing.T) {
	o := typed(sampleObjects())
	other := *o.Pods[0].DeepCopy()
	other.Spec.NodeName = "node-b"
	for want, objects := range map[string]kube.Objects{
		"among the NodePools, default-a is a NodeClaim":                  {NodePools: o.NodeClaims},
		"Pod shop/db-0: duplicate: two different objects have this name": {Pods: []corev1.Pod{o.Pods[0], other}},
		"a Node has no metadata.name":                                    {Nodes: []corev1.Node{{}}},
	} {
		_, _, err := objects.Cluster()
		require.EqualError(t, err, want)
	}
}
