package consolidation

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/dovetail/dovetail/internal/fit"
	"github.com/dovetail/dovetail/internal/parallel"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

const nodesPerTask = 256

// inspection is what a node's pods mean for its removal.
type inspection struct {
	movers         []fit.PodID // the pods that need a home
	disruptionCost float64
	faults         []string
	// The pods that keep the node, by the row that they fail.
	protected, unevictable, unsafe, unsupported []*refusal
}

func (r *run) inspectNodes() {
	movers := make([]fit.PodID, r.model.NumPods())
	parallel.Ranges(len(r.nodes), nodesPerTask, func(from, to int) {
		for _, n := range r.nodes[from:to] {
			first, end := r.model.Residents(n.id)
			n.movers, n.disruptionCost = movers[first:first:end], 1
			for p := first; p < end; p++ {
				r.inspectPod(n, p)
			}
		}
	})
	for _, n := range r.nodes {
		if r.model.Overloaded(n.id) {
			n.faults = append(n.faults, fmt.Sprintf("Node %s: its pods ask for more than can be added up", n.Name))
		}
		if len(n.faults) > 0 {
			r.warnings, n.fault = append(r.warnings, n.faults...), cmp.Or(n.fault, n.faults[0])
		}
	}
	r.warnOfStrayPods()
}

func (r *run) podFault(p fit.PodID) string {
	obj := r.model.Pod(p)
	if obj.Invalid == "" && r.model.Fault(p) == nil {
		return ""
	}
	return fmt.Sprintf("Pod %s: %s", obj.Key(), cmp.Or(obj.Invalid, fmt.Sprint(r.model.Fault(p))))
}

func (r *run) inspectPod(n *node, p fit.PodID) {
	obj := r.model.Pod(p)
	if fault := r.podFault(p); fault != "" {
		n.faults = append(n.faults, fault)
	}
	for _, i := range r.model.Watches(p) {
		n.fault = cmp.Or(n.fault, r.pdbs[i].fault)
	}
	if why := protection(obj, r.cluster.Now); why != nil {
		n.protected = append(n.protected, why)
	}
	if why := r.evictionRefusal(p); why != nil {
		n.unevictable = append(n.unevictable, why)
	}
	if !obj.NeedsHome() {
		return
	}
	n.movers = append(n.movers, p)
	n.disruptionCost += evictionCost(obj)
	switch safe := obj.Annotations[scheduling.AnnotationSafeToEvict]; {
	case r.EvictUnsafePods:
	case safe == "false":
		n.unsafe = append(n.unsafe, refusePod(CodeDoNotDisrupt, obj, "has %s: \"false\"", scheduling.AnnotationSafeToEvict))
	case obj.Owner.Kind == "" && safe != "true":
		n.unsafe = append(n.unsafe, refusePod(CodeDoNotDisrupt, obj, "has no controller to bring it back"))
	}
	if obj.Unsupported != "" {
		n.unsupported = append(n.unsupported, refusePod(CodeUnsupported, obj, "cannot be moved safely: %s", obj.Unsupported))
	}
}

// protection returns why the pod's do-not-disrupt holds, or nil.
func protection(p *scheduling.Pod, now time.Time) *refusal {
	value, ok := p.Annotations[nodepool.AnnotationDoNotDisrupt]
	if !ok || p.Terminating {
		return nil
	}
	if value == "true" {
		return refusePod(CodeDoNotDisrupt, p, "has %s", nodepool.AnnotationDoNotDisrupt)
	}
	d, err := time.ParseDuration(value)
	if err != nil || d <= 0 || !p.Started.IsZero() && now.Sub(p.Started) >= d {
		return nil
	}
	return refusePod(CodeDoNotDisrupt, p, "has %s for %s from its start", nodepool.AnnotationDoNotDisrupt, value)
}

func evictionCost(p *scheduling.Pod) float64 {
	cost := 1 + float64(p.Priority)/(1<<25)
	if text, ok := p.Annotations[scheduling.AnnotationDeletionCost]; ok {
		if deletionCost, err := strconv.ParseInt(text, 10, 32); err == nil {
			cost += float64(deletionCost) / (1 << 27)
		}
	}
	return min(max(cost, 0), 10)
}

func (r *run) warnOfStrayPods() {
	first, end := r.model.Residents(fit.Nowhere)
	for p := first; p < end; p++ {
		if fault := r.podFault(p); fault != "" {
			r.warnf("%s", fault)
		}
	}
	if r.model.NumPods() == len(r.cluster.Pods) {
		return
	}
	count, example := 0, ""
	for i := range r.cluster.Pods {
		if p := &r.cluster.Pods[i]; !p.Finished() && p.NodeName != "" && r.nodeByName[p.NodeName] == nil {
			if count++; example == "" || p.Key() < example {
				example = p.Key()
			}
		}
	}
	if count > 0 {
		r.warnf("%s on nodes that the snapshot lacks, and left out; the first is %s", plural(count, "pod is", "pods are"), example)
	}
}

// rankClasses orders the classes by size, so that large pods are placed first.
// A class's size is its largest share of all that the cluster has of a resource.
func (r *run) rankClasses() {
	total := make([]float64, len(r.model.Resources()))
	for _, n := range r.nodes {
		for d, amount := range r.state.Allocatable(n.id) {
			total[d] += float64(amount)
		}
	}
	sizes, order := make([]float64, r.model.NumClasses()), make([]int32, r.model.NumClasses())
	for c := range sizes {
		order[c] = int32(c)
		for d, amount := range r.model.ClassRequests(fit.ClassID(c)) {
			if d != fit.Slots {
				sizes[c] = max(sizes[c], float64(amount)/max(total[d], 1))
			}
		}
	}
	slices.SortFunc(order, func(a, b int32) int {
		if sizes[a] != sizes[b] {
			return cmp.Compare(sizes[b], sizes[a])
		}
		return cmp.Compare(a, b)
	})
	r.sizes = make([]int32, len(order))
	for rank, c := range order {
		r.sizes[c] = int32(rank)
	}
}

// largestFirst sorts the pods.
func (r *run) largestFirst(pods []fit.PodID) []fit.PodID {
	keys := make([]uint64, len(pods))
	for i, p := range pods {
		keys[i] = uint64(r.sizes[r.model.Class(p)])<<32 | uint64(p)
	}
	slices.Sort(keys)
	for i, key := range keys {
		pods[i] = fit.PodID(uint32(key))
	}
	return pods
}

// moversOf returns the pods that need a home if the nodes go, largest first.
func (r *run) moversOf(nodes []*node) []fit.PodID {
	var pods []fit.PodID
	for _, n := range nodes {
		pods = append(pods, n.movers...)
	}
	return r.largestFirst(pods)
}
