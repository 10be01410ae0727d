package conformance

import (
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

const (
	bindingsPerCluster = 100
	// leastAgreement leaves room for what docs/scheduler.md lists as approximate, in a short run whose ties fall at random.
	leastAgreement = 0.9
)

var scoreClusters = flag.Int("score-clusters", 3, "clusters on which to compare bindings with the predicted ones, for each scoring strategy")

// scoreRun adds up a run's figures. A choice is a binding in which the model ruled out some feasible node.
type scoreRun struct {
	bindings, choices, agreed int
	byChance                  float64 // how many choices a scheduler that drew lots would agree with
}

func TestBindingsAreAmongThePredicted(t *testing.T) {
	s := startServer(t)
	for _, strategy := range []string{"LeastAllocated", "MostAllocated"} {
		t.Run(strategy, func(t *testing.T) {
			var run scoreRun
			for seed := *firstSeed; seed < *firstSeed+uint64(max(*scoreClusters, 0)); seed++ {
				t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
					w := s.load(t, generate(seed, recipe{pending: bindingsPerCluster, forBinding: true}))
					run.replay(t, compile(convert(t, w)), s.schedule(t, strategy, true), strategy == "MostAllocated")
				})
			}
			t.Logf("%d bindings, %d with a choice; %d of those went to a predicted node, where chance would give %.0f",
				run.bindings, run.choices, run.agreed, run.byChance)
			assert.Positive(t, run.choices)
			assert.GreaterOrEqual(t, float64(run.agreed), leastAgreement*float64(run.choices))
		})
	}
}

// replay follows the scheduler's own choices, so that one miss does not cause others.
func (run *scoreRun) replay(t *testing.T, m model, o outcome, mostAllocated bool) {
	t.Helper()
	for _, a := range o.attempts {
		pod, p := o.pods[a.pod], m.pods[a.pod]
		assert.Equal(t, a.feasible, m.feasible(a.pod), "the feasible nodes of %s, after %d bindings", a.pod, run.bindings)
		run.bindings++
		chosen, favourites := m.node(pod.Spec.NodeName), m.Favourites(p, mostAllocated)
		if len(favourites) < len(a.feasible) {
			run.choices++
			run.byChance += float64(len(favourites)) / float64(len(a.feasible))
			if slices.Contains(favourites, chosen) {
				run.agreed++
			} else {
				t.Logf("%s went to %s, not to one of %v: %s", a.pod, pod.Spec.NodeName,
					lo.Map(favourites, func(n fit.NodeID, _ int) string { return m.nodes[n] }), lo.Must(json.Marshal(pod.Spec)))
			}
		}
		m.Place(p, chosen)
	}
}
