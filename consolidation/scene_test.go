package consolidation_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/plantest"
	"github.com/dovetail/dovetail/internal/scenario"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// A scene is a cluster and its options, for a test that needs more than a scenario can say: a plug-in,
// a second plan or a simulation. It starts with the pool "default" and three types, whose price is proportional to their size:
//
//	small   2 cores   8 GiB  0.10
//	medium  4 cores  16 GiB  0.20
//	large   8 cores  32 GiB  0.40
type scene struct {
	plantest.Builder
	options              consolidation.Options
	pool                 *nodepool.NodePool
	small, medium, large *cloudprovider.InstanceType
	// a and web are the node and the pod of newOversized.
	a   *scheduling.Node
	web *scheduling.Pod
	// edits set what the builder has no method for.
	edits []func(*consolidation.Cluster)
}

func newScene() *scene {
	s := &scene{}
	s.Now = time.Date(2025, time.January, 15, 12, 0, 0, 0, time.UTC) // a Wednesday
	s.small, s.medium, s.large = s.Type("small", 2, 8, 0.10), s.Type("medium", 4, 16, 0.20), s.Type("large", 8, 32, 0.40)
	s.pool = s.Pool("default")
	return s
}

// newOversized has one large node, a, whose pod web-1 would fit on a small one.
func newOversized() *scene {
	s := newScene()
	s.a, s.web = s.Node("a", "default", "large"), s.Pod("web-1", "a", 1000, 1024)
	return s
}

// downsized is the plan for newOversized, if nothing stands in the way.
const downsized = "single-node a -> small"

// newMergeable has two medium nodes, a and b. Neither can go alone, but one xlarge holds the pods of both for less.
func newMergeable() *scene {
	s := newScene()
	s.Type("xlarge", 7, 28, 0.30)
	s.a = s.loaded("a", "default", "medium", 3000)
	s.loaded("b", "default", "medium", 3000)
	return s
}

// merged is the plan for newMergeable.
const merged = "multi-node a b -> xlarge"

// newTight can delete a only if its large pod gets x, and its small one y. kube-scheduler
// gives the small one to x, the emptier, if that pod comes back first.
func newTight() *scene {
	s := newScene()
	s.noLaunches()
	s.loaded("a", "default", "large", 3500, 1000)
	s.spare("x", "medium")
	s.spare("y", "small")
	s.Pod("db-1", "y", 900, 4096)
	return s
}

// newSpot has a spot node a of 0.30, and that many cheaper spot types: s01, s02 and so on, in order of price.
func newSpot(cheaper int) *scene {
	s := newScene()
	s.Spot("large", 0.30)
	for i := range cheaper {
		s.Spot(s.Type(fmt.Sprintf("s%02d", i+1), 2, 8, 1).Name, 0.05+0.001*float64(i))
	}
	s.a, s.web = s.Node("a", "default", "large", "spot"), s.Pod("web-1", "a", 1000, 1024)
	return s
}

// newStatic has a static pool of two: a runs two pods, and b one. The unmanaged x has room for them.
func newStatic() *scene {
	s := newScene()
	s.pool.Replicas = lo.ToPtr(2)
	s.a = s.loaded("a", "default", "medium", 1500, 1500)
	s.Node("b", "default", "medium", "zone-b")
	s.web = s.Pod("web-1", "b", 3000, 1)
	s.spare("x", "large")
	return s
}

// loaded adds a node with one pod, named after it, for each of the CPU requests.
func (s *scene) loaded(name, pool, instanceType string, milliCPU ...int64) *scheduling.Node {
	for i, cpu := range milliCPU {
		s.Pod(fmt.Sprintf("%s-%d", name, i+1), name, cpu, 256)
	}
	return s.Node(name, pool, instanceType)
}

// spare adds an unmanaged node, which receives pods and never goes.
func (s *scene) spare(name, instanceType string, offering ...string) *scheduling.Node {
	return s.Node(name, "", instanceType, offering...)
}

// noLaunches leaves the pods only the nodes that exist.
func (s *scene) noLaunches() { s.pool.NotReady = true }

func (s *scene) require(key string, operator scheduling.Operator, values ...string) *scheduling.Requirement {
	s.pool.Template.Requirements = append(s.pool.Template.Requirements, requirement(key, operator, values...)...)
	return &s.pool.Template.Requirements[len(s.pool.Template.Requirements)-1]
}

func (s *scene) budgets(budgets ...nodepool.Budget) { s.pool.Disruption.Budgets = budgets }

