package convert

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/internal/manifest"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// NodePool converts a pool. It finds the fields that cannot be read, and leaves the rules to NodePool.Validate.
func NodePool(in *manifest.NodePool, f Faults) nodepool.NodePool {
	f.oneOf("apiVersion", in.APIVersion, manifest.KarpenterV1, manifest.KarpenterV1Beta1)
	spec, class := &in.Spec.Template.Spec, in.Spec.Template.Spec.NodeClass
	classGroup, _, _ := strings.Cut(class.APIVersion, "/")
	ready, reported := condition(in.Status.Conditions, "Ready")
	pool := nodepool.NodePool{
		Name: in.Metadata.Name, UID: in.Metadata.UID, Annotations: annotations(&in.Metadata),
		Template: nodepool.Template{
			Labels: orNil(in.Spec.Template.Metadata.Labels), Annotations: orNil(in.Spec.Template.Metadata.Annotations),
			Requirements: each(spec.Requirements, requirement),
			Taints:       each(spec.Taints, taint), StartupTaints: each(spec.StartupTaints, taint),
			NodeClass:              nodepool.NodeClassRef{Group: cmp.Or(class.Group, classGroup), Kind: class.Kind, Name: class.Name},
			Kubelet:                kubelet(spec.Kubelet),
			ExpireAfter:            f.lifetime("spec.template.spec.expireAfter", spec.ExpireAfter),
			TerminationGracePeriod: f.gracePeriod("spec.template.spec.terminationGracePeriod", spec.TerminationGracePeriod),
		},
		Disruption: f.disruption(in.Spec.Disruption),
		Limits:     f.limits(in.Spec.Limits),
		Weight:     lo.FromPtr(in.Spec.Weight),
		Replicas:   in.Spec.Replicas,
		Group:      f.group(in.Metadata.Annotations),
		Deleting:   in.Metadata.Deleted != "",
		NotReady:   reported && !isTrue(ready.Status),
		Inferred:   in.Metadata.Annotations[manifest.AnnotationInferred] == "true",
	}
	if in.APIVersion == manifest.KarpenterV1Beta1 {
		pool.Template.ExpireAfter = cmp.Or(f.lifetime("spec.disruption.expireAfter", in.Spec.Disruption.ExpireAfter), pool.Template.ExpireAfter)
		if pool.Disruption.Policy == nodepool.WhenUnderutilized {
			pool.Disruption.Policy = nodepool.WhenEmptyOrUnderutilized
		}
	}
	if in.Spec.Weight != nil && pool.Weight == 0 { // which the model cannot tell from no weight
		f.Addf("spec.weight", "0 is not between 1 and 100")
	}
	pool.Invalid = f.invalid(&in.Metadata)
	return pool
}

func (f *Faults) group(annotations map[string]string) *nodepool.Group {
	size, isGroup := annotations[manifest.AnnotationGroupSize]
	if !isGroup {
		return nil
	}
	group, err := manifest.ParseGroupSize(size)
	if err != nil {
		f.Addf("metadata.annotations["+manifest.AnnotationGroupSize+"]", "%v", err)
	}
	group.AnyType = annotations[manifest.AnnotationGroupTypes] == "any"
	return &group
}

func (f *Faults) disruption(in manifest.Disruption) nodepool.Disruption {
	out := nodepool.Disruption{
		Policy:           nodepool.PolicyName(in.Policy),
		ConsolidateAfter: f.durationOrNever("spec.disruption.consolidateAfter", in.ConsolidateAfter),
		SpotToSpot:       in.SpotToSpot,
	}
	if in.Budgets != nil {
		out.Budgets = lo.Map(in.Budgets, func(b manifest.Budget, i int) nodepool.Budget {
			return nodepool.Budget{
				Nodes: share(b.Nodes), Schedule: b.Schedule,
				Reasons:  each(b.Reasons, func(reason string) nodepool.Reason { return nodepool.Reason(reason) }),
				Duration: f.duration(fmt.Sprintf("spec.disruption.budgets[%d].duration", i), b.Duration),
			}
		})
	}
	return out
}

