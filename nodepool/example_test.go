package nodepool_test

import (
	"fmt"
	"time"

	"github.com/dovetail/dovetail/nodepool"
)

func ExampleNodePool_Validate() {
	pool := nodepool.NodePool{
		Name:       "web",
		Weight:     200,
		Disruption: nodepool.Disruption{Budgets: []nodepool.Budget{{Nodes: "0", Schedule: "@daily"}}},
	}
	fmt.Println(pool.Validate())
	// Output:
	// spec.disruption.budgets[0].duration: must be above zero in a budget with a schedule
	// spec.weight: 200 is not between 1 and 100
}

func ExampleNodePool_AllowedDisruptions() {
	pool := nodepool.NodePool{Name: "web", Disruption: nodepool.Disruption{Budgets: []nodepool.Budget{
		{Nodes: "20%"},
		{Nodes: "0", Schedule: "0 9 * * mon-fri", Duration: 8 * time.Hour},
	}}}
	noon := time.Date(2026, time.June, 1, 12, 0, 0, 0, time.UTC)
	opening, _ := pool.NextOpening(nodepool.ReasonUnderutilized, noon)
	for _, at := range []time.Time{noon, opening} {
		fmt.Println(at.Format("Mon 15:04"), pool.AllowedDisruptions(nodepool.ReasonUnderutilized, 12, at))
	}
	// Output:
	// Mon 12:00 0
	// Mon 17:00 3
}

func ExampleNodePool_Scaled() {
	replicas := 2
	pool := nodepool.NodePool{Name: "ingress", Replicas: &replicas}
	scaled, err := pool.Scaled(5)
	if err != nil {
		panic(err)
	}
	starting := []nodepool.NodeClaim{{Name: "ingress-1", Labels: map[string]string{nodepool.LabelNodePool: "ingress"}}}
	fmt.Printf("%+v\n", scaled.Scale(nil, starting))
	// Output: {Desired:5 Current:1 Ready:0}
}

func ExampleNodePool_ValidateUpdate() {
	replicas := 2
	old, updated := nodepool.NodePool{Name: "web"}, nodepool.NodePool{Name: "web", Replicas: &replicas}
	fmt.Println(updated.ValidateUpdate(&old))
	// Output: spec.replicas: cannot be added or removed: a pool stays static or dynamic
}
