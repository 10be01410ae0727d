package plantest

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// A clusterView answers the invariants' questions about a cluster. It looks
// everything up afresh, by scanning: there is no index to get out of step.
type clusterView consolidation.Cluster

func viewOf(cluster *consolidation.Cluster) *clusterView { return (*clusterView)(cluster) }

func find[T any](list []T, match func(*T) bool) *T {
	for i := range list {
		if match(&list[i]) {
			return &list[i]
		}
	}
	return nil
}

func findAll[T any](list []T, match func(*T) bool) []*T {
	var found []*T
	for i := range list {
		if match(&list[i]) {
			found = append(found, &list[i])
		}
	}
	return found
}

func (c *clusterView) node(name string) *scheduling.Node {
	return find(c.Nodes, func(n *scheduling.Node) bool { return n.Name == name })
}

func (c *clusterView) pod(key string) *scheduling.Pod {
	return find(c.Pods, func(p *scheduling.Pod) bool { return p.Key() == key })
}

func (c *clusterView) pool(name string) *nodepool.NodePool {
	return find(c.NodePools, func(p *nodepool.NodePool) bool { return p.Name == name })
}

func (c *clusterView) poolOf(node *scheduling.Node) *nodepool.NodePool {
	if node.Unmanaged {
		return nil
	}
	return c.pool(node.Labels[nodepool.LabelNodePool])
}

func (c *clusterView) inGroup(node *scheduling.Node) bool {
	return node != nil && c.poolOf(node) != nil && c.poolOf(node).IsGroup()
}

// classOf returns the pool's node class, or a blank one.
func (c *clusterView) classOf(pool *nodepool.NodePool) *nodepool.NodeClass {
	class := find(c.NodeClasses, func(class *nodepool.NodeClass) bool { return class.NodeClassRef == pool.Template.NodeClass })
	return cmp.Or(class, &nodepool.NodeClass{})
}

func (c *clusterView) nodesOf(pool *nodepool.NodePool) []*scheduling.Node {
	return findAll(c.Nodes, func(n *scheduling.Node) bool { return n.Labels[nodepool.LabelNodePool] == pool.Name && !n.Unmanaged })
}

func (c *clusterView) podsOn(node string) []*scheduling.Pod {
	return findAll(c.Pods, func(p *scheduling.Pod) bool { return p.NodeName == node && !p.Finished() })
}

// priorityCutoff is cluster-autoscaler's default.
const priorityCutoff = -10

// needsHome is false for the pods that a node group keeps no room for.
func (c *clusterView) needsHome(pod *scheduling.Pod) bool {
	return pod.NeedsHome() && (pod.Priority >= priorityCutoff || !c.inGroup(c.node(pod.NodeName)))
}

// displaced returns the pods that need a new home if the nodes go.
func (c *clusterView) displaced(nodes ...string) []*scheduling.Pod {
	return findAll(c.Pods, func(p *scheduling.Pod) bool { return slices.Contains(nodes, p.NodeName) && c.needsHome(p) })
}

func covers(pdb *scheduling.PodDisruptionBudget, pod *scheduling.Pod) bool {
	return pdb.Namespace == pod.Namespace && pdb.Selector.Matches(pod.Labels)
}

func (c *clusterView) pdbsOver(pod *scheduling.Pod) []*scheduling.PodDisruptionBudget {
	return findAll(c.PodDisruptionBudgets, func(pdb *scheduling.PodDisruptionBudget) bool { return covers(pdb, pod) })
}

func owns(claim *nodepool.NodeClaim, node *scheduling.Node) bool {
	return claim.NodeName == node.Name || claim.ProviderID != "" && claim.ProviderID == node.ProviderID
}

// claimOf returns the node's NodeClaim, or a blank one. Of several, the order in which they are listed must not decide.
func (c *clusterView) claimOf(node *scheduling.Node) *nodepool.NodeClaim {
	claims := findAll(c.NodeClaims, func(claim *nodepool.NodeClaim) bool { return owns(claim, node) })
	return cmp.Or(lo.MinBy(claims, func(a, b *nodepool.NodeClaim) bool { return a.Name < b.Name }), &nodepool.NodeClaim{})
}

// startingClaims returns the pool's NodeClaims that have no node yet and are still wanted.
func (c *clusterView) startingClaims(pool *nodepool.NodePool) []*nodepool.NodeClaim {
	return findAll(c.NodeClaims, func(claim *nodepool.NodeClaim) bool {
		return claim.Labels[nodepool.LabelNodePool] == pool.Name && !claim.Deleting &&
			find(c.Nodes, func(n *scheduling.Node) bool { return owns(claim, n) }) == nil
	})
}

// launched reports whether a running command's replacement is in the cluster already.
func (c *clusterView) launched(r *consolidation.Replacement) bool {
	return c.node(cmp.Or(r.Node, r.Name)) != nil || find(c.NodeClaims, func(claim *nodepool.NodeClaim) bool { return claim.Name == r.Name }) != nil
}

// promised returns the replacements of running and earlier commands that are still to be launched.
func (c *clusterView) promised(earlier []consolidation.Command) []*consolidation.Replacement {
	var promised []*consolidation.Replacement
	for _, cmd := range slices.Concat(c.InFlight, earlier) {
		promised = append(promised, findAll(cmd.Replacements, func(r *consolidation.Replacement) bool { return !c.launched(r) })...)
	}
	return promised
}
