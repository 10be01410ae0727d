package karpenter_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/consolidation/backtest"
	"github.com/dovetail/dovetail/internal/benchmark/karpenter"
)

func TestInABacktestKarpenterReplacesANodeAndProvisionsOnce(t *testing.T) {
	cluster := largeNodes(1)
	more := backtest.Change{At: 30 * time.Minute, Workload: cluster.Pods[0].Owner.Name, Replicas: 6}

	result, err := karpenter.Backtest(t.Context(), cluster, backtest.Load{For: time.Hour, Changes: []backtest.Change{more}}, false)

	require.NoError(t, err)
	assert.Empty(t, result.Warnings)
	assert.Equal(t, backtest.Counts{Evictions: 1, Launches: 2}, result.Counts)
	assert.InDelta(t, 3, result.Samples[5].Cost, 0)
	assert.InDelta(t, 6, result.Samples[11].Cost, 0)
	assert.InDelta(t, 2*90, result.PendingPodSeconds, 0)
}
