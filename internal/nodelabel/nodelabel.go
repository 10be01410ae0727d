// Package nodelabel knows what the labels and taints of real nodes mean: which keys say the same,
// which are an operator's own, what their values depend on, and which mark the control plane.
package nodelabel

import (
	"cmp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// WindowsBuild is the label by which a Windows node names its image's version.
const WindowsBuild = "node.kubernetes.io/windows-build"

// betaKeys are, by their stable keys, the ones that old nodes have instead.
var betaKeys = map[string]string{
	scheduling.LabelArch:         "beta.kubernetes.io/arch",
	scheduling.LabelOS:           "beta.kubernetes.io/os",
	scheduling.LabelInstanceType: "beta.kubernetes.io/instance-type",
	scheduling.LabelRegion:       "failure-domain.beta.kubernetes.io/region",
	scheduling.LabelZone:         "failure-domain.beta.kubernetes.io/zone",
}

// DriverZoneKeys are those under which the large clouds' CSI drivers repeat a node's zone.
var DriverZoneKeys = []string{"topology.ebs.csi.aws.com/zone", "topology.disk.csi.azure.com/zone", "topology.gke.io/zone"}

// aliases maps each beta or CSI key to the stable one whose value it repeats.
var aliases = lo.Assign(lo.Invert(betaKeys), lo.SliceToMap(DriverZoneKeys, func(key string) (string, string) { return key, scheduling.LabelZone }))

// Stable returns the key of which this one is an alias, or else the key itself.
func Stable(key string) string { return cmp.Or(aliases[key], key) }

// AddAliases repeats each stable label under its aliases.
func AddAliases(labels map[string]string) {
	for alias, key := range aliases {
		if value, ok := labels[key]; ok {
			labels[alias] = value
		}
	}
}

// Custom returns the value that the pool's new nodes get for each custom key in its
// requirements: the first listed value that meets all requirements on the key, or a made-up
// one if none is listed. A key that may be absent gets none. The result is nil if it is empty.
//
// A key is custom unless the pool's template sets it, or it is OnPlatform.
func Custom(pool *nodepool.NodePool) map[string]string {
	var labels map[string]string
	requirements := pool.Template.Requirements
	for _, r := range requirements {
		if _, set := pool.Template.Labels[r.Key]; set || OnPlatform(r.Key) {
			continue
		}
		allowed := requirements.Allowed(r.Key)
		if value, ok := allowed.Pick(); ok && allowed.Required() {
			if labels == nil {
				labels = map[string]string{}
			}
			labels[r.Key] = value
		}
	}
	return labels
}

var (
	platformDomains = []string{
		"kubernetes.io", "k8s.io", "karpenter.sh",
		"k8s.aws", "eks.amazonaws.com", "csi.aws.com", "azure.com",
		"k8s.gcp", "gke.io", "cloud.google.com", "k8s.alibabacloud", "k8s.oracle",
	}
	// operatorDomains lie within platformDomains, but are set aside for operators.
	operatorDomains = []string{"node.kubernetes.io", "node-restriction.kubernetes.io", "node-role.kubernetes.io", "kops.k8s.io"}
)

// OnPlatform reports whether the key belongs to Kubernetes, Karpenter or a cloud, so that only the machine could vouch for it.
func OnPlatform(key string) bool {
	if key == scheduling.LabelInstanceType || key == WindowsBuild {
		return true
	}
	domain, _, prefixed := strings.Cut(key, "/")
	within := func(parent string) bool { return domain == parent || strings.HasSuffix(domain, "."+parent) }
	ofProvider := strings.HasPrefix(domain, "karpenter.") || slices.ContainsFunc(platformDomains, within)
	return prefixed && ofProvider && !slices.ContainsFunc(operatorDomains, within)
}
