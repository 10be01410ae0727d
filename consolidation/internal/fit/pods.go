package fit

import (
	"cmp"
	"encoding/binary"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/internal/arith"
	"github.com/dovetail/dovetail/scheduling"
)

// podsPerTask is how many pods are scanned on one core. Each task finds its variants anew:
// synth's web-5000, shuffled, has 50,000 of them, and 118,000 with tasks of itemsPerTask.
const podsPerTask = 32 << 10

// nodesPerTask is how many nodes have their pods sorted at a time: about a millisecond of work.
const nodesPerTask = 256

// variants groups replicas that are plainly alike. Comparing a pod with its
// sibling is much cheaper than working out its class, so only one of each
// variant goes on to that.
type variants struct {
	examples []*scheduling.Pod
	firsts   []PodID // the first pod of each, in the order of the pods
	of       []int32 // by PodID
}

// scannedPod is what the first pass learns about a pod of the input. It has no pointer, to spare the garbage collector.
type scannedPod struct {
	initials
	pod
	variant int32 // within its task, or ignored
}

// ignored is the variant of a pod that has finished, or whose node is gone.
const ignored = -1

// initials is the start of a pod's namespace and name. It orders most pods without another look at them, which would miss the cache.
type initials [2]uint64

func initialsOf(p *scheduling.Pod) initials {
	var text [16]byte
	if n := copy(text[:], p.Namespace); n < len(text) {
		copy(text[n+1:], p.Name)
	}
	return initials{binary.BigEndian.Uint64(text[:8]), binary.BigEndian.Uint64(text[8:])}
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
	var v variants
	for task, found := range examples {
		for i := task * podsPerTask; i < min(len(scanned), (task+1)*podsPerTask); i++ {
			if s := &scanned[i]; s.variant != ignored {
				s.variant += int32(len(v.examples))
			} else if !m.in.Pods[i].Finished() {
				m.strays = append(m.strays, &m.in.Pods[i])
			}
		}
		v.examples = append(v.examples, found...)
	}

	order, starts := groupByNode(scanned, len(m.in.Nodes))
	m.nodes = make([]node, len(m.in.Nodes))
	m.pods, m.objects, v.of = make([]pod, len(order)), make([]*scheduling.Pod, len(order)), make([]int32, len(order))
	byName := func(i, j int32) int {
		switch a, b := &scanned[i].initials, &scanned[j].initials; {
		case a[0] != b[0]:
			return cmp.Compare(a[0], b[0])
		case a[1] != b[1]:
			return cmp.Compare(a[1], b[1])
		}
		return comparePods(&m.in.Pods[i], &m.in.Pods[j])
	}
	m.in.inParallel(len(m.nodes)+1, nodesPerTask, func(from, to int) {
		for n := from; n < to; n++ {
			first, end := starts[n], starts[n+1]
			slices.SortFunc(order[first:end], byName)
			for p := first; p < end; p++ {
				m.pods[p], m.objects[p], v.of[p] = scanned[order[p]].pod, &m.in.Pods[order[p]], scanned[order[p]].variant
			}
			if n < len(m.nodes) {
				m.nodes[n].first, m.nodes[n].end = first, end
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

// groupByNode is a counting sort, in which the unbound pods form a last group. It returns the pods' indexes, and where each group starts.
func groupByNode(scanned []scannedPod, nodes int) (order []int32, starts []PodID) {
	group := func(s *scannedPod) int { return lo.Ternary(s.home == Nowhere, nodes, int(s.home)) }
	starts = make([]PodID, nodes+2)
	for i := range scanned {
		if s := &scanned[i]; s.variant != ignored {
			starts[group(s)+1]++
		}
	}
	for i := 1; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	order, next := make([]int32, starts[nodes+1]), slices.Clone(starts)
	for i := range scanned {
		if s := &scanned[i]; s.variant != ignored {
			order[next[group(s)]] = int32(i)
			next[group(s)]++
		}
	}
	return order, starts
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
			scanned[i].variant = ignored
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
			pod:      pod{home: home, tied: p.TiedToNode(), terminating: p.Terminating, attaches: len(p.Volumes) > 0},
			initials: initialsOf(p),
			variant:  variant,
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
