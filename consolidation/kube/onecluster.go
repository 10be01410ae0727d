package kube

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/kube/internal/convert"
	"github.com/dovetail/dovetail/internal/fault"
	"github.com/dovetail/dovetail/internal/nodelabel"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

const oneAtATime = "a plan would move pods between them, so give one cluster at a time"

// clouds are the schemes of provider IDs that one cluster seldom mixes. Those of hybrid,
// edge and simulated nodes, and of platforms that people run themselves, go with any.
var clouds = []string{"aws", "azure", "digitalocean", "gce", "hcloud", "ibm", "kind", "linode"}

// A trait is the same for all the nodes of one cluster that have it.
type trait struct {
	name string
	of   func(*scheduling.Node) string
}

var traits = []trait{
	{"the cloud", cloudOf},
	labelTrait("alpha.eksctl.io/cluster-name"),
	labelTrait("kubernetes.azure.com/cluster"),
	labelTrait("ack.aliyun.com"),
	labelTrait("k8s.scaleway.com/kapsule"),
	{"the Cluster API cluster", func(node *scheduling.Node) string { return node.Annotations["cluster.x-k8s.io/cluster-name"] }},
	{"the region", managedRegionOf},
	{"the project", gkeProjectOf},
}

func labelTrait(key string) trait {
	return trait{"the label " + key, func(node *scheduling.Node) string { return node.Labels[key] }}
}

func cloudOf(node *scheduling.Node) string {
	scheme, _, _ := strings.Cut(node.ProviderID, "://")
	return lo.Ternary(slices.Contains(clouds, scheme), scheme, "")
}

// managedRegionOf is for Karpenter's nodes and the node groups of EKS, GKE and AKS, which lie in their cluster's region.
func managedRegionOf(node *scheduling.Node) string {
	managed := lo.SomeBy([]string{"eks.amazonaws.com/nodegroup", "cloud.google.com/gke-nodepool", "kubernetes.azure.com/agentpool", nodepool.LabelNodePool},
		func(key string) bool { return node.Labels[key] != "" })
	return lo.Ternary(managed, node.Labels[scheduling.LabelRegion], "")
}

func gkeProjectOf(node *scheduling.Node) string {
	project, _, _ := strings.Cut(strings.TrimPrefix(node.ProviderID, "gce://"), "/")
	return lo.Ternary(cloudOf(node) == "gce" && node.Labels["cloud.google.com/gke-nodepool"] != "", project, "")
}

// isStandIn reports whether a node is no machine of its cluster's own, and so may claim to be anywhere.
func isStandIn(node *scheduling.Node) bool {
	return node.Labels["type"] == "virtual-kubelet" || node.Labels["type"] == "kwok" || node.Annotations["kwok.x-k8s.io/node"] != "" ||
		node.Labels["liqo.io/type"] == "virtual-node" || node.Labels["eks.amazonaws.com/compute-type"] == "hybrid"
}

// checkOneCluster refuses nodes that differ in a trait, unless one API server has listed them together.
func (a *assembly) checkOneCluster() error {
	nodes := lo.Reject(a.store.nodes.rows, func(r *row[scheduling.Node], _ int) bool { return isStandIn(r.value) })
	var doubt string
	for _, trait := range traits {
		having := lo.Filter(nodes, func(r *row[scheduling.Node], _ int) bool { return trait.of(r.value) != "" })
		for _, other := range having {
			first := having[0]
			if strings.EqualFold(trait.of(first.value), trait.of(other.value)) {
				continue
			}
			difference := fmt.Sprintf("%s is %s for Node %s in %s, and %s for Node %s in %s", trait.name,
				trait.of(first.value), first.value.Name, first.file, trait.of(other.value), other.value.Name, other.file)
			if !a.listedTogether(first.origin, other.origin) {
				err := fmt.Errorf("the input holds two clusters: %s; %s", difference, oneAtATime)
				return fault.Worded(err.Error(), &scheduling.InputError{File: other.file, Kind: kindNode, Name: other.value.Name, Err: err})
			}
			doubt = lo.CoalesceOrEmpty(doubt, difference)
		}
	}
	if doubt != "" {
		a.warnf("the nodes came in one list, and so are taken for one cluster, although %s", doubt)
	}
	return a.checkSourcesMeet()
}

// checkSourcesMeet is for sources that each bring nodes with their pods, and have no node in common. Each
// is a cluster if it has system pods beyond those of every node. If not, one may be nodes to try out.
func (a *assembly) checkSourcesMeet() error {
	if a.store.sources < 2 || a.store.evidence.nodeReplaced {
		return nil
	}
	var withPods, whole []*row[scheduling.Node] // a node of each such source
	note := func(list []*row[scheduling.Node], node *row[scheduling.Node]) []*row[scheduling.Node] {
		if slices.ContainsFunc(list, func(other *row[scheduling.Node]) bool { return other.source == node.source }) {
			return list
		}
		return append(list, node)
	}
	for _, pod := range a.store.pods.rows {
		if node := a.store.nodes.named(pod.value.NodeName); node != nil && node.source == pod.source {
			withPods = note(withPods, node)
			if pod.value.Namespace == systemNamespace && (pod.value.NeedsHome() || nodelabel.OfControlPlane(&pod.value.Pod)) {
				whole = note(whole, node)
			}
		}
	}
	if len(whole) > 1 {
		return fmt.Errorf("the input holds two clusters: %s and %s each have nodes with pods of %s, and no node in common; %s",
			whole[0].file, whole[1].file, systemNamespace, oneAtATime)
	}
	if len(withPods) > 1 {
		a.warnf("%s and %s each have nodes with pods, and no node in common; they are taken for one cluster", withPods[0].file, withPods[1].file)
	}
	return nil
}

// listedTogether reports whether two nodes came in one saved snapshot, or one answer of an API server.
// Two of kubectl's Lists can be merged by hand, so one counts only if a landmark would have given that away.
func (a *assembly) listedTogether(one, other origin) bool {
	if !one.sameDocument(other) {
		return false
	}
	if one.version == 0 && other.version == 0 { // a saved snapshot has no versions, and always has its pools
		return slices.ContainsFunc(a.store.pools.rows, func(pool *row[nodepool.NodePool]) bool { return pool.sameDocument(one) })
	}
	system := a.store.namespaces.named(systemNamespace)
	return one.version != 0 && other.version != 0 && (a.store.evidence.listed[kindNode] || system != nil && system.uid != 0)
}

func (o origin) sameDocument(other origin) bool {
	return o.source == other.source && o.file == other.file && o.document == other.document
}

// ofAnotherCluster is given what was read before under the object's name. Every cluster
// has two landmarks from its start, whose UIDs are therefore as good as the cluster's.
func (o *object) ofAnotherCluster(old origin) bool {
	return o.otherUID(old.capture) && (o.kind == kindNamespace && o.key.Name == systemNamespace ||
		o.kind == kindService && o.key == convert.Key{Namespace: "default", Name: "kubernetes"})
}

func (o *object) twoClusters(old origin) error {
	return o.errorFor(fmt.Errorf("the input holds two clusters: this object has another UID in %s, line %d; %s", old.file, old.line, oneAtATime))
}
