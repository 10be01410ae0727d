package live

import (
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBesideKarpenterRig(t *testing.T) {
	start := time.Now()
	r := newRig(t, threeSizes())
	r.addPool(t, "shop")
	r.addNodes(t, "shop", onDemand("small", zoneA), onDemand("small", zoneB), onDemand("medium", zoneA))
	r.deploy(t, workload{name: "web", pool: "shop", replicas: 4, cpu: "2", maxUnavailable: "1"})
	t.Logf("the set-up took %v", time.Since(start))
	fewestReady := r.history.watchReady("web")

	release := r.kubelets.holdUnready("web")
	r.scale(t, "web", 5)
	eventually(t, func(c *assert.CollectT) { assert.Len(c, r.view(t.Context(), c, "shop").unready, 1) })
	release()
	r.awaitReady(t, "web", 5)

	v := r.view(t.Context(), t, "shop")
	assert.ElementsMatch(t, []string{"small", "small", "small", "medium"}, v.instanceTypes())
	assert.InDelta(t, 0.49, v.price, 1e-9)
	assert.Empty(t, v.driftedClaims())
	assert.Equal(t, 1, lo.CountBy(r.history.claims(), func(c claimRecord) bool { return c.byKarpenter }))
	require.Len(t, r.history.unschedulablePods(), 1)
	assert.Empty(t, r.history.removedPods())
	assert.Equal(t, 4, fewestReady())
	assert.Len(t, r.plan(t).Kept, 4)
}
