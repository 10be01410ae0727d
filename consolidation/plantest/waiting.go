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
func waitingPods(c *clusterView) []*scheduling.Pod {
	waiting := findAll(c.Pods, func(pod *scheduling.Pod) bool {
		if pod.NodeName == "" {
			return pod.NeedsHome() && !pod.Gated && !pod.Terminating
		}
		node := c.node(pod.NodeName)
		return pod.NeedsHome() && (node == nil || c.leaving(node))
	})
	for _, buffer := range findAll(c.CapacityBuffers, func(b *scheduling.CapacityBuffer) bool { return b.Template != nil }) {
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
func checkWaitingPods(tc Case) error {
	c, custom := viewOf(&tc.Cluster), tc.Options.Constraints
	scalesDown := func(cmd *consolidation.Command) bool {
		return cmd.Method == consolidation.MethodStatic && len(cmd.Nodes) > 0
	}
	if find(tc.Plan.Commands, scalesDown) != nil {
		return nil // a static pool shrinks whatever the pods need
	}
	waiting := lo.Reject(waitingPods(c), func(pod *scheduling.Pod, _ int) bool { return removes(c.InFlight, pod.NodeName) })
	after := worldAfter(c, tc.Plan.Commands, nil)
	after.addStartingNodes()
	for _, pod := range waiting {
		home := sureHome(c, pod, waiting, custom)
		if home != "" && !slices.ContainsFunc(after.hosts, func(h *host) bool {
			return !c.leaving(h.Node) && cmp.Or(suits(pod, h, custom), hasRoom(pod, h)) == nil
		}) {
			return fmt.Errorf("pod %s had room on %s, and the plan leaves it none", pod.Key(), home)
		}
	}
	return nil
}

// sureHome names a node that admits the pod even if all its rivals go there first.
func sureHome(c *clusterView, pod *scheduling.Pod, waiting []*scheduling.Pod, custom constraints) string {
	// A nominated pod has been given a node, and is waiting for others to leave it.
	if pod.NominatedNodeName != "" || pod.Unsupported != "" || pod.Invalid != "" || len(requiredTerms(pod.Affinity)) > 0 ||
		pod.NodeName != "" && c.node(pod.NodeName) == nil {
		return ""
	}
	for _, node := range findAll(c.Nodes, c.receives) {
		if pod.Priority < priorityCutoff && c.inGroup(node) {
			continue
		}
		// A node that is draining still counts for a spread, so the pod may be unable to run until it has gone.
		if admitsAfterRivals(worldNow(c), pod, node, waiting, custom) && admitsAfterRivals(worldAfter(c, nil, nil), pod, node, waiting, custom) {
			return node.Name
		}
	}
	return ""
}

func admitsAfterRivals(w *world, pod *scheduling.Pod, node *scheduling.Node, waiting []*scheduling.Pod, custom constraints) bool {
	w.drain(lo.Map(findAll(w.cluster.Nodes, w.cluster.leaving), func(n *scheduling.Node, _ int) string { return n.Name }))
	h := w.node(node.Name)
	for _, rival := range lo.FromSlicePtr(lo.Without(waiting, pod)) {
		// It may not fit, so a volume that the two share is not attached for sure.
		rival.Volumes = lo.Reject(rival.Volumes, func(v scheduling.Volume, _ int) bool {
			return slices.ContainsFunc(pod.Volumes, func(mine scheduling.Volume) bool { return mine.Name == v.Name })
		})
		h.pods = append(h.pods, &rival)
	}
	return w.admits(pod, h, custom) == nil
}
