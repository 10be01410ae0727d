package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/backtest"
	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/internal/benchmark/karpenter"
)

const (
	// warmUpShare makes the hours before a day six. They are not counted, as they clear up what the cluster's history has left.
	warmUpShare = 4

	dayHeader = `| cluster | planner | mean cost per hour | against Karpenter | evictions | launches | pending pod-minutes |
|---|---|--:|--:|--:|--:|--:|
`
)

// backtest has the job's planner run the cluster over the modelled load.
func (j job) backtest(cluster consolidation.Cluster) (a answer, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), j.Deadline)
	defer cancel()
	warmUp := j.Subject.Span / warmUpShare
	load := backtest.Model(cluster, warmUp+j.Subject.Span, j.Subject.Seed)
	var played backtest.Result
	if j.Planner == plannerKarpenter {
		played, err = karpenter.Backtest(ctx, cluster, load, j.Subject.SpotToSpot)
	} else {
		played, err = backtest.Run(ctx, cluster, load, backtest.Options{Executor: execute.Options{Planner: j.options()}})
	}
	before, counted := lo.FilterReject(played.Samples, func(s backtest.Sample, _ int) bool { return s.Time.Sub(cluster.Now) <= warmUp })
	start, end := lo.LastOrEmpty(before), lo.LastOrEmpty(played.Samples)
	return answer{Warnings: played.Warnings, Result: result{
		Planner: j.Planner, Converged: !played.Incomplete, Evictions: end.Evictions - start.Evictions, Launches: end.Launches - start.Launches,
		Cost:              lo.MeanBy(counted, func(s backtest.Sample) float64 { return s.Cost }),
		PendingPodMinutes: lo.MeanBy(counted, func(s backtest.Sample) float64 { return s.PendingPods }) * float64(j.Subject.Span/time.Minute),
	}}, err
}

func dayTable(reports []report) string {
	return dayHeader + strings.Join(lo.FlatMap(reports, func(r report, _ int) []string {
		peer, compared := r.plain(plannerKarpenter)
		return lo.Map(r.Results, func(res result, i int) string {
			return row(lo.Ternary(i == 0, "**"+escapeMarkdown(r.Name)+"**", ""), res.title(), fmt.Sprintf("%.2f", res.Cost),
				lo.Ternary(compared && res.Planner != plannerKarpenter, change(res.Cost, peer.Cost), ""),
				strconv.Itoa(res.Evictions), strconv.Itoa(res.Launches), fmt.Sprintf("%.0f", res.PendingPodMinutes))
		})
	}), "")
}
