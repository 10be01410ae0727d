package consolidation_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/plantest"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// exampleCluster has two large nodes with one small pod each, and one small node that must stay.
func exampleCluster() consolidation.Cluster {
	var b plantest.Builder
	b.Type("small", 2, 8, 0.10)
	b.Type("large", 8, 32, 0.40)
	b.Node("a", "default", "large")
	b.Node("b", "default", "large")
	b.Node("c", "default", "small")
	b.Pod("web-1", "a", 500, 512)
	b.Pod("web-2", "b", 500, 512)
	b.Pod("backup-1", "c", 2000, 512).Annotations[nodepool.AnnotationDoNotDisrupt] = "true"
	return b.Cluster()
}

// printExamplePlan plans the cluster, and prints a line for each command and each node that stays.
func printExamplePlan(options consolidation.Options, cluster consolidation.Cluster) {
	plan := lo.Must(lo.Must(consolidation.NewPlanner(options)).Plan(context.Background(), cluster))
	for _, cmd := range plan.Commands {
		fmt.Printf("%s: remove %v, launch %d\n", cmd.Method, cmd.Nodes, len(cmd.Replacements))
	}
	for _, kept := range plan.Kept {
		fmt.Printf("keep %s: %s\n", kept.Node, kept.Code)
	}
}

func ExampleNewPlanner() {
	_, err := consolidation.NewPlanner(consolidation.Options{Placement: "random"})
	fmt.Println(err)
	// Output: Options.Placement: "random" is unknown
}

func ExamplePlanner_Plan() {
	ctx, cluster := context.Background(), exampleCluster()

	planner, err := consolidation.NewPlanner(consolidation.Options{})
	if err != nil {
		log.Fatal(err)
	}
	plan, err := planner.Plan(ctx, cluster)
	if err != nil {
		log.Fatal(err)
	}
	for _, cmd := range plan.Commands {
		fmt.Printf("remove %v, saving %.2f an hour\n", cmd.Nodes, cmd.Savings)
	}
	for _, kept := range plan.Kept {
		fmt.Printf("keep %s (%s): %s\n", kept.Node, kept.Code, kept.Message)
	}
	// Output:
	// remove [a b], saving 0.70 an hour
	// keep c (DoNotDisrupt): pod default/backup-1 has karpenter.sh/do-not-disrupt
}

func ExamplePlanner_Validate() {
	ctx, fresh := context.Background(), exampleCluster()
	planner := lo.Must(consolidation.NewPlanner(consolidation.Options{}))
	plan := lo.Must(planner.Plan(ctx, fresh))
	fresh.Nodes[0].Annotations[nodepool.AnnotationDoNotDisrupt] = "true" // since the plan was made

	for _, cmd := range plan.Commands {
		var refusal *consolidation.RefusalError
		switch err := planner.Validate(ctx, fresh, cmd); {
		case errors.As(err, &refusal):
			fmt.Printf("dropped, because of %s: %s\n", refusal.Node, refusal.Code)
		case err != nil:
			log.Fatal(err)
		default:
			fresh.InFlight = append(fresh.InFlight, cmd) // its budget and room are now taken
		}
	}
	// Output: dropped, because of a: DoNotDisrupt
}

func ExamplePlanner_ValidateAll() {
	ctx, fresh := context.Background(), exampleCluster()
	planner := lo.Must(consolidation.NewPlanner(consolidation.Options{}))
	plan := lo.Must(planner.Plan(ctx, fresh))
	fresh.Nodes[0].Annotations = map[string]string{nodepool.AnnotationDoNotDisrupt: "true"}

	refusals, err := planner.ValidateAll(ctx, fresh, plan.Commands)
	if err != nil {
		log.Fatal(err)
	}
	for i, refusal := range refusals {
		if refusal != nil {
			fmt.Printf("dropped, because of %s: %s\n", refusal.Node, refusal.Code)
		} else {
			fresh.InFlight = append(fresh.InFlight, plan.Commands[i])
		}
	}
	// Output: dropped, because of a: DoNotDisrupt
}

func ExamplePlanner_ValidateDrain() {
	ctx, cluster := context.Background(), exampleCluster()
	planner := lo.Must(consolidation.NewPlanner(consolidation.Options{}))
	cmd := lo.Must(planner.Plan(ctx, cluster)).Commands[0]
	cluster.InFlight = append(cluster.InFlight, cmd) // its replacement has been ordered, but has not come

	var refusal *consolidation.RefusalError
	if errors.As(planner.ValidateDrain(ctx, cluster, cmd), &refusal) {
		fmt.Println("evict nothing yet:", refusal.Code)
	}
	// Output: evict nothing yet: NotInitialized
}

