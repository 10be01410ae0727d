package nodepool_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/dovetail/dovetail/nodepool"
)

var mondayNoon = time.Date(2026, time.June, 1, 12, 0, 0, 0, time.UTC)

func withBudgets(budgets ...nodepool.Budget) *nodepool.NodePool {
	return &nodepool.NodePool{Name: "p", Disruption: nodepool.Disruption{Budgets: budgets}}
}

func closed(schedule string, duration time.Duration) nodepool.Budget {
	return nodepool.Budget{Nodes: "0", Schedule: schedule, Duration: duration}
}

func TestAllowedDisruptions(t *testing.T) {
	const unlimited = math.MaxInt32
	drifted := []nodepool.Reason{nodepool.ReasonDrifted}
	for name, c := range map[string]struct {
		budgets []nodepool.Budget
		want    int
	}{
		"absent is 10%, rounded up":       {nil, 3},
		"an empty list is no limit":       {[]nodepool.Budget{}, unlimited},
		"the smallest wins":               {[]nodepool.Budget{{Nodes: "50%"}, {Nodes: "4"}, {Nodes: "9"}}, 4},
		"another reason":                  {[]nodepool.Budget{{Nodes: "0", Reasons: drifted}}, unlimited},
		"this reason":                     {[]nodepool.Budget{{Nodes: "1", Reasons: []nodepool.Reason{nodepool.ReasonEmpty}}}, 1},
		"active from the hit":             {[]nodepool.Budget{closed("0 12 * * *", time.Minute)}, 0},
		"over when the duration is":       {[]nodepool.Budget{closed("0 9 * * mon-fri", 3*time.Hour)}, unlimited},
		"active since an earlier day":     {[]nodepool.Budget{closed("0 18 * * fri", 67*time.Hour)}, 0},
		"a date that never comes":         {[]nodepool.Budget{closed("0 0 30 2 *", time.Hour)}, 0},
		"a faulty count closes the pool":  {[]nodepool.Budget{{Nodes: "many", Reasons: drifted}}, 0},
		"a faulty cron closes the pool":   {[]nodepool.Budget{{Nodes: "5", Schedule: "often", Duration: time.Hour}}, 0},
		"a faulty reason closes the pool": {[]nodepool.Budget{{Nodes: "5", Reasons: []nodepool.Reason{"Emptiness"}}}, 0},
		"a reason that is none of ours":   {[]nodepool.Budget{{Nodes: "0", Reasons: []nodepool.Reason{"Unhealthy"}}}, unlimited},
		"that one, and this reason":       {[]nodepool.Budget{{Nodes: "2", Reasons: []nodepool.Reason{"Unhealthy", nodepool.ReasonEmpty}}}, 2},
		"a schedule without a duration":   {[]nodepool.Budget{{Nodes: "5", Schedule: "@daily"}}, 0},
	} {
		pool := withBudgets(c.budgets...)
		assert.Equal(t, c.want, pool.AllowedDisruptions(nodepool.ReasonEmpty, 21, mondayNoon), name)
		assert.Equal(t, c.want, pool.AllowedDisruptions(nodepool.ReasonEmpty, 21, mondayNoon.In(time.FixedZone("", -7*3600))), "%s, in another zone", name)
		assert.Equal(t, unlimited, pool.AllowedDisruptions(nodepool.ReasonReplicas, 21, mondayNoon), name)
	}
}

