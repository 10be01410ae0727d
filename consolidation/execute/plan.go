package execute

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// Plan is Planner.Plan for what this executor can carry out. It knows of the running commands, plans around
// what failed lately and the pools that are off limits, and is exact only if the fleet can steer. A pool is consolidated
// in rounds: the next waits until the last one's nodes have gone, or for ten minutes.
func (e *Executor) Plan(ctx context.Context, record Record, seen Observation) (consolidation.Plan, error) {
	bound := record.memory.clone()
	v, m := newView(seen), &bound
	(&step{view: v, memory: m}).bindReplacements() // else a node that has just come would look like one to remove
	exact := e.options.Planner.Placement == consolidation.PlacementExact && seen.Steering != SteerNone
	cluster, resting := informed(v, m, &e.options, exact), m.resting(v.now, &e.options)
	cluster.NodePools = lo.Map(cluster.NodePools, func(p nodepool.NodePool, _ int) nodepool.NodePool {
		if slices.Contains(seen.OffLimits, p.Name) {
			p.NotReady, p.Disruption.Budgets = true, []nodepool.Budget{{Nodes: "0"}}
		}
		return p
	})
	for i := range cluster.Nodes {
		if n := &cluster.Nodes[i]; resting[n.Name] != "" {
			n.Annotations = lo.Assign(n.Annotations, map[string]string{nodepool.AnnotationDoNotDisrupt: "true"})
		}
	}
	plan, err := e.planner(exact).Plan(ctx, cluster)
	if err == nil && e.options.Audit != nil {
		err = e.options.Audit(e.options.planning(exact), cluster, plan)
	}
	if err != nil {
		return consolidation.Plan{}, err
	}

	offLimits := func(node string) string { return v.offLimits(v.nodes[node].Labels[nodepool.LabelNodePool]) }
	plan.ScaleInOrder = slices.DeleteFunc(plan.ScaleInOrder, func(node string) bool { return offLimits(node) != "" })
	for i, kept := range plan.Kept {
		if why := offLimits(kept.Node); why != "" {
			plan.Kept[i] = consolidation.Kept{Node: kept.Node, Code: consolidation.CodeUnmanaged, Message: why}
		} else if why := resting[kept.Node]; why != "" {
			plan.Kept[i] = consolidation.Kept{Node: kept.Node, Code: consolidation.CodeDeferred, Message: why}
		}
	}
	// Another autoscaler's commands are planned, and only then dropped, so that they keep their share of the budgets.
	busy := midRound(v, m)
	plan.Commands = slices.DeleteFunc(plan.Commands, func(c consolidation.Command) bool {
		code, why := consolidation.CodeUnmanaged, v.notOurs(c)
		if t, waits := lo.Find(c.Targets, func(t consolidation.Target) bool { return busy[t.NodePool] }); why == "" && waits && c.Reason == nodepool.ReasonUnderutilized {
			code, why = consolidation.CodeDeferred, "it waits for the nodes that are leaving NodePool "+t.NodePool+", so that the next plan has the whole budget"
		}
		for _, node := range lo.Ternary(why == "", nil, c.Nodes) {
			plan.Kept = append(plan.Kept, consolidation.Kept{Node: node, Code: code, Message: why})
		}
		return why != ""
	})
	slices.SortFunc(plan.Kept, func(a, b consolidation.Kept) int { return strings.Compare(a.Node, b.Node) })
	return plan, nil
}

// roundPatience is how long a slow command may hold up its pool's next round.
const roundPatience = 10 * time.Minute

// midRound returns the pools that are still losing nodes to recent commands. What
// a budget has left then would go to small commands, which spoil the room for large ones.
func midRound(v *view, m *memory) map[string]bool {
	pools := map[string]bool{}
	for _, j := range m.Jobs {
		for _, t := range j.Command.Targets {
			if (j.advancing() || j.Phase == Done) && v.since(j.Started) < roundPatience && v.target(t).exists() {
				pools[t.NodePool] = true
			}
		}
	}
	return pools
}

func (v *view) offLimits(pool string) string {
	return lo.Ternary(slices.Contains(v.OffLimits, pool), "NodePool "+pool+" is not left to Dovetail", "")
}

