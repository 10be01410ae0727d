package main

import (
	"context"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// budgetOfOne lets the first command start, and no other.
type budgetOfOne struct{ planner }

func (budgetOfOne) ValidateAll(_ context.Context, _ consolidation.Cluster, commands []consolidation.Command) ([]*consolidation.RefusalError, error) {
	overBudget := &consolidation.RefusalError{Kept: consolidation.Kept{Code: consolidation.CodeBudget}}
	return lo.Times(len(commands), func(i int) *consolidation.RefusalError { return lo.Ternary(i == 0, nil, overBudget) }), nil
}

// admit offers commands with these IDs and a plan that avoids "old". It returns the IDs that then have a record.
func (r *rig) admit(ids ...string) []string {
	e := r.executor
	l := &loop{planner: budgetOfOne{}, metrics: e.metrics, log: e.log, actor: &actor{client: r.api, records: e.records}}
	commands := lo.Map(ids, func(id string, _ int) consolidation.Command { return consolidation.Command{ID: id} })
	require.NoError(r, l.admit(r.Context(), consolidation.Cluster{Nodes: []scheduling.Node{{Name: "old"}}}, commands, []string{"old"}))
	records, err := e.records.list(r.Context())
	require.NoError(r, err)
	return lo.Map(records, func(stored *record, _ int) string { return stored.Command.ID })
}

func TestOnlyTheCommandsThatPassTogetherStart(t *testing.T) {
	r := newRig(t, replaceOld())
	assert.Equal(t, []string{"c1", "c2"}, r.admit("c1", "c2", "c3"), "c1 has a record already, and takes no budget")
}

func TestNodesToAvoidAreTaintedBeforeACommandStartsAndOnlyIfOneDoes(t *testing.T) {
	r := newRig(t, replaceOld())
	r.admit("c1")
	assert.False(t, avoidTaint.isOn(r.node("old")))

	var tainted bool
	r.write = func(record func() error) error {
		tainted = avoidTaint.isOn(r.node("old"))
		return record()
	}
	r.admit("c2")
	assert.True(t, tainted)
}

func TestOnlyANodeThatMustGoGetsAGracePeriod(t *testing.T) {
	cluster := consolidation.Cluster{NodeClaims: []nodepool.NodeClaim{
		{Name: "old", TerminationGracePeriod: lo.ToPtr(time.Hour)}, {Name: "other", TerminationGracePeriod: lo.ToPtr(time.Hour)},
	}}
	command := replaceOld()
	assert.Empty(t, gracePeriods(cluster, command))
	command.Reason = nodepool.ReasonDrifted
	assert.Equal(t, map[string]time.Duration{"old": time.Hour}, gracePeriods(cluster, command))
}

func TestACommandThatNoLauncherWouldFollowIsOnlyAdvised(t *testing.T) {
	cluster, command := consolidation.Cluster{NodePools: []nodepool.NodePool{{Name: "pool"}}}, replaceOld()
	assert.True(t, canCarryOut(cluster, command))
	assert.False(t, canCarryOut(consolidation.Cluster{NodePools: []nodepool.NodePool{{Name: "pool", Inferred: true}}}, command))
	command.Targets[0].NodeClaim = ""
	assert.False(t, canCarryOut(cluster, command))
}

func TestSteeringMovesOnlyItsOwnTaint(t *testing.T) {
	r := newRig(t, replaceOld())
	r.step()
	a := &actor{client: r.api}
	steer := func(seen []scheduling.Taint, avoid ...string) []string {
		cluster := consolidation.Cluster{Nodes: []scheduling.Node{{Name: "old", Taints: seen}, {Name: "gone"}}}
		require.NoError(t, a.steer(t.Context(), cluster, avoid))
		return lo.Map(r.node("old").Spec.Taints, func(t corev1.Taint, _ int) string { return t.ToString() })
	}
	assert.Equal(t, []string{"karpenter.sh/disrupted:NoSchedule", "dovetail/avoid:PreferNoSchedule"}, steer(nil, "old", "gone"))
	assert.Equal(t, []string{"karpenter.sh/disrupted:NoSchedule"}, steer([]scheduling.Taint{{Key: avoidTaint.key}}))
}
