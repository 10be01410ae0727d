package plantest

import (
	"fmt"
	"slices"

	"github.com/dovetail/dovetail/consolidation"
)

func checkLaunches(c Case) error {
	return c.eachCommand(func(cmd *consolidation.Command, _ []consolidation.Command) error {
		for _, r := range cmd.Replacements {
			if err := c.checkReplacement(cmd, &r); err != nil {
				return fmt.Errorf("replacement %s: %w", r.Name, err)
			}
		}
		return nil
	})
}

func (c *Case) checkReplacement(cmd *consolidation.Command, r *consolidation.Replacement) error {
	pool, launches := c.pool(r.NodePool), c.launches(r)
	switch {
	case pool == nil || pool.Deleting || pool.NotReady || pool.Invalid != "":
		return fmt.Errorf("pool %s can launch nothing", r.NodePool)
	case pool.Static() && cmd.Method != consolidation.MethodStatic && !slices.Contains(c.sourcePools(cmd), pool):
		return fmt.Errorf("pool %s is static", pool.Name)
	case len(r.CapacityTypes) != 1:
		return fmt.Errorf("it has the capacity types %v", r.CapacityTypes)
	case len(launches) == 0 || !sameOffering(launches[0].Launch, r.Cheapest):
		return fmt.Errorf("its cheapest launch, %v, is not on offer", r.Cheapest)
	}
	for _, requirement := range pool.Template.Requirements {
		values := map[string]bool{}
		for _, l := range launches {
			if !requirement.Matches(l.node.Labels) {
				return fmt.Errorf("%s breaks its pool's requirement on %s", &l, requirement.Key)
			}
			values[l.node.Labels[requirement.Key]] = true
		}
		if len(values) < requirement.MinValues {
			return fmt.Errorf("it has %d values of %s, and minValues is %d", len(values), requirement.Key, requirement.MinValues)
		}
	}
	return nil
}
