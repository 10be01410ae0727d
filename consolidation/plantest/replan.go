package plantest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
)

// reruns is how often a cluster is planned again. A plug-in that tosses a coin can repeat itself once by luck.
const reruns = 3

func planWith(options consolidation.Options, cluster consolidation.Cluster) (consolidation.Plan, error) {
	planner, err := consolidation.NewPlanner(options)
	if err != nil {
		return consolidation.Plan{}, err
	}
	return planner.Plan(context.Background(), cluster)
}

func checkInputUnchanged(c Case) error {
	var writer atomic.Pointer[string]
	options := c.Options
	options.Constraints = lo.MapValues(options.Constraints, func(inner consolidation.Constraint, name string) consolidation.Constraint {
		podKeys, nodeKeys := inner.Reads()
		return consolidation.ConstraintFunc{PodLabels: podKeys, NodeLabels: nodeKeys, Func: func(pod, node map[string]string) consolidation.Verdict {
			podCopy, nodeCopy := lo.Assign(pod), lo.Assign(node)
			verdict := inner.Permits(podCopy, nodeCopy)
			if !maps.Equal(pod, podCopy) || !maps.Equal(node, nodeCopy) {
				writer.Store(&name)
			}
			return verdict
		}}
	})
	input := clone(c.Cluster)
	if _, err := planWith(options, input); err != nil {
		return err
	}
	if name := writer.Load(); name != nil {
		return fmt.Errorf("constraint %s wrote to the labels that it was shown", *name)
	}
	if !reflect.DeepEqual(input, c.Cluster) {
		return errors.New("planning changed the cluster")
	}
	return nil
}

func checkDeterminism(c Case) error {
	if c.Plan.Incomplete {
		return nil
	}
	want, err := outcome(c.Plan)
	if err != nil {
		return err
	}
	for run := range uint64(reruns) {
		input, how := clone(c.Cluster), "the same cluster"
		if run > 0 {
			shuffle(&input, rand.New(rand.NewPCG(run, 0)))
			how += " in another order"
		}
		plan, err := planWith(c.Options, input)
		if err != nil {
			return err
		}
		if got, err := outcome(plan); err != nil || got != want {
			return cmp.Or(err, fmt.Errorf("%s gives another plan:\n first: %s\nsecond: %s", how, want, got))
		}
	}
	return nil
}

// outcome returns the plan's JSON without the timing.
func outcome(plan consolidation.Plan) (string, error) {
	plan.PlanSeconds = 0
	text, err := json.Marshal(plan)
	return string(text), err
}

func shuffle(c *consolidation.Cluster, random *rand.Rand) {
	lists := []any{
		c.Nodes, c.Pods, c.DaemonSets, c.PodDisruptionBudgets, c.Namespaces, c.Services,
		c.CapacityBuffers, c.NodePools, c.NodeClaims, c.NodeClasses, c.Catalog.InstanceTypes, c.Catalog.Commitments,
		c.Overlays, c.InFlight,
	}
	for _, it := range c.Catalog.InstanceTypes {
		lists = append(lists, it.Offerings)
	}
	for _, list := range lists {
		random.Shuffle(reflect.ValueOf(list).Len(), reflect.Swapper(list))
	}
}

func checkValidate(c Case) error {
	planner, err := consolidation.NewPlanner(c.Options)
	if err != nil {
		return err
	}
	err = eachCommand(func(_ *clusterView, cmd *command) error {
		if err := planner.Validate(context.Background(), c.Cluster, *cmd.Command); err != nil {
			return fmt.Errorf("it is refused by itself: %w", err)
		}
		busy := c.Cluster
		busy.InFlight = slices.Concat(busy.InFlight, cmd.others())
		if err := planner.Validate(context.Background(), busy, *cmd.Command); err != nil {
			return fmt.Errorf("it is refused with the others in flight: %w", err)
		}
		return nil
	})(c)
	commands := slices.Clone(c.Plan.Commands)
	for run := uint64(0); err == nil && len(commands) > 1 && run < reruns; run++ {
		var refusals []*consolidation.RefusalError
		refusals, err = planner.ValidateAll(context.Background(), c.Cluster, commands)
		if refusal, i, refused := lo.FindIndexOf(refusals, lo.IsNotEmpty); refused {
			return fmt.Errorf("command %s is refused after %v: %w", commands[i].ID, idsOf(commands[:i]), refusal)
		}
		rand.New(rand.NewPCG(run, 0)).Shuffle(len(commands), reflect.Swapper(commands))
	}
	return err
}

func checkConvergence(c Case) error {
	planner, err := consolidation.NewPlanner(c.Options)
	if err != nil {
		return err
	}
	rounds := maxRounds(&c.Cluster)
	simulation, err := consolidation.Simulate(context.Background(), planner, clone(c.Cluster), consolidation.SimulateOptions{MaxRounds: rounds})
	if err != nil {
		return err
	}
	if !simulation.Converged {
		return fmt.Errorf("it is still planning after %d rounds", rounds)
	}
	if simulation.LowerBound > simulation.CostAfter+tolerance {
		return fmt.Errorf("it ends at %g, below its lower bound of %g", simulation.CostAfter, simulation.LowerBound)
	}
	before := viewOf(&c.Cluster)
	cost, draining := simulation.CostBefore, find(c.Cluster.Nodes, before.leaving) != nil // the pods of such a node may need a dearer one
	// A command's saving counts on the nodes that are coming, which use up commitments but are not on the bill yet.
	coming := len(c.Cluster.InFlight) > 0 || len(c.Cluster.Catalog.Commitments) > 0 &&
		find(c.Cluster.NodePools, func(p *nodepool.NodePool) bool { return len(before.startingClaims(p)) > 0 }) != nil
	for i, round := range simulation.Rounds {
		forced := find(round.Commands, func(cmd *consolidation.Command) bool { return !consolidates(cmd.Method) }) != nil
		if !forced && !draining && !coming && round.CostAfter > cost+tolerance {
			return fmt.Errorf("round %d raises the cost from %g to %g", i+1, cost, round.CostAfter)
		}
		cost = round.CostAfter
	}
	if !slices.Equal(expectations(before), expectations(viewOf(&simulation.Final))) {
		return nil // a simulation keeps what it learnt from the nodes that it removed
	}
	if c.Options.EvictionCap > 0 {
		return nil // the next plan has the whole cap again
	}
	for range reruns {
		plan, err := planner.Plan(context.Background(), simulation.Final)
		if err != nil {
			return err
		}
		if len(plan.Commands) > 0 {
			return fmt.Errorf("after a plan with nothing to do, the next removes %v", plan.Commands[0].Nodes)
		}
	}
	return nil
}
