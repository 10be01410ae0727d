package backtest_test

import (
	"context"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/backtest"
	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/consolidation/plantest"
)

// A policy over a week, with the invariants held at each plan.
func ExampleRun() {
	cluster := shop(4).Cluster()
	gentle := consolidation.PolicyFuncs{WorthFunc: func(p consolidation.Proposal) consolidation.Verdict {
		if p.Evictions() > 1 {
			return consolidation.Refuse("it evicts %d pods", p.Evictions())
		}
		return consolidation.Allow()
	}}

	result, err := backtest.Run(context.Background(), cluster, backtest.Model(cluster, 7*24*time.Hour, 1), backtest.Options{
		Executor: execute.Options{Planner: consolidation.Options{Policy: gentle}, Audit: plantest.Audit()},
		Interval: 30 * time.Minute,
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.1f days at %.0f an hour, with %d rollbacks\n", result.Seconds/86400, result.Cost, result.Rollbacks)
	// Output: 7.0 days at 4 an hour, with 0 rollbacks
}

func ExampleReadLoad() {
	cluster := shop(1).Cluster()
	load, err := backtest.ReadLoad(strings.NewReader("time,workload,replicas\n1h,default/web,4\n"), cluster.Now)
	if err != nil {
		log.Fatal(err)
	}
	result, err := backtest.Run(context.Background(), cluster, load, backtest.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(load.For, result.Cost, result.Launches, result.PendingPodSeconds)
	// Output: 2h0m0s 1.5 1 180
}
