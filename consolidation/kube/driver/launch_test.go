package driver_test

import (
	"net/http"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/consolidation/kube/driver"
	"github.com/dovetail/dovetail/nodepool"
)

type launches = map[string]execute.Launched

// launching adds a pool and a record, and returns the action that launches "new" for them.
func (c *cluster) launching(d *driver.Driver) execute.Action {
	c.addPool("general", nodepool.WhenEmpty, nil)
	c.save(d, replacing("c1", "old"))
	return execute.Action{Verb: execute.Launch, NodeClaim: "new", Pool: &c.observe(d).Cluster.NodePools[0], Replacement: &consolidation.Replacement{
		Name: "new", NodePool: "general", InstanceTypes: []string{"small"}, Zones: []string{"z1"}, CapacityTypes: []cloudprovider.CapacityType{cloudprovider.OnDemand},
	}}
}

// register does as Karpenter, which copies all of a claim's annotations. It returns the Keep that would follow.
func (c *cluster) register(claim, node string) execute.Action {
	uid := c.addNode(node).UID
	c.annotate(nodes+node, c.claim(claim).GetAnnotations())
	c.setStatus(claims+claim, fields{"nodeName": node})
	return execute.Action{Verb: execute.Keep, NodeClaim: claim, Node: node, UID: string(uid)}
}

func holdIn(annotations texts) texts {
	return lo.PickByKeys(annotations, []string{held, nodepool.AnnotationDoNotDisrupt, theirs})
}

func (c *cluster) TestLaunchMakesOneClaimAndHoldsItOnlyBesideKarpenter() {
	for name, test := range map[string]struct {
		beside   driver.Autoscaler
		hold     texts
		launches launches
	}{
		"alone":            {driver.Alone, texts{}, launches{}},
		"beside Karpenter": {driver.Karpenter, hold("new"), launches{"new": {}}},
	} {
		c.Run(name, func() {
			d := c.beside(test.beside)
			c.doTwice(driver.Config{Beside: test.beside}, c.launching(d))
			c.Equal([]string{"new"}, c.names(claims))
			c.Equal(test.hold, holdIn(c.claim("new").GetAnnotations()))
			c.Equal(test.launches, c.observe(d).Launches)
		})
	}
}

func (c *cluster) TestALaunchFailsOnceItHasBeenTriedInVain() {
	for _, beside := range []driver.Autoscaler{driver.Alone, driver.Karpenter} {
		d := c.beside(beside)
		c.do(d, c.launching(d))
		for _, test := range []struct{ status, reason, message, failure string }{
			{"Unknown", "", "", ""},
			{"Unknown", "AwaitingReconciliation", "object is awaiting reconciliation", ""},
			{"Unknown", "LaunchFailed", "the subnet is full", "the subnet is full"},
			{"Unknown", "Unauthorized", "", "Unauthorized"},
			{"False", "NoCapacity", "sold out", "sold out"},
			{"False", "", "", "Launched is False"},
			{"True", "Launched", "", ""},
		} {
			c.setStatus(claims+"new", fields{"conditions": []fields{
				{"type": "Registered", "status": "Unknown", "reason": "NodeNotFound"},
				{"type": "Launched", "status": test.status, "reason": test.reason, "message": test.message},
			}})
			c.Equal(test.failure, c.observe(d).Launches["new"].Failure, "beside %q: %v", beside, test)
		}
		c.TearDownTest()
	}
}

func (c *cluster) TestTheFailedLaunchesOfOthersAreNotListed() { // an executor would call them off
	c.addClaim("theirs", fields{"conditions": []fields{{"type": "Launched", "status": "False"}}})
	c.annotate(claims+"theirs", texts{nodepool.AnnotationDoNotDisrupt: "true"})
	c.Empty(c.observe(c.beside(driver.Karpenter)).Launches)
}

