package plantest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

func checkLimits(c *clusterView, cmd *command) error {
	promised := c.promised(cmd.earlier)
	for _, r := range cmd.Replacements {
		if err := cmp.Or(checkPoolLimits(c, cmd, r.NodePool, promised), checkReservation(c.Catalog, &r, promised)); err != nil {
			return err
		}
		promised = append(promised, &r)
	}
	return nil
}

func checkPoolLimits(c *clusterView, cmd *command, name string, promised []*consolidation.Replacement) error {
	pool := c.pool(name)
	if pool == nil {
		return nil
	}
	for _, resource := range slices.Sorted(maps.Keys(pool.Limits)) {
		before, own := usage(c, pool, resource, cmd)
		for _, r := range promised {
			if find(cmd.Replacements, func(mine *consolidation.Replacement) bool { return mine.Name == r.Name }) == nil {
				before += largest(c, r, pool, resource)
			}
		}
		if pool.Static() {
			own = 0 // a static node and its replacement need a slot each
		}
		after := before - own + lo.SumBy(cmd.Replacements, func(r consolidation.Replacement) int64 { return largest(c, &r, pool, resource) })
		if limit := pool.Limits[resource]; max(before, after) > limit {
			return fmt.Errorf("pool %s goes from %d to %d %s, and its limit is %d", name, before, after, resource, limit)
		}
	}
	return nil
}

// usage returns how much of a limited resource the pool has, and how much of that the command removes.
// Nodes that are being deleted no longer count.
func usage(c *clusterView, pool *nodepool.NodePool, resource scheduling.ResourceName, cmd *command) (all, own int64) {
	for _, node := range c.nodesOf(pool) {
		if c.vacated(node) || node.Deleting {
			continue
		}
		amount := counted(lo.CoalesceMapOrEmpty(node.Capacity, node.Allocatable), resource)
		all += amount
		if slices.Contains(cmd.Nodes, node.Name) {
			own += amount
		}
	}
	for _, claim := range c.startingClaims(pool) {
		all += counted(claim.Capacity, resource)
	}
	return all, own
}

// largest returns the most that the replacement can add to the pool.
func largest(c *clusterView, r *consolidation.Replacement, pool *nodepool.NodePool, resource scheduling.ResourceName) int64 {
	if r.NodePool != pool.Name {
		return 0
	}
	return lo.Max(lo.Map(c.launches(r), func(l launch, _ int) int64 { return counted(l.node.Capacity, resource) }))
}

func counted(capacity scheduling.Resources, resource scheduling.ResourceName) int64 {
	if resource == nodepool.Nodes {
		return 1
	}
	return capacity[resource]
}

func checkReservation(catalog cloudprovider.Catalog, r *consolidation.Replacement, promised []*consolidation.Replacement) error {
	id := r.Cheapest.ReservationID
	if id == "" {
		return nil
	}
	taken := lo.CountBy(promised, func(other *consolidation.Replacement) bool { return other.Cheapest.ReservationID == id })
	for _, it := range catalog.For(r.NodePool) {
		for _, o := range it.Offerings {
			if o.ReservationID == id && taken >= o.Remaining {
				return fmt.Errorf("reservation %s has %d left, and %s would be launch number %d", id, o.Remaining, r.Name, taken+1)
			}
		}
	}
	return nil
}
