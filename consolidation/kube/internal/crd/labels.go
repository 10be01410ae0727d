package crd

import (
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/internal/syntax"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// A provider is what a cloud's copy of the definition adds to it.
type provider struct {
	domains []domain
	// keys are restricted, although they have no domain.
	keys                  []string
	needsConsolidateAfter bool
}

// A domain of labels is restricted, and so is every one that ends like it.
type domain struct {
	name string
	// open are the names that a pool may use all the same.
	open []string
}

var karpenterDomain = domain{"karpenter.sh", []string{"capacity-type"}}

// providers are by the group of their node class.
var providers = map[string]provider{
	"karpenter.k8s.aws": {needsConsolidateAfter: true, domains: []domain{{"karpenter.k8s.aws", strings.Fields(`
		ec2nodeclass nitro-sandbox placement-group-id placement-group-partition
		capacity-reservation-id capacity-reservation-interruptible capacity-reservation-type
		instance-category instance-family instance-generation instance-size instance-tenancy instance-hypervisor
		instance-cpu instance-cpu-manufacturer instance-cpu-sustained-clock-speed-mhz instance-memory instance-capability-flex
		instance-local-nvme instance-ebs-bandwidth instance-network-bandwidth instance-encryption-in-transit-supported
		instance-gpu-count instance-gpu-manufacturer instance-gpu-memory instance-gpu-name
		instance-accelerator-count instance-accelerator-manufacturer instance-accelerator-name`)}}},
	"karpenter.azure.com": {needsConsolidateAfter: true, keys: []string{"accelerator", "agentpool", "storageprofile", "storagetier"}, domains: []domain{
		{"karpenter.azure.com", strings.Fields(`
			aksnodeclass placement-scope sku-name sku-family sku-series sku-version sku-cpu sku-memory sku-networking-accelerated
			sku-storage-ephemeralos-maxsize sku-storage-premium-capable sku-storage-ultra-ssd sku-gpu-count sku-gpu-manufacturer sku-gpu-name`)},
		{"kubernetes.azure.com", strings.Fields(`
			cluster mode priority scalesetpriority os-sku sku-cpu sku-memory fips_enabled hostedvm ebpf-dataplane ebpf-host-routing network-policy`)},
	}},
}

// checkKey is for the keys of a template's labels and requirements.
func (d definition) checkKey(key string) []Refusal {
	if key == nodepool.LabelNodePool || key == scheduling.LabelHostname || slices.Contains(d.keys, key) || d.beta && restrictedInBeta(key) {
		return refuse("", "%s is restricted", key)
	}
	prefix, name, _ := strings.Cut(key, "/")
	for _, domain := range append([]domain{karpenterDomain}, d.domains...) {
		if !strings.HasSuffix(prefix, domain.name) || prefix == domain.name && slices.Contains(domain.open, name) {
			continue
		}
		if meant, found := lo.Find(domain.open, func(open string) bool { return syntax.OneSlipApart(open, name) }); found {
			return refuse("", "%.80s looks like a slip for %s/%s, and other labels of that domain are restricted", key, domain.name, meant)
		}
		return refuse("", "%.80s is in the restricted domain %s", key, domain.name)
	}
	return nil
}

var openInBeta = strings.Fields(`
	kubernetes.io/arch kubernetes.io/os topology.kubernetes.io/region topology.kubernetes.io/zone
	beta.kubernetes.io/arch beta.kubernetes.io/os beta.kubernetes.io/instance-type
	failure-domain.beta.kubernetes.io/region failure-domain.beta.kubernetes.io/zone`)

// restrictedInBeta is for Kubernetes' own domains, which have been opened since.
func restrictedInBeta(key string) bool {
	prefix, _, _ := strings.Cut(key, "/")
	within := func(domains ...string) bool {
		return lo.SomeBy(domains, func(domain string) bool { return strings.HasSuffix(prefix, domain) })
	}
	return within("kubernetes.io", "k8s.io") && !within("node.kubernetes.io", "node-restriction.kubernetes.io", "kops.k8s.io") &&
		!slices.Contains(openInBeta, key)
}
