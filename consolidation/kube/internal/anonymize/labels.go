package anonymize

import (
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/internal/manifest"
	"github.com/dovetail/dovetail/internal/nodelabel"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// publicDomains hold the labels and taints whose values tell of machines, and not of their users.
var publicDomains = []string{
	"kubernetes.io", "beta.kubernetes.io", "node.kubernetes.io", "node.cloudprovider.kubernetes.io",
	"topology.kubernetes.io", "failure-domain.beta.kubernetes.io",
	"karpenter.sh", "karpenter.k8s.aws", "karpenter.azure.com", "karpenter.k8s.gcp", "eks.amazonaws.com",
}

// publicNames are the last parts of keys in those domains, or their beginnings.
// Any other key there, such as kubernetes.io/role, could hold anything.
var publicNames = []string{
	"arch", "os", "zone", "region", "instance-", "sku-", "windows-build", "capacity-", "registered", "initialized",
	"disrupted", "unregistered", "not-ready", "unreachable", "unschedulable", "uninitialized", "shutdown", "out-of-service",
	"memory-pressure", "disk-pressure", "pid-pressure", "network-unavailable",
}

// public reports whether a label or taint keeps both its key and its value.
func (a *anonymizer) public(key string) bool {
	domain, name, _ := strings.Cut(key, "/")
	if nodelabel.Stable(key) != key || key == "topology.k8s.aws/zone-id" {
		return true
	}
	draining := key == nodepool.TaintToBeDeleted || key == nodepool.TaintDraining || key == nodepool.TaintDrainingStatus
	return a.catalogKeys[key] || draining || slices.Contains(publicDomains, domain) &&
		slices.ContainsFunc(publicNames, func(known string) bool {
			return name == known || strings.HasSuffix(known, "-") && strings.HasPrefix(name, known)
		})
}

// referent returns the names that the key's values are among, if they name objects.
func (a *anonymizer) referent(key string) *names {
	switch {
	case key == scheduling.LabelHostname || key == scheduling.FieldNodeName:
		return a.nodes
	case key == nodepool.LabelNodePool:
		return a.pools
	case key == manifest.LabelNamespaceName:
		return a.namespaces
	case a.classKeys[key]:
		return a.classes
	}
	return nil
}

// noteMachines notes the values of the machines that run, and of those that can be bought.
func (a *anonymizer) noteMachines(nodes []scheduling.Node, catalog cloudprovider.Catalog) {
	a.machineValues, a.nodeNames = map[string]bool{}, map[string]bool{}
	for _, types := range append(lo.Values(catalog.ByPool), catalog.InstanceTypes) {
		for _, t := range types {
			a.machineValues[t.Name], a.machineValues[nodelabel.Value(t.Labels, scheduling.LabelArch)] = true, true
			for _, o := range t.Offerings {
				a.machineValues[o.Zone] = true
			}
		}
	}
	for _, n := range nodes {
		for _, key := range []string{scheduling.LabelZone, scheduling.LabelInstanceType, scheduling.LabelArch} {
			a.machineValues[nodelabel.Value(n.Labels, key)] = true
		}
		a.nodeNames[n.Name], a.nodeNames[n.Labels[scheduling.LabelHostname]] = true, true
	}
}

// scopeSuffixes keep what the planner reads into a key's wording.
var scopeSuffixes = map[nodelabel.Scope]string{nodelabel.PerZone: "-zone", nodelabel.PerType: "-machine", nodelabel.PerCapacityType: "-lifecycle"}

func (a *anonymizer) key(key string) string {
	if a.referent(key) != nil || a.public(key) || nodelabel.TellsRole(key, "master") {
		return key
	}
	name := a.keys.of(key) + scopeSuffixes[nodelabel.ScopeOf(key)] + lo.Ternary(nodelabel.ByFamily(key), "-accelerator", "")
	switch {
	case nodelabel.StartupTaint(key):
		return nodelabel.StartupTaintPrefix + name
	case nodelabel.OnPlatform(key): // a pool cannot give its nodes such a key by requiring it, so the new name must be one too
		return lo.Ternary(nodelabel.StateTaint(key), nodelabel.StateTaintPrefix+name, name+".k8s.io/label")
	case nodelabel.StateTaint(key):
		return "node.kubernetes.io/" + name
	}
	return name
}

func (a *anonymizer) value(key, value string) string {
	switch objects := a.referent(key); {
	case objects != nil:
		return objects.of(value)
	case a.public(key), nodelabel.TellsRole(key, value), a.machineValues[value], slices.Contains(nodelabel.CapacityTypeWords, strings.ToLower(value)):
		return value
	case a.nodeNames[value]:
		return a.nodes.of(value)
	}
	renamed := a.values.of(value) // even if it stays: whether its key is compared is known only after the first pass
	if _, err := strconv.ParseInt(value, 10, 64); err == nil && a.comparedKeys[key] {
		return value
	}
	return renamed
}

func (a *anonymizer) labels(old map[string]string) map[string]string {
	if old == nil {
		return nil
	}
	return lo.MapEntries(old, func(key, value string) (string, string) { return a.key(key), a.value(key, value) })
}

func (a *anonymizer) requirement(r scheduling.Requirement) scheduling.Requirement {
	key := r.Key
	if slices.Contains([]scheduling.Operator{scheduling.Gt, scheduling.Gte, scheduling.Lt, scheduling.Lte}, r.Operator) {
		a.comparedKeys[key] = true
	}
	r.Key, r.Values = a.key(key), each(r.Values, func(value string) string { return a.value(key, value) })
	return r
}

func (a *anonymizer) selector(s *scheduling.Selector) *scheduling.Selector {
	if s == nil {
		return nil
	}
	return &scheduling.Selector{MatchLabels: a.labels(s.MatchLabels), MatchExpressions: each(s.MatchExpressions, a.requirement)}
}

func (a *anonymizer) nodeSelectorTerm(t scheduling.NodeSelectorTerm) scheduling.NodeSelectorTerm {
	return scheduling.NodeSelectorTerm{
		MatchExpressions: each(t.MatchExpressions, a.requirement), MatchFields: each(t.MatchFields, a.requirement),
	}
}

func (a *anonymizer) taint(t scheduling.Taint) scheduling.Taint {
	t.Key, t.Value = a.key(t.Key), a.value(t.Key, t.Value)
	return t
}

func (a *anonymizer) toleration(t scheduling.Toleration) scheduling.Toleration {
	t.Key, t.Value = a.key(t.Key), a.value(t.Key, t.Value)
	return t
}
