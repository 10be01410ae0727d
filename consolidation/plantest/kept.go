package plantest

import (
	"errors"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/scheduling"
)

func checkKept(c Case) error {
	staying := lo.FilterMap(c.Cluster.Nodes, func(n scheduling.Node, _ int) (string, bool) {
		return n.Name, !removes(c.Plan.Commands, n.Name)
	})
	slices.Sort(staying)
	listed := lo.Map(c.Plan.Kept, func(k consolidation.Kept, _ int) string { return k.Node })
	if !slices.Equal(staying, listed) {
		return fmt.Errorf("the nodes that stay are %v, but the plan lists %v", staying, listed)
	}
	for _, kept := range c.Plan.Kept {
		if kept.Code == "" || kept.Message == "" {
			return fmt.Errorf("%s has no code or no message", kept.Node)
		}
		if err := checkCode(&c, kept); err != nil {
			return fmt.Errorf("%s is kept as %s (%s), %w", kept.Node, kept.Code, kept.Message, err)
		}
	}
	return nil
}

func checkCode(c *Case, kept consolidation.Kept) error {
	switch {
	case kept.Code == consolidation.CodeDeadline && !c.Plan.Incomplete:
		return errors.New("but the plan is complete")
	case kept.Code == consolidation.CodeDestination && !fills(c.Plan.Commands, kept.Node):
		return errors.New("but it receives no pod")
	case kept.Code == consolidation.CodeDeadline,
		kept.Code == consolidation.CodeInvalid && len(c.Plan.Warnings) > 0: // the planner finds faults that blockersOf does not look for
		return nil
	}
	view := viewOf(&c.Cluster)
	node := view.node(kept.Node)
	blockers := blockersOf(view, node, c.Options.EvictUnsafePods)
	for _, b := range blockers {
		switch {
		case b.code == consolidation.CodeNominated && kept.Code == b.code && (len(waitingPods(view)) > 0 || strands(c.Plan.Commands)):
			return nil // which node a waiting pod gets is the planner's choice
		case b.applies && b.code == kept.Code:
			return nil
		case b.applies && (b.forDrift || !view.drifted(node)):
			return fmt.Errorf("but the first reason is %s", b.code)
		}
	}
	if slices.ContainsFunc(blockers, func(b blocker) bool { return b.code == kept.Code }) {
		return errors.New("which does not apply to it")
	}
	return nil
}