func ExamplePlanner_ConfirmDrains() {
	var b plantest.Builder
	b.Type("small", 2, 8, 0.10)
	b.Type("medium", 4, 16, 0.20)
	b.Type("large", 8, 32, 0.40)
	b.Node("a", "default", "large")
	b.Pod("web-1", "a", 500, 512)
	ctx, planner := context.Background(), lo.Must(consolidation.NewPlanner(consolidation.Options{}))
	cmd := lo.Must(planner.Plan(ctx, b.Cluster())).Commands[0]
	fmt.Printf("planned: moves %d, saves %.2f\n", len(cmd.Moves), cmd.Savings)

	cmd.Replacements[0].Node = b.Node("ip-1", "default", "medium").Name // the cloud chose a dearer type, and the name
	b.Pod("web-2", "a", 500, 512)
	cluster := b.Cluster()
	cluster.InFlight = []consolidation.Command{cmd}

	confirmed, refusals, err := planner.ConfirmDrains(ctx, cluster, cluster.InFlight)
	if err != nil {
		log.Fatal(err)
	}
	if refusals[0] == nil {
		fmt.Printf("now: moves %d, saves %.2f\n", len(confirmed[0].Moves), confirmed[0].Savings)
	}
	// Output:
	// planned: moves 1, saves 0.30
	// now: moves 2, saves 0.20
}

func ExampleCluster_Bill() {
	var b plantest.Builder
	b.Type("m5.large", 2, 8, 0.10)
	b.Node("a", "default", "m5.large")
	cluster := b.Cluster()
	cluster.Catalog.Commitments = []cloudprovider.Commitment{{Name: "reserved", Count: 3, InstanceType: "m5.large", Rate: 0.6}}

	fmt.Printf("%+v\n", cluster.Bill())
	// Output: {Total:0.18 Commitments:[{Name:reserved Used:0.06 Idle:0.12}]}
}

func ExampleSimulate() {
	ctx, cluster := context.Background(), exampleCluster()
	planner := lo.Must(consolidation.NewPlanner(consolidation.Options{}))

	simulation, err := consolidation.Simulate(ctx, planner, cluster, consolidation.SimulateOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("from %.2f to %.2f an hour, with %d evictions\n", simulation.CostBefore, simulation.CostAfter, simulation.Evictions)
	// Output: from 0.90 to 0.20 an hour, with 2 evictions
}

func ExampleCluster_Apply() {
	cluster := exampleCluster()
	plan := lo.Must(lo.Must(consolidation.NewPlanner(consolidation.Options{})).Plan(context.Background(), cluster))

	after, err := cluster.Apply(plan.Commands...)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(cluster.Nodes), "nodes become", len(after.Nodes))
	// Output: 3 nodes become 2
}

func ExampleCluster_NodePrices() {
	fmt.Println(exampleCluster().NodePrices())
	// Output: map[a:0.4 b:0.4 c:0.1]
}

func ExamplePolicy() {
	weekOld := consolidation.PolicyFuncs{AllowsFunc: func(node consolidation.Candidate, _ consolidation.Method) consolidation.Verdict {
		if node.Age() < 7*24*time.Hour {
			return consolidation.Refuse("its cache is still warming")
		}
		return consolidation.Allow()
	}}
	options := consolidation.Options{Policies: map[nodepool.PolicyName]consolidation.Policy{"WeekOld": weekOld}}
	cluster := exampleCluster()
	cluster.NodePools[0].Disruption.Policy = "WeekOld"

	plan := lo.Must(lo.Must(consolidation.NewPlanner(options)).Plan(context.Background(), cluster))
	fmt.Println(plan.Kept[0].Message)
	// Output: policy WeekOld: its cache is still warming
}

func ExampleAllOf() {
	gentle := consolidation.PolicyFuncs{WorthFunc: func(p consolidation.Proposal) consolidation.Verdict {
		if p.Evictions() > 1 {
			return consolidation.Refuse("%d evictions at once", p.Evictions())
		}
		return consolidation.Allow()
	}}
	options := consolidation.Options{Policies: map[nodepool.PolicyName]consolidation.Policy{
		"GentleMerges": consolidation.AllOf(consolidation.BuiltinPolicy(nodepool.WhenUnderutilized), gentle),
	}}
	cluster := exampleCluster()
	cluster.NodePools[0].Disruption.Policy = "GentleMerges"

	printExamplePlan(options, cluster)
	// Output:
	// keep a: Policy
	// keep b: Policy
	// keep c: DoNotDisrupt
}

