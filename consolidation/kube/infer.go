package kube

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation/kube/internal/convert"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// groupLabels name a node's group on EKS, GKE and AKS. The first that a node has counts.
var groupLabels = []string{
	"eks.amazonaws.com/nodegroup", "alpha.eksctl.io/nodegroup-name",
	"cloud.google.com/gke-nodepool",
	"kubernetes.azure.com/agentpool", "agentpool",
}

// spotLabels hold, in any letter case, the value that marks a spot node.
var spotLabels = map[string]string{
	"eks.amazonaws.com/capacityType":        "spot",
	"node.kubernetes.io/lifecycle":          "spot",
	"node-lifecycle":                        "spot",
	"cloud.google.com/gke-spot":             "true",
	"cloud.google.com/gke-preemptible":      "true",
	"cloud.google.com/gke-provisioning":     "spot",
	"kubernetes.azure.com/scalesetpriority": "spot",
	"kubernetes.azure.com/priority":         "spot",
}

// betaLabels are, by their stable names, the labels that old nodes have instead.
var betaLabels = map[string]string{
	scheduling.LabelInstanceType: "beta.kubernetes.io/instance-type",
	scheduling.LabelArch:         "beta.kubernetes.io/arch",
	scheduling.LabelOS:           "beta.kubernetes.io/os",
	scheduling.LabelZone:         convert.LabelBetaZone,
	scheduling.LabelRegion:       convert.LabelBetaRegion,
}

// steadyEC2Type matches all but the burstable types, which are cheap because they cannot keep up their CPUs.
var steadyEC2Type = regexp.MustCompile(`^([^t]|t\D)[-a-z0-9]+\.[-a-z0-9]+$`)

// inferPools makes a pool of each group of nodes that name no NodePool, and reports whether there was one.
func (a *assembly) inferPools(label string) (bool, error) {
	keys := groupLabels
	if label != "" {
		keys = []string{label}
	}
	groups, usedKeys := map[string][]*scheduling.Node{}, map[string]bool{}
	for i := range a.cluster.Nodes {
		node := &a.cluster.Nodes[i]
		key, grouped := lo.Find(keys, func(key string) bool { return node.Labels[key] != "" })
		if grouped && node.Labels[nodepool.LabelNodePool] == "" {
			groups[node.Labels[key]] = append(groups[node.Labels[key]], node)
			usedKeys[key] = true
		}
	}
	if len(groups) == 0 && label != "" {
		return false, fmt.Errorf("cannot infer pools: no node outside a NodePool has the label %q", label)
	}
	if len(groups) == 0 {
		return false, nil
	}

	taken := map[string]bool{}
	for _, pool := range a.cluster.NodePools {
		taken[pool.Name] = true
	}
	for _, node := range a.cluster.Nodes {
		taken[node.Labels[nodepool.LabelNodePool]] = true
	}
	var names []string
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		name := group
		for taken[name] {
			name += "-inferred"
		}
		taken[name], names = true, append(names, name)
		for _, node := range groups[group] {
			node.Labels = labelsInPool(node.Labels, name)
		}
		a.cluster.NodePools = append(a.cluster.NodePools, poolFor(name, groups[group], keys))
	}
	a.warnf("inferred NodePools from the node label %s: %s; each may launch other instance types with the architecture, "+
		"zones and capacity type of its nodes, and has the default budget",
		strings.Join(slices.Sorted(maps.Keys(usedKeys)), " and "), strings.Join(names, ", "))
	return true, nil
}

// labelsInPool returns a copy of a node's labels with those that Karpenter would have given it.
func labelsInPool(old map[string]string, pool string) map[string]string {
	labels := maps.Clone(old)
	labels[nodepool.LabelNodePool] = pool
	capacityType := cloudprovider.OnDemand
	for key, spot := range spotLabels {
		if strings.EqualFold(old[key], spot) {
			capacityType = cloudprovider.Spot
		}
	}
	labels[nodepool.LabelCapacityType] = cmp.Or(old[nodepool.LabelCapacityType], string(capacityType))
	for stable, beta := range betaLabels {
		if old[stable] == "" && old[beta] != "" {
			labels[stable] = old[beta]
		}
	}
	return labels
}

// poolFor returns the pool that launches nodes like these, in any size.
func poolFor(name string, nodes []*scheduling.Node, groupKeys []string) nodepool.NodePool {
	template := nodepool.Template{ExpireAfter: nodepool.Never}
	for _, key := range []string{scheduling.LabelArch, scheduling.LabelOS, scheduling.LabelZone, nodepool.LabelCapacityType} {
		values := lo.Compact(lo.UniqMap(nodes, func(node *scheduling.Node, _ int) string { return node.Labels[key] }))
		if len(values) > 0 {
			slices.Sort(values)
			template.Requirements = append(template.Requirements, scheduling.Requirement{Key: key, Operator: scheduling.In, Values: values})
		}
	}
	if lo.EveryBy(nodes, func(node *scheduling.Node) bool {
		return steadyEC2Type.MatchString(node.Labels[scheduling.LabelInstanceType])
	}) {
		template.Requirements = append(template.Requirements,
			scheduling.Requirement{Key: "karpenter.k8s.aws/instance-category", Operator: scheduling.NotIn, Values: []string{"t"}})
	}
	template.Labels = lo.PickBy(nodes[0].Labels, func(key, value string) bool {
		return !describesMachine(key, nodes[0], slices.Contains(groupKeys, key)) && lo.EveryBy(nodes, func(node *scheduling.Node) bool {
			other, has := node.Labels[key]
			return has && other == value
		})
	})
	for _, taint := range nodes[0].Taints {
		if !passing(taint) && lo.EveryBy(nodes, func(node *scheduling.Node) bool { return slices.Contains(node.Taints, taint) }) {
			template.Taints = append(template.Taints, taint)
		}
	}
	return nodepool.NodePool{Name: name, Template: template, Inferred: true}
}

// describesMachine reports whether a label may differ on another machine of the
// group. To leave one out is safe: a pod that selects it gets no replacement.
func describesMachine(key string, node *scheduling.Node, namesGroup bool) bool {
	domain, name, qualified := strings.Cut(key, "/")
	if _, spot := spotLabels[key]; spot {
		return false
	}
	switch value := node.Labels[key]; {
	case domain == "node-role.kubernetes.io", strings.HasSuffix(domain, "node-restriction.kubernetes.io"):
		return false
	case qualified && (inDomain(domain, "kubernetes.io") || strings.HasPrefix(domain, "karpenter.")):
		return true
	case namesGroup:
		return false
	case value == node.Name, value == node.Labels[scheduling.LabelZone], value == node.Labels[scheduling.LabelInstanceType]:
		return true
	}
	words := []string{"topology", "zone", "instance", "machine", "accelerator", "gpu", "cpu", "memory", "sku"}
	return qualified && (domain == "nvidia.com" || lo.SomeBy(words, func(word string) bool { return strings.Contains(domain+name, word) }))
}

func inDomain(domain, parent string) bool {
	return domain == parent || strings.HasSuffix(domain, "."+parent)
}

// passing reports whether a taint tells of a node's state, and not of its group.
func passing(taint scheduling.Taint) bool {
	return strings.HasPrefix(taint.Key, "node.kubernetes.io/") || strings.HasPrefix(taint.Key, "node.cloudprovider.kubernetes.io/") ||
		strings.HasSuffix(taint.Key, "ClusterAutoscaler") || taint.Key == nodepool.TaintDisrupted
}
