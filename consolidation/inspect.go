package consolidation

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/internal/nodelabel"
	"github.com/dovetail/dovetail/internal/parallel"
)

const nodesPerTask = 256

// inspection is what a node's pods mean for its removal.
type inspection struct {
	movers         []fit.PodID // the pods that need a home
	disruptionCost float64
	faults         []string
	expendable     []fit.PodID // the pods that a group's node takes with it, although they would need a home
	lastArrival    time.Time   // the latest start of a pod that would
	controlPlane   bool
	// The pods that keep the node, by the row that they fail.
	protected, unevictable, unsafe, unsupported, sharing []*refusal
}

func (r *run) inspectNodes() {
	movers := make([]fit.PodID, r.model.NumPods())
	parallel.Ranges(len(r.nodes), nodesPerTask, func(from, to int) {
		for _, n := range r.nodes[from:to] {
			first, end := r.model.Residents(n.id)
			n.movers, n.disruptionCost = movers[first:first:end], 1
			n.controlPlane = nodelabel.MarksControlPlane(n.Node)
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
	r.findSharedDisks()
	r.warnOfStrayPods()
	r.warnOfPodsWithoutRequests()
	r.warnOfUnseenDepartures()
	r.warnOfLostReplacements()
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
		n.controlPlane = n.controlPlane || nodelabel.OfControlPlane(obj)
		return
	}
	if why := plea(obj); why != nil && !r.EvictUnsafePods {
		n.protected = append(n.protected, why)
	} else if why := r.hazard(p, n); why != nil && !r.EvictUnsafePods {
		n.unsafe = append(n.unsafe, why)
	}
	if obj.Started.After(n.lastArrival) {
		n.lastArrival = obj.Started
	}
	if expendable(obj) && n.inGroup() {
		n.expendable = append(n.expendable, p)
		return
	}
	n.movers = append(n.movers, p)
	n.disruptionCost += evictionCost(obj)
	if obj.Unsupported != "" {
		n.unsupported = append(n.unsupported, refusePod(CodeUnsupported, obj, "cannot be moved safely: %s", obj.Unsupported))
	}
}

func (r *run) warnOfStrayPods() {
	first, end := r.model.Residents(fit.Nowhere)
	for p := first; p < end; p++ {
		if fault := r.podFault(p); fault != "" {
			r.warnf("%s", fault)
		}
	}
	if r.model.NumPods() == len(r.pods) {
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

func (r *run) warnOfPodsWithoutRequests() {
	count, first := 0, ""
	for _, n := range r.nodes {
		for _, p := range n.movers {
			if requests := r.model.Requests(p); n.pool != nil && n.fault == "" && requests[fit.CPU] == 0 && requests[fit.Memory] == 0 {
				if count++; first == "" {
					first = r.model.Pod(p).Key()
				}
			}
		}
	}
	if count > 0 {
		r.warnf("%s no CPU or memory, so the plan assumes, as kube-scheduler does, that they use none: only a node's limit on pods "+
			"keeps them from being packed together; the first is %s", plural(count, "pod requests", "pods request"), first)
	}
}

func (r *run) warnOfUnseenDepartures() {
	for _, p := range r.pools {
		if p.Disruption.ConsolidateAfter > 0 && slices.ContainsFunc(p.nodes, func(n *node) bool { return n.claim.Name == "" }) {
			r.warnf("NodePool %s: on a node without a NodeClaim, consolidateAfter counts from the last pod that started: pods that left are not seen", p.Name)
		}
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
