package consolidation_test

import (
	"context"
	"fmt"
	"log"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
)

func ExamplePlanner_Explain() {
	planner := lo.Must(consolidation.NewPlanner(consolidation.Options{}))

	explanation, err := planner.Explain(context.Background(), exampleCluster(), "c")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(explanation.Blockers[0].Code, explanation.Blockers[0].Pod)
	// Output: DoNotDisrupt default/backup-1
}

func ExamplePlanner_ExplainPod() {
	planner := lo.Must(consolidation.NewPlanner(consolidation.Options{}))

	explanation, err := planner.ExplainPod(context.Background(), exampleCluster(), "default/web-1")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("fits on", explanation.Fitting, "of", explanation.Nodes, "other nodes:", explanation.Refusals)
	// Output: fits on 1 of 2 other nodes: [{Insufficient cpu 1}]
}
