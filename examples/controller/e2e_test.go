package main

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dovetail/dovetail/internal/deployed"
)

// TestEndToEnd runs the controller alone, under the manifests in deploy. It tells one story, so its steps need those before them.
func TestEndToEnd(t *testing.T) {
	s := newStage(t)
	s.kubectl(t, "apply", "-k", "deploy/advise")
	program := deployed.Build(t, s.ControlPlane)
	start := func(t *testing.T, flags ...string) *deployed.Controller {
		return program.Start(t, "dovetail", slices.Concat(brisk, flags, []string{"--catalog=" + s.catalog})...)
	}
	step := func(name string, run func(*testing.T)) {
		if !t.Run(name, run) {
			t.FailNow()
		}
	}
	step("the API server guards NodePools", s.testValidation)

	const replicas = 12
	before := s.build(t, fixture{pool: "web", types: slices.Repeat([]string{"medium"}, 6), replicas: replicas})
	fewestReady := s.cloud.watch("web", replicas)
	s.release(t, "web")

	step("a dry run advises and changes nothing", func(t *testing.T) {
		adviser := start(t)
		adviser.AwaitRounds(t)
		assert.InDelta(t, before.price, adviser.Metric(t, "dovetail_cluster_hourly_price"), 1e-9)
		assert.Positive(t, adviser.Metric(t, "dovetail_planned_hourly_savings"))
		deployed.Eventually(t, func(c *assert.CollectT) {
			advice, err := s.Admin.Kubectl(t, "", "get", "events", "--field-selector=reason="+reasonAdvised)
			require.NoError(c, err)
			assert.Contains(c, advice, "Would remove machine-")
		})
		assert.Equal(t, before, s.view(t, t, "web"))
	})

	s.kubectl(t, "apply", "-k", "deploy/act")
	s.apply(t, karpenterLeaseManifest(time.Now()))
	leader := start(t, "--act")
	step("it refuses to act while Karpenter runs", func(t *testing.T) {
		leader.AwaitRounds(t)
		assert.Contains(t, leader.Output(), "refusing to act: Karpenter runs: Lease kube-system/karpenter-leader-election")
		assert.Zero(t, leader.Metric(t, "dovetail_acting"))
		assert.Equal(t, before, s.view(t, t, "web"))
	})

	standby := start(t, "--act")
	s.apply(t, karpenterLeaseManifest(time.Now().Add(-time.Hour)))
	step("a fragmented cluster ends cheaper, within its disruption budget", func(t *testing.T) {
		after := s.awaitRest(t, "web", replicas, func(c *assert.CollectT, now poolView) {
			cheaperThan(before.price*2/3)(c, now)
			assert.Zero(c, leader.Metric(c, "dovetail_planned_hourly_savings"))
		})
		t.Logf("%v at %.2f/h became %v at %.2f/h", before.types, before.price, after.types, after.price)
		assert.Equal(t, replicas-1, fewestReady())
		made := leader.Metric(t, `dovetail_ended_hourly_savings{saving="made"}`)
		assert.InDelta(t, before.price-after.price, made, 1e-9)
		assert.GreaterOrEqual(t, made+1e-9, leader.Metric(t, `dovetail_ended_hourly_savings{saving="planned"}`))
		assert.Zero(t, standby.Metric(t, "dovetail_plan_duration_seconds_count"), "only the leader plans")
		assert.NotEmpty(t, s.kubectl(t, "get", "nodeclaims", "--output=jsonpath={..lastPodEventTime}"))
	})
	step("only a pool that opts in goes from spot to spot", func(t *testing.T) { s.testSpotToSpot(t, leader) })
	step("kubectl scale resizes a static pool", s.testStaticPool)
	step("a failed launch is rolled back", func(t *testing.T) { s.testFailedLaunch(t, leader) })
	step("killing it in mid-command loses no pod, and leaves no taint or spare node", func(t *testing.T) {
		s.testKill(t, leader, standby, func() *deployed.Controller { return start(t, "--act") })
	})

	assert.Empty(t, s.cloud.lostPods(), "pods that went down with their machine")
	assert.Contains(t, s.kubectl(t, "get", "pods", "--namespace=dovetail"), "dovetail-", "the Deployment must meet its namespace's security standard")
}

func karpenterLeaseManifest(renewed time.Time) string {
	return fmt.Sprintf(`
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: karpenter-leader-election, namespace: kube-system}
spec: {holderIdentity: karpenter-0, leaseDurationSeconds: 15, renewTime: %q}
`, renewed.UTC().Format(metav1.RFC3339Micro))
}

