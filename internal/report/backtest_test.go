package report_test

import (
	"html"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation/backtest"
	"github.com/dovetail/dovetail/internal/report"
)

func backtestOf(prefix string) *report.Backtest {
	start := newCluster().Now
	run := func(name string, evictions int, costs ...float64) report.Run {
		return report.Run{Name: name, Result: backtest.Result{
			Cost: lo.Mean(costs), Seconds: 4 * 3600, Counts: backtest.Counts{Evictions: evictions, Launches: 3}, PendingPodSeconds: 1800,
			Samples: lo.Map(costs, func(cost float64, i int) backtest.Sample {
				return backtest.Sample{Time: start.Add(time.Duration(i+1) * time.Hour), Cost: cost}
			}),
		}}
	}
	return &report.Backtest{
		Load: prefix + "load.csv", Start: start, CostBefore: 8,
		Run: run("as given", 12, 8, 6, 4, 2), Compared: []report.Run{run(prefix+"--x", 1200, 8, 4, 3, 1)},
	}
}

func TestABacktestsPageHasALineForEachSettingInEachChart(t *testing.T) {
	page := render(t, func(w io.Writer) error { return dollars.BacktestHTML(w, cloudprovider.Catalog{}, backtestOf(markup)) })

	assert.NotRegexp(t, "<img|<script|NaN|ZgotmplZ", page)
	assert.Contains(t, html.UnescapeString(page), markup+"--x</td><td>$4.000/h</td><td>-20.0%</td><td>1,200</td>")
	assert.Equal(t, 4*2, strings.Count(page, "<polyline"))
	assert.Contains(t, page, `<polyline class="tone0" points="184,56 304,99 424,141 544,184"/>`)
}