func (s *scene) edit(change func(*consolidation.Cluster)) { s.edits = append(s.edits, change) }

// starting adds a NodeClaim that has been launched as the type, and has no node yet.
func (s *scene) starting(name, pool string, it *cloudprovider.InstanceType) *nodepool.NodeClaim {
	claim := &nodepool.NodeClaim{
		Name: name, ProviderID: "cloud://" + name, Created: s.Now, Capacity: it.Allocatable, Allocatable: it.Allocatable,
		Labels: map[string]string{
			nodepool.LabelNodePool: pool, nodepool.LabelCapacityType: "on-demand", scheduling.LabelInstanceType: it.Name, scheduling.LabelZone: "zone-a",
		},
	}
	s.edit(func(c *consolidation.Cluster) { c.NodeClaims = append(c.NodeClaims, *claim) })
	return claim
}

func (s *scene) running(commands ...consolidation.Command) {
	s.edit(func(c *consolidation.Cluster) { c.InFlight = append(c.InFlight, commands...) })
}

func (s *scene) cluster() consolidation.Cluster {
	cluster := s.Cluster()
	for _, change := range s.edits {
		change(&cluster)
	}
	return cluster
}

func (s *scene) planner(t *testing.T) *consolidation.Planner {
	t.Helper()
	planner, err := consolidation.NewPlanner(s.options)
	require.NoError(t, err)
	return planner
}

// plan also holds the plan to every invariant.
func (s *scene) plan(t *testing.T) consolidation.Plan {
	t.Helper()
	plan, err := s.planner(t).Plan(t.Context(), s.cluster())
	require.NoError(t, err)
	require.NoError(t, plantest.Verify(plantest.Case{Options: s.options, Cluster: s.cluster(), Plan: plan}), outline(plan))
	return plan
}

// command returns the plan's only one.
func (s *scene) command(t *testing.T) consolidation.Command {
	t.Helper()
	plan := s.plan(t)
	require.Len(t, plan.Commands, 1, outline(plan))
	return plan.Commands[0]
}

// replacement returns the plan's only one.
func (s *scene) replacement(t *testing.T) consolidation.Replacement {
	t.Helper()
	cmd := s.command(t)
	require.Len(t, cmd.Replacements, 1)
	return cmd.Replacements[0]
}

func (s *scene) simulate(t *testing.T) consolidation.Simulation {
	t.Helper()
	simulation, err := consolidation.Simulate(t.Context(), s.planner(t), s.cluster(), consolidation.SimulateOptions{MaxRounds: 100})
	require.NoError(t, err)
	require.True(t, simulation.Converged)
	return simulation
}

// outline writes a plan on one line: its commands, then the managed nodes that stay.
//
//	multi-node a b -> small/spot@batch; empty c; d: NotCheaper
func outline(plan consolidation.Plan) string {
	lines := lo.Map(plan.Commands, func(cmd consolidation.Command, _ int) string { return outlineCommand(cmd) })
	for _, kept := range plan.Kept {
		if kept.Code != consolidation.CodeUnmanaged {
			lines = append(lines, kept.Node+": "+string(kept.Code))
		}
	}
	return strings.Join(lines, "; ")
}

func outlineCommand(cmd consolidation.Command) string { return scenario.Outline(cmd) }

func asItIs(*scene) {}

func scaledTo(replicas int, given func(*scene)) func(*scene) {
	return func(s *scene) { s.pool.Replicas = &replicas; given(s) }
}

func requirement(key string, operator scheduling.Operator, values ...string) scheduling.Requirements {
	return scheduling.Requirements{{Key: key, Operator: operator, Values: values}}
}

func spreadOver(key, workload string) []scheduling.SpreadConstraint {
	return []scheduling.SpreadConstraint{{TopologyKey: key, MaxSkew: 1, Selector: &scheduling.Selector{MatchLabels: map[string]string{"app": workload}}}}
}

func noSchedule(key string) []scheduling.Taint {
	return []scheduling.Taint{{Key: key, Effect: scheduling.NoSchedule}}
}

func soldOut(it *cloudprovider.InstanceType) {
	for i := range it.Offerings {
		it.Offerings[i].Unavailable = true
	}
}

func reprice(it *cloudprovider.InstanceType, price float64) {
	for i := range it.Offerings {
		it.Offerings[i].Price = price
	}
}

func reserve(it *cloudprovider.InstanceType, remaining int) {
	it.Offerings = append(it.Offerings, cloudprovider.Offering{Zone: "zone-b", CapacityType: cloudprovider.Reserved, ReservationID: "r-1", Remaining: remaining})
}
