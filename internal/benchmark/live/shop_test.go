package live

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dovetail/dovetail/consolidation/kube/driver"
	"github.com/dovetail/dovetail/internal/deployed"
	"github.com/dovetail/dovetail/nodepool"
)

const (
	shopPool     = "shop"
	shopReplicas = 6
)

// brisk are the flags that keep a test short.
var brisk = []string{"--interval=300ms", "--validation-delay=200ms", "--poll=200ms", "--lag=3s", "--lease-duration=8s"}

// shop is a pool that has opted in. Its three large nodes run pods that fit on one medium one.
type shop struct {
	*rig
	release     *deployed.Release
	before      poolView
	fewestReady func() int
}

func newShop(t *testing.T, values ...string) *shop {
	t.Helper()
	s := &shop{rig: newRig(t, threeSizes())}
	s.addPool(t, shopPool)
	s.addNodes(t, shopPool, slices.Repeat([]machine{onDemand("large", zoneA)}, 3)...)
	s.deploy(t, workload{name: "web", pool: shopPool, replicas: shopReplicas, cpu: "600m", maxUnavailable: "1"})
	s.patchPool(t, shopPool, optedIn)
	s.before, s.fewestReady = s.view(t.Context(), t, shopPool), s.history.watchReady("web")
	s.release = deployed.Install(t, s.ControlPlane, s.catalogPath, values...)
	return s
}

func (s *shop) assertUntouched(t *testing.T) {
	t.Helper()
	now := s.view(t.Context(), t, shopPool)
	assert.Equal(t, s.before.nodeNames(), now.nodeNames())
	assert.Equal(t, s.before.ready, now.ready)
	assert.Empty(t, now.taints())
}

// awaitMidDrain needs the workload's new pods to be held unready.
func (s *shop) awaitMidDrain(t *testing.T) {
	t.Helper()
	deployed.Eventually(t, func(c *assert.CollectT) { assert.Len(c, s.view(t.Context(), c, shopPool).unready, 1) })
}

// dieWithAPodGated runs a controller whose turns are far apart, and kills it between an eviction and the next.
func (s *shop) dieWithAPodGated(t *testing.T) {
	t.Helper()
	s.release.RouteWebhook(t)
	controller := s.release.StartController(t, append(slices.Clone(brisk), "--poll=4s", "--lag=10s")...)
	deployed.Eventually(t, func(c *assert.CollectT) { assert.NotEmpty(c, s.view(t.Context(), c, shopPool).gated) })
	controller.Kill()
	require.NotEmpty(t, s.view(t.Context(), t, shopPool).gated)
}

// unplugWebhook is what a network policy, or a tool that prunes webhooks, comes to.
func (s *shop) unplugWebhook(t *testing.T) {
	t.Helper()
	require.NoError(t, s.client.Delete(t.Context(), &admissionv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "dovetail"}}))
}

func (s *shop) pause(t *testing.T, value string) {
	t.Helper()
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %q}}}`, driver.AnnotationPaused, value))
	require.NoError(t, s.client.Patch(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: deployed.Namespace}}, patch))
}

// awaitConsolidated also checks that no harm was done on the way.
func (s *shop) awaitConsolidated(t *testing.T) {
	t.Helper()
	deployed.Eventually(t, func(c *assert.CollectT) {
		v := s.view(t.Context(), c, shopPool)
		assert.Equal(c, []string{"medium"}, v.instanceTypes())
		assert.Len(c, v.claims, 1)
		s.assertAtRest(c, v)
	})
	assert.Equal(t, shopReplicas-1, s.fewestReady(), "the PodDisruptionBudget lets one go at a time")
	assert.True(t, lo.EveryBy(s.history.removedPods(), func(p podRecord) bool { return p.evicted }))
	assert.Empty(t, s.history.undrainedPods(), "pods that were still on a node when it was deleted")
	assert.Empty(t, s.history.unschedulablePods())
	assert.Empty(t, s.history.claimsByKarpenter())
}

func (s *shop) assertAtRest(t assert.TestingT, v poolView) {
	assert.Len(t, v.ready, shopReplicas)
	assert.Empty(t, v.driftedClaims())
	assertUnmarked(t, v)
}

func assertUnmarked(t assert.TestingT, v poolView) {
	assert.Empty(t, v.gated)
	assert.Empty(t, v.taints())
	for _, key := range []string{nodepool.AnnotationDoNotDisrupt, "dovetail/held"} {
		assert.Empty(t, slices.Concat(v.nodesAnnotated(key), v.claimsAnnotated(key)), key)
	}
}

func (s *shop) assertNothingIsLeft(t *testing.T) {
	t.Helper()
	// Karpenter may be deleting a replacement that has stayed empty.
	deployed.Eventually(t, func(c *assert.CollectT) { assertUnmarked(c, s.view(t.Context(), c, shopPool)) })
	var records corev1.ConfigMapList
	require.NoError(t, s.client.List(t.Context(), &records, client.HasLabels{"dovetail/record"}))
	assert.Empty(t, records.Items)
	var webhooks admissionv1.MutatingWebhookConfigurationList
	require.NoError(t, s.client.List(t.Context(), &webhooks))
	assert.Empty(t, webhooks.Items)
}

func (s *shop) awaitEvent(t *testing.T, reason, text string) {
	t.Helper()
	deployed.Eventually(t, func(c *assert.CollectT) {
		var events eventsv1.EventList
		require.NoError(c, s.client.List(t.Context(), &events, client.MatchingFields{"reason": reason}))
		assert.Contains(c, strings.Join(lo.Map(events.Items, func(e eventsv1.Event, _ int) string { return e.Note }), "\n"), text)
	})
}
