package driver_test

import (
	"context"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/consolidation/kube/driver"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// closed is the taint of a driver that is alone.
const closed = nodepool.TaintDisrupted

func tainting(verb execute.Verb, node *corev1.Node) execute.Action {
	a := onMachine(verb, node)
	a.Taint = scheduling.Taint{Key: closed, Effect: scheduling.NoSchedule}
	return a
}

func evicting(pod string, node *corev1.Node) execute.Action {
	return execute.Action{Verb: execute.Evict, Pod: "shop/" + pod, Node: node.Name, UID: string(node.UID)}
}

func (c *cluster) TestAnActionWhoseObjectIsGoneIsDone() {
	node := c.addMachine("a", nodepool.TaintDraining)
	c.addRunningPod("web", "a")
	c.addPod("next", behind(ourGate))
	d := c.beside(driver.Karpenter)
	c.observe(d)
	c.TearDownTest()

	for range 2 { // before and after the driver has seen them go
		for _, a := range []execute.Action{
			tainting(execute.Taint, node), tainting(execute.Undo, node), evicting("web", node), {Verb: execute.Steer, Pod: "shop/next", To: "b"},
			onMachine(execute.Delete, node), {Verb: execute.Delete, NodeClaim: "claim-a"}, onMachine(execute.Keep, node),
		} {
			c.NoError(d.Do(c.T().Context(), a), a.String())
		}
		c.observe(d)
	}
}

func (c *cluster) TestTaintAndUndoLeaveOtherTaints() {
	node := c.addNode("a", theirs)
	c.doTwice(driver.Config{}, tainting(execute.Taint, node))
	c.Equal([]string{theirs, closed}, c.taints("a"))
	c.doTwice(driver.Config{}, tainting(execute.Undo, node))
	c.Equal([]string{theirs}, c.taints("a"))
}

func (c *cluster) TestTaintKeepsOneThatCameSinceItsRead() {
	node := c.addNode("a")
	d := c.driver(driver.Config{REST: before(c.as(c.released), request(http.MethodPatch, nodes+"a"), func() {
		c.patch(nodes+"a", `{"spec": {"taints": [{"key": "`+theirs+`", "effect": "NoExecute"}]}}`)
	})})
	c.do(d, tainting(execute.Taint, node))
	c.Equal([]string{theirs, closed}, c.taints("a"))
}

func (c *cluster) TestANamesakeNodeIsLeftAlone() {
	old := c.addMachine("a")
	c.remove(nodes + "a")
	c.addNode("a", closed)
	c.annotate(nodes+"a", hold("another"))
	untouched := c.objects()

	soft, forced := tainting(execute.Taint, old), onMachine(execute.Delete, old)
	soft.Taint, forced.Force = scheduling.Taint{Key: execute.TaintAvoid, Effect: scheduling.PreferNoSchedule}, true
	for _, a := range []execute.Action{soft, tainting(execute.Undo, old), onMachine(execute.Keep, old), onMachine(execute.Delete, old), forced} {
		c.do(c.alone(), a)
		c.Require().Equal(untouched, c.objects(), a.String())
	}
}

func (c *cluster) addBudget(allowed int) {
	c.send(http.MethodPost, budgets, fields{"metadata": fields{"name": "all"}, "spec": fields{"minAvailable": 1, "selector": fields{}}}, nil)
	c.setStatus(budgets+"all", fields{"observedGeneration": 1, "disruptionsAllowed": allowed, "desiredHealthy": 1, "currentHealthy": 1 + allowed})
}

func (c *cluster) disruptionsAllowed() int32 {
	return get[policyv1.PodDisruptionBudget](c, budgets+"all").Status.DisruptionsAllowed
}

// promptly allows half of the ten seconds for which the API server, or client-go on its word, would try again.
func (c *cluster) promptly(d *driver.Driver, a execute.Action) {
	c.T().Helper()
	ctx, cancel := context.WithTimeout(c.T().Context(), 5*time.Second)
	defer cancel()
	c.Require().NoError(d.Do(ctx, a))
	c.Require().NoError(ctx.Err())
}

func (c *cluster) TestEvictEndsThePodGracefullyAndChargesItsBudgetOnce() {
	node := c.addNode("a", closed)
	c.addRunningPod("web", "a")
	c.addBudget(2)
	c.doTwice(driver.Config{}, evicting("web", node))
	c.Equal(int64(30), *c.pod("web").DeletionGracePeriodSeconds)
	c.Equal(int32(1), c.disruptionsAllowed())
}

func (c *cluster) TestEvictUnderAClosedBudgetReturnsAtOnce() {
	for name, status := range map[string]fields{
		"spent":           {"disruptionsAllowed": 0},
		"not yet counted": {"observedGeneration": 0}, // this answer has a Retry-After
	} {
		c.Run(name, func() {
			node, d := c.addNode("a", closed), c.alone()
			c.addRunningPod("web", "a")
			c.addBudget(1)
			c.setStatus(budgets+"all", status)
			c.observe(d)
			c.promptly(d, evicting("web", node))
			c.Equal([]string{"web"}, c.names(pods))
		})
	}
}

func (c *cluster) TestEvictLeavesANamesakeAlone() {
	for name, test := range map[string]struct {
		namesake func()
		observed bool
	}{
		"that is Pending":        {namesake: func() { c.addPod("db-0") }},
		"that runs":              {namesake: func() { c.addRunningPod("db-0", "a") }},
		"that is seen elsewhere": {namesake: func() { c.addRunningPod("db-0", "b") }, observed: true},
	} {
		c.Run(name, func() {
			node, d := c.addNode("a", closed), c.alone()
			c.addNode("b", closed)
			c.addRunningPod("db-0", "a")
			c.addBudget(1)
			c.observe(d)
			c.remove(pods + "db-0")
			test.namesake()
			if test.observed {
				c.observe(d)
			}
			c.promptly(d, evicting("db-0", node))
			c.Equal([]string{"db-0"}, c.names(pods))
			c.Equal(int32(1), c.disruptionsAllowed())
		})
	}
}

func (c *cluster) TestEvictSparesANamesakeThatComesAtTheLastMoment() {
	node := c.addNode("a", closed)
	c.addRunningPod("db-0", "a")
	d := c.driver(driver.Config{REST: before(c.as(c.released), request(http.MethodPost, pods+"db-0/eviction"), func() {
		c.remove(pods + "db-0")
		c.addRunningPod("db-0", "b")
	})})
	c.observe(d)
	c.do(d, evicting("db-0", node))
	c.Equal([]string{"db-0"}, c.names(pods))
}

func (c *cluster) TestDeleteStopsAnEmptiedMachine() {
	node := c.addMachine("a", closed)
	c.addMachine("b", closed)
	c.addRunningPod("elsewhere", "b")
	c.addPod("daemon", on("a"), ownedBy("DaemonSet", "logs"))
	c.addPod("called-a-daemon", on("a"), annotated(scheduling.AnnotationDaemonSetPod, "true"))
	c.addPod("static", on("a"), annotated(corev1.MirrorPodAnnotationKey, "hash"))
	for name, phase := range map[string]string{"done": "Succeeded", "crashed": "Failed"} {
		c.addPod(name, on("a"))
		c.setStatus(pods+name, fields{"phase": phase})
	}
	c.send(http.MethodPost, ownPods, newPod("dovetail-canary", on("a"), labelledAsCanary), nil)
	c.patch(claims+"claim-a", `{"metadata": {"finalizers": ["karpenter.sh/termination"]}}`)

	c.doTwice(driver.Config{}, onMachine(execute.Delete, node))
	c.Equal([]string{"claim-b"}, c.names(claims))
}

func (c *cluster) TestDeleteRefusesANodeInUseUnlessForced() {
	for name, test := range map[string]struct {
		since   func()
		refusal string
	}{
		"opened": {func() { c.patch(nodes+"a", `{"spec": {"taints": null}}`) }, "it is open to pods"},
		"only softly tainted": {func() {
			c.patch(nodes+"a", `{"spec": {"taints": [{"key": "`+closed+`", "effect": "PreferNoSchedule"}]}}`)
		}, "it is open to pods"},
		"a pod has come": {func() { c.addPod("late", on("a"), ownedBy("ReplicaSet", "web")) }, "it has pod shop/late"},
		"a pod is terminating": {func() {
			c.addRunningPod("slow", "a")
			c.send(http.MethodDelete, pods+"slow", nil, nil)
		}, "it has pod shop/slow"},
	} {
		c.Run(name, func() {
			a, d := onMachine(execute.Delete, c.addMachine("a", closed)), c.alone()
			c.observe(d)
			test.since()
			c.EqualError(d.Do(c.T().Context(), a), test.refusal)
			c.Equal([]string{"claim-a"}, c.names(claims))

			a.Force = true
			c.do(d, a)
			c.Empty(c.names(claims))
		})
	}
}

func (c *cluster) TestDeleteCallsOffALaunchUnlessItHasANode() {
	for name, test := range map[string]struct {
		status fields
		stays  bool
	}{
		"not launched":             {status: fields{}},
		"still booting":            {status: fields{"providerID": "cloud://other"}},
		"its node is gone":         {status: fields{"providerID": "cloud://other", "nodeName": "other"}},
		"joined, not yet recorded": {status: fields{"providerID": "cloud://a"}, stays: true},
		"registered":               {status: fields{"nodeName": "a"}, stays: true},
	} {
		c.Run(name, func() {
			c.addNode("a", closed)
			c.addClaim("new", test.status)
			c.doTwice(driver.Config{}, execute.Action{Verb: execute.Delete, NodeClaim: "new"})
			c.Equal(test.stays, len(c.names(claims)) == 1)
		})
	}
}

func (c *cluster) TestDeleteSparesALaunchThatGetsItsNodeAtTheLastMoment() {
	c.addClaim("new", fields{})
	d := c.driver(driver.Config{REST: before(c.as(c.released), request(http.MethodDelete, claims+"new"), func() {
		c.setStatus(claims+"new", fields{"nodeName": "a"})
	})})
	c.do(d, execute.Action{Verb: execute.Delete, NodeClaim: "new"})
	c.Equal([]string{"new"}, c.names(claims))
}

func (c *cluster) TestDeleteLeavesTheMachineToClusterAutoscaler() {
	a := onMachine(execute.Delete, c.addMachine("a", nodepool.TaintDrainingStatus))
	untouched := c.objects()
	c.do(c.beside(driver.ClusterAutoscaler), a)
	a.NodeClaim = ""
	c.do(c.beside(driver.ClusterAutoscaler), a)
	c.Equal(untouched, c.objects())
}
