package snapshot

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/refusal"
	"github.com/dovetail/dovetail/scheduling"
)

const (
	// KindBuffer owns the pods that stand for the room of a CapacityBuffer.
	KindBuffer = "CapacityBuffer"
	// maxBufferPods bounds the places that are held for all buffers together. It is what Kubernetes supports in a cluster.
	maxBufferPods = 150_000
	// podsPerLook is how many pods are read between looks at the clock: about 2 ms of work.
	podsPerLook = 8192
)

// readBuffers stands a pending pod in for each place in a CapacityBuffer, so that it is seated like any that waits.
func (s *Snapshot) readBuffers() {
	buffers := slices.SortedFunc(slices.Values(s.Cluster.CapacityBuffers), func(a, b scheduling.CapacityBuffer) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	for _, b := range buffers {
		key := b.Namespace + "/" + b.Name
		if b.Replicas <= 0 {
			continue
		}
		if b.Template == nil || b.Template.Validate() != nil || b.Replicas > maxBufferPods-len(s.places) {
			s.warnf("CapacityBuffer %s: the size of its room is not known, so no node is consolidated; is its PodTemplate or workload in the snapshot?", key)
			s.unsizedBuffer = cmp.Or(s.unsizedBuffer, refusal.New(refusal.Buffer, "its room may be that of CapacityBuffer %s, whose size is not known", key))
			continue
		}
		pod := *b.Template
		pod.Namespace, pod.Owner = b.Namespace, scheduling.Owner{Kind: KindBuffer, Name: b.Name}
		pod.NodeName, pod.NominatedNodeName, pod.Phase, pod.Annotations = "", "", scheduling.Pending, nil
		pod.Gated, pod.Terminating, pod.Volumes = false, false, nil
		for i := range b.Replicas {
			pod.Name = fmt.Sprint(b.Name, "-", i+1)
			s.places = append(s.places, pod)
		}
	}
}

// Workload is a controller, or a pod without one.
type Workload struct {
	Namespace string
	scheduling.Owner
}

func WorkloadOf(p *scheduling.Pod) Workload {
	if p.Owner.Kind == "" {
		return Workload{p.Namespace, scheduling.Owner{Kind: "Pod", Name: p.Name}}
	}
	return Workload{p.Namespace, p.Owner}
}

func (w Workload) String() string { return w.Namespace + "/" + w.Kind + "/" + w.Name }

// countReplicas needs no model, so it runs beside the compiler.
func (s *Snapshot) countReplicas() {
	s.Replicas, s.Draining = map[Workload]int{}, map[Workload]int{}
	// Replicas mostly follow each other, so a run of them is entered at once.
	var workload Workload
	var staying, going int
	enter := func() {
		if staying > 0 {
			s.Replicas[workload] += staying
		}
		if going > 0 {
			s.Draining[workload] += going
		}
	}
	for i := range s.Cluster.Pods {
		if i%podsPerLook == 0 && s.Clock.Overdue() {
			return
		}
		p := &s.Cluster.Pods[i]
		n := s.NodeByName[p.NodeName]
		if n == nil || !p.NeedsHome() || !Ready(p) || n.abandons(p) {
			continue
		}
		if w := WorkloadOf(p); w != workload {
			enter()
			workload, staying, going = w, 0, 0
		}
		if n.Going() {
			going++
		} else {
			staying++
		}
	}
	enter()
}

// rankClasses orders the classes by size, so that large pods are placed first.
// A class's size is its largest share of all that the cluster has of a resource.
func (s *Snapshot) rankClasses() {
	total := make([]float64, len(s.Model.Resources()))
	for _, n := range s.Nodes {
		if n.IsReplacement {
			continue // so that a plan's pods keep their order while it is carried out
		}
		for d, amount := range s.Initial.Allocatable(n.ID) {
			total[d] += float64(amount)
		}
	}
	sizes, order := make([]float64, s.Model.NumClasses()), lo.Range(s.Model.NumClasses())
	for c := range sizes {
		for d, amount := range s.Model.ClassRequests(fit.ClassID(c)) {
			if d != fit.Slots {
				sizes[c] = max(sizes[c], float64(amount)/max(total[d], 1))
			}
		}
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(sizes[b], sizes[a]), a-b) })
	s.sizes, s.sizeRanks = sizes, make([]int32, len(order))
	for rank, c := range order {
		s.sizeRanks[c] = int32(rank)
	}
}

// LargestFirst sorts the pods.
func (s *Snapshot) LargestFirst(pods []fit.PodID) []fit.PodID {
	keys := lo.Map(pods, func(p fit.PodID, _ int) uint64 { return uint64(s.sizeRanks[s.Model.Class(p)])<<32 | uint64(p) })
	slices.Sort(keys)
	for i, key := range keys {
		pods[i] = fit.PodID(uint32(key))
	}
	return pods
}

// SizeOf adds up the pods' sizes.
func (s *Snapshot) SizeOf(pods []fit.PodID) float64 {
	return lo.SumBy(pods, func(p fit.PodID) float64 { return s.sizes[s.Model.Class(p)] })
}

// SmallPodsFirst sorts nodes by their largest movers.
func (s *Snapshot) SmallPodsFirst(nodes []*Node) {
	largest := make([]float64, len(s.Nodes))
	for _, n := range nodes {
		for _, p := range n.Movers {
			largest[n.ID] = max(largest[n.ID], s.sizes[s.Model.Class(p)])
		}
	}
	slices.SortStableFunc(nodes, func(a, b *Node) int { return cmp.Compare(largest[a.ID], largest[b.ID]) })
}

// MoversOf returns the pods that need a home if the nodes go, largest first.
func (s *Snapshot) MoversOf(nodes []*Node) []fit.PodID {
	return s.LargestFirst(lo.FlatMap(nodes, func(n *Node, _ int) []fit.PodID { return n.Movers }))
}

// MoversByKey is MoversOf by "namespace/name".
func (s *Snapshot) MoversByKey(nodes []*Node) map[string]fit.PodID {
	return lo.KeyBy(s.MoversOf(nodes), func(p fit.PodID) string { return s.Model.Pod(p).Key() })
}

// EndsWithNode reports whether the pod is on a node, and nothing would bring it back once that has gone.
func (s *Snapshot) EndsWithNode(p fit.PodID) bool {
	return s.Model.Pod(p).Owner.Kind == "" && s.Model.Home(p) != fit.Nowhere
}
