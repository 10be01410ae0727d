package backtest_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/backtest"
	"github.com/dovetail/dovetail/consolidation/plantest"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

const day = 24 * time.Hour

// shop has so many full nodes, "a" and on, at 1.00 an hour. Each holds two replicas of web, and nothing else can be bought.
func shop(nodes int) *plantest.Builder {
	b := &plantest.Builder{}
	b.Type("box", 4, 16, 1)
	b.Pool("pool").Disruption.Budgets = []nodepool.Budget{{Nodes: "100%"}}
	for i := range nodes {
		node := b.Node(string(rune('a'+i)), "pool", "box").Name
		b.Pod(fmt.Sprint("web-", 2*i), node, 2000, 256)
		b.Pod(fmt.Sprint("web-", 2*i+1), node, 2000, 256)
	}
	return b
}

func scale(at time.Duration, replicas int) backtest.Change {
	return backtest.Change{At: at, Workload: "web", Replicas: replicas}
}

func script(span time.Duration, changes ...backtest.Change) backtest.Load {
	return backtest.Load{For: span, Changes: changes}
}

// play holds every plan to the invariants.
func play(t *testing.T, c consolidation.Cluster, load backtest.Load, o backtest.Options) backtest.Result {
	t.Helper()
	o.Executor.Audit = plantest.Audit()
	result, err := backtest.Run(t.Context(), c, load, o)
	require.NoError(t, err)
	require.False(t, result.Incomplete)
	return result
}

func nodesOf(c consolidation.Cluster) []string {
	return lo.Map(c.Nodes, func(n scheduling.Node, _ int) string { return n.Name })
}

func readyPods(c consolidation.Cluster) int {
	return lo.CountBy(c.Pods, func(p scheduling.Pod) bool {
		return p.NodeName != "" && !p.Unready && !p.Terminating && !p.TiedToNode()
	})
}
