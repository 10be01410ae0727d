// Package poolhash works out the hash that Karpenter keeps of a NodePool's template.
//
// That hash covers the names of Karpenter's Go types and fields as well as their
// values, so the types here must have those very names. It also tells an empty
// list from a missing one, so it is taken of the manifest, and not of the model.
package poolhash

import (
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/mitchellh/hashstructure/v2"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dovetail/dovetail/nodepool"
)

// Version is Karpenter's name for this way of hashing.
const Version = "v3"

// NodeClaimTemplate is a pool's template.
type NodeClaimTemplate struct {
	ObjectMeta ObjectMeta            `json:"metadata"`
	Spec       NodeClaimTemplateSpec `json:"spec"`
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

// UnmarshalText reads a duration or "Never".
func (d *NillableDuration) UnmarshalText(text []byte) error {
	if d.Duration = nil; string(text) == "Never" {
		return nil
	}
	duration, err := time.ParseDuration(string(text))
	d.Duration = &duration
	return err
}

// Of returns the hash of a NodePool's template, with the defaults that the CRD would fill in.
func Of(manifest map[string]any) (string, error) {
	text, err := json.Marshal(manifest)
	if err != nil {
		return "", err
	}
	var pool struct {
		Spec struct{ Template NodeClaimTemplate }
	}
	pool.Spec.Template.Spec.ExpireAfter.Duration = lo.ToPtr(nodepool.DefaultExpireAfter)
	if err := json.Unmarshal(text, &pool); err != nil {
		return "", fmt.Errorf("spec.template: %w", err)
	}
	hash, err := hashstructure.Hash(pool.Spec.Template, hashstructure.FormatV2,
		&hashstructure.HashOptions{SlicesAsSets: true, IgnoreZeroValue: true, ZeroNil: true})
	return strconv.FormatUint(hash, 10), err
}
