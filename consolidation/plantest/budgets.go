package plantest

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

func checkBudgets(c *clusterView, cmd *command) error {
	if cmd.Method == consolidation.MethodStatic {
		return nil
	}
	for _, pool := range cmd.sourcePools {
		nodes := lo.Filter(c.nodesOf(pool), func(n *scheduling.Node, _ int) bool { return c.initialized(n) })
		disrupted := lo.CountBy(nodes, func(n *scheduling.Node) bool {
			return n.NotReady || c.leaving(n) || removes(cmd.earlier, n.Name) || slices.Contains(cmd.Nodes, n.Name)
		})
		if allowed := allowance(pool, cmd.Reason, len(nodes), c.Now); disrupted > allowed {
			return fmt.Errorf("%d nodes of pool %s would be disrupted, and its budgets allow %d", disrupted, pool.Name, allowed)
		}
	}
	return nil
}

// allowance returns the smallest of the pool's budgets that are active for the reason.
func allowance(pool *nodepool.NodePool, reason nodepool.Reason, nodes int, now time.Time) int {
	budgets := pool.Disruption.Budgets
	if budgets == nil {
		budgets = []nodepool.Budget{{}}
	}
	allowed := math.MaxInt
	for _, budget := range budgets {
		limit, ok := scaled(cmp.Or(budget.Nodes, "10%"), nodes)
		active, err := activeAt(budget, now)
		if !ok || err != nil {
			return 0
		}
		if active && (len(budget.Reasons) == 0 || slices.Contains(budget.Reasons, reason)) {
			allowed = min(allowed, limit)
		}
	}
	return allowed
}

func activeAt(budget nodepool.Budget, now time.Time) (bool, error) {
	if budget.Schedule == "" {
		return true, nil
	}
	schedule, err := cron.ParseStandard("TZ=UTC " + budget.Schedule)
	if err != nil {
		return false, fmt.Errorf("schedule %q: %w", budget.Schedule, err)
	}
	hit := schedule.Next(now.Add(-budget.Duration))
	return !hit.IsZero() && !hit.After(now), nil
}

// scaled reads a count, or a percentage of total, rounded up.
func scaled(amount string, total int) (int, bool) {
	digits, percent := strings.CutSuffix(amount, "%")
	n, err := strconv.Atoi(digits)
	if percent {
		n = (n*total + 99) / 100
	}
	return n, err == nil
}