func TestNextOpening(t *testing.T) {
	const day, never = 24 * time.Hour, time.Duration(-1)
	for name, c := range map[string]struct {
		budgets []nodepool.Budget
		wait    time.Duration
	}{
		"open now":                 {nil, 0},
		"office hours":             {[]nodepool.Budget{closed("0 9 * * mon-fri", 8*time.Hour)}, 5 * time.Hour},
		"one after another":        {[]nodepool.Budget{closed("0 0 * * sat", day), closed("0 0 * * mon-fri", day)}, 5*day + 12*time.Hour},
		"all of June":              {[]nodepool.Budget{closed("0 0 * 6 *", day)}, 29*day + 12*time.Hour},
		"always":                   {[]nodepool.Budget{{Nodes: "0%"}, {Nodes: "5", Schedule: "@daily", Duration: time.Hour}}, never},
		"as long as its period":    {[]nodepool.Budget{closed("@daily", day)}, never},
		"two that cover the week":  {[]nodepool.Budget{closed("0 0 * * sat", 2*day), closed("0 0 * * mon-fri", day)}, never},
		"as long as any month":     {[]nodepool.Budget{closed("@monthly", 31*day)}, never},
		"a date that never comes":  {[]nodepool.Budget{closed("0 0 30 2 *", time.Hour)}, never},
		"a fault in another entry": {[]nodepool.Budget{closed("0 12 * * *", time.Hour), {Nodes: "many"}}, never},
	} {
		at, opens := withBudgets(c.budgets...).NextOpening(nodepool.ReasonEmpty, mondayNoon)
		if assert.Equal(t, c.wait != never, opens, name) && opens {
			assert.Equal(t, c.wait, at.Sub(mondayNoon), name)
		}
	}
}

func TestBudgetsAgreeWithMarkingEveryHourOfTheWeek(t *testing.T) {
	const week = 7 * 24
	sunday := mondayNoon.Add(-36 * time.Hour)
	rapid.Check(t, func(t *rapid.T) {
		var budgets []nodepool.Budget
		var shut [week]bool
		for range rapid.IntRange(1, 3).Draw(t, "budgets") {
			hour, first, hours := rapid.IntRange(0, 23).Draw(t, "hour"), rapid.IntRange(0, 6).Draw(t, "first day"), rapid.IntRange(1, 60).Draw(t, "hours")
			budgets = append(budgets, closed(fmt.Sprintf("0 %d * * %d-6", hour, first), time.Duration(hours)*time.Hour))
			for day := first; day <= 6; day++ {
				for h := range hours {
					shut[(day*24+hour+h)%week] = true
				}
			}
		}
		hour, wait := rapid.IntRange(0, week-1).Draw(t, "now"), 0
		for wait < week && shut[(hour+wait)%week] {
			wait++
		}
		pool, now := withBudgets(budgets...), sunday.Add(time.Duration(hour)*time.Hour)
		require.Equal(t, shut[hour], pool.AllowedDisruptions(nodepool.ReasonEmpty, 10, now) == 0)
		at, opens := pool.NextOpening(nodepool.ReasonEmpty, now)
		require.Equal(t, wait < week, opens)
		require.True(t, !opens || at.Sub(now) == time.Duration(wait)*time.Hour, "opens at %s", at)
	})
}

func FuzzBudget(f *testing.F) {
	for _, schedule := range []string{"", "0 9 * * mon-fri", "@daily", "@every 1h", "TZ=Asia/Tokyo 0 9 * * *", "TZ=", ", , , , ,", "*/0 * * * *", "0 0 31 2 ?"} {
		f.Add("20%", schedule, int64(time.Hour))
	}
	f.Add("1", "@yearly", int64(math.MaxInt64))
	f.Fuzz(func(t *testing.T, nodes, schedule string, duration int64) {
		pool := withBudgets(nodepool.Budget{Nodes: nodes, Schedule: schedule, Duration: time.Duration(duration), Reasons: []nodepool.Reason{nodepool.ReasonDrifted}})
		// The budget is for another reason, so only a fault closes the pool.
		require.Equal(t, pool.Validate() != nil, pool.AllowedDisruptions(nodepool.ReasonEmpty, 10, mondayNoon) == 0)
		require.GreaterOrEqual(t, pool.AllowedDisruptions(nodepool.ReasonDrifted, 10, mondayNoon), 0)
	})
}
