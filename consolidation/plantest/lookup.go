package plantest

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// The invariants look everything up afresh, by scanning: there is no index to get out of step.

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

func (c *Case) node(name string) *scheduling.Node {
	return find(c.Cluster.Nodes, func(n *scheduling.Node) bool { return n.Name == name })
}

func (c *Case) pod(key string) *scheduling.Pod {
	return find(c.Cluster.Pods, func(p *scheduling.Pod) bool { return p.Key() == key })
}

func (c *Case) pool(name string) *nodepool.NodePool {
	return find(c.Cluster.NodePools, func(p *nodepool.NodePool) bool { return p.Name == name })
}

func (c *Case) poolOf(node *scheduling.Node) *nodepool.NodePool {
	if node.Unmanaged {
		return nil
	}
	return c.pool(node.Labels[nodepool.LabelNodePool])
}

// classOf returns the pool's node class, or a blank one.
func (c *Case) classOf(pool *nodepool.NodePool) *nodepool.NodeClass {
	class := find(c.Cluster.NodeClasses, func(class *nodepool.NodeClass) bool { return class.NodeClassRef == pool.Template.NodeClass })
	return cmp.Or(class, &nodepool.NodeClass{})
}

func (c *Case) nodesOf(pool *nodepool.NodePool) []*scheduling.Node {
	return findAll(c.Cluster.Nodes, func(n *scheduling.Node) bool { return n.Labels[nodepool.LabelNodePool] == pool.Name && !n.Unmanaged })
}

func (c *Case) podsOn(node string) []*scheduling.Pod {
	return findAll(c.Cluster.Pods, func(p *scheduling.Pod) bool { return p.NodeName == node && !p.Finished() })
}

// displaced returns the pods that need a new home if the nodes go.
func (c *Case) displaced(nodes ...string) []*scheduling.Pod {
	return findAll(c.Cluster.Pods, func(p *scheduling.Pod) bool { return slices.Contains(nodes, p.NodeName) && c.needsHome(p) })
}

// removed returns the command's nodes, leaving out those that the cluster or its pools do not know.
func (c *Case) removed(cmd *consolidation.Command) []*scheduling.Node {
	return findAll(c.Cluster.Nodes, func(n *scheduling.Node) bool { return slices.Contains(cmd.Nodes, n.Name) && c.poolOf(n) != nil })
}

func (c *Case) sourcePools(cmd *consolidation.Command) []*nodepool.NodePool {
	return lo.Uniq(lo.Map(c.removed(cmd), func(n *scheduling.Node, _ int) *nodepool.NodePool { return c.poolOf(n) }))
}

func owns(claim *nodepool.NodeClaim, node *scheduling.Node) bool {
	return claim.NodeName == node.Name || claim.ProviderID != "" && claim.ProviderID == node.ProviderID
}

// claimOf returns the node's NodeClaim, or a blank one.
func (c *Case) claimOf(node *scheduling.Node) *nodepool.NodeClaim {
	claim := find(c.Cluster.NodeClaims, func(claim *nodepool.NodeClaim) bool { return owns(claim, node) })
	return cmp.Or(claim, &nodepool.NodeClaim{})
}

// startingClaims returns the pool's NodeClaims that have no node yet and are still wanted.
func (c *Case) startingClaims(pool *nodepool.NodePool) []*nodepool.NodeClaim {
	return findAll(c.Cluster.NodeClaims, func(claim *nodepool.NodeClaim) bool {
		return claim.Labels[nodepool.LabelNodePool] == pool.Name && !claim.Deleting &&
			find(c.Cluster.Nodes, func(n *scheduling.Node) bool { return owns(claim, n) }) == nil
	})
}

// launched reports whether a running command's replacement is in the cluster already.
func (c *Case) launched(r *consolidation.Replacement) bool {
	return c.node(r.Name) != nil || find(c.Cluster.NodeClaims, func(claim *nodepool.NodeClaim) bool { return claim.Name == r.Name }) != nil
}

