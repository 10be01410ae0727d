package driver_test

import (
	"context"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/consolidation/kube/driver"
	"github.com/dovetail/dovetail/nodepool"
)

const canary = ownPods + "dovetail-canary"

// readyForACanary returns a driver that serves the webhook, and has seen two nodes. "busy" has a pod.
func (c *cluster) readyForACanary() *driver.Driver {
	c.addPool("general", nodepool.WhenEmpty, nil)
	c.addMachine("bare")
	c.addMachine("busy")
	c.addRunningPod("web", "busy")
	d := c.steering()
	c.serve(d)
	c.Require().Equal(execute.SteerNone, c.observe(d).Steering, "nothing is known yet")
	return d
}

// checkSteering hands the canary to schedule once its gate is off, and returns the verdict.
func (c *cluster) checkSteering(ctx context.Context, d *driver.Driver, schedule func(*corev1.Pod)) error {
	verdict := make(chan error, 1)
	go func() { verdict <- d.CheckSteering(ctx) }()
	for {
		select {
		case err := <-verdict:
			c.Require().FailNow("no canary came", "%v", err)
		case <-time.After(poll):
		}
		var pod corev1.Pod
		if c.Admin.Do(ctx, http.MethodGet, canary, nil, &pod) == nil && pod.Spec.NodeName == "" && len(gates(&pod)) == 0 {
			schedule(&pod)
			return <-verdict
		}
	}
}

func (c *cluster) bind(node string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		c.send(http.MethodPost, canary+"/binding", fields{"metadata": fields{"name": pod.Name}, "target": fields{"name": node}}, nil)
	}
}

func (c *cluster) noCanaryIsLeft() {
	c.T().Helper()
	c.Empty(get[corev1.PodList](c, ownPods).Items)
}

func (c *cluster) TestSteeringWorksOnceTheCanaryFollowsItsNominationAndWhileTheWebhookAnswers() {
	d := c.readyForACanary()
	c.send(http.MethodPost, ownPods, newPod("dovetail-canary", behind(ourGate)), nil) // of a process that was killed
	c.Require().NoError(c.checkSteering(c.T().Context(), d, func(pod *corev1.Pod) {
		c.Equal("busy", pod.Status.NominatedNodeName)
		c.Equal([]string{"bare"}, pod.Spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution[0].Preference.MatchFields[0].Values)
		c.bind("busy")(pod)
	}))
	c.noCanaryIsLeft()
	c.Equal(execute.SteerPods, c.observe(d).Steering)

	c.webhook.Store(nil)
	c.EqualError(d.CheckSteering(c.T().Context()), "the webhook did not gate the canary")
	c.Equal(execute.SteerNone, c.observe(d).Steering)

	c.serve(d)
	c.NoError(d.CheckSteering(c.T().Context()), "a second canary would get no node")
	c.Equal(execute.SteerPods, c.observe(d).Steering)
}

func (c *cluster) TestSteeringFailsWithoutTheWebhook() {
	d := c.readyForACanary()
	c.webhook.Store(nil)
	c.EqualError(d.CheckSteering(c.T().Context()), "the webhook did not gate the canary")
	c.noCanaryIsLeft()
	c.Equal(execute.SteerNone, c.observe(d).Steering)
}

func (c *cluster) TestSteeringFailsIfTheCanaryLandsElsewhere() {
	const failure = "the canary was nominated to busy, and landed on bare"
	d := c.readyForACanary()
	c.EqualError(c.checkSteering(c.T().Context(), d, c.bind("bare")), failure)
	c.noCanaryIsLeft()
	c.EqualError(d.CheckSteering(c.T().Context()), failure, "the verdict holds for a while")
	c.Equal(execute.SteerNone, c.observe(d).Steering)
}

func (c *cluster) TestACheckThatIsCutShortLeavesNoCanaryAndNoVerdict() {
	d := c.readyForACanary()
	ctx, cancel := context.WithCancel(c.T().Context())
	defer cancel()
	c.ErrorIs(c.checkSteering(ctx, d, func(*corev1.Pod) { cancel() }), context.Canceled)
	c.noCanaryIsLeft()
	c.Equal(execute.SteerNone, c.observe(d).Steering)
	c.NoError(c.checkSteering(c.T().Context(), d, c.bind("busy")))
}

func (c *cluster) TestTheCanaryNeedsTwoNodesThatItMayUse() {
	c.addPool("general", nodepool.WhenEmpty, nil)
	c.addPool("theirs", nodepool.WhenEmpty, nil)
	c.addMachine("good")
	for _, pool := range []string{"theirs", "unknown"} {
		c.addMachine(pool)
		c.patch(nodes+pool, `{"metadata": {"labels": {"karpenter.sh/nodepool": "`+pool+`"}}}`)
	}
	for name, status := range map[string]fields{
		"down":      {"conditions": []fields{{"type": "Ready", "status": "Unknown"}}},
		"no-cpu":    {"allocatable": fields{"cpu": "0"}},
		"no-memory": {"allocatable": fields{"memory": "1Mi"}},
		"no-slot":   {"allocatable": fields{"pods": "1"}},
	} {
		c.addMachine(name)
		c.setStatus(nodes+name, status)
	}
	c.addRunningPod("web", "no-slot")

	d := c.driver(driver.Config{Steering: execute.SteerPods, Pools: []string{"general"}})
	c.serve(d)
	c.observe(d)
	c.ErrorContains(d.CheckSteering(c.T().Context()), "the canary needs two nodes")
	c.Equal(execute.SteerNone, c.observe(d).Steering)
}

func (c *cluster) TestInMidDrainTheCanaryMakesDoWithAClosedNode() {
	c.addPool("general", nodepool.WhenEmpty, nil)
	c.addMachine("draining", closed)
	c.addRunningPod("web", "draining")
	c.addMachine("new")
	d := c.steering()
	c.serve(d)
	c.observe(d)

	ctx, cancel := context.WithCancel(c.T().Context())
	c.Error(c.checkSteering(ctx, d, func(pod *corev1.Pod) {
		c.Equal("new", pod.Status.NominatedNodeName)
		cancel()
	}))
}