func (s *stage) testValidation(t *testing.T) {
	try := func(name, fields string) error {
		_, err := s.Admin.Kubectl(t, poolManifest(name, "on-demand", fields), "apply", "--dry-run=server", "-f", "-")
		return err
	}
	const static = "replicas: 0\n  "
	for fields, refusal := range map[string]string{
		static + "weight: 10":                                   "a static pool has no weight",
		static + "limits: {nodes: 5, cpu: 10}":                  "a static pool has no limit but nodes",
		static + "disruption: {consolidationPolicy: WhenEmpty}": "takes only the default policy",
		static + "disruption: {consolidateAfter: 30s}":          "takes only the default, 0s",
		"replicas: -1": "should be greater than or equal to 0",
		"disruption: {consolidationPolicy: Sometimes}":  `Unsupported value: "Sometimes"`,
		"disruption: {budgets: [{schedule: '@daily'}]}": "schedule and duration go together",
	} {
		assert.ErrorContains(t, try("new", fields), refusal)
	}
	require.NoError(t, try("new", static+"limits: {nodes: 5}\n  disruption: {consolidateAfter: 0s, consolidationPolicy: WhenEmptyOrUnderutilized}"))
	require.NoError(t, try("new", "weight: 10\n  disruption: {consolidationPolicy: WhenCheaper, spotToSpotConsolidation: true}"))

	s.apply(t, poolManifest("static", "on-demand", static), poolManifest("dynamic", "on-demand", ""))
	assert.ErrorContains(t, try("static", ""), "a pool stays static or dynamic")
	_, err := s.Admin.Kubectl(t, "", "scale", "nodepool", "dynamic", "--replicas=1")
	assert.ErrorContains(t, err, "a pool stays static or dynamic")
	s.kubectl(t, "delete", "nodepool", "dynamic")
}

func (s *stage) testSpotToSpot(t *testing.T, leader *deployed.Controller) {
	spot := fixture{capacityType: "spot", types: []string{"spot-large"}, replicas: 2}
	spot.pool = "stays"
	stays := s.build(t, spot)
	spot.pool, spot.disruption = "moves", "spotToSpotConsolidation: true"
	moves := s.build(t, spot)
	s.release(t, "stays")
	s.release(t, "moves")

	for _, instanceType := range s.awaitRest(t, "moves", 2, cheaperThan(moves.price)).types {
		assert.Contains(t, instanceType, "spot-")
	}
	s.awaitEvent(t, stays.nodes[0], "Unconsolidatable/SpotToSpotDisabled")
	assert.Equal(t, stays, s.awaitRest(t, "stays", 2, ofTypes(stays.types...)))
	deployed.Eventually(t, func(c *assert.CollectT) {
		assert.InDelta(c, 1, leader.Metric(c, `dovetail_kept_nodes{code="SpotToSpotDisabled"}`), 0)
	})
}

func (s *stage) testStaticPool(t *testing.T) {
	for _, replicas := range []int{3, 1, 2} {
		s.kubectl(t, "scale", "nodepool", "static", fmt.Sprint("--replicas=", replicas))
		s.awaitRest(t, "static", 0, func(c *assert.CollectT, now poolView) { assert.Len(c, now.nodes, replicas) })
		deployed.Eventually(t, func(c *assert.CollectT) {
			scale, err := s.Admin.Kubectl(t, "", "get", "nodepool", "static", "--subresource=scale", "--output=jsonpath={.status.replicas}")
			require.NoError(c, err)
			assert.Equal(c, fmt.Sprint(replicas), scale)
		})
	}
}

func (s *stage) testFailedLaunch(t *testing.T, leader *deployed.Controller) {
	before := s.build(t, fixture{pool: "unlucky", types: []string{"large"}, replicas: 2})
	s.cloud.set("unlucky", weather{launchesFail: true})
	s.release(t, "unlucky")

	s.awaitEvent(t, before.nodes[0], "failed to launch: out of capacity")
	s.awaitRest(t, "unlucky", 2, ofTypes("large"))
	leader.AwaitRounds(t)
	assert.Equal(t, before, s.awaitRest(t, "unlucky", 2, ofTypes("large")))
	assert.Positive(t, leader.Metric(t, `dovetail_commands_total{method="single-node",outcome="rolled_back"}`))
}

func (s *stage) testKill(t *testing.T, leader, standby *deployed.Controller, startThird func() *deployed.Controller) {
	const pool, replicas = "survivor", 3
	before := s.build(t, fixture{pool: pool, types: []string{"large"}, replicas: replicas})
	fewestReady := s.cloud.watch(pool, replicas)
	s.cloud.set(pool, weather{launchesHang: true})
	s.release(t, pool)

	deployed.Eventually(t, func(c *assert.CollectT) {
		now := s.view(t, c, pool)
		assert.Equal(c, before.nodes, now.disrupted)
		assert.Greater(c, now.claims, before.claims)
	})
	leader.Kill() // while the replacement starts
	assert.Equal(t, before.serving, s.view(t, t, pool).serving)

	s.cloud.set(pool, weather{podsStayUnready: true})
	deployed.Eventually(t, func(c *assert.CollectT) { assert.Len(c, s.view(t, c, pool).serving, replicas-1) })
	standby.AwaitRounds(t)
	assert.Regexp(t, `^\S+ Draining .*\n$`, s.running(t, t), "the budget holds the drain up")
	standby.Kill() // in mid-drain

	s.cloud.set(pool, weather{})
	successor := startThird()
	s.awaitRest(t, pool, replicas, cheaperThan(before.price))
	assert.Equal(t, replicas-1, fewestReady())
	assert.Positive(t, successor.Metric(t, "dovetail_evictions_total"), "the third process finished the drain")
}
