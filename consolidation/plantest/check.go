package plantest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"
	"pgregory.net/rapid"

	"github.com/dovetail/dovetail/consolidation"
)

// Check plans generated clusters with the options, and fails the test unless
// every plan keeps the built-in invariants and the extra ones.
//
// If the options have custom policies, the generated pools use them. The labels that
// a Constraint reads appear on some pods and pools, with the values "true", "a" and "b".
// The flags of [rapid] apply: -rapid.checks sets the number of clusters, and -rapid.seed repeats a run.
//
// A failure names the invariant, and prints a small cluster that breaks it, with its catalog.
// Both are also saved to a temporary folder, for dovetail plan to read.
func Check(t rapid.TB, options consolidation.Options, extra ...Invariant) {
	t.Helper()
	CheckClusters(t, options, Clusters(shapeFor(options)), append(Invariants(), extra...)...)
}

// CheckClusters is Check with a generator of your choice, and only the given
// invariants, or all the built-in ones if none is given.
func CheckClusters(t rapid.TB, options consolidation.Options, clusters *rapid.Generator[consolidation.Cluster], invariants ...Invariant) {
	t.Helper()
	if _, err := consolidation.NewPlanner(options); err != nil {
		t.Fatalf("plantest: %v", err)
	}
	invariants = lo.CoalesceSliceOrEmpty(invariants, Invariants())
	var last *failure
	defer func() { // rapid.Check does not return from a failed test
		t.Helper()
		if last != nil {
			t.Errorf("%s", last.trimmed().report())
		}
	}()
	drawn := rapid.Map(clusters, func(c consolidation.Cluster) drawnCluster { return drawnCluster{c} })
	rapid.Check(t, func(t *rapid.T) {
		if failed := try(options, drawn.Draw(t, "cluster").Cluster, invariants); failed != nil {
			// Shrinking should keep to this fault, and is faster with one invariant.
			last, invariants = failed, []Invariant{failed.invariant}
			t.Fatalf("broken invariant: %s", failed.invariant.Name)
		}
	})
}

// drawnCluster keeps rapid from logging every field of a cluster.
type drawnCluster struct{ consolidation.Cluster }

func (c drawnCluster) GoString() string {
	return fmt.Sprintf("%d nodes, %d pods", len(c.Nodes), len(c.Pods))
}

func shapeFor(options consolidation.Options) Shape {
	shape := Shape{Policies: slices.Sorted(maps.Keys(options.Policies)), PodLabels: map[string][]string{}, NodeLabels: map[string][]string{}}
	values := []string{"true", "a", "b"}
	for _, constraint := range options.Constraints {
		if constraint == nil {
			continue // NewPlanner reports it
		}
		podKeys, nodeKeys := constraint.Reads()
		for _, key := range podKeys {
			shape.PodLabels[key] = values
		}
		for _, key := range nodeKeys {
			if !strings.Contains(key, "kubernetes.io/") && !strings.HasPrefix(key, "karpenter.sh/") { // nodes have their own
				shape.NodeLabels[key] = values
			}
		}
	}
	return shape
}

// A failure is a case that breaks an invariant.
type failure struct {
	Case
	invariant Invariant
	err       error
}

// planning stands for the invariant that Plan returns no error, which try always checks.
var planning = Invariant{Name: "plan", Check: func(Case) error { return nil }}

// try plans the cluster, and returns the first invariant that breaks, if any.
func try(options consolidation.Options, cluster consolidation.Cluster, invariants []Invariant) *failure {
	plan, err := planWith(options, clone(cluster))
	c := Case{Options: options, Cluster: cluster, Plan: plan}
	if err != nil {
		return &failure{c, planning, err}
	}
	for _, invariant := range invariants {
		if err := invariant.Check(c); err != nil {
			return &failure{c, invariant, err}
		}
	}
	return nil
}
