// Package snapshot compiles a cluster: its pools and what they can launch, its nodes and what
// keeps each of them, and the fit.Model of its pods. A Snapshot is read-only once it is built.
package snapshot

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation/internal/clock"
	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/market"
	"github.com/dovetail/dovetail/consolidation/internal/probe"
	"github.com/dovetail/dovetail/consolidation/internal/refusal"
	"github.com/dovetail/dovetail/internal/parallel"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// Cluster is the twin of consolidation.Cluster.
type Cluster struct {
	Now                  time.Time
	Nodes                []scheduling.Node
	Pods                 []scheduling.Pod
	DaemonSets           []scheduling.DaemonSet
	PodDisruptionBudgets []scheduling.PodDisruptionBudget
	Namespaces           []scheduling.Namespace
	Services             []scheduling.Service
	CapacityBuffers      []scheduling.CapacityBuffer
	NodePools            []nodepool.NodePool
	NodeClaims           []nodepool.NodeClaim
	NodeClasses          []nodepool.NodeClass
	Catalog              cloudprovider.Catalog
	Overlays             []cloudprovider.Overlay
	InFlight             []*SavedCommand
}

// Options are the planner's, with its plug-ins as functions.
type Options struct {
	Seed                                                   uint64
	Effort                                                 float64
	MinSpotTypes                                           int
	SpotToSpot, ForbidOutages, EvictUnsafePods, DeleteOnly bool
	Provision                                              bool
	// Predicts means that kube-scheduler places the pods, by the strategy MostAllocated or else LeastAllocated.
	Predicts, MostAllocated bool
	Preferences             fit.Preferences
	Brakes                  nodepool.Brakes
	// EvictionCap is 0 for none. Evicted is what earlier rounds have used of it.
	EvictionCap, Evicted int

	Vetoes         []fit.Veto
	CustomPolicies []nodepool.PolicyName
	Watcher        probe.Watcher // nil outside plantest
	// DisruptionCost and Compare are nil unless there is a Ranker.
	DisruptionCost func(*Snapshot, *Node) float64
	Compare        func(s *Snapshot, a, b *Node) int
}

// Input is what to compile.
type Input struct {
	Options
	Cluster *Cluster
	// Blueprints are those that Learn returns for the cluster's pools.
	Blueprints []*market.Blueprint
	// Census, if not nil, is shared with the earlier rounds of a series.
	Census *fit.Census
	// Validating lists the commands that are to be checked, if any.
	Validating []*SavedCommand
	// BeforeDrain means that those are about to evict, so that only nodes that are ready count.
	BeforeDrain bool
	Clock       *clock.Clock
}

// Snapshot is a compiled cluster.
type Snapshot struct {
	Input
	Pools      []*Pool // by weight, then name
	PoolByName map[string]*Pool
	Nodes      []*Node // by fit.NodeID
	NodeByName map[string]*Node
	// Ranked lists, best first, the nodes that consolidation could remove, but for policies and running commands.
	Ranked []*Node
	// ToCome lists the NodeClaims that have no node yet, but for those of running commands.
	ToCome []*Node
	PDBs   []PDB
	// Running lists the commands in flight, once each and in a fixed order, and Launched their replacements by name.
	Running  []*SavedCommand
	Launched map[string]*Node
	OfferIndex
	Bill *market.Bill
	// Usage is that of all nodes that stay, as it was before running commands began. Foreign is the part that is of no pool.
	Usage, Foreign market.Usage

	Model *fit.Model
	// Initial is where the pods are. It is nil if time ran out first, and is there to be cloned.
	Initial *fit.State
	// Replicas counts each workload's ready movers on the nodes that stay, and Draining on those that are going.
	Replicas, Draining map[Workload]int
	// Turnover is 0 where pods stay as they are, and 1 where they come and go all day.
	Turnover float64
	// Zonal lists the nodes with a pod whose zone matters to others, and Sites has the sites in which there are nodes.
	Zonal []*Node
	Sites map[fit.SiteID]bool
	// SharedDisks is by pod.
	SharedDisks map[fit.PodID][]SharedDisk
	// NamespaceLabels is by name.
	NamespaceLabels map[string]map[string]string
	Warnings        []string

	nodeByClaim   map[string]*Node
	places        []scheduling.Pod // one pending for each place in the buffers
	sizes         []float64        // by class
	sizeRanks     []int32          // by class, largest first
	unsizedBuffer *refusal.Refusal // for a CapacityBuffer whose room could be anywhere
}

var drainTaint = scheduling.Taint{Key: nodepool.TaintDisrupted, Effect: scheduling.NoSchedule}

