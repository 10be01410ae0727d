package consolidation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/clock"
	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/gate"
	"github.com/dovetail/dovetail/consolidation/internal/method"
	"github.com/dovetail/dovetail/consolidation/internal/probe"
	"github.com/dovetail/dovetail/consolidation/internal/snapshot"
)

// run is one call into the engine.
type run struct {
	// Run is nil until the gate is open, and stays so if time runs out first.
	*method.Run
	compiled  *snapshot.Snapshot
	plugins   *plugins
	phases    []Phase
	explained int // work spent on counting refusals for messages
}

// compile has the engine read the cluster.
func (p *Planner) compile(ctx context.Context, s *series, v validation) (*run, error) {
	o, plugins := &p.options, &plugins{Options: &p.options}
	options := snapshot.Options{
		Seed: o.Seed, Effort: o.Effort, MinSpotTypes: o.MinSpotTypes, Brakes: o.Brakes,
		SpotToSpot: o.SpotToSpot, ForbidOutages: o.ForbidOutages, EvictUnsafePods: o.EvictUnsafePods, DeleteOnly: o.DeleteOnly, Provision: o.Provision,
		Predicts: o.Placement == PlacementScheduler, MostAllocated: o.Scoring == MostAllocated, Preferences: preferences[o.Preferences],
		EvictionCap: o.EvictionCap, Evicted: s.evicted,
		CustomPolicies: slices.Sorted(maps.Keys(o.Policies)),
		Vetoes:         lo.Map(slices.Sorted(maps.Keys(o.Constraints)), func(name string, _ int) fit.Veto { return plugins.veto(name) }),
	}
	options.Watcher, _ = o.Policy.(probe.Watcher)
	if o.Ranker != nil {
		options.DisruptionCost, options.Compare = plugins.disruptionCost, plugins.compare
	}
	timer := clock.New(ctx)
	blueprints, err := s.prepare(timer.Overdue)
	if err != nil {
		return nil, err
	}
	compiled, err := snapshot.Compile(snapshot.Input{
		Options: options, Cluster: s.now.input(), Blueprints: blueprints, Census: &s.census, Clock: timer,
		Validating: savedOf(v.commands), BeforeDrain: v.beforeDrain,
	})
	return &run{compiled: compiled, plugins: plugins}, cmp.Or(err, plugins.err())
}

var preferences = map[Preferences]fit.Preferences{
	PreferencesDefault: fit.KeepApart, PreferencesIgnore: fit.IgnorePreferences, PreferencesRespect: fit.RespectPreferences,
}

// open makes the gate, and reports whether there was time to.
func (r *run) open() bool {
	if r.compiled.Initial != nil {
		r.Run = &method.Run{Gate: gate.Open(r.compiled, newPoolPolicies(r.plugins, r.compiled.Pools))}
	}
	return r.Run != nil
}

// plan runs the methods.
func (p *Planner) plan(ctx context.Context, s *series) (*run, error) {
	start := time.Now()
	r, err := p.compile(ctx, s, validation{})
	if err != nil {
		return nil, err
	}
	done := func(phase string) {
		r.phases, start = append(r.phases, Phase{phase, time.Since(start)}), time.Now()
		p.options.Logger.DebugContext(ctx, "phase", "name", phase, "elapsed", lo.LastOrEmpty(r.phases).Elapsed, "commands", len(r.planned()))
	}
	done("compile")
	if !r.open() {
		return r, nil
	}
	for _, phase := range []struct {
		name Method
		work func(*method.Run)
	}{
		{MethodStatic, method.Static},
		{MethodProvision, method.Provision},
		{MethodEmpty, method.Empty},
		{MethodDrift, method.Drift},
		{MethodMultiNode, func(*method.Run) { r.search(ctx) }},
		{MethodSingleNode, func(r *method.Run) { method.SingleNode(r); method.ReleaseIdle(r) }},
		{"predict", func(r *method.Run) { method.Foresee(r); r.Close() }},
	} {
		phase.work(r.Run)
		if r.plugins.err() != nil {
			return nil, r.plugins.err()
		}
		done(string(phase.name))
	}
	return r, nil
}

func (r *run) search(ctx context.Context) {
	name := func() string { return fmt.Sprintf("Search %T", r.plugins.Search) }
	r.plugins.guard(name, func() {
		err := r.plugins.Search.Search(ctx, &WhatIf{r.Run, rand.New(rand.NewPCG(r.Seed, 0))})
		if err != nil && (!r.Clock.Expired() || !errors.Is(err, ctx.Err())) {
			r.plugins.fail(name(), err)
		} else {
			r.Settle()
		}
	})
}
