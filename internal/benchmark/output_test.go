package main

import (
	"encoding/xml"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func sampleReport() report {
	return report{description{Name: "a|<b>\n", Pods: 90, Cost: 20}, []result{
		{Planner: plannerKarpenter, Cost: 15, Evictions: 100, PodsMoved: 80, Rounds: 9, Converged: true, PlanSeconds: 120, PeakBytes: 300 << 20},
		{Planner: plannerDefault, Cost: 11, LowerBound: 10, Evictions: 60, PodsMoved: 60, Rounds: 4, Converged: true, PlanSeconds: 0.05, PeakBytes: 40 << 20},
		{Planner: plannerDefault, EvictionCap: 100, Cost: 12, LowerBound: 10.5, Evictions: 0, Rounds: 1, PlanSeconds: 2, PeakBytes: 40 << 20},
	}}
}

func TestTables(t *testing.T) {
	assert.Equal(t, comparisonHeader+`| **a\|\<b\>�**, 90 pods | before | 20.00 | 100.0% |  |  |  |  |  |  |
|  | Karpenter | 15.00 | 50.0% | 100 | 1.25 | 9 | 120 s |  | 300 MiB |
|  | Dovetail, default | 11.00 | 10.0% | 60 | 1.00 | 4 | 50.0 ms | 2400× | 40 MiB |

`+sweepHeader+`| a\|\<b\>� | Dovetail, default | 100 | -20.0% | -100.0% |
`, tables([]report{sampleReport()}))
}

func TestSweepNamesTheRunsAtKarpentersEvictions(t *testing.T) {
	r := report{description{Name: "web"}, []result{
		{Planner: plannerKarpenter, Cost: 10, Evictions: 100},
		{Planner: plannerDefault, Cost: 7, Evictions: 100},
		{Planner: plannerDefault, EvictionCap: 50, Cost: 11, Evictions: 50},
		{Planner: plannerDefault, EvictionCap: 100, Cost: 8, Evictions: 90},
	}}
	assert.Equal(t, []string{"| web | Dovetail, default | 100 | -20.0% | -10.0% |\n"}, r.sweepRows())
}

func TestSpeedUpClaimsNoMoreThanWasMeasured(t *testing.T) {
	r := sampleReport()
	r.Results[0].Converged = false
	assert.Equal(t, "over 2400×", r.speedUp(r.Results[1]))
	r.Results[0].Reused = true
	assert.Empty(t, r.speedUp(r.Results[1]))
}

func TestPlotPutsEachRunInItsPlace(t *testing.T) {
	type point struct {
		X float64 `xml:"cx,attr"`
		Y float64 `xml:"cy,attr"`
	}
	var svg struct {
		Circles []point  `xml:"g>circle"`
		Texts   []string `xml:"g>text"`
		Square  struct {
			X float64 `xml:"x,attr"`
			Y float64 `xml:"y,attr"`
		} `xml:"g>rect"`
	}
	require.NoError(t, xml.Unmarshal([]byte(plot([]report{sampleReport()})), &svg))
	assert.Equal(t, "a|<b>�", svg.Texts[0])
	// 0 to 100 evictions run from x 58 to 298, and costs of 10 to 15 from y 214 to 30.
	assert.Equal(t, []point{{58, 140.4}, {202, 177.2}}, svg.Circles)
	assert.Equal(t, point{298, 30}, point{svg.Square.X + 5, svg.Square.Y + 5})
}

func TestFrontierLeavesOutRunsThatAnotherBeats(t *testing.T) {
	run := func(evictions int, cost float64) result { return result{Evictions: evictions, Cost: cost} }
	assert.Equal(t, []result{run(0, 9), run(10, 7), run(30, 5)},
		frontier([]result{run(30, 5), run(20, 8), run(10, 7.5), run(10, 7), run(40, 5), run(0, 9)}))
}

func TestAxisLabels(t *testing.T) {
	labels := func(low, high float64) []string {
		a := newAxis(low, high, 0, 1)
		return lo.Map(a.ticks, func(tick float64, _ int) string { return a.label(tick) })
	}
	assert.Equal(t, []string{"0", "200", "400", "600", "800", "1000"}, labels(0, 801))
	assert.Equal(t, []string{"1.5", "1.6", "1.7", "1.8", "1.9"}, labels(1.52, 1.83))
	assert.Equal(t, []string{"0.000", "0.002", "0.004", "0.006", "0.008", "0.010"}, labels(0, 0))
}
