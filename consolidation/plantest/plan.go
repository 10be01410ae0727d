package plantest

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// A command is one of a plan's commands, with the commands around it and the objects that it touches.
type command struct {
	*consolidation.Command
	options *consolidation.Options
	// The plan's commands: those before this one, those up to and including it, and all.
	earlier, soFar, plan []consolidation.Command
	// removed leaves out the nodes that the cluster or its pools do not know.
	removed     []*scheduling.Node
	sourcePools []*nodepool.NodePool
	displaced   []*scheduling.Pod
}

func (c *command) others() []consolidation.Command {
	return slices.Concat(c.earlier, c.plan[len(c.soFar):])
}

func idsOf(commands []consolidation.Command) []string {
	return lo.Map(commands, func(c consolidation.Command, _ int) string { return c.ID })
}

// eachCommand returns a Check that calls check on the plan's commands in order, until one fails.
func eachCommand(check func(*clusterView, *command) error) func(Case) error {
	return func(tc Case) error {
		c, plan := viewOf(&tc.Cluster), tc.Plan.Commands
		for i := range plan {
			cmd := &command{Command: &plan[i], options: &tc.Options, earlier: plan[:i], soFar: plan[:i+1], plan: plan}
			cmd.removed = findAll(c.Nodes, func(n *scheduling.Node) bool { return slices.Contains(cmd.Nodes, n.Name) && c.poolOf(n) != nil })
			cmd.sourcePools = lo.Uniq(lo.Map(cmd.removed, func(n *scheduling.Node, _ int) *nodepool.NodePool { return c.poolOf(n) }))
			cmd.displaced = c.displaced(cmd.Nodes...)
			if err := check(c, cmd); err != nil {
				return fmt.Errorf("%s command %d on %v: %w", cmd.Method, i+1, cmd.Nodes, err)
			}
		}
		return nil
	}
}

// consolidates reports whether the method is there to save money, unlike drift, static and provision.
func consolidates(method consolidation.Method) bool {
	return method != consolidation.MethodDrift && method != consolidation.MethodStatic && method != consolidation.MethodProvision
}

func (c *command) provides() bool { return c.Method == consolidation.MethodProvision }

func removes(commands []consolidation.Command, node string) bool {
	return find(commands, func(cmd *consolidation.Command) bool { return slices.Contains(cmd.Nodes, node) }) != nil
}

func fills(commands []consolidation.Command, node string) bool {
	return find(commands, func(cmd *consolidation.Command) bool {
		return slices.ContainsFunc(cmd.Moves, func(m consolidation.Move) bool { return m.To == node })
	}) != nil
}

func launchesInto(pool *nodepool.NodePool, replacements []consolidation.Replacement) int {
	return lo.CountBy(replacements, func(r consolidation.Replacement) bool { return r.NodePool == pool.Name })
}

// strands reports whether a scale-down leaves a pod without a home.
func strands(commands []consolidation.Command) bool {
	return slices.ContainsFunc(commands, func(cmd consolidation.Command) bool { return len(cmd.Unplaced) > 0 })
}
