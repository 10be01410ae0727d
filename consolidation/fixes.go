package consolidation

import (
	"cmp"

	"github.com/dovetail/dovetail/consolidation/internal/refusal"
)

// blockerOf adds to a reason what to change about it.
func blockerOf(why *refusal.Refusal) Blocker {
	return Blocker{keptOf(why), cmp.Or(why.Fix, fixes[Code(why.Code)])}
}

// fixes tells an operator what to change about the reasons that have one remedy.
var fixes = map[Code]string{
	CodeUnmanaged:             "Put the node in a NodePool, or add its NodePool to the snapshot.",
	CodeInvalid:               "Correct the field that the message names.",
	CodeControlPlane:          "Nothing: the cluster needs it.",
	CodeNotReady:              "Repair the machine, or delete it and its Node.",
	CodeBuffer:                "Add the buffer's PodTemplate, or its workload's pods, to the snapshot.",
	CodeGroupMinimum:          "Lower the node group's minimum size.",
	CodeCloudsZone:            "Give each zone a node group of its own.",
	CodeSharedDisk:            "Put the containers in one pod, use a ReadWriteMany volume, or bind the pods as planned and use exact placement.",
	CodeNotInitialized:        "Wait for the node to start. If it never does, look for a startup taint that is not removed or a resource that is not registered.",
	CodeDeleting:              "Wait for the drain. If it is stuck, look for a pod that cannot be evicted.",
	CodeNominated:             "Wait until the pod is running.",
	CodeStaticPool:            "Lower the NodePool's replicas.",
	CodeConsolidationDisabled: "Set the NodePool's consolidateAfter to a duration.",
	CodeConsolidateAfter:      "Wait, or shorten the NodePool's consolidateAfter.",
	CodeMinNodeAge:            "Wait, or lower the minimum node age.",
	CodePrepaid:               "Nothing: to remove it now would save nothing.",
	CodePolicy:                "Choose another consolidationPolicy for the NodePool.",
	CodeBudget:                "Wait for running disruptions to end, repair the nodes that are not ready, or raise the NodePool's budgets.",
	CodeUnknownPrice:          "Add the node's instance type, zone and capacity type to the catalog.",
	CodeUnsupported:           "Add what is missing to the snapshot, or move the pod by hand.",
	CodeUnschedulable:         "Relax the rule that refuses most nodes, or widen the NodePool's requirements.",
	CodeNotCheaper:            "Allow cheaper instance types or spot in the NodePool, or lower the pods' requests.",
	CodeSpotToSpotDisabled:    "Turn spot-to-spot on, globally or with the NodePool annotation dovetail/spot-to-spot: \"true\".",
	CodeSpotFlexibility:       "Allow more instance families and sizes in the NodePool.",
	CodeMinValues:             "Lower minValues, or allow more instance types in the NodePool.",
	CodePoolLimit:             "Raise the NodePool's limits, or the node group's maximum size.",
	CodeDestination:           "Nothing: a later plan considers it again.",
	CodePreference:            "Drop the pod's soft constraint, give it a zone spread that allows the skew, or plan with preferences ignored.",
	CodeStranding:             "Have kube-scheduler score by MostAllocated, or bind the pods as planned and use exact placement.",
	CodeOutage:                "Run a second replica elsewhere, with a PodDisruptionBudget, or allow outages.",
	CodeExpiring:              "Nothing: its expiry removes it.",
	CodeMinSavings:            "Lower the minimum saving.",
	CodeEvictionCap:           "Raise the cap on evictions.",
	CodeEvictionPrice:         "Lower the price per eviction.",
	CodeCommandSize:           "Raise the cap on nodes or replacements per command.",
	CodeHeadroom:              "Lower the headroom.",
	CodeNodeSurcharge:         "Lower the surcharge per node.",
	CodeDeferred:              "Nothing: carry out this plan, and plan again.",
	CodeDeadline:              "Allow more time.",
}
