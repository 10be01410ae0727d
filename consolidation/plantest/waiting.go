package plantest

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/scheduling"
)

// waitingPods returns the pods that get their room first: pending ones, those on nodes that are going, and those that buffers stand for.
func (c *Case) waitingPods() []*scheduling.Pod {
	waiting := findAll(c.Cluster.Pods, func(pod *scheduling.Pod) bool {
		if pod.NodeName == "" {
			return pod.NeedsHome() && !pod.Gated && !pod.Terminating
		}
		node := c.node(pod.NodeName)
		return pod.NeedsHome() && (node == nil || c.leaving(node))
	})
	for _, buffer := range findAll(c.Cluster.CapacityBuffers, func(b *scheduling.CapacityBuffer) bool { return b.Template != nil }) {
		for i := range buffer.Replicas {
			place := *buffer.Template
			place.Namespace, place.Name, place.NodeName = buffer.Namespace, fmt.Sprint(buffer.Name, "-", i+1), ""
			waiting = append(waiting, &place)
		}
	}
	return waiting
}

// checkWaitingPods leaves it to the planner which of several rivals gets which
// node. It looks at the pods that have a home whatever their rivals do.
func checkWaitingPods(c Case) error {
	scalesDown := func(cmd *consolidation.Command) bool {
		return cmd.Method == consolidation.MethodStatic && len(cmd.Nodes) > 0
	}
	if find(c.Plan.Commands, scalesDown) != nil {
		return nil // a static pool shrinks whatever the pods need
	}
	waiting := lo.Reject(c.waitingPods(), func(pod *scheduling.Pod, _ int) bool { return removes(c.Cluster.InFlight, pod.NodeName) })
	after := c.worldAfter(c.Plan.Commands, nil)
	after.addStartingNodes()
	for _, pod := range waiting {
		home := c.sureHome(pod, waiting)
		if home != "" && !slices.ContainsFunc(after.hosts, func(h *host) bool {
			return !c.leaving(h.Node) && cmp.Or(after.suits(pod, h), hasRoom(pod, h)) == nil
		}) {
			return fmt.Errorf("pod %s had room on %s, and the plan leaves it none", pod.Key(), home)
		}
	}
	return nil
}

// sureHome names a node that admits the pod even if all its rivals go there first.
func (c *Case) sureHome(pod *scheduling.Pod, waiting []*scheduling.Pod) string {
	// A nominated pod has been given a node, and is waiting for others to leave it.
	if pod.NominatedNodeName != "" || pod.Unsupported != "" || pod.Invalid != "" || len(requiredTerms(pod.Affinity)) > 0 ||
		pod.NodeName != "" && c.node(pod.NodeName) == nil {
		return ""
	}
	for _, node := range findAll(c.Cluster.Nodes, c.receives) {
		if pod.Priority < priorityCutoff && c.inGroup(node) {
			continue
		}
		w := c.worldAfter(nil, nil)
		w.drain(lo.Map(findAll(c.Cluster.Nodes, c.leaving), func(n *scheduling.Node, _ int) string { return n.Name }))
		h := w.node(node.Name)
		for _, rival := range lo.FromSlicePtr(lo.Without(waiting, pod)) {
			// It may not fit, so a volume that the two share is not attached for sure.
			rival.Volumes = lo.Reject(rival.Volumes, func(v scheduling.Volume, _ int) bool {
				return slices.ContainsFunc(pod.Volumes, func(mine scheduling.Volume) bool { return mine.Name == v.Name })
			})
			h.pods = append(h.pods, &rival)
		}
		if w.admits(pod, h) == nil {
			return node.Name
		}
	}
	return ""
}
