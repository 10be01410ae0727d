package consolidation_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/plantest"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// loopController carries out plans, one stage of each command in each tick. The world
// changes between any two ticks, so a command is always stale by the time it is validated.
type loopController struct {
	*loopWorld
	t        *rapid.T
	options  consolidation.Options
	planner  *consolidation.Planner
	proposed []consolidation.Command
	progress map[string]*loopProgress // by command ID
	tally    map[string]int
}

type loopProgress struct {
	stage    int
	machines []scheduling.Node
}

const (
	stageOrder = iota
	stageBoot
	stageRevalidate
	stageDrain
)

func TestAControllerLoopStaysSafeAndGoesQuiet(t *testing.T) {
	tally := map[string]int{}
	run := func(t *rapid.T) {
		c := &loopController{loopWorld: newLoopWorld(t), t: t, progress: map[string]*loopProgress{}, tally: tally}
		c.options = consolidation.Options{
			SpotToSpot: true, MinSpotTypes: 1,
			Placement: rapid.SampledFrom([]consolidation.Placement{consolidation.PlacementScheduler, consolidation.PlacementExact}).Draw(t, "placement"),
		}
		c.planner = lo.Must(consolidation.NewPlanner(c.options))
		events := map[string]func(*rapid.T){
			"pods arrive":            c.podsArrive,
			"pods leave":             c.podsLeave,
			"spot is interrupted":    c.spotIsInterrupted,
			"a node drifts":          c.nodeDrifts,
			"a price changes":        c.priceChanges,
			"a pool is scaled":       c.poolIsScaled,
			"a launch fails":         func(*rapid.T) { c.giveUp("failed launches", stageBoot) },
			"a drain is abandoned":   func(*rapid.T) { c.giveUp("abandoned drains", stageDrain) },
			"the cluster catches up": func(*rapid.T) { c.reap(); c.schedule() },
			"pods are scheduled":     func(*rapid.T) { c.schedule() },
			"":                       func(*rapid.T) { c.tick() }, // after each of the others
		}
		for range 3 {
			t.Repeat(events)
		}
		c.runUntilQuiet()
	}

	rapid.Check(t, run)

	t.Log(tally)
	if testing.Short() {
		return // too few runs for everything to happen
	}
	assert.Greater(t, tally["ticks"], 2000)
	for _, event := range []string{"failed launches", "abandoned drains", "refusals", "static", "empty", "drift", "multi-node", "single-node"} {
		assert.Positive(t, tally[event], event)
	}
}

func (c *loopController) tick() {
	c.tally["ticks"]++
	c.Now = c.Now.Add(20 * time.Second)
	for _, cmd := range slices.Clone(c.InFlight) {
		c.advance(cmd)
	}
	for _, cmd := range c.proposed {
		c.start(cmd)
	}
	for _, pool := range c.NodePools {
		for resource, limit := range pool.Limits {
			require.LessOrEqual(c.t, c.usage(pool.Name, true)[resource], limit, "%s of pool %s", resource, pool.Name)
		}
	}
	plan, err := c.planner.Plan(c.t.Context(), c.Cluster)
	require.NoError(c.t, err)
	c.verify(plan, invariantsOfOnePlan())
	c.proposed = plan.Commands
}

func (c *loopController) verify(plan consolidation.Plan, invariants []plantest.Invariant) {
	if err := plantest.Verify(plantest.Case{Options: c.options, Cluster: c.Cluster, Plan: plan}, invariants...); err != nil {
		c.t.Fatalf("%v\n%s", err, c.describe(plan.Commands...))
	}
}

func (c *loopController) describe(commands ...consolidation.Command) string {
	var text strings.Builder
	for _, node := range c.Nodes {
		fmt.Fprintln(&text, node.Name, lo.Values(lo.PickByKeys(node.Labels, []string{nodepool.LabelNodePool, scheduling.LabelInstanceType, scheduling.LabelZone})),
			node.Taints, lo.Ternary(node.Deleting, "deleting", ""), lo.Map(c.podsOn(node.Name), func(p *scheduling.Pod, _ int) string { return p.Name }))
	}
	fmt.Fprintln(&text, "pending:", lo.Map(c.podsOn(""), func(p *scheduling.Pod, _ int) string { return p.Name }))
	fmt.Fprintf(&text, "running: %s\ncommands: %s", lo.Must(json.Marshal(c.InFlight)), lo.Must(json.Marshal(commands)))
	return text.String()
}

// accepted asks Validate, and checks that a yes leaves every pod a home and still saves money.
func (c *loopController) accepted(cmd consolidation.Command, validate func(context.Context, consolidation.Cluster, consolidation.Command) error) bool {
	if err := validate(c.t.Context(), c.Cluster, cmd); err != nil {
		require.ErrorAs(c.t, err, new(*consolidation.RefusalError))
		c.tally["refusals"]++
		c.t.Logf("refused %s: %v", outlineCommand(cmd), err)
		return false
	}
	if cmd.Method != consolidation.MethodStatic && !c.leavesEveryPodAHome(cmd) {
		c.t.Fatalf("a validated command takes away a pod's last home\n%s", c.describe(cmd))
	}
	return true
}

