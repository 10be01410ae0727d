package main

import (
	"fmt"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

func refusal(code consolidation.Code) error {
	return &consolidation.RefusalError{Kept: consolidation.Kept{Node: "old", Code: code, Message: "not now"}}
}

func TestNoPodIsEvictedUntilTheReplacementIsReady(t *testing.T) {
	r := newRig(t, replaceOld())
	r.settle()
	assert.Equal(t, "Launching: new old(tainted)", r.state())
	assert.Empty(t, r.evicted)

	r.launchAndSettle()
	assert.Equal(t, "Done: new", r.state())
	assert.Equal(t, []string{"web"}, r.evicted)
}

func TestACommandEndsTheSameWhicheverRequestFails(t *testing.T) {
	for want, verdict := range map[string]error{"Done: new": nil, "RolledBack: old": refusal(consolidation.CodeStale)} {
		for _, applied := range []bool{false, true} { // true: only the answer is lost
			for failing, reached := 1, true; reached; failing++ {
				r, requests := newRig(t, replaceOld()), 0
				r.refusal = verdict
				r.write = func(request func() error) error {
					if requests++; requests != failing {
						return request()
					}
					if applied {
						require.NoError(t, request())
					}
					return errConnectionLost
				}
				r.launchAndSettle()
				assert.Equal(t, want, r.state(), "request %d failed; applied: %t", failing, applied)
				reached = requests >= failing
				assert.Greater(t, requests, 7)
			}
		}
	}
}

func TestALaunchThatTimesOutIsRolledBackAndAvoidedForAWhile(t *testing.T) {
	r := newRig(t, replaceOld())
	r.settle()
	r.now = r.now.Add(r.executor.timing.launchTimeout)
	r.settle()
	assert.Equal(t, "RolledBack: old", r.state())
	assert.Equal(t, "still Launching after 15m0s: NodeClaim new has no ready, initialized node", r.record().Failure)

	catalog := withoutFailedLaunches(testCatalog(), r.record())
	assert.True(t, catalog.For("pool")[0].Offerings[0].Unavailable, "the type that failed")
	assert.False(t, catalog.For("pool")[1].Offerings[0].Unavailable, "another type")
	assert.False(t, catalog.For("other")[0].Offerings[0].Unavailable, "another pool")

	r.now = r.now.Add(r.executor.timing.retryAfter)
	r.settle()
	assert.Equal(t, "Done: old", r.state())
}

func TestAClaimThatTheLauncherDeletesIsNotMadeAgain(t *testing.T) {
	r := newRig(t, replaceOld())
	r.settle()
	require.NoError(t, r.api.Delete(t.Context(), newObject(nodeClaimKind, "new")))
	r.settle()
	assert.Equal(t, "RolledBack: old", r.state())
}

func TestAnotherCommandsClaimIsNeitherUsedNorDeleted(t *testing.T) {
	r := newRig(t, replaceOld())
	r.add(newObject(nodeClaimKind, "new"))
	r.launchAndSettle()
	assert.Equal(t, "RolledBack: new old", r.state())
	assert.Empty(t, r.evicted)
}

func TestANodeThatOnlySharesTheNameIsLeftAlone(t *testing.T) {
	command := replaceOld()
	command.Targets[0].UID = "an earlier node's"
	r := newRig(t, command)
	r.step()
	assert.Equal(t, "RollingBack: old", r.state())
}

func TestARefusalBeforeTheDrain(t *testing.T) {
	refused := func(t *testing.T) *rig {
		t.Helper()
		r := newRig(t, replaceOld())
		r.refusal = refusal(consolidation.CodePodDisruptionBudget)
		r.launchAndSettle()
		require.Equal(t, "Confirming: new old(tainted)", r.state())
		return r
	}
	t.Run("may pass", func(t *testing.T) {
		r := refused(t)
		r.refusal = nil
		r.settle()
		assert.Equal(t, "Done: new", r.state())
	})
	t.Run("rolls back if it lasts", func(t *testing.T) {
		r := refused(t)
		r.now = r.now.Add(r.executor.timing.confirmTimeout)
		r.settle()
		assert.Equal(t, "RolledBack: old", r.state())
		assert.Empty(t, r.evicted)
	})
	t.Run("spares a replacement that gets a pod at the last moment", func(t *testing.T) {
		r := refused(t)
		r.now = r.now.Add(r.executor.timing.confirmTimeout)
		r.step()
		r.step()
		require.Equal(t, "RollingBack: new(tainted) old", r.state())
		r.addPod("latecomer", "new", nil)
		r.settle()
		assert.Equal(t, "RolledBack: new old", r.state())
	})
}

func TestAScaleUpKeepsTheNodesThatCameUp(t *testing.T) {
	command := replaceOld()
	command.Nodes, command.Targets = nil, nil
	command.Replacements = append(command.Replacements, command.Replacements[0])
	command.Replacements[1].Name = "slow"
	r := newRig(t, command)
	r.launchAndSettle()
	r.now = r.now.Add(r.executor.timing.launchTimeout)
	r.settle()
	assert.Equal(t, "RolledBack: new old", r.state())
	assert.Equal(t, []string{"slow"}, r.record().FailedLaunches)
}

func TestADrainGoesInWavesAndSkipsWhatEndsWithTheNode(t *testing.T) {
	daemon := func(p *corev1.Pod) {
		p.OwnerReferences = []metav1.OwnerReference{{Kind: scheduling.KindDaemonSet, Controller: lo.ToPtr(true)}}
	}
	critical := func(p *corev1.Pod) { p.Spec.Priority = lo.ToPtr[int32](criticalPriority) }
	r := newRig(t, replaceOld())
	r.addPod("a-critical-daemon", "old", func(p *corev1.Pod) { daemon(p); critical(p) })
	r.addPod("b-critical", "old", critical)
	r.addPod("c-daemon", "old", daemon)
	r.addPod("mirror", "old", func(p *corev1.Pod) { p.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: ""} })
	r.addPod("finished", "old", func(p *corev1.Pod) { p.Status.Phase = corev1.PodSucceeded })
	r.addPod("tolerant", "old", func(p *corev1.Pod) { p.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}} })
	r.launchAndSettle()
	assert.Equal(t, []string{"web", "c-daemon", "b-critical", "a-critical-daemon"}, r.evicted)
	assert.Equal(t, "Done: new", r.state())
}

