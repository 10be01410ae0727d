package main

import (
	"context"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/internal/benchmark/karpenter"
)

// planner is Karpenter, or a configuration of Dovetail.
type planner string

const (
	plannerKarpenter planner = "karpenter"
	plannerPrefix    planner = "prefix"
	plannerDefault   planner = "default"
	plannerExact     planner = "exact"
)

func allPlanners() []planner {
	return []planner{plannerKarpenter, plannerPrefix, plannerDefault, plannerExact}
}

func (p planner) swept() bool { return p == plannerDefault || p == plannerExact }

func (p planner) title() string {
	if p == plannerKarpenter {
		return "Karpenter"
	}
	return "Dovetail, " + string(p)
}

// simulate runs the job's planner until it finds nothing more, or the deadline passes.
func (j job) simulate(cluster consolidation.Cluster) (consolidation.Simulation, error) {
	ctx, cancel := context.WithTimeout(context.Background(), j.Deadline)
	defer cancel()

	if j.Planner == plannerKarpenter {
		return karpenter.Simulate(ctx, cluster, j.Subject.SpotToSpot)
	}
	dovetail, err := consolidation.NewPlanner(j.options())
	if err != nil {
		return consolidation.Simulation{}, err
	}
	return consolidation.Simulate(ctx, dovetail, cluster, consolidation.SimulateOptions{})
}

func (j job) options() consolidation.Options {
	options := consolidation.Options{Seed: j.Subject.Seed, SpotToSpot: j.Subject.SpotToSpot, EvictionCap: j.EvictionCap}
	switch j.Planner {
	case plannerPrefix:
		options.Search = consolidation.Prefix()
	case plannerExact:
		options.Placement = consolidation.PlacementExact
	case plannerDefault, plannerKarpenter:
	}
	return options
}