// leavesEveryPodAHome tries every way to place the command's pods on the nodes that stay and on its replacements.
func (c *loopController) leavesEveryPodAHome(cmd consolidation.Command) bool {
	nodes := lo.Reject(c.Nodes, func(n scheduling.Node, _ int) bool { return c.doomed(n.Name) || slices.Contains(cmd.Nodes, n.Name) })
	for _, r := range cmd.Replacements {
		if c.node(r.Name) == nil {
			nodes = append(nodes, c.machine(r.Name, r.NodePool, r.Cheapest))
		}
	}
	held := lo.Map(nodes, func(n scheduling.Node, _ int) []*scheduling.Pod { return c.podsOn(n.Name) })
	var place func(pods []*scheduling.Pod) bool
	place = func(pods []*scheduling.Pod) bool {
		if len(pods) == 0 {
			return true
		}
		for i := range nodes {
			if loopFits(pods[0], &nodes[i], held[i]) {
				held[i] = append(held[i], pods[0])
				if place(pods[1:]) {
					return true
				}
				held[i] = held[i][:len(held[i])-1]
			}
		}
		return false
	}
	pods := c.podsOn(cmd.Nodes...)
	slices.SortStableFunc(pods, func(a, b *scheduling.Pod) int {
		return cmp.Compare(b.Requests[scheduling.CPU], a.Requests[scheduling.CPU])
	})
	return place(pods)
}

func (c *loopController) start(cmd consolidation.Command) {
	if !c.accepted(cmd, c.planner.Validate) {
		return
	}
	c.verify(consolidation.Plan{Commands: []consolidation.Command{cmd}}, invariantsNamed("commands", "candidates", "pdbs", "budgets", "limits", "launches", "spot", "static"))
	if cmd.Reason == nodepool.ReasonUnderutilized && len(cmd.Replacements) > 0 {
		prices := c.NodePrices()
		require.Less(c.t, lo.SumBy(cmd.Replacements, c.dearestNow), lo.SumBy(cmd.Nodes, func(n string) float64 { return prices[n] }), "a validated command no longer saves")
	}
	c.t.Logf("started %s", outlineCommand(cmd))
	c.InFlight, c.progress[cmd.ID] = append(c.InFlight, cmd), &loopProgress{}
}

func (c *loopController) dearestNow(r consolidation.Replacement) (dearest float64) {
	for _, it := range c.Catalog.InstanceTypes {
		for _, o := range it.Offerings {
			if slices.Contains(r.InstanceTypes, it.Name) && slices.Contains(r.Zones, o.Zone) && slices.Contains(r.CapacityTypes, o.CapacityType) {
				dearest = max(dearest, o.Price)
			}
		}
	}
	return dearest
}

func (c *loopController) advance(cmd consolidation.Command) {
	progress := c.progress[cmd.ID]
	switch progress.stage {
	case stageOrder:
		c.setTaints(cmd, loopTaint)
		for _, r := range cmd.Replacements {
			// The cloud picks any launch that the command permits.
			launch := consolidation.Launch{
				InstanceType: r.InstanceTypes[c.serial%len(r.InstanceTypes)], Zone: r.Zones[c.serial%len(r.Zones)], CapacityType: r.CapacityTypes[0],
			}
			machine := c.machine(r.Name, r.NodePool, launch)
			c.order(machine)
			progress.machines = append(progress.machines, machine)
		}
	case stageBoot:
		for _, machine := range progress.machines {
			if c.claim(machine.Name) != nil { // a scale-down may have cancelled it
				c.boot(machine)
			}
		}
	case stageRevalidate:
		if len(cmd.Nodes) > 0 && !c.accepted(cmd, c.planner.ValidateDrain) {
			c.rollBack(cmd)
		}
	default:
		c.drain(cmd)
		return
	}
	progress.stage++
}

// drain evicts a few pods, and ends the command once none is left.
func (c *loopController) drain(cmd consolidation.Command) {
	pods := c.podsOn(cmd.Nodes...)
	for _, pod := range lo.Slice(pods, 0, 4) {
		move, _ := lo.Find(cmd.Moves, func(m consolidation.Move) bool { return m.Pod == pod.Key() })
		pod.NodeName = ""
		c.bind(pod, c.node(move.To))
	}
	if len(pods) == 0 {
		for _, target := range cmd.Targets {
			c.terminate(cmp.Or(target.Node, target.NodeClaim))
		}
		c.tally[string(cmd.Method)]++
		c.forget(cmd)
	}
}

func (c *loopController) giveUp(event string, stage int) {
	if cmd, ok := lo.Find(c.InFlight, func(cmd consolidation.Command) bool { return c.progress[cmd.ID].stage == stage }); ok {
		c.tally[event]++
		c.rollBack(cmd)
	}
}

func (c *loopController) rollBack(cmd consolidation.Command) {
	c.setTaints(cmd)
	for _, r := range cmd.Replacements {
		c.terminate(r.Name)
	}
	c.forget(cmd)
}

func (c *loopController) setTaints(cmd consolidation.Command, taints ...scheduling.Taint) {
	for _, name := range cmd.Nodes {
		if node := c.node(name); node != nil {
			node.Taints = taints
		}
	}
}

func (c *loopController) forget(cmd consolidation.Command) {
	c.InFlight = lo.Reject(c.InFlight, func(other consolidation.Command, _ int) bool { return other.ID == cmd.ID })
}

// runUntilQuiet lets the controller go on in a world where nothing else happens.
func (c *loopController) runUntilQuiet() {
	const patience, silence = 300, 5 // ticks; the silence outlasts consolidateAfter
	for ticks, quiet := 0, 0; quiet < silence; ticks++ {
		if ticks == patience {
			c.t.Fatalf("the loop does not go quiet\n%s", c.describe(c.proposed...))
		}
		c.reap()
		c.schedule()
		c.tick()
		quiet = lo.Ternary(len(c.proposed)+len(c.InFlight) == 0, quiet+1, 0)
	}
	static := c.pool(loopStaticPool)
	require.Equal(c.t, *static.Replicas, static.Scale(c.Nodes, c.NodeClaims).Ready, "nodes of the static pool\n%s", c.describe())
}