func TestADrainWaitsForAPodThatAsksToStay(t *testing.T) {
	r := newRig(t, replaceOld())
	r.addPod("job", "old", func(p *corev1.Pod) {
		p.Annotations, p.Status.StartTime = map[string]string{nodepool.AnnotationDoNotDisrupt: "10m"}, &metav1.Time{Time: r.now}
	})
	r.launchAndSettle()
	assert.Equal(t, []string{"web"}, r.evicted)
	r.now = r.now.Add(10 * time.Minute)
	r.settle()
	assert.Equal(t, []string{"web", "job"}, r.evicted)
}

func TestADrainThatIsHeldUp(t *testing.T) {
	held := func(t *testing.T) *rig {
		t.Helper()
		r := newRig(t, replaceOld())
		r.protected["web"] = true
		r.launchAndSettle()
		require.Equal(t, "Draining: new old(tainted)", r.state())
		return r
	}
	t.Run("is rolled back in the end", func(t *testing.T) {
		r := held(t)
		r.now = r.now.Add(r.executor.timing.drainTimeout)
		r.settle()
		assert.Equal(t, "RolledBack: old", r.state())
		assert.Contains(t, r.record().Failure, "evicting pod default/web: it would violate the disruption budget")
	})
	t.Run("ends with its grace period, even one beyond the timeout", func(t *testing.T) {
		r := held(t)
		stored := r.record()
		stored.Grace = map[string]time.Duration{"old": 3 * time.Hour}
		require.NoError(t, r.executor.records.update(t.Context(), stored))
		r.now = r.now.Add(2 * time.Hour)
		r.settle()
		assert.Equal(t, "Draining: new old(tainted)", r.state())
		r.now = r.now.Add(time.Hour)
		r.settle()
		assert.Equal(t, "Done: new", r.state())
	})
	t.Run("stops if the replacement is lost", func(t *testing.T) {
		r := held(t)
		require.NoError(t, r.api.Delete(t.Context(), newObject(nodeClaimKind, "new")))
		clear(r.protected)
		r.settle()
		assert.Equal(t, "RolledBack: old", r.state())
		assert.Empty(t, r.evicted)
	})
	t.Run("stops if someone annotates the node", func(t *testing.T) {
		r := held(t)
		node := r.node("old")
		node.Annotations = map[string]string{nodepool.AnnotationDoNotDisrupt: "true"}
		require.NoError(t, r.api.Update(t.Context(), node))
		r.settle()
		assert.Equal(t, "RolledBack: old", r.state())
	})
}

func TestARecordOfAHugeCommandFitsAConfigMap(t *testing.T) {
	stored := &record{Command: replaceOld()}
	for i := range 30_000 {
		stored.Command.Moves = append(stored.Command.Moves, consolidation.Move{
			Pod: fmt.Sprintf("shop/web-5d4f8c7b9-%05x", i*7919%1_000_003), From: fmt.Sprint("machine-", i/30), To: fmt.Sprint("machine-", i%977),
		})
	}
	require.NoError(t, stored.encode())
	assert.Less(t, len(stored.stored.BinaryData[recordKey]), corev1.MaxSecretSize)

	stored.stored.Namespace, stored.stored.Name = "dovetail", "damaged"
	stored.stored.BinaryData[recordKey] = stored.stored.BinaryData[recordKey][:100]
	assert.ErrorContains(t, stored.decode(), "ConfigMap dovetail/damaged: binaryData[record.json.gz]")
}
