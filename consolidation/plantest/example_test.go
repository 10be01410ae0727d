package plantest_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/plantest"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

func ExampleBuilder() {
	var b plantest.Builder
	b.Type("small", 2, 8, 0.10)
	b.Type("large", 8, 32, 0.40)
	b.Node("a", "default", "large", "zone-b")
	b.Pod("web-1", "a", 500, 512).NodeSelector = map[string]string{scheduling.LabelZone: "zone-b"}
	b.PDB("web", "1")
	cluster := b.Cluster()

	plan := lo.Must(lo.Must(consolidation.NewPlanner(consolidation.Options{})).Plan(context.Background(), cluster))
	fmt.Println(plan.Commands[0].Replacements[0].InstanceTypes, plan.Commands[0].Replacements[0].Zones)
	// Output: [small] [zone-b]
}

func ExampleVerify() {
	var b plantest.Builder
	b.Type("small", 2, 8, 0.10)
	b.Node("a", "default", "small")
	options, cluster := consolidation.Options{}, b.Cluster()
	plan := lo.Must(lo.Must(consolidation.NewPlanner(options)).Plan(context.Background(), cluster))

	fmt.Println(plantest.Verify(plantest.Case{Options: options, Cluster: cluster, Plan: plan}))

	cluster.NodePools[0].Disruption.Budgets = []nodepool.Budget{{Nodes: "0"}}
	budgets, _ := lo.Find(plantest.Invariants(), func(i plantest.Invariant) bool { return i.Name == "budgets" })
	fmt.Println(plantest.Verify(plantest.Case{Options: options, Cluster: cluster, Plan: plan}, budgets))
	// Output:
	// <nil>
	// budgets: empty command 1 on [a]: 1 nodes of pool default would be disrupted, and its budgets allow 0
}

func ExampleClusters() {
	cluster := plantest.Clusters(plantest.Shape{MinNodes: 40, MaxNodes: 40, Without: plantest.Spot}).Example(1)
	fmt.Println(len(cluster.Nodes))
	// Output: 40
}

// Check needs a test's t, so this is the test to write. The examples/policy folder runs a whole one.
func ExampleCheck() {
	_ = func(t *testing.T) {
		options := consolidation.Options{Search: consolidation.Shuffle(4), Brakes: nodepool.Brakes{MaxNodes: 3}}
		plantest.Check(t, options, plantest.Invariant{Name: "complete", Check: func(c plantest.Case) error {
			if c.Plan.Incomplete {
				return fmt.Errorf("the plan stopped after %d commands", len(c.Plan.Commands))
			}
			return nil
		}})
	}
}
