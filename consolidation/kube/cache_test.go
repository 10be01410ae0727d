package kube_test

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/kube"
)

// variants are other states of the sample's objects, and more objects. Most bear on a pod that does not change with them.
var variants = []string{
	pod("db-0", "volumes: [{name: data, persistentVolumeClaim: {claimName: data-db-0}}]"),
	pod("db-0", "priority: 7, tolerations: [{operator: Sometimes}]"),
	pod("cache-0", "volumes: [{name: data, ephemeral: {volumeClaimTemplate: {spec: {}}}}]"),
	pod("legacy-0", "volumes: [{name: data, awsElasticBlockStore: {volumeID: vol-2}}]"),
	pod("legacy-1", "volumes: [{name: data, awsElasticBlockStore: {volumeID: vol-2}}]"),
	"{kind: Pod, metadata: {name: db-0, namespace: back}, spec: {containers: [{name: main}]}, status: {phase: Running}}",
	"{kind: PersistentVolumeClaim, metadata: {name: data-db-0, namespace: shop}, spec: {storageClassName: gp3}}",
	"{kind: PersistentVolumeClaim, metadata: {name: data-db-0, namespace: shop}, spec: {volumeName: pv-1}, status: {phase: Lost}}",
	"{kind: PersistentVolume, metadata: {name: pv-1, labels: {topology.kubernetes.io/zone: zone-b}}, spec: {csi: {driver: other}}}",
	"{kind: StorageClass, metadata: {name: gp3}, provisioner: other, volumeBindingMode: Immediate}",
	`{kind: StorageClass, metadata: {name: gp3, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}, provisioner: other, volumeBindingMode: WaitForFirstConsumer}`,
	"{kind: Node, metadata: {name: node-a, labels: {topology.kubernetes.io/zone: zone-b, karpenter.sh/nodepool: default}}}",
	`{kind: Node, metadata: {name: node-b, labels: {karpenter.sh/nodepool: default}, annotations: {dovetail/managed: "true"}}}`,
	"{kind: Node, metadata: {name: node-b, labels: {karpenter.sh/nodepool: default}}}",
	"{kind: CSINode, metadata: {name: node-a}, spec: {drivers: [{name: other, allocatable: {count: 2}}]}}",
	"{kind: PodDisruptionBudget, metadata: {name: db, namespace: shop}, spec: {maxUnavailable: 10%}, status: {disruptionsAllowed: 3}}",
	"{apiVersion: karpenter.sh/v1beta1, kind: NodeClaim, metadata: {name: default-a, labels: {karpenter.sh/nodepool: default}}, status: {nodeName: node-a}}",
	"{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: default}, spec: {template: {spec: {expireAfter: 1h}}}}",
}

func metadataOf(object fields) fields { return object["metadata"].(fields) }

// placeOf sorts by namespace, then name.
func placeOf(object fields) string {
	return fmt.Sprint(object["kind"], " ", cmp.Or(metadataOf(object)["namespace"], ""), " ", metadataOf(object)["name"])
}

type outcome struct {
	cluster  consolidation.Cluster
	warnings []string
	err      error
}

func outcomeOf(c consolidation.Cluster, warnings []kube.Warning, err error) outcome {
	return outcome{c, lo.Map(warnings, func(w kube.Warning, _ int) string { return w.Message }), err}
}

func outcomeAsJSON(objects []fields) outcome {
	var reader kube.Reader
	lo.Must0(reader.ReadObjects(kube.Objects{})) // so that the file too is taken to be all there is
	return outcomeOf(readWith(&reader, toJSON(kubectlList(objects))))
}

func TestACacheGivesWhatJSONGivesHoweverTheObjectsChange(t *testing.T) {
	states := append(sampleObjects(), lo.Map(variants, func(text string, _ int) fields { return parse(text) })...)
	rapid.Check(t, func(t *rapid.T) {
		var cache kube.Cache
		present, serial := map[string]fields{}, 0
		put := func(state fields, uid, version any) {
			metadata := lo.Assign(metadataOf(state), fields{"uid": uid, "resourceVersion": version})
			present[placeOf(state)] = lo.Assign(state, fields{"metadata": metadata})
		}
		next := func() string {
			serial++
			return fmt.Sprint(serial)
		}
		for _, object := range sampleObjects() {
			put(object, next(), next())
		}
		// change draws a state, and puts it with the UID and resourceVersion that follow from those before.
		change := func(identity func(old fields) (uid, version any)) func(*rapid.T) {
			return func(t *rapid.T) {
				state := rapid.SampledFrom(states).Draw(t, "state")
				old, _ := present[placeOf(state)]["metadata"].(fields)
				uid, version := identity(old)
				put(state, uid, version)
			}
		}
		var earlier, wantEarlier outcome
		t.Repeat(map[string]func(*rapid.T){
			"update":            change(func(old fields) (uid, version any) { return old["uid"], next() }),
			"recreate":          change(func(old fields) (uid, version any) { return next(), old["resourceVersion"] }),
			"without a version": change(func(old fields) (uid, version any) { return old["uid"], "" }),
			"without a UID":     change(func(fields) (uid, version any) { return "", "1" }),
			"delete": func(t *rapid.T) {
				delete(present, placeOf(rapid.SampledFrom(states).Draw(t, "state")))
			},
			"read": func(t *rapid.T) {
				inOrder := lo.Map(slices.Sorted(maps.Keys(present)), func(place string, _ int) fields { return present[place] })
				want := outcomeAsJSON(inOrder)
				require.Equal(t, want, outcomeOf(typed(inOrder).Cluster()))

				o := typed(rapid.Permutation(inOrder).Draw(t, "order"))
				split := rapid.IntRange(0, len(o.Pods)).Draw(t, "pods by value")
				o.Pods, o.PodPointers, o.Cache = o.Pods[:split], lo.ToSlicePtr(o.Pods[split:]), &cache
				got := outcomeOf(o.Cluster())
				require.Equal(t, want, got)
				require.Equal(t, wantEarlier, earlier, "a read must not change the result of the one before")
				earlier, wantEarlier = got, want
			},
		})
	})
}

