package plantest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
)

var reasonFor = map[consolidation.Method]nodepool.Reason{
	consolidation.MethodStatic:     nodepool.ReasonReplicas,
	consolidation.MethodProvision:  nodepool.ReasonPending,
	consolidation.MethodEmpty:      nodepool.ReasonEmpty,
	consolidation.MethodDrift:      nodepool.ReasonDrifted,
	consolidation.MethodMultiNode:  nodepool.ReasonUnderutilized,
	consolidation.MethodSingleNode: nodepool.ReasonUnderutilized,
}

func checkCommands(c *clusterView, cmd *command) error {
	if cmd.ID == "" || find(cmd.earlier, func(other *consolidation.Command) bool { return other.ID == cmd.ID }) != nil {
		return fmt.Errorf("its ID %q is empty or taken", cmd.ID)
	}
	return cmp.Or(checkShape(c, cmd), checkTargets(c, cmd), checkReplacementNames(c, cmd))
}

func checkShape(c *clusterView, cmd *command) error {
	evictions := len(cmd.displaced)
	switch {
	case cmd.Reason == "" || cmd.Reason != reasonFor[cmd.Method]:
		return fmt.Errorf("its reason is %q", cmd.Reason)
	case cmd.provides() && (len(cmd.Targets) > 0 || len(cmd.Replacements) == 0):
		return fmt.Errorf("it removes %d nodes and launches %d", len(cmd.Targets), len(cmd.Replacements))
	case len(cmd.Nodes) == 0 && !cmd.provides() && (cmd.Method != consolidation.MethodStatic || len(cmd.Targets)+len(cmd.Replacements) == 0):
		return errors.New("it removes nothing")
	case cmd.Method == consolidation.MethodEmpty && evictions+len(cmd.Replacements) > 0:
		return fmt.Errorf("it displaces %d pods and launches %d nodes", evictions, len(cmd.Replacements))
	case cmd.Method == consolidation.MethodSingleNode && len(cmd.Nodes) != 1,
		cmd.Method == consolidation.MethodMultiNode && len(cmd.Nodes) < 2:
		return fmt.Errorf("it removes %d nodes", len(cmd.Nodes))
	}
	return nil
}

func checkTargets(c *clusterView, cmd *command) error {
	for i, name := range cmd.Nodes {
		node := c.node(name)
		switch {
		case node == nil:
			return fmt.Errorf("there is no node %s", name)
		case removes(cmd.earlier, name) || slices.Contains(cmd.Nodes[:i], name):
			return fmt.Errorf("%s is removed twice", name)
		case find(cmd.Targets, func(t *consolidation.Target) bool { return t.Node == name && t.UID == node.UID }) == nil:
			return fmt.Errorf("no target has the name and UID of %s", name)
		}
	}
	return nil
}

func checkReplacementNames(c *clusterView, cmd *command) error {
	taken := lo.Map(c.promised(cmd.earlier), func(r *consolidation.Replacement, _ int) string { return r.Name })
	for _, r := range cmd.Replacements {
		if r.Name == "" || c.launched(&r) || slices.Contains(taken, r.Name) {
			return fmt.Errorf("the replacement's name %q is empty or taken", r.Name)
		}
		taken = append(taken, r.Name)
	}
	return nil
}
