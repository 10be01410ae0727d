package consolidation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/dovetail/dovetail/nodepool"
)

const (
	defaultMinSpotTypes = 15
	maxEffort           = 1000
)

// Planner plans consolidation. It holds nothing but its options, and is safe for concurrent calls.
type Planner struct {
	options Options
}

// NewPlanner checks the options, and names each field that is at fault.
func NewPlanner(o Options) (*Planner, error) {
	if err := o.validate(); err != nil {
		return nil, err
	}
	if o.Search == nil {
		o.Search = Repack()
	}
	o.Effort = cmp.Or(o.Effort, 1)
	o.MinSpotTypes = cmp.Or(o.MinSpotTypes, defaultMinSpotTypes)
	o.Placement = cmp.Or(o.Placement, PlacementScheduler)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	o.Policies, o.Constraints = maps.Clone(o.Policies), maps.Clone(o.Constraints)
	return &Planner{options: o}, nil
}

func (o *Options) validate() error {
	var faults []error
	check := func(ok bool, field, format string, args ...any) {
		if !ok {
			faults = append(faults, fmt.Errorf("Options.%s: %s", field, fmt.Sprintf(format, args...))) //nolint:staticcheck // it starts with the name of a type
		}
	}
	check(o.Effort >= 0 && o.Effort <= maxEffort, "Effort", "%v is not between 0 and %d", o.Effort, maxEffort)
	check(o.MinSpotTypes >= 0, "MinSpotTypes", "%d is negative", o.MinSpotTypes)
	check(slices.Contains([]Placement{"", PlacementScheduler, PlacementExact}, o.Placement), "Placement", "%q is unknown", o.Placement)
	check(slices.Contains([]Scoring{"", LeastAllocated, MostAllocated}, o.Scoring), "Scoring", "%q is unknown", o.Scoring)
	check(slices.Contains([]Preferences{PreferencesDefault, PreferencesIgnore, PreferencesRespect}, o.Preferences),
		"Preferences", "%q is unknown", o.Preferences)
	err := o.Brakes.Validate()
	check(err == nil, "Brakes", "%v", err)
	for _, name := range slices.Sorted(maps.Keys(o.Policies)) {
		check(name != "" && o.Policies[name] != nil, "Policies", "%q needs a name and a policy", name)
		check(BuiltinPolicy(name) == nil, "Policies", "%q is the name of a built-in policy", name)
	}
	for _, name := range slices.Sorted(maps.Keys(o.Constraints)) {
		check(name != "" && o.Constraints[name] != nil, "Constraints", "%q needs a name and a constraint", name)
	}
	return errors.Join(faults...)
}

func (o *Options) policy(name nodepool.PolicyName) Policy {
	if custom, ok := o.Policies[name]; ok {
		return custom
	}
	return BuiltinPolicy(name)
}

// Plan returns as many commands as the budgets allow, and a reason for every
// node that stays. The same cluster and options give the same plan, on any
// number of cores.
//
// If the context ends first, Plan returns what it has found, marked Incomplete,
// and no error. An error means that the cluster cannot be planned at all, as
// with a faulty catalog, or is a [*PluginError].
func (p *Planner) Plan(ctx context.Context, cluster Cluster) (Plan, error) {
	return p.planFrom(ctx, &cluster, &cluster)
}

func (p *Planner) planFrom(ctx context.Context, origin, cluster *Cluster) (Plan, error) {
	r := newRun(ctx, &p.options, cluster)
	r.origin = origin
	if err := r.plan(); err != nil {
		return Plan{}, err
	}
	plan := r.result()
	p.options.Logger.InfoContext(ctx, "planned",
		"nodes", len(cluster.Nodes), "candidates", plan.Stats.Candidates, "whatIfs", plan.Stats.WhatIfs,
		"commands", len(plan.Commands), "incomplete", plan.Incomplete, "seconds", plan.PlanSeconds)
	return plan, nil
}

// plan runs the methods in order. Each takes what budget and room the earlier ones have left.
func (r *run) plan() (err error) {
	r.phase("compile", func() { err = r.compile() })
	if err != nil || r.state == nil {
		return err
	}
	r.phase(string(MethodStatic), func() {
		surplus := r.chooseSurplus()
		r.openGate()
		r.scaleStaticPools(surplus)
	})
	r.phase(string(MethodEmpty), r.removeEmptyNodes)
	r.phase(string(MethodDrift), r.replaceDriftedNodes)
	r.phase(string(MethodMultiNode), r.search)
	if err := r.pluginError(); err != nil {
		return err
	}
	r.phase(string(MethodSingleNode), r.consolidateSingleNodes)
	r.phase("predict", func() {
		r.predictMoves()
		r.pinZones()
	})
	return r.pluginError()
}

func (r *run) phase(name string, work func()) {
	start := time.Now()
	work()
	elapsed := time.Since(start)
	r.stats.Phases = append(r.stats.Phases, Phase{name, elapsed})
	r.Logger.DebugContext(r.ctx, "phase", "name", name, "elapsed", elapsed, "commands", len(r.commands))
}
