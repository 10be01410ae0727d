package karpenter

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/backtest"
	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

var disrupted = scheduling.Taint{Key: nodepool.TaintDisrupted, Effect: scheduling.NoSchedule}

// Backtest is [backtest.Run] with Karpenter's provisioner and consolidation as the autoscaler. Warnings
// gains the errors that Karpenter logged. What [Simulate] says of the spot-to-spot gate and of overlapping calls holds here too.
func Backtest(ctx context.Context, cluster consolidation.Cluster, load backtest.Load, spotToSpot bool) (backtest.Result, error) {
	ctx, logged, err := configured(ctx, cluster, spotToSpot)
	if err != nil {
		return backtest.Result{}, err
	}
	result, err := backtest.Run(ctx, cluster, load, backtest.Options{Autoscaler: new(autoscaler).turn})
	result.Warnings = lo.Union(result.Warnings, logged.lines)
	return result, err
}

// autoscaler stands in for Karpenter's controllers that act. It starts one command in a tick, as a real
// one waits 15 seconds to validate each, and it looks again whenever a node has come or gone.
type autoscaler struct {
	provider *provider
	priced   *cloudprovider.InstanceType // the first of the catalog that the provider is of
	// queue has the commands that wait for their replacements.
	queue  []consolidation.Command
	passes int
	// found means that the last pass did something. ready and all are the nodes that it saw.
	found      bool
	ready, all int
}

func (a *autoscaler) turn(ctx context.Context, fleet execute.Driver, due bool) (busy bool, err error) {
	_, seen, err := fleet.Observe(ctx)
	if err != nil {
		return false, err
	}
	var actions []execute.Action
	nodes := seen.Cluster.Nodes
	ready := lo.CountBy(nodes, func(n scheduling.Node) bool { return !n.NotReady && !nodepool.Leaving(&n) })
	if due || a.found || ready != a.ready || len(nodes) != a.all {
		actions, err = a.pass(ctx, seen.Cluster)
		a.found, a.ready, a.all = len(actions) > 0, ready, len(nodes)
	}
	for _, action := range append(actions, a.advanceQueue(nodes, actions)...) {
		err = errors.Join(err, fleet.Do(ctx, action))
	}
	return a.found || ready < len(nodes), err
}

// pass provisions, or if no pod needs that looks for a command.
func (a *autoscaler) pass(ctx context.Context, cluster consolidation.Cluster) (actions []execute.Action, err error) {
	if first := lo.FirstOrEmpty(lo.ToSlicePtr(cluster.Catalog.InstanceTypes)); a.provider == nil || first != a.priced {
		a.provider, a.priced = newProvider(cluster), first
	}
	c, err := newController(ctx, cluster, a.provider)
	if err != nil {
		return nil, err
	}
	for _, n := range cluster.Nodes {
		if node := new(corev1.Node); nodepool.Leaving(&n) && c.cache.Get(ctx, client.ObjectKey{Name: n.Name}, node) == nil {
			c.state.MarkForDeletion(node.Spec.ProviderID)
		}
	}
	a.passes++
	needed, err := c.provisioner.Schedule(ctx)
	if err != nil {
		return nil, fmt.Errorf("provisioning: %w", err)
	}
	for i, claim := range needed.NewNodeClaims {
		r, err := replacementOf(claim, fmt.Sprintf("karpenter-%d-p%d", a.passes, i))
		if err != nil {
			return nil, err
		}
		actions = append(actions, execute.Action{Verb: execute.Launch, Replacement: &r})
	}
	if len(actions) > 0 { // its disruption controller waits until new claims are launched
		return actions, nil
	}
	decided, err := c.decide(ctx)
	if err != nil {
		return nil, err
	}
	commands, err := commandsOf(decided, a.passes)
	a.queue = append(a.queue, commands...)
	for _, command := range commands {
		actions = append(actions, onNodes(execute.Taint, command)...)
		for _, r := range command.Replacements {
			actions = append(actions, execute.Action{Verb: execute.Launch, Replacement: &r})
		}
	}
	return actions, err
}

// advanceQueue deletes the nodes whose replacements are ready, and opens those again that have lost one.
func (a *autoscaler) advanceQueue(nodes []scheduling.Node, justAsked []execute.Action) (actions []execute.Action) {
	ready := lo.SliceToMap(nodes, func(n scheduling.Node) (string, bool) { return n.Name, !n.NotReady })
	for _, action := range justAsked {
		if action.Verb == execute.Launch {
			ready[action.Replacement.Name] = false
		}
	}
	a.queue = slices.DeleteFunc(a.queue, func(c consolidation.Command) bool {
		switch {
		case lo.SomeBy(c.Replacements, func(r consolidation.Replacement) bool { return !lo.HasKey(ready, r.Name) }):
			actions = append(actions, onNodes(execute.Undo, c)...)
		case lo.EveryBy(c.Replacements, func(r consolidation.Replacement) bool { return ready[r.Name] }):
			actions = append(actions, onNodes(execute.Delete, c)...)
		default:
			return false
		}
		return true
	})
	return actions
}

func onNodes(verb execute.Verb, c consolidation.Command) []execute.Action {
	return lo.Map(c.Nodes, func(node string, _ int) execute.Action {
		return execute.Action{Verb: verb, Node: node, Taint: disrupted}
	})
}