// limits lowers one that is beyond the model's range, as people write such a figure to mean none.
func (f *Faults) limits(quantities map[string]string) scheduling.Resources {
	return f.resources("spec.limits", lo.MapEntries(quantities, func(name, quantity string) (string, string) {
		resource := scheduling.ResourceName(name)
		if most, err := scheduling.ParseAmount(resource, quantity); errors.Is(err, strconv.ErrRange) {
			return name, scheduling.FormatAmount(resource, most)
		}
		return name, quantity
	}))
}

// lifetime reads an expireAfter. The model's zero means unset, so "0s" becomes the least that it can hold.
func (f *Faults) lifetime(path, text string) time.Duration {
	if text == "" {
		return 0
	}
	return cmp.Or(f.durationOrNever(path, text), time.Nanosecond)
}

func (f *Faults) gracePeriod(path, text string) *time.Duration {
	if text == "" {
		return nil
	}
	return lo.ToPtr(f.duration(path, text))
}

// NodeClaim converts a claim.
func NodeClaim(in *manifest.NodeClaim, f Faults) nodepool.NodeClaim {
	f.oneOf("apiVersion", in.APIVersion, manifest.KarpenterV1, manifest.KarpenterV1Beta1)
	holds := func(kind string) bool {
		c, _ := condition(in.Status.Conditions, kind)
		return isTrue(c.Status)
	}
	claim := nodepool.NodeClaim{
		Name: in.Metadata.Name, UID: in.Metadata.UID, Labels: orNil(in.Metadata.Labels),
		Created:                f.time("metadata.creationTimestamp", in.Metadata.Created),
		Requirements:           each(in.Spec.Requirements, requirement),
		Taints:                 f.taints(in.Spec.Taints),
		ExpireAfter:            f.lifetime("spec.expireAfter", in.Spec.ExpireAfter),
		TerminationGracePeriod: f.gracePeriod("spec.terminationGracePeriod", in.Spec.TerminationGracePeriod),
		NodeName:               in.Status.NodeName, ProviderID: in.Status.ProviderID,
		Capacity:     f.resources("status.capacity", in.Status.Capacity),
		Allocatable:  f.resources("status.allocatable", in.Status.Allocatable),
		LastPodEvent: f.time("status.lastPodEventTime", in.Status.LastPodEvent),
		Drifted:      holds("Drifted"),
		Deleting:     in.Metadata.Deleted != "" || holds("InstanceTerminating"),
	}
	if c, _ := condition(in.Status.Conditions, "Initialized"); isTrue(c.Status) {
		claim.Initialized = f.time("status.conditions[Initialized].lastTransitionTime", c.Since)
	}
	if c, _ := condition(in.Status.Conditions, "Drifted"); claim.Drifted {
		claim.DriftedSince = f.time("status.conditions[Drifted].lastTransitionTime", c.Since)
	}
	claim.Invalid = f.invalid(&in.Metadata)
	return claim
}

// Overlay is a NodeOverlay, which must be left out if it is Invalid.
type Overlay struct {
	cloudprovider.Overlay
	Invalid string
}

// NodeOverlay converts and validates an overlay.
func NodeOverlay(in *manifest.NodeOverlay, f Faults) Overlay {
	overlay := cloudprovider.Overlay{
		Name: in.Metadata.Name, Requirements: each(in.Spec.Requirements, requirement), Weight: in.Spec.Weight,
		PriceAdjustment: in.Spec.PriceAdjustment, Capacity: f.resources("spec.capacity", in.Spec.Capacity),
	}
	if in.Spec.Price != "" {
		if price, err := strconv.ParseFloat(in.Spec.Price, 64); err != nil || math.IsNaN(price) {
			f.Addf("spec.price", "%.40q is not a number", in.Spec.Price)
		} else {
			overlay.Price = &price
		}
	}
	f.add(overlay.Validate())
	if c, _ := condition(in.Status.Conditions, "ValidationSucceeded"); strings.EqualFold(c.Status, "False") {
		f.Addf("status.conditions[ValidationSucceeded]", "Karpenter has refused it (%s)", c.Reason)
	}
	return Overlay{Overlay: overlay, Invalid: f.String()}
}

func condition(conditions []manifest.CRDCondition, kind string) (manifest.CRDCondition, bool) {
	return lo.Find(conditions, func(c manifest.CRDCondition) bool { return c.Type == kind })
}
