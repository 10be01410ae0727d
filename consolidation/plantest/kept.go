package plantest

import (
	"errors"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
)

func checkKept(c Case) error {
	var staying []string
	for _, node := range c.Cluster.Nodes {
		if !removes(c.Plan.Commands, node.Name) {
			staying = append(staying, node.Name)
		}
	}
	slices.Sort(staying)
	listed := lo.Map(c.Plan.Kept, func(k consolidation.Kept, _ int) string { return k.Node })
	if !slices.Equal(staying, listed) {
		return fmt.Errorf("the nodes that stay are %v, but the plan lists %v", staying, listed)
	}
	for _, kept := range c.Plan.Kept {
		if kept.Code == "" || kept.Message == "" {
			return fmt.Errorf("%s has no code or no message", kept.Node)
		}
		if err := c.checkCode(kept); err != nil {
			return fmt.Errorf("%s is kept as %s (%s), %w", kept.Node, kept.Code, kept.Message, err)
		}
	}
	return nil
}

// strands reports whether a scale-down leaves a pod without a home.
func strands(commands []consolidation.Command) bool {
	return slices.ContainsFunc(commands, func(cmd consolidation.Command) bool { return len(cmd.Unplaced) > 0 })
}

func (c *Case) checkCode(kept consolidation.Kept) error {
	switch {
	case kept.Code == consolidation.CodeDeadline && !c.Plan.Incomplete:
		return errors.New("but the plan is complete")
	case kept.Code == consolidation.CodeDestination && !fills(c.Plan.Commands, kept.Node):
		return errors.New("but it receives no pod")
	case kept.Code == consolidation.CodeDeadline,
		kept.Code == consolidation.CodeInvalid && len(c.Plan.Warnings) > 0: // the planner finds faults that gates does not look for
		return nil
	}
	node := c.node(kept.Node)
	gates := c.gates(node)
	for _, g := range gates {
		switch {
		case g.code == consolidation.CodeNominated && kept.Code == g.code && (len(c.waitingPods()) > 0 || strands(c.Plan.Commands)):
			return nil // which node a waiting pod gets is the planner's choice
		case g.closed && g.code == kept.Code:
			return nil
		case g.closed && (g.forDrift || !c.drifted(node)):
			return fmt.Errorf("but the first reason is %s", g.code)
		}
	}
	if slices.ContainsFunc(gates, func(g gate) bool { return g.code == kept.Code }) {
		return errors.New("which does not apply to it")
	}
	return nil
}
