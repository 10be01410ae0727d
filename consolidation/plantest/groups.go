package plantest

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

func checkGroups(c *clusterView, cmd *command) error {
	for _, pool := range findAll(c.NodePools, (*nodepool.NodePool).IsGroup) {
		if err := cmp.Or(checkMinimum(c, pool, cmd), checkMaximum(c, pool, cmd)); err != nil {
			return err
		}
		for _, r := range findAll(cmd.Replacements, func(r *consolidation.Replacement) bool { return r.NodePool == pool.Name }) {
			if err := checkOwnOfferings(c, pool, r); err != nil {
				return fmt.Errorf("replacement %s: %w", r.Name, err)
			}
		}
	}
	return nil
}

// checkMinimum gives no credit for what another command adds, as that one may never be carried out.
func checkMinimum(c *clusterView, pool *nodepool.NodePool, cmd *command) error {
	taken := func(nodes []string) int {
		return lo.CountBy(c.nodesOf(pool), func(n *scheduling.Node) bool { return slices.Contains(nodes, n.Name) })
	}
	size := lo.CountBy(c.nodesOf(pool), func(n *scheduling.Node) bool { return !c.leaving(n) })
	for _, running := range c.InFlight {
		size += min(taken(running.Nodes), lo.CountBy(running.Replacements, func(r consolidation.Replacement) bool { return r.NodePool == pool.Name && !c.launched(&r) }))
	}
	for _, other := range cmd.earlier {
		size -= max(taken(other.Nodes)-launchesInto(pool, other.Replacements), 0)
	}
	after := size - taken(cmd.Nodes) + launchesInto(pool, cmd.Replacements)
	if least := lo.FromPtr(pool.Group).MinSize; after < min(size, least) {
		return fmt.Errorf("group %s goes from %d nodes to %d, and its minimum is %d", pool.Name, size, after, least)
	}
	return nil
}

// checkMaximum counts the moment at which every launch is up, and no node has gone.
func checkMaximum(c *clusterView, pool *nodepool.NodePool, cmd *command) error {
	promised := lo.CountBy(c.promised(cmd.earlier), func(r *consolidation.Replacement) bool { return r.NodePool == pool.Name })
	own := launchesInto(pool, cmd.Replacements)
	peak, most := len(c.nodesOf(pool))+promised+own, lo.FromPtr(pool.Group).MaxSize
	if own > 0 && most != nil && peak > *most {
		return fmt.Errorf("group %s would have %d nodes at once, and its maximum is %d", pool.Name, peak, *most)
	}
	return nil
}

// checkOwnOfferings holds a group to the types, zones and capacity types that its template lists or its
// nodes have. As its cloud chooses among those zones, the replacement must allow for each.
func checkOwnOfferings(c *clusterView, pool *nodepool.NodePool, r *consolidation.Replacement) error {
	if lo.FromPtr(pool.Group).AnyType {
		return nil
	}
	owns := func(l *launch, key string) bool {
		listed := lo.HasKey(pool.Template.Labels, key) ||
			slices.ContainsFunc(pool.Template.Requirements, func(r scheduling.Requirement) bool { return r.Key == key && r.Operator == scheduling.In })
		return listed || len(sharing(likenessOf(c, pool).samples, &l.node, key)) > 0
	}
	for _, l := range c.launches(r) {
		for _, key := range []string{scheduling.LabelInstanceType, scheduling.LabelZone, nodepool.LabelCapacityType} {
			if !owns(&l, key) {
				return fmt.Errorf("group %s has no %s %s", pool.Name, key, l.node.Labels[key])
			}
		}
	}
	anywhere := *r
	anywhere.Zones = lo.FlatMap(c.typesOf(pool, r.InstanceTypes...), func(it cloudprovider.InstanceType, _ int) []string {
		return lo.Map(it.Offerings, func(o cloudprovider.Offering, _ int) string { return o.Zone })
	})
	for _, l := range c.launches(&anywhere) {
		possible := owns(&l, scheduling.LabelZone) && pool.Template.Requirements.Matches(l.node.Labels) && classLaunches(c.classOf(pool), &l)
		if possible && l.ReservationID == "" && !slices.Contains(r.Zones, l.Zone) {
			return fmt.Errorf("it leaves out %s, where the cloud may launch it", l.Zone)
		}
	}
	return nil
}
