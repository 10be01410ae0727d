package plantest

import (
	"fmt"
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

func checkStatic(c *clusterView, cmd *command) error {
	switch cmd.Method {
	case consolidation.MethodStatic:
		return checkScaling(c, cmd)
	case consolidation.MethodDrift:
		return checkOneForOne(c, cmd)
	default:
		return nil
	}
}

func checkScaling(c *clusterView, cmd *command) error {
	change := lo.CountValuesBy(cmd.Replacements, func(r consolidation.Replacement) string { return r.NodePool })
	for _, target := range cmd.Targets {
		change[target.NodePool]--
	}
	for _, name := range slices.Sorted(maps.Keys(change)) {
		pool := c.pool(name)
		if pool == nil || !pool.Static() {
			return fmt.Errorf("pool %q is not static", name)
		}
		before := headcount(c, pool, cmd.earlier)
		if after := before + change[name]; after < min(before, *pool.Replicas) || after > max(before, *pool.Replicas) {
			return fmt.Errorf("pool %s goes from %d nodes to %d, and wants %d", name, before, after, *pool.Replicas)
		}
	}
	if node, ok := lo.Find(cmd.removed, c.leaving); ok {
		return fmt.Errorf("%s is going already", node.Name)
	}
	return nil
}

// headcount returns how many nodes the pool will have once the running and earlier commands are done.
func headcount(c *clusterView, pool *nodepool.NodePool, earlier []consolidation.Command) int {
	targets := lo.FlatMap(slices.Concat(c.InFlight, earlier), func(cmd consolidation.Command, _ int) []consolidation.Target { return cmd.Targets })
	nodes := lo.CountBy(c.nodesOf(pool), func(n *scheduling.Node) bool { return !c.leaving(n) && !removes(earlier, n.Name) })
	claims := lo.CountBy(c.startingClaims(pool), func(claim *nodepool.NodeClaim) bool {
		return !slices.ContainsFunc(targets, func(t consolidation.Target) bool { return t.NodeClaim == claim.Name })
	})
	return nodes + claims + lo.CountBy(c.promised(earlier), func(r *consolidation.Replacement) bool { return r.NodePool == pool.Name })
}

func checkOneForOne(c *clusterView, cmd *command) error {
	for _, pool := range cmd.sourcePools {
		own := launchesInto(pool, cmd.Replacements)
		if pool.Static() && (own != len(cmd.Nodes) || own != len(cmd.Replacements)) {
			return fmt.Errorf("static pool %s loses %d nodes and gains %d", pool.Name, len(cmd.Nodes), own)
		}
	}
	return nil
}