// Compile reads the cluster, whose catalog must be valid.
func Compile(in Input) (*Snapshot, error) {
	s := &Snapshot{Input: in}
	if s.Clock.Overdue() { // the blueprints may be missing
		return s, s.listNodes()
	}
	if err := cmp.Or(s.readPools(), s.listNodes()); err != nil {
		return nil, err
	}
	s.readNodes()
	s.NamespaceLabels = lo.SliceToMap(s.Cluster.Namespaces, func(n scheduling.Namespace) (string, map[string]string) { return n.Name, n.Labels })
	s.readPDBs()
	s.readBuffers()
	if s.compileModel(); s.Model == nil {
		return s, nil
	}
	var state *fit.State
	var residents []resident
	parallel.Do(func() { state = fit.NewState(s.Model) }, func() {
		s.indexOffers(s.Model, s.Pools)
		s.computePDBStatuses()
		residents = s.readPods()
	})
	s.Initial = state
	if !clock.InTurn(s.Clock.Overdue,
		s.coverOffers, s.rankClasses, func() { s.enterResidents(residents); s.measureTurnover(residents) }, s.chooseSurpluses, s.rankNodes,
		func() { s.Warnings = append(s.Warnings, warningsOf(s)...) },
	) {
		s.Initial = nil
	}
	return s, nil
}

func (s *Snapshot) chooseSurpluses() {
	for _, p := range s.Pools {
		p.chooseSurplus(s.Cluster.Now)
	}
}

// compileModel leaves no model if time runs out.
func (s *Snapshot) compileModel() {
	if s.Clock.Overdue() {
		return
	}
	var compiler *fit.Compiler
	parallel.Do(
		func() { compiler = fit.NewCompiler(s.fitInput()) },
		func() {
			if !s.DeleteOnly {
				listOffers(s.Pools, slices.Concat(s.Running, s.Validating), s.Clock)
			}
			s.countReplicas()
		},
	)
	if !s.Clock.Overdue() {
		s.addOptions(compiler, s.Pools, s.Clock)
		s.Model = compiler.Model()
	}
}

func (s *Snapshot) fitInput() fit.Input {
	return fit.Input{
		Pods: s.Cluster.Pods, Placeholders: s.places,
		DaemonSets: s.Cluster.DaemonSets, Namespaces: s.Cluster.Namespaces, Services: s.Cluster.Services,
		Nodes:      lo.Map(s.Nodes, func(n *Node, _ int) *scheduling.Node { return market.AsScheduled(n.Node) }),
		Agents:     lo.FlatMap(s.Pools, func(p *Pool, _ int) []*scheduling.Pod { return p.Agents() }),
		Watches:    lo.Map(s.PDBs, func(b PDB, _ int) fit.Watch { return fit.Watch{Namespace: b.Namespace, Selector: b.Selector} }),
		Headroom:   func(n fit.NodeID) float64 { return s.BrakesOf(s.Nodes[n].Pool).HeadroomPercent / 100 },
		Vacated:    func(n fit.NodeID) bool { return s.Nodes[n].Terminating },
		DrainTaint: drainTaint, Scores: s.Predicts, Preferences: s.Preferences, Vetoes: s.Vetoes, Census: s.Census, Abandon: s.Clock.Overdue,
	}
}

func (s *Snapshot) warnf(format string, args ...any) string {
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
	return s.Warnings[len(s.Warnings)-1]
}

// Watched returns a key that a plug-in is about to look up.
func (s *Snapshot) Watched(from probe.Source, key string) string {
	if s.Watcher != nil {
		s.Watcher.Saw(from, key)
	}
	return key
}

// BrakesOf returns a pool's brakes, or for nil the planner's.
func (s *Snapshot) BrakesOf(p *Pool) *nodepool.Brakes {
	if p == nil {
		return &s.Brakes
	}
	return &p.Braking
}

func (s *Snapshot) readPools() error {
	s.Pools = PoolsOf(s.Cluster.NodePools, s.Blueprints)
	s.PoolByName = lo.KeyBy(s.Pools, func(p *Pool) string { return p.Name })
	for _, p := range s.Pools {
		for _, warning := range p.read(&s.Options) {
			s.warnf("NodePool %s: %s", p.Name, warning)
		}
	}
	if len(s.Pools) > 0 && lo.EveryBy(s.Pools, func(p *Pool) bool { return p.Fault != "" }) {
		faults := lo.FlatMap(s.Pools, func(p *Pool, _ int) []error { return p.faults })
		return fmt.Errorf("no NodePool is valid: %w", errors.Join(faults...))
	}
	return nil
}
