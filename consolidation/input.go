package consolidation

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/snapshot"
	"github.com/dovetail/dovetail/scheduling"
)

// This file translates into the engine, and result.go out of it.

func (c *Cluster) input() *snapshot.Cluster {
	return &snapshot.Cluster{
		Now: c.Now, Nodes: c.Nodes, Pods: c.Pods, DaemonSets: c.DaemonSets, PodDisruptionBudgets: c.PodDisruptionBudgets,
		Namespaces: c.Namespaces, Services: c.Services, CapacityBuffers: c.CapacityBuffers,
		NodePools: c.NodePools, NodeClaims: c.NodeClaims, NodeClasses: c.NodeClasses,
		Catalog: c.Catalog, Overlays: c.Overlays, InFlight: savedOf(c.InFlight),
	}
}

func savedOf(commands []Command) []*snapshot.SavedCommand {
	return lo.Map(commands, func(c Command, _ int) *snapshot.SavedCommand {
		return &snapshot.SavedCommand{
			ID: identity(&c), Method: snapshot.Method(c.Method), Targets: targetsOf(&c), Unplaced: c.Unplaced,
			Moves: lo.Map(c.Moves, func(mv Move, _ int) snapshot.Move { return snapshot.Move(mv) }),
			Replacements: lo.Map(c.Replacements, func(r Replacement, _ int) snapshot.Replacement {
				return snapshot.Replacement{
					Name: r.Name, NodePool: r.NodePool, InstanceTypes: r.InstanceTypes, Zones: r.Zones, CapacityTypes: r.CapacityTypes,
					MinPrice: r.Cheapest.Price, MaxPrice: r.MaxPrice, Labels: r.Labels, After: r.After, Node: r.Node,
				}
			}),
		}
	})
}

// identity is a command's ID, or for one that was written by hand, what it removes and launches.
func identity(c *Command) string {
	if c.ID != "" {
		return c.ID
	}
	names := lo.Map(targetsOf(c), func(t snapshot.Target, _ int) string { return cmp.Or(t.Node, t.NodeClaim) })
	return digest(append(names, lo.Map(c.Replacements, func(r Replacement, _ int) string { return r.Name })...)...)
}

// targetsOf also serves commands that name their nodes and no more.
func targetsOf(c *Command) []snapshot.Target {
	targets := lo.Map(c.Targets, func(t Target, _ int) snapshot.Target {
		return snapshot.Target{Node: t.Node, NodeClaim: t.NodeClaim, UID: t.UID}
	})
	for _, name := range c.Nodes {
		if !slices.ContainsFunc(c.Targets, func(t Target) bool { return t.Node == name }) {
			targets = append(targets, snapshot.Target{Node: name})
		}
	}
	return targets
}

func inputErrorf(kind, name, field, format string, args ...any) error {
	return &scheduling.InputError{Kind: kind, Name: name, Field: field, Err: fmt.Errorf(format, args...)}
}
