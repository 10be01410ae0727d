package fit

import (
	"github.com/samber/lo"

	"github.com/dovetail/dovetail/scheduling"
)

var cordonTaint = scheduling.Taint{Key: "node.kubernetes.io/unschedulable", Effect: scheduling.NoSchedule}

// cordonRefuses is upstream's NodeUnschedulable, which is a taint in all but name.
func cordonRefuses(p *scheduling.Pod, n *scheduling.Node) bool {
	return n.Cordoned && !p.Tolerates(cordonTaint)
}

func untoleratedTaint(p *scheduling.Pod, n *scheduling.Node) (scheduling.Taint, bool) {
	return lo.Find(n.Taints, func(t scheduling.Taint) bool { return t.Effect != scheduling.PreferNoSchedule && !p.Tolerates(t) })
}

func toleratesNode(p *scheduling.Pod, n *scheduling.Node) bool {
	_, found := untoleratedTaint(p, n)
	return !found
}

// softTaints counts the taints that only lower the node's score for the pod.
func softTaints(p *scheduling.Pod, n *scheduling.Node) int32 {
	return int32(lo.CountBy(n.Taints, func(t scheduling.Taint) bool { return t.Effect == scheduling.PreferNoSchedule && !p.Tolerates(t) }))
}
