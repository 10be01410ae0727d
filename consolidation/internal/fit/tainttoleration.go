package fit

import "github.com/dovetail/dovetail/scheduling"

var cordonTaint = scheduling.Taint{Key: "node.kubernetes.io/unschedulable", Effect: scheduling.NoSchedule}

// cordonRefuses is upstream's NodeUnschedulable, which is a taint in all but name.
func cordonRefuses(p *scheduling.Pod, n *scheduling.Node) bool {
	return n.Cordoned && !p.Tolerates(cordonTaint)
}

func untoleratedTaint(p *scheduling.Pod, n *scheduling.Node) (scheduling.Taint, bool) {
	for _, t := range n.Taints {
		if t.Effect != scheduling.PreferNoSchedule && !p.Tolerates(t) {
			return t, true
		}
	}
	return scheduling.Taint{}, false
}

func toleratesNode(p *scheduling.Pod, n *scheduling.Node) bool {
	_, found := untoleratedTaint(p, n)
	return !found
}

// softTaints counts the taints that only lower the node's score for the pod.
func softTaints(p *scheduling.Pod, n *scheduling.Node) (count int32) {
	for _, t := range n.Taints {
		if t.Effect == scheduling.PreferNoSchedule && !p.Tolerates(t) {
			count++
		}
	}
	return count
}
