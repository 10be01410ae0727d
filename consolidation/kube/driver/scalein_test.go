package driver_test

import (
	"net/http"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/kube/driver"
	"github.com/dovetail/dovetail/scheduling"
)

const deletionCost = scheduling.AnnotationDeletionCost

func (c *cluster) deletionCosts() texts {
	return lo.FilterSliceToMap(c.names(pods), func(name string) (string, string, bool) {
		cost, set := c.pod(name).Annotations[deletionCost]
		return name, cost, set
	})
}

func (c *cluster) TestDeletionCostsFollowTheOrderAndLeaveOthersValuesAlone() {
	web, d := ownedBy("ReplicaSet", "web"), c.beside(driver.Karpenter)
	for _, node := range []string{"a", "b", "c"} {
		c.addPod("on-"+node, on(node), web)
	}
	c.addPod("theirs", on("a"), web, annotated(deletionCost, "-100"))
	c.addPod("stateful", on("a"), ownedBy("StatefulSet", "db"))
	order := func(nodes ...string) texts {
		c.Require().NoError(d.SetDeletionCosts(c.T().Context(), nodes))
		return c.deletionCosts()
	}

	c.Equal(texts{"on-a": "-100", "on-b": "-99", "theirs": "-100"}, order("a", "b"))
	once := c.objects()
	order("a", "b")
	c.Equal(once, c.objects(), "the same order patches nothing")

	c.annotate(pods+"on-b", texts{deletionCost: "7"})
	c.Equal(texts{"on-b": "7", "on-c": "-99", "theirs": "-100"}, order("b", "c"))
	c.Equal(texts{deletionCost: "7"}, c.pod("on-b").Annotations)

	c.Require().NoError(d.Withdraw(c.T().Context()))
	c.Equal(texts{"on-b": "7", "theirs": "-100"}, c.deletionCosts())
	c.Empty(c.pod("on-c").Annotations)
}

func (c *cluster) TestADeletionCostThatIsSetMeanwhileStays() {
	c.addPod("web", on("a"), ownedBy("ReplicaSet", "web"))
	config := before(c.as(c.Admin), request(http.MethodPatch, pods+"web"), func() { c.annotate(pods+"web", texts{deletionCost: "7"}) })

	c.Require().NoError(c.driver(driver.Config{REST: config}).SetDeletionCosts(c.T().Context(), []string{"a"}))

	c.Equal(texts{deletionCost: "7"}, c.pod("web").Annotations)
}
