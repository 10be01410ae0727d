package live

import (
	"encoding/json"
	"net/http"
	"slices"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/internal/deployed"
	"github.com/dovetail/dovetail/nodepool"
)

// TestBesideKarpenter follows an operator from advising to acting on one pool, through a crash, and out again.
func TestBesideKarpenter(t *testing.T) {
	s := newShop(t, "steering=pods", "pools={shop}")
	s.addPool(t, "other")
	s.addNodes(t, "other", onDemand("large", zoneB))
	s.deploy(t, workload{name: "bystander", pool: "other", replicas: 1, cpu: "500m"})
	s.patchPool(t, "other", optedIn) // so that only the chart's list of pools protects it
	other := s.view(t.Context(), t, "other")

	adviser := s.release.StartController(t, brisk...)
	s.awaitEvent(t, "DisruptionAdvised", "Would remove")
	adviser.AwaitRounds(t)
	adviser.Kill()
	s.assertUntouched(t)

	s.release.Upgrade(t, "act=true")
	s.release.RouteWebhook(t)
	letStart := s.kubelets.holdUnready("web")
	first := s.release.StartController(t, brisk...)
	s.awaitMidDrain(t)
	first.AwaitRounds(t)
	assert.Len(t, s.history.removedPods(), 1, "the next eviction waits for the successor")
	assert.InDelta(t, 1, first.Metric(t, "dovetail_steering"), 0)
	first.Kill()

	letStart()
	second := s.release.StartController(t, brisk...)
	s.awaitConsolidated(t)
	assert.Equal(t, shopReplicas, lo.CountBy(s.history.successors(), podRecord.landedAsNominated))
	s.awaitEvent(t, "DisruptionDone", "saved 0.8900/h of 0.8900/h planned")
	assert.InDelta(t, 0.89, second.Metric(t, `dovetail_ended_hourly_savings{saving="made"}`), 1e-9)

	s.awaitEvent(t, "DisruptionAdvised", "Would remove "+other.nodes[0].Name)
	now := s.view(t.Context(), t, "other")
	assert.Equal(t, other.ready, now.ready)
	assert.Equal(t, other.nodes[0].ResourceVersion, now.nodes[0].ResourceVersion, "no one has written to the other pool's node")

	second.Kill()
	s.release.Uninstall(t)
	s.assertNothingIsLeft(t)
}

func TestBesideKarpenterTheJanitorFreesAPodThatADeadControllerGated(t *testing.T) {
	s := newShop(t, "act=true", "steering=pods")
	s.dieWithAPodGated(t)

	s.release.StartJanitor(t, "--gate-timeout=1s")
	s.awaitReady(t, "web", shopReplicas)
	s.scale(t, "web", shopReplicas+1) // with no one to answer, the webhook lets a pod pass
	s.awaitReady(t, "web", shopReplicas+1)
	assert.Empty(t, s.history.claimsByKarpenter())
}

func TestBesideKarpenterUninstallingInMidDrainLeavesNothing(t *testing.T) {
	s := newShop(t, "act=true", "steering=pods")
	s.dieWithAPodGated(t)
	v := s.view(t.Context(), t, shopPool)
	require.NotEmpty(t, v.taints())
	require.NotEmpty(t, v.nodesAnnotated(nodepool.AnnotationDoNotDisrupt))
	require.NotEmpty(t, v.claimsAnnotated(nodepool.AnnotationDoNotDisrupt))

	s.release.Uninstall(t)
	s.assertNothingIsLeft(t)
	s.awaitReady(t, "web", shopReplicas)
}

func TestBesideKarpenterAnUpgradeThatStopsSteeringFreesGatedPods(t *testing.T) {
	s := newShop(t, "act=true", "steering=pods")
	s.dieWithAPodGated(t)
	s.release.Upgrade(t, "steering=none")
	assert.Empty(t, s.view(t.Context(), t, shopPool).gated)
}

func TestBesideKarpenterWithoutItsWebhookItLeavesPodsToTheScheduler(t *testing.T) {
	s := newShop(t, "act=true", "steering=pods")
	s.unplugWebhook(t)
	controller := s.release.StartController(t, brisk...)
	s.awaitConsolidated(t)
	assert.Contains(t, controller.Output(), "steering does not work: the webhook did not gate the canary")
	assert.Zero(t, controller.Metric(t, "dovetail_steering"))
	assert.False(t, slices.ContainsFunc(s.history.pods(), podRecord.landedAsNominated))
}

func TestBesideKarpenterTaintsAloneSteerPods(t *testing.T) {
	s := newShop(t, "act=true", "steering=taints")
	controller := s.release.StartController(t, brisk...)
	s.awaitConsolidated(t)
	assert.InDelta(t, shopReplicas, controller.Metric(t, `dovetail_steered_pods_total{landed="as_planned"}`), 0)
}

func TestBesideKarpenterAPauseRollsBackAndACapHolds(t *testing.T) {
	s := newShop(t, "act=true", "maxNodesPerHour=3")
	letStart := s.kubelets.holdUnready("web")
	controller := s.release.StartController(t, brisk...)
	s.awaitMidDrain(t)

	s.pause(t, "true")
	s.awaitEvent(t, "DisruptionRolledBack", "the executor is paused")
	letStart()
	deployed.Eventually(t, func(c *assert.CollectT) { s.assertAtRest(c, s.view(t.Context(), c, shopPool)) })
	assert.InDelta(t, 1, controller.Metric(t, "dovetail_paused"), 0)

	s.pause(t, "false") // the command that was called off has used up the hour's three nodes
	s.awaitEvent(t, "DisruptionHeldBack", "no more than 3 nodes may go in an hour")
	controller.AwaitRounds(t)
	assert.Len(t, s.history.removedPods(), 1)
}

func TestBesideKarpenterTheControllerCannotChangeARunningPod(t *testing.T) {
	s := newShop(t, "act=true", "steering=pods")
	controller := s.ServiceAccount(t, deployed.Namespace, "dovetail")
	deployed.Eventually(t, func(c *assert.CollectT) { // the policy takes a moment to come into force
		err := controller.Do(t.Context(), http.MethodPatch, "/api/v1/namespaces/default/pods/"+s.before.ready[0]+"?dryRun=All",
			json.RawMessage(`{"metadata": {"labels": {"tier": "other"}}}`), nil)
		assert.ErrorContains(c, err, "Dovetail may change only a pod that has no node")
	})
}
