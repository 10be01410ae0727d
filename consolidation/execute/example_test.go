package execute_test

import (
	"context"
	"fmt"
	"log"
	"slices"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/consolidation/plantest"
	"github.com/dovetail/dovetail/scheduling"
)

// rack is a driver for a fleet in memory, whose pods move at once.
type rack struct {
	cluster consolidation.Cluster
	record  execute.Record
}

func (r *rack) Observe(context.Context) (execute.Record, execute.Observation, error) {
	return r.record, execute.Observation{Cluster: r.cluster, Steering: execute.SteerPods}, nil
}

func (r *rack) Save(_ context.Context, record execute.Record) error {
	r.record = record
	return nil
}

func (r *rack) Do(_ context.Context, a execute.Action) error {
	fmt.Println(a)
	c := &r.cluster
	node := slices.IndexFunc(c.Nodes, func(n scheduling.Node) bool { return n.Name == a.Node })
	switch a.Verb {
	case execute.Taint:
		c.Nodes[node].Taints = append(c.Nodes[node].Taints, a.Taint)
	case execute.Undo:
		c.Nodes[node].Taints = slices.DeleteFunc(c.Nodes[node].Taints, func(t scheduling.Taint) bool { return t == a.Taint })
	case execute.Evict:
		c.Pods[slices.IndexFunc(c.Pods, func(p scheduling.Pod) bool { return p.Key() == a.Pod })].NodeName = a.To
	case execute.Delete:
		c.Nodes = slices.Delete(c.Nodes, node, node+1)
	default:
		return fmt.Errorf("a rack cannot %s", a.Verb)
	}
	return nil
}

func Example() {
	var b plantest.Builder
	b.Type("medium", 4, 16, 0.20)
	b.Node("a", "pool", "medium")
	b.Node("b", "pool", "medium")
	b.Pod("db-0", "a", 1000, 1024)
	b.Pod("cache-0", "a", 1000, 1024)
	b.Pod("web-0", "b", 1000, 1024)
	driver := &rack{cluster: b.Cluster()}

	executor, err := execute.New(execute.Options{Planner: consolidation.Options{Placement: consolidation.PlacementExact}})
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	record, seen, _ := driver.Observe(ctx)
	plan, err := executor.Plan(ctx, record, seen)
	if err != nil {
		log.Fatal(err)
	}

	// A controller would take a turn every few seconds, and plan again now and then.
	for ; len(plan.Commands) > 0 || !driver.record.Idle(); plan = (consolidation.Plan{}) {
		outcome, err := executor.Turn(ctx, driver, plan)
		if err != nil {
			log.Fatal(err)
		}
		for _, status := range outcome.Progress {
			if status.Phase == execute.Done {
				fmt.Printf("saved $%.2f an hour\n", status.Saved)
			}
		}
	}
	// Output:
	// taint a dovetail/avoid
	// taint b dovetail/draining
	// evict default/web-0 b to a
	// delete b
	// undo a dovetail/avoid
	// saved $0.20 an hour
}
