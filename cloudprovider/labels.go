package cloudprovider

import (
	"maps"
	"slices"
	"strings"

	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

var labelAliases = map[string]string{
	"beta.kubernetes.io/arch":                  scheduling.LabelArch,
	"beta.kubernetes.io/os":                    scheduling.LabelOS,
	"beta.kubernetes.io/instance-type":         scheduling.LabelInstanceType,
	"failure-domain.beta.kubernetes.io/region": scheduling.LabelRegion,
	"failure-domain.beta.kubernetes.io/zone":   scheduling.LabelZone,
	"topology.ebs.csi.aws.com/zone":            scheduling.LabelZone,
	"topology.disk.csi.azure.com/zone":         scheduling.LabelZone,
	"topology.gke.io/zone":                     scheduling.LabelZone,
}

// LabelAliases returns a new map from each beta or CSI label to the stable label whose value it repeats.
func LabelAliases() map[string]string { return maps.Clone(labelAliases) }

// LabelKeys returns the keys whose value the choice of an offering decides: instance type, zone,
// capacity type and pool, and every key that some type or offering sets. Aliases are not added.
func (c Catalog) LabelKeys() map[string]bool {
	keys := map[string]bool{
		scheduling.LabelInstanceType: true, scheduling.LabelZone: true,
		nodepool.LabelCapacityType: true, nodepool.LabelNodePool: true,
	}
	add := func(types []InstanceType) {
		for i := range types {
			addKeys(keys, types[i].Labels)
			for j := range types[i].Offerings {
				o := &types[i].Offerings[j]
				addKeys(keys, o.Labels)
				if o.CapacityType == Reserved {
					keys[LabelReservationID] = true
				}
			}
		}
	}
	add(c.InstanceTypes)
	for _, types := range c.distinctPoolLists() {
		add(types)
	}
	return keys
}

func addKeys(keys map[string]bool, labels map[string]string) {
	for key := range labels {
		keys[key] = true
	}
}

// CustomLabels returns the value that the pool's new nodes get for each custom key in its
// requirements: the first listed value that meets all requirements on the key, or a made-up
// one if none is listed. A key that may be absent gets none. The result is nil if it is empty.
//
// A key is custom unless it is in catalogKeys, the pool's template sets it, or its domain
// belongs to Kubernetes, Karpenter or a cloud, so that only the machine could vouch for it.
func CustomLabels(pool *nodepool.NodePool, catalogKeys map[string]bool) map[string]string {
	var labels map[string]string
	requirements := pool.Template.Requirements
	for _, r := range requirements {
		if _, set := pool.Template.Labels[r.Key]; set || catalogKeys[r.Key] || platformKey(r.Key) {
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

func platformKey(key string) bool {
	if key == scheduling.LabelInstanceType || key == "node.kubernetes.io/windows-build" {
		return true
	}
	domain, _, prefixed := strings.Cut(key, "/")
	within := func(parent string) bool { return domain == parent || strings.HasSuffix(domain, "."+parent) }
	return prefixed && slices.ContainsFunc(platformDomains, within) && !slices.ContainsFunc(operatorDomains, within)
}
