// Package poolhash works out the hash that Karpenter keeps of a NodePool's template.
//
// That hash covers the names of Karpenter's Go types and fields as well as their
// values, so the types here must have those very names.
package poolhash

import (
	"cmp"
	"strconv"
	"time"

	"github.com/mitchellh/hashstructure/v2"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// Version is Karpenter's name for this way of hashing.
const Version = "v3"

// NodeClaimTemplate is a pool's template.
type NodeClaimTemplate struct {
	ObjectMeta ObjectMeta
	Spec       NodeClaimTemplateSpec
}

// ObjectMeta is a template's metadata.
type ObjectMeta struct {
	Labels, Annotations map[string]string
}

// NodeClaimTemplateSpec is a template's spec, without the requirements, which are not hashed.
type NodeClaimTemplateSpec struct {
	Taints, StartupTaints  []corev1.Taint
	NodeClassRef           *NodeClassReference
	TerminationGracePeriod *metav1.Duration
	ExpireAfter            NillableDuration
}

// NodeClassReference names a node class.
type NodeClassReference struct {
	Kind, Name, Group string
}

// NillableDuration is a duration, or nil for Never.
type NillableDuration struct {
	Duration *time.Duration
}

// Of returns the hash of the template, with the defaults that the CRD would fill in.
func Of(template nodepool.Template) (string, error) {
	spec := NodeClaimTemplateSpec{
		Taints: taints(template.Taints), StartupTaints: taints(template.StartupTaints),
		NodeClassRef: &NodeClassReference{Kind: template.NodeClass.Kind, Name: template.NodeClass.Name, Group: template.NodeClass.Group},
	}
	if grace := template.TerminationGracePeriod; grace != nil {
		spec.TerminationGracePeriod = &metav1.Duration{Duration: *grace}
	}
	if template.ExpireAfter != nodepool.Never {
		spec.ExpireAfter.Duration = lo.ToPtr(cmp.Or(template.ExpireAfter, nodepool.DefaultExpireAfter))
	}
	hash, err := hashstructure.Hash(
		NodeClaimTemplate{ObjectMeta{template.Labels, template.Annotations}, spec}, hashstructure.FormatV2,
		&hashstructure.HashOptions{SlicesAsSets: true, IgnoreZeroValue: true, ZeroNil: true})
	return strconv.FormatUint(hash, 10), err
}

func taints(list []scheduling.Taint) []corev1.Taint {
	var out []corev1.Taint
	for _, taint := range list {
		out = append(out, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: corev1.TaintEffect(taint.Effect)})
	}
	return out
}
