package driver_test

import (
	"net/http"

	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/consolidation/kube/driver"
	"github.com/dovetail/dovetail/nodepool"
)

func (c *cluster) TestWithdrawLeavesNothingOfOursAndAllElse() {
	c.addMachine("a", theirs, nodepool.TaintDraining, nodepool.TaintDisrupted, nodepool.TaintDrainingStatus, execute.TaintAvoid)
	protected := texts{nodepool.AnnotationDoNotDisrupt: "true"}
	c.annotate(nodes+"a", protected)
	c.annotate(claims+"claim-a", protected)
	c.addClaim("new", fields{})
	c.annotate(claims+"new", hold("new"))
	c.addNode("ip-1")
	c.addPod("web", behind(ourGate, theirGate))
	c.send(http.MethodPost, ownPods, newPod("dovetail-canary", labelledAsCanary), nil)
	c.send(http.MethodPost, configMaps, fields{"metadata": fields{"name": "catalog"}}, nil)
	c.save(c.alone(), replacing("c1", "a"))
	c.addRecord("dovetail-command-c0", firstRelease("c0", "Draining"))

	// Karpenter copies the hold to the node just after the first pass has listed it.
	config := before(c.as(c.Admin), request(http.MethodPatch, nodes+"a"), func() { c.annotate(nodes+"ip-1", hold("new")) })
	c.Require().NoError(c.driver(driver.Config{Beside: driver.Karpenter, REST: config}).Withdraw(c.T().Context()))

	c.Equal([]string{theirs, nodepool.TaintDisrupted}, c.taints("a"), "beside Karpenter, that key is Karpenter's")
	c.Equal(protected, c.node("a").Annotations)
	c.Equal(protected, c.claim("claim-a").GetAnnotations())
	c.Empty(c.claim("new").GetAnnotations())
	c.Empty(c.node("ip-1").Annotations)
	c.Equal([]string{theirGate}, gates(c.pod("web")))
	c.noCanaryIsLeft()
	c.Equal([]string{"catalog"}, c.names(configMaps))
	c.Equal([]string{"claim-a", "new"}, c.names(claims), "it stops no machine")
}

func (c *cluster) TestWithdrawAloneOpensOnlyItsCommandsNodesThatAreNotBeingStopped() {
	for _, name := range []string{"drained", "not-ours", "claim-deleted", "node-deleted"} {
		c.addMachine(name, closed)
	}
	c.beginToDelete(claims + "claim-claim-deleted")
	c.beginToDelete(nodes + "node-deleted")
	for node, claim := range (texts{"replacement": "new", "unrecorded": "deleted"}) {
		c.addNode(node, closed)
		c.addClaim(claim, fields{"providerID": "cloud://" + node})
	}
	c.beginToDelete(claims + "deleted")
	c.save(c.alone(), replacing("c1", "drained", "claim-deleted", "node-deleted", "unrecorded"))

	c.Require().NoError(c.alone().Withdraw(c.T().Context()))
	c.Empty(c.names(configMaps))
	for _, node := range []string{"drained", "replacement"} {
		c.Empty(c.taints(node), node)
	}
	for _, node := range []string{"not-ours", "claim-deleted", "node-deleted", "unrecorded"} {
		c.Equal([]string{closed}, c.taints(node), node)
	}
}

func (c *cluster) TestWithdrawUndoesWhatItCanWithADamagedRecordAndNoCRD() {
	c.addNode("a", nodepool.TaintDrainingStatus)
	c.addRecord("dovetail-record", []byte("damaged beyond repair"))
	config := refuse(c.as(c.Admin), http.StatusNotFound, request(http.MethodGet, claims))

	err := c.driver(driver.Config{Beside: driver.ClusterAutoscaler, REST: config}).Withdraw(c.T().Context())
	c.EqualError(err, "ConfigMap dovetail/dovetail-record: binaryData[record.json.gz]: gzip: invalid header")
	c.Empty(c.taints("a"))
	c.Equal([]string{"dovetail-record"}, c.names(configMaps))
}

func (c *cluster) TestWithdrawWithoutARecordLeavesAnotherInstallationAlone() {
	c.addMachine("a", nodepool.TaintDraining)
	c.addPod("web", behind(ourGate))
	c.Require().NoError(c.driver(driver.Config{Beside: driver.Karpenter}).Withdraw(c.T().Context()))
	c.Equal([]string{nodepool.TaintDraining}, c.taints("a"))
	c.Equal([]string{ourGate}, gates(c.pod("web")))
}
