package consolidation

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/market"
	"github.com/dovetail/dovetail/internal/parallel"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

var drainTaint = scheduling.Taint{Key: nodepool.TaintDisrupted, Effect: scheduling.NoSchedule}

// run is one call of Plan, Validate or Explain: the cluster compiled, and the commands accepted so far.
type run struct {
	*Options
	clock
	cluster *Cluster
	// origin has the nodes that show what new ones are like. It is the cluster, or what a simulation started from.
	origin *Cluster

	pools      []*pool // by weight, then name
	poolByName map[string]*pool
	nodes      []*node // by fit.NodeID
	nodeByName map[string]*node
	launched   map[string]*node // the replacements of running commands, by their name
	candidates []*node          // that consolidation may remove, best first
	pdbs       []pdb
	pods       []scheduling.Pod // the cluster's, and one pending for each place in its buffers
	assortment
	ledger
	outages

	model *fit.Model
	sizes []int32 // by class: its rank, largest first
	// state is the cluster as it will be: room is held for waiting pods, and accepted commands are applied and draining.
	state *fit.State
	gate

	// validating is the command that Validate is asked about, if any.
	validating *Command
	// sharedDisks is by pod.
	sharedDisks map[fit.PodID][]sharedDisk
	// unsizedBuffer names a CapacityBuffer whose room could be anywhere, if there is one.
	unsizedBuffer string
	// deferring holds the pools whose best commands a search has left for later plans.
	deferring map[*pool]bool
	explained int // work spent on counting refusals for messages
	warnings  []string
	stats     Stats
	failure   atomic.Pointer[PluginError]
}

func newRun(ctx context.Context, o *Options, c *Cluster) *run {
	return &run{Options: o, clock: clock{ctx: ctx, started: time.Now()}, cluster: c, origin: c}
}

func (r *run) warnf(format string, args ...any) {
	r.warnings = append(r.warnings, fmt.Sprintf(format, args...))
}

func (r *run) predicts() bool { return r.Placement == PlacementScheduler }

// compile reads the cluster. If time runs out first, it leaves state nil.
func (r *run) compile() error {
	if err := r.readPools(); err != nil {
		return err
	}
	if err := r.readNodes(); err != nil {
		return err
	}
	r.readPDBs()
	r.readBuffers()
	if r.overdue() {
		return nil
	}

	var compiler *fit.Compiler
	var catalogErr error
	input := r.fitInput()
	parallel.Do(
		func() { compiler = fit.NewCompiler(input) },
		func() {
			if catalogErr = r.cluster.Catalog.Validate(); catalogErr == nil {
				r.listOffers()
			}
		},
	)
	if catalogErr != nil {
		return fmt.Errorf("catalog: %w", catalogErr)
	}
	if r.overdue() {
		return nil
	}
	var state *fit.State
	parallel.Do(
		func() {
			r.addOptions(compiler)
			state = compiler.Finish()
		},
		r.countReplicas,
	)
	if state == nil || r.overdue() {
		return nil
	}
	r.model, r.state = state.Model(), state
	r.stockShelves()
	r.rankClasses()
	r.computePDBStatuses()
	r.inspectNodes()
	r.findRelief()
	r.openLedger()
	r.rankCandidates()
	r.stats.PodClasses = r.model.NumClasses()
	return r.pluginError()
}

func (r *run) fitInput() fit.Input {
	c := r.cluster
	in := fit.Input{
		Pods: r.pods, DaemonSets: c.DaemonSets, Namespaces: c.Namespaces, Services: c.Services,
		DrainTaint: drainTaint,
		Scores:     r.predicts(),
		Headroom:   func(n fit.NodeID) float64 { return r.brakesOf(r.nodes[n].pool).HeadroomPercent / 100 },
		Abandon:    r.overdue,
	}
	switch r.Preferences {
	case PreferencesIgnore:
		in.Preferences = fit.IgnorePreferences
	case PreferencesRespect:
		in.Preferences = fit.RespectPreferences
	case PreferencesDefault:
		in.Preferences = fit.KeepApart
	}
	for _, n := range r.nodes {
		in.Nodes = append(in.Nodes, market.AsScheduled(n.Node))
	}
	for _, p := range r.pools {
		in.Agents = append(in.Agents, p.Agents()...)
	}
	for _, b := range r.pdbs {
		in.Watches = append(in.Watches, fit.Watch{Namespace: b.Namespace, Selector: b.Selector})
	}
	for _, name := range slices.Sorted(maps.Keys(r.Constraints)) {
		in.Vetoes = append(in.Vetoes, r.vetoOf(name, r.Constraints[name]))
	}
	return in
}