func ExampleAnyOf() {
	dear := consolidation.PolicyFuncs{AllowsFunc: func(node consolidation.Candidate, _ consolidation.Method) consolidation.Verdict {
		if node.Price() < 0.25 {
			return consolidation.Refuse("it is cheap")
		}
		return consolidation.Allow()
	}}
	cluster := exampleCluster()
	cluster.NodePools[0].Disruption.Policy = "EmptyOrDear"

	printExamplePlan(consolidation.Options{Policies: map[nodepool.PolicyName]consolidation.Policy{
		"EmptyOrDear": consolidation.AnyOf(consolidation.BuiltinPolicy(nodepool.WhenEmpty), dear),
	}}, cluster)
	// Output:
	// multi-node: remove [a b], launch 1
	// keep c: DoNotDisrupt
}

func ExampleSearch() {
	allAtOnce := consolidation.SearchFunc(func(_ context.Context, w *consolidation.WhatIf) error {
		if outcome := w.Try(w.Candidates()...); outcome.OK() {
			w.Commit(outcome)
		}
		return nil
	})

	printExamplePlan(consolidation.Options{Search: allAtOnce}, exampleCluster())
	// Output:
	// multi-node: remove [a b], launch 1
	// keep c: DoNotDisrupt
}

func ExampleRepack() {
	printExamplePlan(consolidation.Options{Search: consolidation.Repack(), Effort: 2}, exampleCluster())
	// Output:
	// multi-node: remove [a b], launch 1
	// keep c: DoNotDisrupt
}

func ExamplePrefix() {
	printExamplePlan(consolidation.Options{Search: consolidation.Prefix()}, exampleCluster())
	// Output:
	// multi-node: remove [a b], launch 1
	// keep c: DoNotDisrupt
}

func ExampleShuffle() {
	printExamplePlan(consolidation.Options{Search: consolidation.Shuffle(20), Seed: 42}, exampleCluster())
	// Output:
	// multi-node: remove [a b], launch 1
	// keep c: DoNotDisrupt
}

func ExampleRanker() {
	cluster := exampleCluster()
	cluster.NodePools[0].Disruption.Budgets = []nodepool.Budget{{Nodes: "1"}}
	cluster.Nodes[1].Created = cluster.Now.AddDate(0, 0, -10)

	oldestFirst := consolidation.RankerFuncs{CompareFunc: func(a, b consolidation.Candidate) int { return cmp.Compare(b.Age(), a.Age()) }}
	options := consolidation.Options{Search: consolidation.Prefix(), Ranker: oldestFirst}

	printExamplePlan(options, cluster)
	// Output:
	// single-node: remove [b], launch 0
	// keep a: Budget
	// keep c: DoNotDisrupt
}

func ExampleConstraint() {
	licensed := consolidation.ConstraintFunc{
		PodLabels:  []string{"app"},
		NodeLabels: []string{scheduling.LabelInstanceType},
		Func: func(pod, node map[string]string) consolidation.Verdict {
			if pod["app"] == "web" && node[scheduling.LabelInstanceType] != "large" {
				return consolidation.Refuse("web is licensed for large nodes only")
			}
			return consolidation.Allow()
		},
	}
	options := consolidation.Options{Constraints: map[string]consolidation.Constraint{"licence": licensed}}

	simulation := lo.Must(consolidation.Simulate(context.Background(), lo.Must(consolidation.NewPlanner(options)), exampleCluster(), consolidation.SimulateOptions{}))
	fmt.Printf("one large node stays: %.2f an hour\n", simulation.CostAfter)
	// Output: one large node stays: 0.50 an hour
}

func Example_provider() {
	ctx, cluster := context.Background(), exampleCluster()
	priceList := cluster.Catalog.InstanceTypes

	provider := cloudprovider.ProviderFunc(func(_ context.Context, _ *nodepool.NodePool) ([]cloudprovider.InstanceType, error) {
		return priceList, nil // ask your cloud here
	})
	catalog, err := cloudprovider.Resolve(ctx, provider, cluster.NodePools)
	if err != nil {
		log.Fatal(err)
	}
	cluster.Catalog = catalog

	printExamplePlan(consolidation.Options{}, cluster)
	// Output:
	// multi-node: remove [a b], launch 1
	// keep c: DoNotDisrupt
}

func ExamplePlan_Events() {
	plan := lo.Must(lo.Must(consolidation.NewPlanner(consolidation.Options{})).Plan(context.Background(), exampleCluster()))

	for _, event := range plan.Events() {
		fmt.Println(event.Node, event.Reason, event.Message)
	}
	// Output: c DisruptionBlocked pod default/backup-1 has karpenter.sh/do-not-disrupt
}
