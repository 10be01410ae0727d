// Runners is an autoscaler for something that is not Kubernetes: build agents on
// rented hosts. It describes them as pods and nodes, and places them itself.
package main

import (
	"context"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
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
	for host, size := range f.hosts { // the order does not matter
		it := instanceType(size, sizes[size])
		cluster.Nodes = append(cluster.Nodes, cloudprovider.NewNode(host, &pool, &it, &it.Offerings[0]))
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

// carryOut does what a command says, in the order that keeps every runner a host.
func carryOut(f *fleet, cmd consolidation.Command) {
	for _, r := range cmd.Replacements {
		f.rent(r.Name, r.Cheapest.InstanceType)
	}
	for _, move := range cmd.Moves {
		f.restart(strings.TrimPrefix(move.Pod, team+"/"), move.To)
	}
	for _, host := range cmd.Nodes {
		f.release(host)
	}
}

// shrink plans and acts until nothing is left to gain.
func shrink(ctx context.Context, f *fleet) error {
	planner, err := consolidation.NewPlanner(consolidation.Options{Placement: consolidation.PlacementExact})
	if err != nil {
		return err
	}
	for {
		plan, err := planner.Plan(ctx, describe(f, time.Now()))
		if err != nil || len(plan.Commands) == 0 {
			return err
		}
		for _, cmd := range plan.Commands {
			carryOut(f, cmd)
		}
	}
}

func main() {
	f := &fleet{
		hosts: map[string]string{"ash": "l", "birch": "l", "cedar": "m", "elm": "m"},
		runners: []runner{
			{name: "go", host: "ash", cores: 4},
			{name: "rust", host: "birch", cores: 6},
			{name: "docs", host: "birch", cores: 2},
			{name: "release", host: "cedar", cores: 4, busy: true},
		},
	}
	fmt.Printf("before: %d hosts, %.2f an hour\n", len(f.hosts), f.cost())
	if err := shrink(context.Background(), f); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("after:  %d hosts, %.2f an hour\n", len(f.hosts), f.cost())
	fmt.Println("the busy runner is still on", f.runners[3].host)
}