func (c *cluster) TestAClaimThatCameAndWentUnseenIsNotMadeAgain() {
	d := c.alone()
	launch := c.launching(d)
	c.do(d, launch)
	c.remove(claims + "new")
	for range 2 {
		c.do(d, launch)
		c.Empty(c.names(claims))
		c.Equal(launches{"new": {Failure: "its NodeClaim was deleted"}}, c.observe(d).Launches)
	}

	c.save(d, execute.Record{})
	c.Empty(c.observe(d).Launches)
	c.save(d, replacing("c1", "old"))
	c.do(d, launch)
	c.Equal([]string{"new"}, c.names(claims), "the next attempt has the same name")
}

func (c *cluster) TestAClaimThatCannotBeMadeIsAFailedLaunch() {
	for name, test := range map[string]struct {
		spoil   func(*consolidation.Replacement)
		failure string
	}{
		"incomplete":         {func(r *consolidation.Replacement) { r.Zones = nil }, "it needs at least one instance type, zone and capacity type"},
		"refused by the CRD": {func(r *consolidation.Replacement) { r.Labels = texts{"team": "no spaces"} }, `NodeClaim.karpenter.sh "new" is invalid`},
	} {
		c.Run(name, func() {
			d := c.alone()
			launch := c.launching(d)
			test.spoil(launch.Replacement)
			c.do(d, launch)
			c.Empty(c.names(claims))
			c.Contains(c.observe(d).Launches["new"].Failure, test.failure)

			c.do(d, execute.Action{Verb: execute.Delete, NodeClaim: "new"})
			c.Empty(c.observe(d).Launches, "Delete settles it")
		})
	}
}

func (c *cluster) TestOnlyARefusalForGoodFailsALaunch() {
	for code, final := range map[int]bool{http.StatusBadRequest: true, http.StatusForbidden: true, http.StatusServiceUnavailable: false} {
		c.Run(http.StatusText(code), func() {
			refusing := true
			d := c.driver(driver.Config{REST: refuse(c.as(c.released), code, func(r *http.Request) bool { return refusing && r.URL.Path+"/" == claims })})
			launch := c.launching(d)
			c.Equal(final, d.Do(c.T().Context(), launch) == nil)
			c.Equal(final, c.observe(d).Launches["new"].Failure != "")

			refusing = false
			c.do(d, launch)
			c.Equal(final, len(c.names(claims)) == 0)
		})
	}
}

func (c *cluster) TestKeepLetsGoOfClaimAndNode() {
	d := c.beside(driver.Karpenter)
	c.do(d, c.launching(d))
	c.annotate(claims+"new", texts{theirs: "stays"})
	keep := c.register("new", "ip-1")
	c.Equal(launches{"new": {Node: "ip-1"}}, c.observe(d).Launches)

	c.doTwice(driver.Config{Beside: driver.Karpenter}, keep)
	c.Equal(texts{theirs: "stays"}, holdIn(c.claim("new").GetAnnotations()))
	c.Equal(texts{theirs: "stays"}, holdIn(c.node("ip-1").Annotations))
	c.Empty(c.observe(d).Launches)

	c.annotate(nodes+"ip-1", hold("new"))
	c.Equal(launches{"new": {Node: "ip-1"}}, c.observe(d).Launches, "Karpenter copied from its cache, after the Keep")
	c.do(d, keep)
	c.Empty(c.observe(d).Launches)
}

func (c *cluster) TestKeepLeavesATemplatesOwnDoNotDisrupt() {
	d := c.beside(driver.Karpenter)
	launch, own := c.launching(d), texts{nodepool.AnnotationDoNotDisrupt: "true"}
	launch.Pool.Template.Annotations = own
	c.do(d, launch)
	c.do(d, c.register("new", "ip-1"))
	c.Equal(own, holdIn(c.claim("new").GetAnnotations()))
	c.Equal(own, holdIn(c.node("ip-1").Annotations))
}

func (c *cluster) TestAHeldMachineThatIsBeingStoppedIsSettled() {
	d := c.beside(driver.Karpenter)
	c.do(d, c.launching(d))
	c.register("new", "ip-1")
	c.beginToDelete(claims + "new")
	c.beginToDelete(nodes + "ip-1")
	c.Empty(c.observe(d).Launches)
}
