// Runners is an autoscaler for something that is not Kubernetes: build agents on
// rented hosts. It describes them as pods and nodes, and gives the executor a driver.
package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

const team = "ci"

func instanceType(name string, s size) cloudprovider.InstanceType {
	return cloudprovider.InstanceType{
		Name:        name,
		Allocatable: scheduling.Resources{scheduling.CPU: s.cores * scheduling.Core, scheduling.Pods: 100},
		Offerings:   []cloudprovider.Offering{{Zone: "datacentre", Price: s.price}},
	}
}

// describe translates the fleet into the planner's model.
func describe(f *fleet, now time.Time) consolidation.Cluster {
	pool := nodepool.NodePool{Name: team, Disruption: nodepool.Disruption{Budgets: []nodepool.Budget{{Nodes: "50%"}}}}
	cluster := consolidation.Cluster{Now: now, NodePools: []nodepool.NodePool{pool}}
	cluster.Catalog.InstanceTypes = lo.MapToSlice(sizes, instanceType)
	for name, h := range f.hosts { // the order does not matter
		it := instanceType(h.size, sizes[h.size])
		node := cloudprovider.NewNode(name, &pool, &it, &it.Offerings[0])
		for key, effect := range h.marks {
			node.Taints = append(node.Taints, scheduling.Taint{Key: key, Effect: scheduling.TaintEffect(effect)})
		}
		cluster.Nodes = append(cluster.Nodes, node)
	}
	for _, r := range f.runners {
		pod := scheduling.Pod{
			Namespace: team, Name: r.name, NodeName: r.host,
			Owner:    scheduling.Owner{Kind: "Fleet", Name: team}, // a pod without an owner is never moved
			Requests: scheduling.Resources{scheduling.CPU: r.cores * scheduling.Core},
		}
		if r.busy {
			pod.Annotations = map[string]string{nodepool.AnnotationDoNotDisrupt: "true"}
		}
		cluster.Pods = append(cluster.Pods, pod)
	}
	return cluster
}

// scale plans and acts until every runner has a host, and nothing is left to gain.
func scale(ctx context.Context, d execute.Driver) error {
	executor, err := execute.New(execute.Options{Planner: consolidation.Options{Placement: consolidation.PlacementExact, Provision: true}})
	if err != nil {
		return err
	}
	for { // a fleet that takes time would wait some seconds between turns
		record, seen, err := d.Observe(ctx)
		if err != nil {
			return err
		}
		plan, err := executor.Plan(ctx, record, seen)
		if err != nil || len(plan.Commands) == 0 && record.Idle() {
			return err
		}
		outcome, err := executor.Turn(ctx, d, plan)
		if err != nil {
			return err
		}
		for _, status := range outcome.Progress {
			if c := status.Command; status.Phase == execute.Done {
				fmt.Printf("  rented %d, released %v: %+.2f\n", len(c.Replacements), c.Nodes, -status.Saved)
			}
		}
	}
}

func newFleet() *fleet {
	return &fleet{
		hosts: map[string]*host{"ash": {size: "l"}, "birch": {size: "l"}, "cedar": {size: "m"}, "elm": {size: "m"}},
		runners: []runner{
			{name: "go", host: "ash", cores: 4},
			{name: "rust", host: "birch", cores: 6},
			{name: "docs", host: "birch", cores: 2},
			{name: "release", host: "cedar", cores: 4, busy: true},
		},
	}
}

func main() {
	f := newFleet()
	d := &driver{fleet: f}
	settle := func(when string) {
		fmt.Println(when)
		if err := scale(context.Background(), d); err != nil {
			log.Fatal(err)
		}
		places := lo.Map(f.runners, func(r runner, _ int) string { return r.name + "@" + r.host })
		fmt.Printf("  %d hosts at %.2f an hour: %v\n", len(f.hosts), f.cost(), places)
	}
	settle("morning")
	f.add(runner{name: "e2e", cores: 10}, runner{name: "fuzz", cores: 6})
	settle("rush")
	f.retire("e2e", "rust", "docs")
	settle("evening")
}
