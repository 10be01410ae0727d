package execute_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/execute"
)

// wanting has no node, and a pod that waits for one.
func wanting(t *testing.T, o execute.Options) *scene {
	t.Helper()
	b := sizes()
	b.Pod("web-0", "", 1500, 256)
	o.Planner.Provision = true
	return newScene(t, b, o)
}

func TestAWaitingPodGetsOneNodeHoweverOftenItIsPlannedFor(t *testing.T) {
	s := wanting(t, execute.Options{MaxEvictionsPerHour: 1})
	require.Equal(t, consolidation.MethodProvision, s.start().Method)
	for range 10 {
		s.advance()
		s.turn(s.plan())
	}

	assert.Equal(t, "Done: machine-1", s.summary())
	assert.Len(t, s.bought, 1)
	assert.Empty(t, s.pending())
	assert.Zero(t, s.last().Pods)
}

func TestAfterAFailedLaunchAWaitingPodGetsAnotherTypeAtOnce(t *testing.T) {
	s := wanting(t, execute.Options{})
	s.stockOut = true
	failed := s.start().Replacements[0].InstanceTypes
	s.finish()
	require.Equal(t, execute.RolledBack, s.phase())

	s.stockOut = false
	assert.NotContains(t, failed, s.start().Replacements[0].Cheapest.InstanceType)
	s.wait(time.Minute)

	assert.Empty(t, s.pending())
}

func TestBesideAnotherAutoscalerNothingIsLaunchedForAWaitingPod(t *testing.T) {
	s := wanting(t, execute.Options{})
	plan := s.plan()
	s.Shared = true

	s.turn(plan)

	assert.Empty(t, s.plan().Commands)
	assert.Empty(t, s.bought)
	assert.Equal(t, "drift, static pools and pending pods are left to the other autoscaler", s.last().Failure)
}
