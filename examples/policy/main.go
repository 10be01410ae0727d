// Policy shows a custom consolidation policy: no evictions during business
// hours, and none that save too little. It plans one cluster at noon and at night.
package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/plantest"
)

func main() {
	var b plantest.Builder
	b.Type("small", 2, 8, 0.10)
	b.Type("large", 8, 32, 0.40)
	b.Pool("default").Disruption.Policy = "OffHours"
	b.Node("node-1", "default", "large")
	b.Pod("web-1", "node-1", 500, 512)

	planner, err := consolidation.NewPlanner(options())
	if err != nil {
		log.Fatal(err)
	}
	for _, hour := range []int{12, 22} {
		b.Now = time.Date(2025, time.January, 15, hour, 0, 0, 0, time.UTC)
		plan, err := planner.Plan(context.Background(), b.Cluster())
		if err != nil {
			log.Fatal(err)
		}
		for _, kept := range plan.Kept {
			fmt.Printf("%d:00 keep %s: %s\n", hour, kept.Node, kept.Message)
		}
		for _, cmd := range plan.Commands {
			fmt.Printf("%d:00 replace %v, saving %.2f an hour\n", hour, cmd.Nodes, cmd.Savings)
		}
	}
}
