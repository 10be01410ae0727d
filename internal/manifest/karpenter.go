package manifest

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// FromNodePool returns the karpenter.sh/v1 form of what the model holds. It ignores pool.Manifest.
func FromNodePool(pool nodepool.NodePool) NodePool {
	out := NodePool{Header: header(KarpenterV1, "NodePool", Metadata{
		Name: pool.Name, UID: pool.UID, Annotations: pool.Annotations, Deleted: deletedAt(pool.Deleting),
	})}
	out.Metadata.annotate(AnnotationInvalid, pool.Invalid)
	if pool.Inferred {
		out.Metadata.annotate(AnnotationInferred, "true")
	}
	if pool.Group != nil {
		out.Metadata.annotate(AnnotationGroupSize, FormatGroupSize(pool.Group))
		out.Metadata.annotate(AnnotationGroupTypes, lo.Ternary(pool.Group.AnyType, "any", ""))
	}
	out.Spec.Template.Metadata = Metadata{Labels: pool.Template.Labels, Annotations: pool.Template.Annotations}
	out.Spec.Template.Spec = FromTemplate(pool.Template)
	out.Spec.Template.Spec.Kubelet = fromKubelet(pool.Template.Kubelet)
	out.Spec.Disruption = Disruption{
		Policy:           string(pool.Disruption.Policy),
		ConsolidateAfter: fromDuration(pool.Disruption.ConsolidateAfter),
		Budgets:          convertAll(pool.Disruption.Budgets, fromPoolBudget),
		SpotToSpot:       pool.Disruption.SpotToSpot,
	}
	out.Spec.Limits = FromResources(pool.Limits)
	out.Spec.Replicas = pool.Replicas
	if pool.Weight != 0 {
		out.Spec.Weight = &pool.Weight
	}
	if pool.NotReady {
		out.Status.Conditions = []CRDCondition{condition("Ready", false, someTime)}
	}
	return out
}

// forKarpentersCRD moves into annotations the settings that Karpenter's CRD would refuse or drop.
func forKarpentersCRD(pool nodepool.NodePool) nodepool.NodePool {
	metadata := Metadata{Annotations: pool.Annotations}
	policy := pool.Disruption.Policy
	known := policy == nodepool.WhenEmpty || policy == nodepool.WhenEmptyOrUnderutilized || policy == nodepool.Balanced
	if !known && pool.Annotations[nodepool.AnnotationPolicy] == "" {
		metadata.annotate(nodepool.AnnotationPolicy, string(policy))
		pool.Disruption.Policy = ""
	}
	if _, set := pool.Annotations[nodepool.AnnotationSpotToSpot]; !set && pool.Disruption.SpotToSpot != nil {
		metadata.annotate(nodepool.AnnotationSpotToSpot, strconv.FormatBool(*pool.Disruption.SpotToSpot))
	}
	pool.Annotations, pool.Disruption.SpotToSpot = metadata.Annotations, nil
	return pool
}

// FromTemplate returns the spec that a template gives its NodeClaims.
func FromTemplate(template nodepool.Template) NodeClaimSpec {
	spec := NodeClaimSpec{
		NodeClass:     NodeClassRef{Group: template.NodeClass.Group, Kind: template.NodeClass.Kind, Name: template.NodeClass.Name},
		Requirements:  fromRequiredList(template.Requirements),
		Taints:        convertAll(template.Taints, fromTaint),
		StartupTaints: convertAll(template.StartupTaints, fromTaint),
	}
	if template.ExpireAfter != 0 {
		spec.ExpireAfter = fromDuration(template.ExpireAfter)
	}
	if grace := template.TerminationGracePeriod; grace != nil {
		spec.TerminationGracePeriod = fromDuration(*grace)
	}
	return spec
}

// fromRequiredList returns an empty list in place of none, as Karpenter's CRDs require the field.
func fromRequiredList(requirements scheduling.Requirements) []Requirement {
	return append([]Requirement{}, convertAll(requirements, fromRequirement)...)
}

