package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dovetail/dovetail/consolidation"
)

// The plotting area within the viewBox of the page's SVG, and how finely it is marked.
const (
	plotLeft, plotRight = 64.0, 544.0
	plotTop, plotBottom = 14.0, 226.0
	priceTicks          = 4
	roundTicks          = 10
	mostDots            = 60
)

// A chart plots the cost by round against the lower bound.
type chart struct {
	Left, Right, Bottom float64
	// Line is the points of an SVG polyline.
	Line                 string
	Dots, Prices, Rounds []mark
	Bound                *mark
}

type mark struct {
	X, Y  float64
	Label text
}

func newChart(cur currency, sim *consolidation.Simulation) chart {
	costs := []float64{sim.CostBefore}
	for _, round := range activeRounds(sim.Rounds) {
		costs = append(costs, round.CostAfter)
	}
	if len(costs) == 1 {
		costs = append(costs, sim.CostBefore) // a level line says more than a dot
	}
	low, high := slices.Min(costs), slices.Max(costs)
	if sim.LowerBound > 0 {
		low, high = min(low, sim.LowerBound), max(high, sim.LowerBound)
	}
	step := roundStep(max(high-low, high/50, 0.001) / priceTicks)
	first, last := max(0, math.Ceil(low/step-0.4)-1), math.Floor(high/step)+1 // with room for the bound's label below it
	x := func(round int) float64 {
		return math.Round(plotLeft + (plotRight-plotLeft)*float64(round)/float64(len(costs)-1))
	}
	y := func(cost float64) float64 {
		return math.Round(plotBottom - (plotBottom-plotTop)*(cost/step-first)/(last-first))
	}

	c := chart{Left: plotLeft, Right: plotRight, Bottom: plotBottom}
	decimals := max(0, -int(math.Floor(math.Log10(step))))
	for tick := first; tick <= last; tick++ {
		c.Prices = append(c.Prices, mark{Y: y(tick * step), Label: text(cur.money(tick*step, decimals))})
	}
	every := max(1, int(roundStep(float64(len(costs)-1)/roundTicks)))
	points := make([]string, len(costs))
	for round, cost := range costs {
		points[round] = fmt.Sprintf("%g,%g", x(round), y(cost))
		label := text("now")
		if round > 0 {
			label = text(number(round))
		}
		if round%every == 0 {
			c.Rounds = append(c.Rounds, mark{X: x(round), Label: label})
		}
		if len(costs) <= mostDots {
			c.Dots = append(c.Dots, mark{x(round), y(cost), label + text(": "+cur.hourly(cost))})
		}
	}
	c.Line = strings.Join(points, " ")
	if sim.LowerBound > 0 {
		c.Bound = &mark{Y: y(sim.LowerBound), Label: text("lower bound " + cur.hourly(sim.LowerBound))}
	}
	return c
}

// roundStep rounds a positive number up to 1, 2 or 5 times a power of ten.
func roundStep(step float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(step)))
	for _, factor := range []float64{1, 2, 5} {
		if step <= factor*power {
			return factor * power
		}
	}
	return 10 * power
}
