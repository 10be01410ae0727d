package kube_test

import (
	"encoding/json"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/kube"
	"github.com/dovetail/dovetail/consolidation/plantest"
	"github.com/dovetail/dovetail/nodepool"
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
		lo.Must0(json.Unmarshal(lo.Must(json.Marshal(object)), &typed))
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

// eachObject returns pointers into the lists.
func eachObject(o *kube.Objects) (all []metav1.Object) {
	lists := reflect.ValueOf(o).Elem()
	for i := range lists.NumField() {
		if list := lists.Field(i); list.Kind() == reflect.Slice {
			for _, element := range list.Seq2() {
				all = append(all, reflect.Indirect(element).Addr().Interface().(metav1.Object))
			}
		}
	}
	return all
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

func TestObjectsLeaveThePolicysNameToThePlanner(t *testing.T) {
	annotated, inSpec := typed(sampleObjects()), typed(sampleObjects())
	annotated.NodePools[0].SetAnnotations(map[string]string{nodepool.AnnotationPolicy: "Ours"})
	require.NoError(t, unstructured.SetNestedField(inSpec.NodePools[0].Object, "Ours", "spec", "disruption", "consolidationPolicy"))
	for _, o := range []kube.Objects{annotated, inSpec} {
		c, warnings, err := o.Cluster()
		require.NoError(t, err)
		assert.Empty(t, warnings)
		c.NodePools = append(c.NodePools, nodepool.NodePool{Name: "sound"})
		kept := planSample(t, c).Kept[0]
		assert.Equal(t, consolidation.CodeInvalid, kept.Code)
		assert.Contains(t, kept.Message, `unknown policy "Ours"`)

		strict := kube.Reader{Policies: []nodepool.PolicyName{"Theirs"}}
		require.NoError(t, strict.ReadObjects(o))
		_, _, err = strict.Cluster()
		assert.ErrorContains(t, err, `unknown policy "Ours"`)
	}
}

func TestACustomPolicySeesWhatTheObjectsSay(t *testing.T) {
	var b plantest.Builder
	b.Type("small", 2, 8, 0.1)
	b.Type("large", 8, 32, 0.4)
	b.Pool("default").Disruption.Policy = "Ours"
	b.Node("a", "default", "large")
	b.Pod("job-1", "a", 500, 512).Namespace = "shop"
	var list struct{ Items []fields }
	require.NoError(t, yaml.Unmarshal([]byte(snapshotOf(t, b.Cluster())), &list))
	o := typed(list.Items)
	o.Namespaces = []corev1.Namespace{{ObjectMeta: metav1.ObjectMeta{Name: "shop", Labels: map[string]string{"team": "sales"}}}}
	o.Nodes[0].Annotations = map[string]string{"example.com/rack": "r7"}
	o.Pods[0].Annotations = map[string]string{"example.com/step": "last"}
	o.Pods[0].OwnerReferences = []metav1.OwnerReference{{APIVersion: "batch/v1", Kind: "Job", Name: "report", Controller: lo.ToPtr(true)}}
	o.Pods[0].Status.StartTime = &metav1.Time{Time: at("2026-06-01T11:00:00Z")}

	c, _, err := o.Cluster()
	require.NoError(t, err)
	c.Now, c.Catalog = b.Cluster().Now, b.Cluster().Catalog
	echo := consolidation.PolicyFuncs{AllowsFunc: func(node consolidation.Candidate, _ consolidation.Method) consolidation.Verdict {
		pod := slices.Collect(node.Pods())[0]
		return consolidation.Refuse("%s %s %s %s/%s %s", node.Annotation("example.com/rack"), pod.Annotation("example.com/step"),
			pod.NamespaceLabel("team"), pod.Owner().Kind, pod.Owner().Name, pod.Started().Format(time.RFC3339))
	}}
	planner, err := consolidation.NewPlanner(consolidation.Options{Policies: map[nodepool.PolicyName]consolidation.Policy{"Ours": echo}})
	require.NoError(t, err)
	plan, err := planner.Plan(t.Context(), c)
	require.NoError(t, err)
	require.Len(t, plan.Kept, 1)
	assert.Equal(t, "policy Ours: r7 last sales Job/report 2026-06-01T11:00:00Z", plan.Kept[0].Message)
}
