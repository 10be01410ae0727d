package driver_test

import (
	"net/http"
	"time"

	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/consolidation/kube/driver"
)

func steer(to string) execute.Action {
	return execute.Action{Verb: execute.Steer, Pod: "shop/web", To: to}
}

func (c *cluster) TestSteerNominatesAndTakesOnlyItsOwnGateOff() {
	c.addPod("web", behind(ourGate, theirGate))
	c.doTwice(driver.Config{Steering: execute.SteerPods}, steer("b"))
	c.Equal("b", c.pod("web").Status.NominatedNodeName)
	c.Equal([]string{theirGate}, gates(c.pod("web")))
}

func (c *cluster) TestSteerNominatesWhileThePodIsStillGated() {
	c.addPod("web", behind(ourGate))
	var nominated string
	d := c.driver(driver.Config{REST: before(c.as(c.Admin), request(http.MethodPatch, pods+"web"), func() {
		nominated = c.pod("web").Status.NominatedNodeName
	})})
	c.observe(d)
	c.do(d, steer("b"))
	c.Equal("b", nominated)
	c.Empty(gates(c.pod("web")))
}

func (c *cluster) TestARefusedNominationKeepsNoPodWaiting() {
	c.addPod("web", behind(ourGate))
	d := c.driver(driver.Config{REST: refuse(c.as(c.Admin), http.StatusForbidden, request(http.MethodPatch, pods+"web/status"))})
	c.observe(d)
	c.ErrorContains(d.Do(c.T().Context(), steer("b")), "not today")
	c.Empty(gates(c.pod("web")))
}

func (c *cluster) TestSteerTakesANominationBackUnlessItMayYetWork() {
	for name, test := range map[string]struct {
		gates         []string
		reason, after string
	}{
		"the scheduler has yet to try it": {[]string{ourGate}, "SchedulingGated", "b"},
		"it found no room":                {[]string{ourGate}, "Unschedulable", ""},
		"it failed":                       {[]string{ourGate}, "SchedulerError", ""},
		"another gate holds the pod":      {[]string{ourGate, theirGate}, "SchedulingGated", ""},
	} {
		c.Run(name, func() {
			c.addPod("web", behind(test.gates...))
			d := c.steering()
			c.observe(d)
			c.do(d, steer("b"))
			c.setStatus(pods+"web", fields{"conditions": []fields{{"type": "PodScheduled", "status": "False", "reason": test.reason}}})

			c.doTwice(driver.Config{Steering: execute.SteerPods}, steer(""))
			c.Equal(test.after, c.pod("web").Status.NominatedNodeName)
			c.Equal(test.gates[1:], gates(c.pod("web")))
		})
	}
}

func (c *cluster) TestSteerLeavesAloneANamesakeAndAPodThatItDoesNotHold() {
	c.addPod("web", behind(ourGate))
	d := c.steering()
	c.observe(d)
	c.remove(pods + "web")
	namesake := c.addPod("web", behind(theirGate))
	for range 2 { // before and after the driver has seen it
		c.do(d, steer("b"))
		c.Equal(namesake, c.pod("web"))
		c.observe(d)
	}
}

func (c *cluster) TestReleaseGatesGoesByAge() {
	old := c.addPod("old", behind(theirGate, ourGate))
	c.setStatus(pods+"old", fields{"nominatedNodeName": "b"})
	c.addPod("not-ours", behind(theirGate))
	d := c.steering()
	release := func(age time.Duration) int {
		found, err := d.ReleaseGates(c.T().Context(), age)
		c.Require().NoError(err)
		return found
	}

	c.Equal(0, release(time.Hour))
	c.Equal([]string{theirGate, ourGate}, gates(c.pod("old")))

	c.Equal(1, release(time.Since(old.CreationTimestamp.Time)))
	c.Equal([]string{theirGate}, gates(c.pod("old")))
	c.Empty(c.pod("old").Status.NominatedNodeName, "nothing would take it back")

	c.addPod("young", behind(ourGate))
	c.Equal(1, release(0))
	c.Empty(gates(c.pod("young")))
	c.Equal([]string{theirGate}, gates(c.pod("not-ours")))
}

func (c *cluster) TestReleaseGatesGoesOnAfterAPodThatItCannotChange() {
	c.addPod("first", behind(ourGate))
	c.addPod("second", behind(ourGate))
	d := c.driver(driver.Config{REST: refuse(c.as(c.Admin), http.StatusForbidden, request(http.MethodPatch, pods+"first"))})
	found, err := d.ReleaseGates(c.T().Context(), 0)
	c.Equal(2, found)
	c.ErrorContains(err, "pod shop/first: ")
	c.Empty(gates(c.pod("second")))
}
