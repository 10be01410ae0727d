package convert

import (
	"slices"
	"strings"

	"github.com/dovetail/dovetail/internal/manifest"
	"github.com/dovetail/dovetail/scheduling"
)

// PodDisruptionBudget converts a budget. If its selector cannot be read, it
// selects its whole namespace, as any pod there might be one that it protects.
func PodDisruptionBudget(in *manifest.PodDisruptionBudget, f Faults) scheduling.PodDisruptionBudget {
	budget := scheduling.PodDisruptionBudget{
		Namespace: Namespace(&in.Metadata), Name: in.Metadata.Name, Selector: selector(in.Spec.Selector),
		MinAvailable: share(string(in.Spec.MinAvailable)), MaxUnavailable: share(string(in.Spec.MaxUnavailable)),
		AlwaysAllowUnready: in.Spec.UnhealthyPolicy == "AlwaysAllow",
	}
	if status := in.Status; status != (manifest.BudgetStatus{}) {
		budget.Status = &scheduling.PodDisruptionBudgetStatus{
			CurrentHealthy: status.CurrentHealthy, DesiredHealthy: status.DesiredHealthy,
			Stale: status.ObservedGeneration < in.Metadata.Generation,
		}
		if status.DisruptionsAllowed != nil {
			budget.Status.DisruptionsAllowed = *status.DisruptionsAllowed
		}
	}
	f.oneOf("spec.unhealthyPodEvictionPolicy", in.Spec.UnhealthyPolicy, "IfHealthyBudget", "AlwaysAllow")
	f.add(budget.Validate())

	selectorAlone := scheduling.PodDisruptionBudget{Selector: budget.Selector}
	if selectorAlone.Validate() != nil || slices.ContainsFunc(f, hidesSelector) {
		budget.Selector = &scheduling.Selector{}
	}
	budget.Invalid = f.invalid(&in.Metadata)
	return budget
}

func hidesSelector(fault string) bool {
	return strings.HasPrefix(fault, "spec.selector") || strings.HasPrefix(fault, "spec:")
}