// promised returns the replacements of running and earlier commands that are still to be launched.
func (c *Case) promised(earlier []consolidation.Command) []*consolidation.Replacement {
	var promised []*consolidation.Replacement
	for _, cmd := range slices.Concat(c.Cluster.InFlight, earlier) {
		promised = append(promised, findAll(cmd.Replacements, func(r *consolidation.Replacement) bool { return !c.launched(r) })...)
	}
	return promised
}

func (c *Case) initialized(node *scheduling.Node) bool {
	if c.poolOf(node) == nil {
		return !node.NotReady
	}
	return node.Labels[nodepool.LabelInitialized] == "true" || c.inGroup(node) && (!node.NotReady || c.failed(node))
}

// leaving reports whether the node is being deleted or drained, or a running command removes it.
func (c *Case) leaving(node *scheduling.Node) bool {
	tainted := slices.ContainsFunc(node.Taints, func(t scheduling.Taint) bool {
		return t.Key == nodepool.TaintDisrupted || t.Key == nodepool.TaintToBeDeleted
	})
	return node.Deleting || tainted || c.claimOf(node).Deleting || slices.ContainsFunc(c.Cluster.InFlight, func(cmd consolidation.Command) bool {
		namesake := slices.ContainsFunc(cmd.Targets, func(t consolidation.Target) bool { return t.Node == node.Name && t.UID != "" && t.UID != node.UID })
		return slices.Contains(cmd.Nodes, node.Name) && !namesake
	})
}

// settling reports whether the node is still waiting out a finite consolidateAfter.
func (c *Case) settling(node *scheduling.Node) bool {
	pool, claim := c.poolOf(node), c.claimOf(node)
	if pool == nil || pool.Static() || pool.Disruption.ConsolidateAfter <= 0 {
		return false
	}
	since := cmp.Or(claim.LastPodEvent, claim.Initialized)
	if claim.Name == "" {
		starts := lo.FilterMap(c.podsOn(node.Name), func(p *scheduling.Pod, _ int) (time.Time, bool) { return p.Started, p.NeedsHome() })
		since = lo.Latest(append(starts, node.Created)...)
	}
	return c.Cluster.Now.Sub(since) < pool.Disruption.ConsolidateAfter
}

// faulty reports whether the node, or anything that bears on it, could not be read.
func (c *Case) faulty(node *scheduling.Node) bool {
	if pool := c.poolOf(node); node.Invalid != "" || c.claimOf(node).Invalid != "" || pool != nil && pool.Invalid != "" {
		return true
	}
	return slices.ContainsFunc(c.podsOn(node.Name), func(pod *scheduling.Pod) bool {
		return pod.Invalid != "" || slices.ContainsFunc(c.pdbsOver(pod), func(b *scheduling.PodDisruptionBudget) bool { return b.Invalid != "" })
	})
}

func (c *Case) drifted(node *scheduling.Node) bool {
	pool := c.poolOf(node)
	return pool != nil && (c.claimOf(node).Drifted || !pool.Inferred && !pool.Template.Requirements.Matches(withAliases(node.Labels)))
}

func removes(commands []consolidation.Command, node string) bool {
	return find(commands, func(cmd *consolidation.Command) bool { return slices.Contains(cmd.Nodes, node) }) != nil
}

func fills(commands []consolidation.Command, node string) bool {
	return find(commands, func(cmd *consolidation.Command) bool {
		return slices.ContainsFunc(cmd.Moves, func(m consolidation.Move) bool { return m.To == node })
	}) != nil
}

// scaled reads a count, or a percentage of total, rounded up.
func scaled(amount string, total int) (int, bool) {
	digits, percent := strings.CutSuffix(amount, "%")
	n, err := strconv.Atoi(digits)
	if percent {
		n = (n*total + 99) / 100
	}
	return n, err == nil
}