// notOurs says why the command is not for this executor to carry out, or is empty.
func (v *view) notOurs(c consolidation.Command) string {
	if v.Shared && (c.Method == consolidation.MethodDrift || c.Method == consolidation.MethodStatic || provides(c)) {
		return "drift, static pools and pending pods are left to the other autoscaler"
	}
	return lo.CoalesceOrEmpty(slices.Concat(
		lo.Map(c.Targets, func(t consolidation.Target, _ int) string { return v.offLimits(t.NodePool) }),
		lo.Map(c.Replacements, func(r consolidation.Replacement, _ int) string { return v.offLimits(r.NodePool) }),
	)...)
}

// informed returns the cluster as the planner must see it, with what only the record knows.
func informed(v *view, m *memory, o *Options, exact bool) consolidation.Cluster {
	c := v.Cluster
	c.InFlight, c.Nodes = slices.Clone(c.InFlight), slices.Clone(c.Nodes)
	for _, j := range m.Jobs {
		if j.running() {
			c.InFlight = append(c.InFlight, j.inFlight())
		}
		// Offerings rest longer than nodes, so that the next attempt tries others.
		if j.Strikes > 0 && v.since(j.Since) < 2*o.backoff(j.Strikes) {
			c.Catalog = withoutFailedLaunches(c.Catalog, j)
		}
	}
	// A steered pod pays the soft taints no heed, and the first command to start brings others.
	for i, moot := 0, exact || !m.busy(); moot && i < len(c.Nodes); i++ {
		if n := &c.Nodes[i]; hasTaint(n, avoidTaint) {
			n.Taints = lo.Without(n.Taints, avoidTaint)
		}
	}
	c.Pods = withGatesLifted(v, m)
	return c
}

// inFlight keeps the planner from guessing which node a group has made for a replacement: bindReplacements knows better.
func (j *job) inFlight() consolidation.Command {
	c := j.Command
	c.Replacements = lo.Map(c.Replacements, func(r consolidation.Replacement, _ int) consolidation.Replacement {
		if !r.After.IsZero() {
			r.Node = lo.CoalesceOrEmpty(r.Node, r.Name)
		}
		return r
	})
	return c
}

// withGatesLifted lets the pods that the driver holds back keep the room that they are about to take.
func withGatesLifted(v *view, m *memory) []scheduling.Pod {
	if len(v.Gated) == 0 {
		return v.Cluster.Pods
	}
	destinations := lo.SliceToMap(v.Gated, func(key string) (string, string) { return key, "" })
	for _, w := range m.Waves {
		maps.Copy(destinations, lo.SliceToMap(w.Flights, func(f flight) (string, string) { return f.Successor, f.To }))
	}
	pods := slices.Clone(v.Cluster.Pods)
	for i := range pods {
		if p := &pods[i]; p.Gated && lo.HasKey(destinations, p.Key()) {
			p.Gated, p.NominatedNodeName = false, destinations[p.Key()]
		}
	}
	return pods
}

// withoutFailedLaunches marks as unavailable, for their pool, the offerings that the failed launches chose from.
func withoutFailedLaunches(catalog cloudprovider.Catalog, j *job) cloudprovider.Catalog {
	for _, r := range j.Command.Replacements {
		if !slices.Contains(j.FailedLaunches, r.Name) {
			continue
		}
		types := slices.Clone(catalog.For(r.NodePool))
		for i := range types {
			if slices.Contains(r.InstanceTypes, types[i].Name) {
				types[i].Offerings = lo.Map(types[i].Offerings, func(o cloudprovider.Offering, _ int) cloudprovider.Offering {
					capacityType := lo.CoalesceOrEmpty(o.CapacityType, cloudprovider.OnDemand)
					o.Unavailable = o.Unavailable || slices.Contains(r.Zones, o.Zone) && slices.Contains(r.CapacityTypes, capacityType)
					return o
				})
			}
		}
		catalog.ByPool = lo.Assign(catalog.ByPool, map[string][]cloudprovider.InstanceType{r.NodePool: types})
	}
	return catalog
}

// forValidation is informed, with those PodDisruptionBudgets open that the executor's own evictions have closed.
// One command's drain is no reason to drop another of the same plan, which will wait its turn.
func forValidation(v *view, m *memory, o *Options, exact bool) consolidation.Cluster {
	c, locked := informed(v, m, o, exact), m.locks()
	c.PodDisruptionBudgets = lo.Map(c.PodDisruptionBudgets, func(b scheduling.PodDisruptionBudget, _ int) scheduling.PodDisruptionBudget {
		if locked[budgetLock(&b)] {
			status := lo.FromPtr(b.Status)
			status.DisruptionsAllowed, status.Stale = max(status.DisruptionsAllowed, 1), false
			b.Status = &status
		}
		return b
	})
	return c
}