func versioned(cache *kube.Cache) kube.Objects {
	o := typed(sampleObjects())
	for i, object := range eachObject(&o) {
		object.SetUID(types.UID(fmt.Sprint(i)))
		object.SetResourceVersion("1")
	}
	o.Cache = cache
	return o
}

func TestACacheKeepsAnObjectForAsLongAsItIsListedWithItsVersion(t *testing.T) {
	o := versioned(new(kube.Cache))
	priority := func() int32 { return outcomeOf(o.Cluster()).cluster.Pods[0].Priority }
	require.Zero(t, priority())
	o.Pods[0].Spec.Priority = lo.ToPtr[int32](7)
	assert.Zero(t, priority())
	lo.Must2(kube.Objects{Cache: o.Cache}.Cluster())
	assert.EqualValues(t, 7, priority())
}

func TestALaterSourceReplacesCachedObjectsInItsReaderAlone(t *testing.T) {
	o := versioned(new(kube.Cache))
	want := outcomeOf(o.Cluster())

	var reader kube.Reader
	editedBudget := "{kind: PodDisruptionBudget, metadata: {name: db, namespace: shop}, spec: {minAvailable: 0}, status: {disruptionsAllowed: 0, currentHealthy: 1, desiredHealthy: 1}}"
	require.NoError(t, reader.Read("before.yaml", strings.NewReader(documents(pod("db-0", "priority: 1"), editedBudget))))
	require.NoError(t, reader.ReadObjects(o))
	c, _, err := readWith(&reader, pod("db-0", "priority: 7"))
	require.NoError(t, err)
	assert.EqualValues(t, 7, c.Pods[0].Priority)
	assert.Nil(t, c.PodDisruptionBudgets[0].Status)
	assert.Equal(t, want, outcomeOf(o.Cluster()))
}

func TestACacheRefusesTwoObjectsOfOneNameUntilOneIsGone(t *testing.T) {
	o := versioned(new(kube.Cache))
	want := outcomeOf(o.Cluster())
	twin := o.Pods[0].DeepCopy()
	twin.UID, twin.Spec.NodeName = "another", "node-b"
	for range 2 {
		o.PodPointers = []*corev1.Pod{twin}
		require.EqualError(t, outcomeOf(o.Cluster()).err, "Pod shop/db-0: duplicate: two different objects have this name")
	}
	o.PodPointers = []*corev1.Pod{&o.Pods[0]}
	assert.Equal(t, want, outcomeOf(o.Cluster()))
}

func TestACacheServesConcurrentReadsAndANewReplicaSharesWithTheOld(t *testing.T) {
	const replicas = 5000 // enough for several workers
	cache := new(kube.Cache)
	pods := lo.Times(replicas, func(i int) *corev1.Pod {
		name := fmt.Sprintf("web-%04d", i)
		metadata := metav1.ObjectMeta{Name: name, UID: types.UID(name), ResourceVersion: "1", Labels: map[string]string{"app": "web"}}
		return &corev1.Pod{ObjectMeta: metadata, Spec: corev1.PodSpec{Containers: []corev1.Container{{}}}}
	})
	read := func(pods []*corev1.Pod) outcome {
		return outcomeOf(kube.Objects{PodPointers: pods, Cache: cache}.Cluster())
	}
	read(pods[:1])
	both := read(pods[:2]).cluster.Pods
	assert.Equal(t, reflect.ValueOf(both[0].Labels).UnsafePointer(), reflect.ValueOf(both[1].Labels).UnsafePointer())

	var readers sync.WaitGroup
	for _, listed := range [][]*corev1.Pod{pods, pods[:replicas/2], pods[replicas/3:]} {
		readers.Add(1)
		go func() {
			defer readers.Done()
			assert.Equal(t, outcomeOf(kube.Objects{PodPointers: listed}.Cluster()), read(listed))
		}()
	}
	readers.Wait()
}
