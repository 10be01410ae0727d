// Quickstart plans a cluster whose one node is too large for its pod.
package main

import (
	"context"
	"fmt"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

func main() {
	offer := func(name string, cores int64, price float64) cloudprovider.InstanceType {
		room := scheduling.Resources{scheduling.CPU: cores * scheduling.Core, scheduling.Pods: 110}
		return cloudprovider.InstanceType{Name: name, Allocatable: room, Offerings: []cloudprovider.Offering{{Zone: "a", Price: price}}}
	}
	pool, small, large := nodepool.NodePool{Name: "default"}, offer("small", 2, 0.10), offer("large", 8, 0.40)
	cluster := consolidation.Cluster{
		Now:       time.Now(),
		Catalog:   cloudprovider.Catalog{InstanceTypes: []cloudprovider.InstanceType{small, large}},
		NodePools: []nodepool.NodePool{pool},
		Nodes:     []scheduling.Node{cloudprovider.NewNode("node-1", &pool, &large, &large.Offerings[0])},
		Pods: []scheduling.Pod{{Name: "web-1", NodeName: "node-1", Requests: scheduling.Resources{scheduling.CPU: 500},
			Owner: scheduling.Owner{Kind: scheduling.KindReplicaSet, Name: "web"}}},
	}
	planner := lo.Must(consolidation.NewPlanner(consolidation.Options{}))
	for _, cmd := range lo.Must(planner.Plan(context.Background(), cluster)).Commands {
		fmt.Printf("replace %v with %v, saving %.2f an hour\n", cmd.Nodes, cmd.Replacements[0].InstanceTypes, cmd.Savings)
	}
}