func fromPoolBudget(budget nodepool.Budget) Budget {
	out := Budget{
		Nodes: budget.Nodes, Schedule: budget.Schedule,
		Reasons: convertAll(budget.Reasons, func(reason nodepool.Reason) string { return string(reason) }),
	}
	if budget.Duration != 0 {
		out.Duration = fromDuration(budget.Duration)
	}
	return out
}

// PoolOwner returns the owner reference that Karpenter gives a pool's NodeClaims.
func PoolOwner(pool nodepool.NodePool) Owner {
	return Owner{APIVersion: KarpenterV1, Kind: "NodePool", Name: pool.Name, UID: pool.UID, BlockOwnerDeletion: true}
}

func fromNodeClaim(claim nodepool.NodeClaim, pool nodepool.NodePool) NodeClaim {
	out := NodeClaim{Header: header(KarpenterV1, "NodeClaim", Metadata{
		Name: claim.Name, UID: claim.UID, Labels: claim.Labels, Created: fromTime(claim.Created), Deleted: deletedAt(claim.Deleting),
	})}
	out.Metadata.annotate(AnnotationInvalid, claim.Invalid)
	if pool.UID != "" {
		out.Metadata.Owners = []Owner{PoolOwner(pool)}
	}
	out.Spec = FromTemplate(nodepool.Template{
		NodeClass: pool.Template.NodeClass, Requirements: claim.Requirements, Taints: claim.Taints,
		ExpireAfter: cmp.Or(claim.ExpireAfter, nodepool.Never), TerminationGracePeriod: claim.TerminationGracePeriod,
	})
	out.Status.NodeName, out.Status.ProviderID = claim.NodeName, claim.ProviderID
	out.Status.Capacity, out.Status.Allocatable = FromResources(claim.Capacity), FromResources(claim.Allocatable)
	out.Status.LastPodEvent = fromTime(claim.LastPodEvent)

	add := func(kind string, holds bool, since time.Time) {
		if holds {
			out.Status.Conditions = append(out.Status.Conditions, condition(kind, true, cmp.Or(fromTime(since), someTime)))
		}
	}
	add("Launched", claim.ProviderID != "", claim.Created)
	add("Registered", claim.NodeName != "", claim.Created)
	add("Initialized", !claim.Initialized.IsZero(), claim.Initialized)
	add("Drifted", claim.Drifted, cmp.Or(claim.DriftedSince, claim.Created))
	return out
}

func condition(kind string, holds bool, since string) CRDCondition {
	return CRDCondition{Condition: Condition{Type: kind, Status: fromBool(holds), Reason: kind, Since: since}}
}

func fromOverlay(overlay cloudprovider.Overlay) NodeOverlay {
	out := NodeOverlay{Header: header(KarpenterV1Alpha1, "NodeOverlay", Metadata{Name: overlay.Name})}
	out.Spec.Requirements = fromRequiredList(overlay.Requirements)
	out.Spec.Weight = overlay.Weight
	out.Spec.PriceAdjustment = overlay.PriceAdjustment
	out.Spec.Capacity = FromResources(overlay.Capacity)
	if overlay.Price != nil {
		out.Spec.Price = strconv.FormatFloat(*overlay.Price, 'f', -1, 64)
	}
	return out
}

// fromDuration writes "720h" where Go writes "720h0m0s".
func fromDuration(d time.Duration) string {
	switch {
	case d == nodepool.Never:
		return "Never"
	case d == time.Nanosecond: // the model's stand-in for a lifetime of 0s
		return "0s"
	case d != 0 && d%time.Hour == 0:
		return strings.TrimSuffix(d.String(), "0m0s")
	case d != 0 && d%time.Minute == 0:
		return strings.TrimSuffix(d.String(), "0s")
	}
	return d.String()
}
