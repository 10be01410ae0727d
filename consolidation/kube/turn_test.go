//go:build unix

package kube_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/kube"
	"github.com/dovetail/dovetail/internal/synth"
	"github.com/dovetail/dovetail/scheduling"
)

// informers holds a cluster as a controller's watches do: every object has a UID and
// a resourceVersion, and the pods are full ones that share no memory and have no order.
type informers struct {
	kube.Objects
	origin  consolidation.Cluster // has the time and the catalog
	version int
	random  *rand.Rand
}

func watch(t testing.TB, nodes int) *informers {
	w := &informers{origin: lo.Must(synth.Generate(synth.Web, nodes, 1)), random: rand.New(rand.NewPCG(1, 1))}
	var snapshot bytes.Buffer
	require.NoError(t, kube.WriteSnapshot(&snapshot, w.origin))
	var list struct{ Items []json.RawMessage }
	require.NoError(t, json.Unmarshal(snapshot.Bytes(), &list))
	var full corev1.Pod
	require.NoError(t, yaml.Unmarshal([]byte(strings.ReplaceAll(fullPod(), "REQUEST", "0")), &full))
	full.ManagedFields = nil // as a controller strips them

	var others []fields
	wire := map[string][]byte{}
	for _, item := range list.Items {
		if !bytes.Contains(item, []byte(`"kind":"Pod"`)) {
			others = append(others, lo.Must(unmarshal[fields](item)))
			continue
		}
		pod := lo.Must(unmarshal[*corev1.Pod](item))
		fillOut(pod, full.DeepCopy())
		w.stamp(pod)
		wire[pod.Namespace+"/"+pod.Name] = lo.Must(pod.Marshal())
	}
	w.Objects = typed(others)
	for _, object := range eachObject(&w.Objects) {
		w.stamp(object)
	}
	runtime.GC()
	for _, key := range slices.Sorted(maps.Keys(wire)) { // as an API server lists them
		w.PodPointers = append(w.PodPointers, received(wire[key]))
	}
	w.shuffle()
	return w
}

func unmarshal[T any](text []byte) (value T, err error) {
	err = json.Unmarshal(text, &value)
	return value, err
}

// fillOut gives a pod all that the full one has and that does not bear on its placement.
func fillOut(pod, full *corev1.Pod) {
	main, proxy := &full.Spec.Containers[0], &full.Spec.Containers[1]
	main.Resources, main.Ports = pod.Spec.Containers[0].Resources, append(main.Ports, pod.Spec.Containers[0].Ports...)
	for _, resources := range []corev1.ResourceList{proxy.Resources.Requests, proxy.Resources.Limits} {
		for name, quantity := range resources {
			quantity.Set(0)
			resources[name] = quantity
		}
	}
	for i, container := range full.Spec.Containers {
		status := &full.Status.ContainerStatuses[i]
		status.Resources, status.AllocatedResources = &container.Resources, container.Resources.Requests
	}
	full.Spec.Volumes[0].Name += pod.Name
	full.Status.StartTime = pod.Status.StartTime
	pod.Annotations = lo.Assign(full.Annotations, map[string]string{"example.com/sandbox": string(pod.UID)}, pod.Annotations)
	pod.CreationTimestamp, pod.Spec.Containers, pod.Status = full.CreationTimestamp, full.Spec.Containers, full.Status
	pod.Spec.Volumes, pod.Spec.Tolerations = append(pod.Spec.Volumes, full.Spec.Volumes...), append(pod.Spec.Tolerations, full.Spec.Tolerations...)
}

func received(wire []byte) *corev1.Pod {
	var pod corev1.Pod
	lo.Must0(pod.Unmarshal(wire))
	return &pod
}

func (w *informers) stamp(object metav1.Object) {
	w.version++
	object.SetUID(lo.CoalesceOrEmpty(object.GetUID(), types.UID(fmt.Sprintf("%036d", w.version))))
	object.SetResourceVersion(fmt.Sprint(w.version))
}

func (w *informers) shuffle() {
	w.random.Shuffle(len(w.PodPointers), func(i, j int) { w.PodPointers[i], w.PodPointers[j] = w.PodPointers[j], w.PodPointers[i] })
}

// churn replaces one pod in a hundred with a successor, and updates as many of the nodes, claims and budgets.
func (w *informers) churn() {
	for i, pod := range w.PodPointers[:len(w.PodPointers)/100] {
		successor := pod.DeepCopy()
		successor.Name, successor.UID = fmt.Sprint(pod.Name, "-", w.version), ""
		w.stamp(successor)
		w.PodPointers[i] = received(lo.Must(successor.Marshal()))
	}
	for _, object := range eachObject(&kube.Objects{Nodes: w.Nodes, NodeClaims: w.NodeClaims, PodDisruptionBudgets: w.PodDisruptionBudgets}) {
		if w.random.IntN(100) == 0 {
			w.stamp(object)
		}
	}
	w.shuffle()
}

// BenchmarkTurn takes a controller's turn on web-5000, from typed objects to a plan. The figures named "read" leave out the plan.
func BenchmarkTurn(b *testing.B) {
	w, planner := watch(b, 5000), lo.Must(consolidation.NewPlanner(consolidation.Options{}))
	run := func(name string, cache func() *kube.Cache) {
		b.Run(name, func(b *testing.B) {
			var read, all cost
			for b.Loop() {
				b.StopTimer()
				w.churn()
				w.Cache = cache()
				b.StartTimer()

				start := costSoFar()
				c, warnings, err := w.Cluster()
				require.NoError(b, err)
				require.Empty(b, warnings)
				read.addSince(start)
				c.Now, c.Catalog = w.origin.Now, w.origin.Catalog
				require.NotEmpty(b, lo.Must(planner.Plan(b.Context(), c)).Commands)
				all.addSince(start)
			}
			b.ReportMetric(all.cpu.Seconds()/float64(b.N), "cpu-s")
			b.ReportMetric(read.clock.Seconds()/float64(b.N), "read-s")
			b.ReportMetric(read.cpu.Seconds()/float64(b.N), "read-cpu-s")
			b.ReportMetric(float64(read.bytes>>20)/float64(b.N), "read-MiB")
		})
	}
	run("uncached", func() *kube.Cache { return nil })
	run("cold", func() *kube.Cache { return new(kube.Cache) })
	w.Cache = new(kube.Cache)
	lo.Must2(w.Cluster())
	run("warm", func() *kube.Cache { return w.Cache })
}

func TestTheBenchmarksPodsAskForWhatSynthsDo(t *testing.T) {
	w := watch(t, 20)
	w.Cache = new(kube.Cache)
	lo.Must2(w.Cluster())
	w.churn()
	c, warnings, err := w.Cluster()
	require.NoError(t, err)
	require.Empty(t, warnings)
	asked := func(p scheduling.Pod, _ int) string {
		return fmt.Sprint(p.Owner, p.NodeName, p.Requests[scheduling.CPU], p.Requests[scheduling.Memory])
	}
	require.ElementsMatch(t, lo.Map(w.origin.Pods, asked), lo.Map(c.Pods, asked))
}

type cost struct {
	clock, cpu time.Duration
	bytes      uint64 // allocated
}

func costSoFar() cost {
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return cost{time.Duration(time.Now().UnixNano()), cpuTime(), memory.TotalAlloc}
}

func (c *cost) addSince(start cost) {
	now := costSoFar()
	c.clock, c.cpu, c.bytes = c.clock+now.clock-start.clock, c.cpu+now.cpu-start.cpu, c.bytes+now.bytes-start.bytes
}
