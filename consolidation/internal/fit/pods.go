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

// variantID is an index into Census.variants, from 1. While pods are scanned, a negative one counts within a task.
type variantID int32

// variants says which the model's pods are of.
type variants struct {
	of     []variantID // by PodID
	firsts []PodID     // the first pod of each, in the order of the pods
	live   []variantID // those that have a pod, in their order, which is kinder to the cache
}

// scannedPod is what the first pass learns about a pod of the input. It has no pointer, to spare the garbage collector.
type scannedPod struct {
	initials
	pod
	variant variantID
	// ended means that it has finished, and stray that its node is gone. It has no PodID then.
	ended, stray bool
}

func (s *scannedPod) ignored() bool { return s.ended || s.stray }

// initials is the start of a pod's namespace and name. It orders most pods without another look at them, which would miss the cache.
type initials [2]uint64

func initialsOf(p *scheduling.Pod) initials {
	var text [16]byte
	if n := copy(text[:], p.Namespace); n < len(text) {
		copy(text[n+1:], p.Name)
	}
	return initials{binary.BigEndian.Uint64(text[:8]), binary.BigEndian.Uint64(text[8:])}
}

// pod counts the placeholders first, so that pods can be appended.
func (in *Input) pod(i int32) *scheduling.Pod {
	if int(i) < len(in.Placeholders) {
		return &in.Placeholders[i]
	}
	return &in.Pods[int(i)-len(in.Placeholders)]
}

// scanPods finds each pod's node, and the variant of each that has none yet.
func (c *Census) scanPods(m *Model, nodes map[string]NodeID) {
	c.pods = append(c.pods, make([]scannedPod, len(m.in.Placeholders)+len(m.in.Pods)-len(c.pods))...)
	found := make([][]variant, arith.CeilDiv(len(c.pods), podsPerTask))
	done := m.in.inParallel(len(c.pods), podsPerTask, func(from, to int) {
		found[from/podsPerTask] = scan(&m.in, from, nodes, c.pods[from:to])
	})
	for task := 0; done && task < len(found); task++ {
		for i := task * podsPerTask; i < min(len(c.pods), (task+1)*podsPerTask); i++ {
			if s := &c.pods[i]; s.stray {
				m.strays = append(m.strays, m.in.pod(int32(i)))
			} else if !s.ended && s.variant < 0 {
				s.variant = variantID(len(c.variants)) - s.variant
			}
		}
		c.variants = append(c.variants, found[task]...)
	}
}

// orderPods numbers the pods that have been scanned.
func (c *Census) orderPods(m *Model) (v variants) {
	scanned := c.pods
	order, starts := groupByNode(scanned, len(m.in.Nodes))
	m.nodes = make([]node, len(m.in.Nodes))
	m.pods, m.objects, v.of = make([]pod, len(order)), make([]*scheduling.Pod, len(order)), make([]variantID, len(order))
	m.asGiven = slices.Repeat([]PodID{-1}, len(scanned))
	byName := func(i, j int32) int {
		switch a, b := &scanned[i].initials, &scanned[j].initials; {
		case a[0] != b[0]:
			return cmp.Compare(a[0], b[0])
		case a[1] != b[1]:
			return cmp.Compare(a[1], b[1])
		}
		return comparePods(m.in.pod(i), m.in.pod(j))
	}
	done := m.in.inParallel(len(m.nodes)+1, nodesPerTask, func(from, to int) {
		for n := from; n < to; n++ {
			first, end := starts[n], starts[n+1]
			slices.SortFunc(order[first:end], byName)
			for p := first; p < end; p++ {
				m.pods[p], m.objects[p], v.of[p] = scanned[order[p]].pod, m.in.pod(order[p]), scanned[order[p]].variant
				m.asGiven[order[p]] = p
			}
			if n < len(m.nodes) {
				m.nodes[n].first, m.nodes[n].end = first, end
			}
		}
	})
	if !done {
		return variants{}
	}
	m.asGiven = slices.DeleteFunc(m.asGiven, func(p PodID) bool { return p < 0 })
	seen := make([]bool, len(c.variants)+1)
	for p, id := range v.of {
		if !seen[id] {
			seen[id], v.firsts = true, append(v.firsts, PodID(p))
		}
	}
	v.live = lo.Filter(lo.RangeFrom(variantID(1), len(c.variants)), func(id variantID, _ int) bool { return seen[id] })
	return v
}

func (c *Census) variant(id variantID) *variant { return &c.variants[id-1] }

// groupByNode is a counting sort, in which the unbound pods form a last group. It returns the pods' indexes, and where each group starts.
func groupByNode(scanned []scannedPod, nodes int) (order []int32, starts []PodID) {
	group := func(s *scannedPod) int { return lo.Ternary(s.home == Nowhere, nodes, int(s.home)) }
	starts = make([]PodID, nodes+2)
	for i := range scanned {
		if s := &scanned[i]; !s.ignored() {
			starts[group(s)+1]++
		}
	}
	for i := 1; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	order, next := make([]int32, starts[nodes+1]), slices.Clone(starts)
	for i := range scanned {
		if s := &scanned[i]; !s.ignored() {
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

// scan brings each scannedPod up to date, and returns the variants of those that had none.
func scan(in *Input, first int, nodes map[string]NodeID, scanned []scannedPod) (found []variant) {
	latest, last := map[workload]int{}, -1
	for i := range scanned {
		p, s := in.pod(int32(first+i)), &scanned[i]
		s.home, s.terminating, s.ended = lo.ValueOr(nodes, p.NodeName, Nowhere), p.Terminating, p.Finished()
		if s.stray = !s.ended && s.home == Nowhere && p.NodeName != ""; s.ignored() || s.variant > 0 {
			continue
		}
		w, known := workloadOf(p), true
		if last < 0 || found[last].example.Owner != w.owner || found[last].example.Namespace != w.namespace {
			last, known = latest[w]
		}
		if !known || !alike(found[last].example, p) {
			last = len(found)
			found, latest[w] = append(found, variant{example: p}), last
		}
		s.initials, s.variant, s.tied, s.attaches = initialsOf(p), variantID(-1-last), p.TiedToNode(), len(p.Volumes) > 0
	}
	return found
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
