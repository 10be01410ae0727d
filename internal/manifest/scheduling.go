package manifest

import (
	"maps"
	"slices"
	"strconv"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/scheduling"
)

// fromNode says whether the node is managed where a reader would guess otherwise, as it does if other nodes have claims.
func fromNode(node scheduling.Node, lacksClaim bool) Node {
	out := Node{Header: header("v1", "Node", Metadata{
		Name: node.Name, UID: node.UID, Created: fromTime(node.Created), Deleted: deletedAt(node.Deleting),
		Labels: node.Labels, Annotations: node.Annotations,
	})}
	out.Metadata.annotate(AnnotationInvalid, node.Invalid)
	if node.Unmanaged || lacksClaim {
		out.Metadata.annotate(AnnotationManaged, strconv.FormatBool(!node.Unmanaged))
	}
	out.Status.Features = node.Features
	out.Spec.ProviderID = node.ProviderID
	out.Spec.Unschedulable = node.Cordoned
	out.Spec.Taints = convertAll(node.Taints, fromTaint)
	out.Status.Capacity = FromResources(node.Capacity)
	out.Status.Allocatable = FromResources(node.Allocatable)
	out.Status.Conditions = []Condition{{Type: "Ready", Status: fromBool(!node.NotReady), Since: out.Metadata.Created}}
	return out
}

func fromVolumeLimits(node scheduling.Node) CSINode {
	out := CSINode{Header: header("storage.k8s.io/v1", "CSINode", Metadata{Name: node.Name})}
	for _, name := range slices.Sorted(maps.Keys(node.VolumeLimits)) {
		driver, limit := CSINodeDriver{Name: name, NodeID: node.Name}, node.VolumeLimits[name]
		driver.Allocatable.Count = &limit
		out.Spec.Drivers = append(out.Spec.Drivers, driver)
	}
	return out
}

func fromBudget(budget scheduling.PodDisruptionBudget) PodDisruptionBudget {
	out := PodDisruptionBudget{Header: header("policy/v1", "PodDisruptionBudget", Metadata{
		Namespace: budget.Namespace, Name: budget.Name, Generation: 1,
	})}
	out.Metadata.annotate(AnnotationInvalid, budget.Invalid)
	out.Spec.Selector = fromSelector(budget.Selector)
	out.Spec.MinAvailable = IntOrPercent(budget.MinAvailable)
	out.Spec.MaxUnavailable = IntOrPercent(budget.MaxUnavailable)
	if budget.AlwaysAllowUnready {
		out.Spec.UnhealthyPolicy = "AlwaysAllow"
	}
	if status := budget.Status; status != nil {
		out.Status = BudgetStatus{
			DisruptionsAllowed: &status.DisruptionsAllowed, CurrentHealthy: status.CurrentHealthy,
			DesiredHealthy: status.DesiredHealthy, ExpectedPods: max(status.CurrentHealthy, status.DesiredHealthy),
		}
		if !status.Stale {
			out.Status.ObservedGeneration = out.Metadata.Generation
		}
	}
	return out
}

func fromService(service scheduling.Service) Service {
	out := Service{Header: header("v1", "Service", Metadata{Namespace: service.Namespace, Name: service.Name})}
	out.Spec.Selector = service.Selector
	out.Spec.ClusterIP = "None" // a headless service needs no ports
	return out
}

// FromResources writes amounts as quantities.
func FromResources(resources scheduling.Resources) map[string]string {
	if len(resources) == 0 {
		return nil
	}
	return lo.MapEntries(resources, func(name scheduling.ResourceName, amount int64) (string, string) {
		return string(name), scheduling.FormatAmount(name, amount)
	})
}

func fromTaint(taint scheduling.Taint) Taint {
	return Taint{Key: taint.Key, Value: taint.Value, Effect: string(taint.Effect)}
}

func fromRequirement(r scheduling.Requirement) Requirement {
	return Requirement{Key: r.Key, Operator: string(r.Operator), Values: r.Values, MinValues: r.MinValues}
}

func fromSelector(selector *scheduling.Selector) *Selector {
	if selector == nil {
		return nil
	}
	return &Selector{MatchLabels: selector.MatchLabels, MatchExpressions: convertAll(selector.MatchExpressions, fromRequirement)}
}

func fromNodeAffinity(affinity scheduling.NodeAffinity) *NodeSelector {
	if len(affinity) == 0 {
		return nil
	}
	return &NodeSelector{Terms: convertAll(affinity, fromNodeSelectorTerm)}
}

func fromNodeSelectorTerm(term scheduling.NodeSelectorTerm) NodeSelectorTerm {
	return NodeSelectorTerm{
		MatchExpressions: convertAll(term.MatchExpressions, fromRequirement),
		MatchFields:      convertAll(term.MatchFields, fromRequirement),
	}
}
