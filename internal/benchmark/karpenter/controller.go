package karpenter

import (
	"context"
	"fmt"
	"time"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/controllers/disruption"
	"sigs.k8s.io/karpenter/pkg/controllers/provisioning"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/events"

	"github.com/dovetail/dovetail/consolidation"
)

// controller is the deciding half of Karpenter's provisioner and disruption controller, synced to one state of a cluster.
type controller struct {
	clock       clock.Clock
	cache       *cache
	provider    *provider
	state       *state.Cluster
	provisioner *provisioning.Provisioner
	queue       *disruption.Queue
	methods     []method
}

type method struct {
	disruption.Method
	name    consolidation.Method
	timeout time.Duration // zero: none
}

// decision is the outcome of one pass.
type decision struct {
	method   consolidation.Method
	commands []disruption.Command
	timedOut bool
}

func newController(ctx context.Context, cluster consolidation.Cluster, provider *provider) (*controller, error) {
	clock := &shiftedClock{origin: cluster.Now, started: time.Now()}
	objects, err := objectsOf(cluster, clock)
	if err != nil {
		return nil, err
	}
	c := &controller{clock: clock, cache: newCache(objects), provider: provider}
	c.state = state.NewCluster(clock, c.cache, provider)
	if err := c.sync(ctx, objects); err != nil {
		return nil, err
	}
	c.provisioner = provisioning.NewProvisioner(c.cache, noEvents{}, provider, c.state, clock, nil, nil)
	c.queue = disruption.NewQueue(c.cache, noEvents{}, c.state, clock, c.provisioner)
	shared := disruption.MakeConsolidation(clock, c.state, c.cache, c.provisioner, provider, noEvents{}, c.queue)
	trusting := disruption.WithValidator(noValidation{})
	c.methods = []method{
		{disruption.NewEmptiness(shared, trusting), consolidation.MethodEmpty, 0},
		{disruption.NewMultiNodeConsolidation(shared, trusting), consolidation.MethodMultiNode, disruption.MultiNodeConsolidationTimeoutDuration},
		{disruption.NewSingleNodeConsolidation(shared, trusting), consolidation.MethodSingleNode, disruption.SingleNodeConsolidationTimeoutDuration},
	}
	clock.started = time.Now() // loading takes none of the cluster's time
	return c, nil
}

// sync does the work of Karpenter's informer controllers.
func (c *controller) sync(ctx context.Context, objects []client.Object) error {
	// A pod is counted against its node, so nodes come first.
	for _, claim := range ofType[*v1.NodeClaim](objects) {
		c.state.UpdateNodeClaim(claim)
	}
	for _, node := range ofType[*corev1.Node](objects) {
		if err := c.state.UpdateNode(ctx, node); err != nil {
			return fmt.Errorf("node %s: %w", node.Name, err)
		}
	}
	for _, pod := range ofType[*corev1.Pod](objects) {
		// Not found is a pod whose node is gone.
		if err := c.state.UpdatePod(ctx, pod); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("pod %s/%s: %w", pod.Namespace, pod.Name, err)
		}
	}
	for _, set := range ofType[*appsv1.DaemonSet](objects) {
		if err := c.state.UpdateDaemonSet(ctx, set); err != nil {
			return fmt.Errorf("DaemonSet %s/%s: %w", set.Namespace, set.Name, err)
		}
	}
	return nil
}

// decide tries the methods in Karpenter's order, until one has a command.
func (c *controller) decide(ctx context.Context) (decision, error) {
	var d decision
	for _, m := range c.methods {
		start := time.Now()
		commands, err := c.try(ctx, m)
		if err != nil {
			return d, fmt.Errorf("%s consolidation: %w", m.name, err)
		}
		d.method, d.commands = m.name, commands
		d.timedOut = d.timedOut || m.timeout > 0 && time.Since(start) >= m.timeout
		if len(commands) > 0 || ctx.Err() != nil {
			break
		}
	}
	return d, nil
}

func (c *controller) try(ctx context.Context, m method) ([]disruption.Command, error) {
	candidates, totals, err := disruption.GetCandidatesWithTotals(ctx, c.state, c.cache, noEvents{}, c.clock, c.provider, m.ShouldDisrupt, m.Class(), c.queue, nil)
	if err != nil || len(candidates) == 0 {
		return nil, err
	}
	if balanced, ok := m.Method.(disruption.NodePoolTotalsSetter); ok {
		balanced.SetNodePoolTotals(totals)
	}
	budgets, err := disruption.BuildDisruptionBudgetMapping(ctx, c.state, c.clock, c.cache, c.provider, noEvents{}, m.Reason())
	if err != nil {
		return nil, err
	}
	commands, err := m.ComputeCommands(ctx, budgets, candidates...)
	return lo.Filter(commands, func(cmd disruption.Command, _ int) bool { return cmd.Decision() != disruption.NoOpDecision }), err
}

// shiftedClock starts at the cluster's time, for budgets, and runs at real speed, for Karpenter's timeouts.
type shiftedClock struct {
	clock.RealClock
	origin, started time.Time
}

func (c *shiftedClock) Now() time.Time                  { return c.origin.Add(time.Since(c.started)) }
func (c *shiftedClock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }

type noEvents struct{}

func (noEvents) Publish(...events.Event) {}

// noValidation spares Karpenter its 15-second wait and second simulation: nothing changes here in between.
type noValidation struct{}

func (noValidation) Validate(_ context.Context, cmd disruption.Command, _ time.Duration) (disruption.Command, error) {
	return cmd, nil
}
