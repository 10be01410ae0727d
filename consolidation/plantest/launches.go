package plantest

import (
	"errors"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

func checkLaunches(c *clusterView, cmd *command) error {
	for _, r := range cmd.Replacements {
		if err := checkReplacement(c, cmd, &r); err != nil {
			return fmt.Errorf("replacement %s: %w", r.Name, err)
		}
	}
	return nil
}

func checkReplacement(c *clusterView, cmd *command, r *consolidation.Replacement) error {
	pool, launches := c.pool(r.NodePool), c.launches(r)
	switch {
	case cmd.options.DeleteOnly:
		return errors.New("only deletions are allowed")
	case pool == nil || pool.Deleting || pool.NotReady || pool.Invalid != "":
		return fmt.Errorf("pool %s can launch nothing", r.NodePool)
	case pool.Static() && cmd.Method != consolidation.MethodStatic && !slices.Contains(cmd.sourcePools, pool):
		return fmt.Errorf("pool %s is static", pool.Name)
	case len(r.CapacityTypes) != 1:
		return fmt.Errorf("it has the capacity types %v", r.CapacityTypes)
	case len(launches) == 0 || !sameOffering(launches[0].Launch, r.Cheapest):
		return fmt.Errorf("its cheapest launch, %v, is not on offer", r.Cheapest)
	}
	if l := find(launches, func(l *launch) bool { return !classLaunches(c.classOf(pool), l) }); l != nil {
		return fmt.Errorf("its node class cannot launch %s", l)
	}
	for _, requirement := range pool.Template.Requirements {
		for _, l := range launches {
			if !requirement.Matches(l.node.Labels) {
				return fmt.Errorf("%s breaks its pool's requirement on %s", &l, requirement.Key)
			}
		}
		values := lo.UniqBy(launches, func(l launch) string { return l.node.Labels[requirement.Key] })
		if len(values) < requirement.MinValues {
			return fmt.Errorf("it has %d values of %s, and minValues is %d", len(values), requirement.Key, requirement.MinValues)
		}
	}
	return nil
}

// classLaunches reports whether the node class has a subnet and an image for the launch, as far as it tells.
func classLaunches(class *nodepool.NodeClass, l *launch) bool {
	return (len(class.Zones) == 0 || slices.Contains(class.Zones, l.Zone)) &&
		(len(class.Images) == 0 || slices.ContainsFunc(class.Images, func(image scheduling.Requirements) bool { return image.Matches(l.node.Labels) }))
}
