package fit

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/dovetail/dovetail/internal/arith"
	"github.com/dovetail/dovetail/scheduling"
)

// podsPerTask is how many pods are scanned on one core. Each task finds its variants anew:
// synth's web-5000, shuffled, has 50,000 of them, and 118,000 with tasks of itemsPerTask.
const podsPerTask = 32 << 10

// variants groups replicas that are plainly alike. Comparing a pod with its
// sibling is much cheaper than working out its class, so only one of each
// variant goes on to that.
type variants struct {
	examples []*scheduling.Pod
	firsts   []PodID // the first pod of each, in the order of the pods
	of       []int32 // by PodID
}

// scannedPod is what the first pass learns about a pod of the input.
type scannedPod struct {
	pod
	object  *scheduling.Pod // nil if it has finished, or its node is gone
	variant int32           // within its task
}

// orderPods numbers the pods, and sorts them into variants.
func orderPods(m *Model, nodes map[string]NodeID) variants {
	scanned := make([]scannedPod, len(m.in.Pods))
	examples := make([][]*scheduling.Pod, arith.CeilDiv(len(scanned), podsPerTask))
	done := m.in.inParallel(len(scanned), podsPerTask, func(from, to int) {
		examples[from/podsPerTask] = scan(m.in.Pods[from:to], nodes, scanned[from:to])
	})
	if !done {
		return variants{}
	}

	// A counting sort by node, in which the unbound pods form a last bucket.
	bucket := func(s *scannedPod) int { return (int(s.home) + len(m.in.Nodes) + 1) % (len(m.in.Nodes) + 1) }
	starts := make([]int32, len(m.in.Nodes)+2)
	for i := range scanned {
		if s := &scanned[i]; s.object != nil {
			starts[bucket(s)+1]++
		}
	}
	for i := 1; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	total := starts[len(starts)-1]
	ordered, next := make([]scannedPod, total), slices.Clone(starts)
	var v variants
	for task, found := range examples {
		for _, s := range scanned[task*podsPerTask : min(len(scanned), (task+1)*podsPerTask)] {
			if s.object != nil {
				s.variant += int32(len(v.examples))
				ordered[next[bucket(&s)]] = s
				next[bucket(&s)]++
			}
		}
		v.examples = append(v.examples, found...)
	}

	m.nodes = make([]node, len(m.in.Nodes))
	m.pods, m.objects, v.of = make([]pod, total), make([]*scheduling.Pod, total), make([]int32, total)
	m.in.inParallel(len(m.nodes)+1, itemsPerTask, func(from, to int) {
		for n := from; n < to; n++ {
			first, end := starts[n], starts[n+1]
			slices.SortFunc(ordered[first:end], func(a, b scannedPod) int { return comparePods(a.object, b.object) })
			for p := first; p < end; p++ {
				m.pods[p], m.objects[p], v.of[p] = ordered[p].pod, ordered[p].object, ordered[p].variant
			}
			if n < len(m.nodes) {
				m.nodes[n].first, m.nodes[n].end = PodID(first), PodID(end)
			}
		}
	})
	seen := make([]bool, len(v.examples))
	for p, variant := range v.of {
		if !seen[variant] {
			seen[variant], v.firsts = true, append(v.firsts, PodID(p))
		}
	}
	return v
}

func comparePods(a, b *scheduling.Pod) int {
	if a.Namespace != b.Namespace {
		return strings.Compare(a.Namespace, b.Namespace)
	}
	return strings.Compare(a.Name, b.Name)
}

// workload identifies the pods of one controller.
type workload struct {
	namespace string
	owner     scheduling.Owner
}

func workloadOf(p *scheduling.Pod) workload { return workload{p.Namespace, p.Owner} }

// scan fills in one scannedPod for each pod, and returns an example of each of their variants.
func scan(pods []scheduling.Pod, nodes map[string]NodeID, scanned []scannedPod) (examples []*scheduling.Pod) {
	latest := map[workload]int32{}
	variant := int32(-1)
	for i := range pods {
		p := &pods[i]
		home, bound := nodes[p.NodeName]
		if p.Finished() || !bound && p.NodeName != "" {
			continue
		}
		if !bound {
			home = Nowhere
		}
		w, known := workloadOf(p), true
		if variant < 0 || examples[variant].Owner != w.owner || examples[variant].Namespace != w.namespace {
			variant, known = latest[w]
		}
		if !known || !alike(examples[variant], p) {
			variant = int32(len(examples))
			examples, latest[w] = append(examples, p), variant
		}
		scanned[i] = scannedPod{
			pod:     pod{home: home, tied: p.TiedToNode(), terminating: p.Terminating, attaches: len(p.Volumes) > 0},
			object:  p,
			variant: variant,
		}
	}
	return examples
}

// alike reports whether two pods of one workload are sure to be of one class. It may miss some that are.
func alike(a, b *scheduling.Pod) bool {
	if a.Invalid != b.Invalid || !sameMap(a.Requests, b.Requests) || !sameMap(a.Labels, b.Labels) || !slices.Equal(a.HostPorts, b.HostPorts) ||
		!sameSlice(a.AntiAffinity, b.AntiAffinity) || !sameSlice(a.Affinity, b.Affinity) {
		return false
	}
	if tied := a.TiedToNode(); tied || b.TiedToNode() {
		return tied == b.TiedToNode()
	}
	return len(a.Volumes)+len(b.Volumes) == 0 && slices.Equal(a.Features, b.Features) &&
		sameMap(a.NodeSelector, b.NodeSelector) && sameSlice(a.Spread, b.Spread) &&
		sameSlice(a.NodeAffinity, b.NodeAffinity) && sameSlice(a.NodePreferences, b.NodePreferences) &&
		(shared(a.Tolerations, b.Tolerations) || slices.Equal(a.Tolerations, b.Tolerations))
}

func sameMap[K, V comparable, M ~map[K]V](a, b M) bool {
	return reflect.ValueOf(a).UnsafePointer() == reflect.ValueOf(b).UnsafePointer() || maps.Equal(a, b)
}

func shared[T any](a, b []T) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }

func sameSlice[T any](a, b []T) bool {
	return shared(a, b) || len(a) == len(b) && reflect.DeepEqual(a, b)
}
