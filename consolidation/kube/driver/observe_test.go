package driver_test

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/consolidation/kube"
	"github.com/dovetail/dovetail/consolidation/kube/driver"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

func (c *cluster) TestWhichPoolsAreOffLimits() {
	optIn := texts{nodepool.AnnotationPolicy: string(nodepool.WhenUnderutilizedOrCheaper)}
	c.addPool("opted-in", nodepool.WhenEmpty, optIn)
	c.addPool("only-annotated", nodepool.WhenUnderutilizedOrCheaper, optIn)
	c.addPool("only-when-empty", nodepool.WhenEmpty, nil)
	for _, group := range []string{"blue", "green"} {
		c.addNode(group)
		c.patch(nodes+group, `{"metadata": {"labels": {"karpenter.sh/nodepool": null, "eks.amazonaws.com/nodegroup": "`+group+`"}}}`)
	}
	all := []string{"opted-in", "only-annotated", "only-when-empty"}

	for _, test := range []struct {
		beside           driver.Autoscaler
		pools, offLimits []string
	}{
		{driver.Alone, nil, nil},
		{driver.Alone, []string{"only-annotated"}, []string{"opted-in", "only-when-empty"}},
		{driver.Karpenter, nil, []string{"only-annotated", "only-when-empty"}},
		{driver.Karpenter, all, []string{"only-annotated", "only-when-empty"}},
		{driver.Karpenter, []string{"only-annotated"}, all},
		{driver.ClusterAutoscaler, nil, slices.Concat(all, []string{"blue", "green"})},
		{driver.ClusterAutoscaler, []string{"blue", "opted-in"}, slices.Concat(all, []string{"green"})},
	} {
		seen := c.observe(c.driver(driver.Config{Beside: test.beside, Pools: test.pools}))
		c.ElementsMatch(test.offLimits, seen.OffLimits, "beside %q, with the pools %v", test.beside, test.pools)
	}
}

func (c *cluster) TestAPoolWhoseNodesHaveNoClaimsIsOffLimits() {
	c.addPool("general", nodepool.WhenEmpty, nil)
	d := c.driver(driver.Config{})
	c.Empty(c.observe(d).OffLimits)
	c.addNode("a")
	c.Equal([]string{"general"}, c.observe(d).OffLimits)
}

func (c *cluster) TestEachSetUpHasItsTaint() {
	for beside, taint := range map[driver.Autoscaler]string{
		driver.Alone:             "karpenter.sh/disrupted",
		driver.Karpenter:         "dovetail/draining",
		driver.ClusterAutoscaler: "status-taint.cluster-autoscaler.kubernetes.io/dovetail-draining",
	} {
		seen := c.observe(c.driver(driver.Config{Beside: beside, Steering: execute.SteerTaints}))
		c.Equal(taint, seen.DrainTaint)
		c.Equal(beside != driver.Alone, seen.Shared)
		c.Equal(execute.SteerTaints, seen.Steering, "it needs no canary")
	}
}

func (c *cluster) TestOnlyItsOwnNamespacePausesIt() {
	d := c.alone()
	c.annotate(namespaces+"default", texts{"dovetail/paused": "true"})
	c.False(c.observe(d).Paused)
	c.annotate(namespaces+"dovetail", texts{"dovetail/paused": "true"})
	c.True(c.observe(d).Paused)
	c.annotate(namespaces+"dovetail", texts{"dovetail/paused": "false"})
	c.False(c.observe(d).Paused)
}

func (c *cluster) TestObserveHidesTheCanaryAndWhatADeadKubeletHasLeftOnAClosedNode() {
	c.addNode("closed", closed)
	c.addNode("open")
	c.addPod("abandoned", on("closed"))
	c.addPod("ending", on("closed"))
	c.addPod("not-ours-to-judge", on("open"))
	c.addPod("gated", behind(theirGate, ourGate))
	c.addPod("gated-by-others", behind(theirGate))
	c.send(http.MethodPost, ownPods, newPod("dovetail-canary", labelledAsCanary, behind(ourGate)), nil)
	cache := c.objects()
	for _, pod := range lo.ToSlicePtr(cache.Pods) {
		if overdue, ok := map[string]time.Duration{"abandoned": 2 * time.Minute, "ending": time.Second, "not-ours-to-judge": time.Hour}[pod.Name]; ok {
			pod.DeletionTimestamp = &metav1.Time{Time: time.Now().Add(-overdue)}
		}
	}
	cached := slices.Clone(cache.Pods)

	seen := c.observe(c.driver(driver.Config{Objects: func(context.Context) (kube.Objects, error) { return cache, nil }}))
	c.ElementsMatch([]string{"ending", "not-ours-to-judge", "gated", "gated-by-others"},
		lo.Map(seen.Cluster.Pods, func(p scheduling.Pod, _ int) string { return p.Name }))
	c.Equal([]string{"shop/gated"}, seen.Gated)
	c.Equal(cached, cache.Pods, "they are the caller's")
}

func (c *cluster) TestASlowObservationDoesNotReplaceALaterOne() {
	node := c.addNode("a", closed)
	var d *driver.Driver
	overtaken := false
	d = c.driver(driver.Config{Objects: func(context.Context) (kube.Objects, error) {
		objects := c.objects()
		if !overtaken {
			overtaken = true
			c.addRunningPod("web", "a")
			c.observe(d)
		}
		return objects, nil
	}})
	c.observe(d)
	c.do(d, evicting("web", node))
	c.Empty(c.names(pods))
}

func (c *cluster) TestObserveFailsWithItsSource() {
	unsynced := errors.New("the cache has not synced")
	_, _, err := c.driver(driver.Config{Objects: func(context.Context) (kube.Objects, error) { return kube.Objects{}, unsynced }}).Observe(c.T().Context())
	c.ErrorIs(err, unsynced)
}

func (c *cluster) TestATurnUndoesAStrayTaintAndSavesNothing() {
	c.addPool("general", nodepool.WhenEmpty, nil)
	c.addMachine("a", theirs, closed)
	outcome, err := lo.Must(execute.New(execute.Options{})).Turn(c.T().Context(), c.alone(), consolidation.Plan{})
	c.Require().NoError(err)
	c.Len(outcome.Actions, 1)
	c.Equal([]string{theirs}, c.taints("a"))
	c.Empty(get[corev1.ConfigMapList](c, configMaps).Items)
}
