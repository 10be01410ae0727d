package report

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/dovetail/dovetail/consolidation"
)

func TestPrices(t *testing.T) {
	cur := currency("$")
	for price, want := range map[float64][2]string{
		0:        {"$0.000/h", "$0/month"},
		-1e-12:   {"$0.0000/h", "$0.00/month"},
		0.0042:   {"$0.0042/h", "$3.07/month"},
		0.096:    {"$0.096/h", "$70/month"},
		-1.5:     {"-$1.500/h", "-$1,095/month"},
		3133.433: {"$3,133.43/h", "$2,287,406/month"},
	} {
		assert.Equal(t, want, [2]string{cur.hourly(price), cur.monthly(price)})
	}
}

func TestTheChartHoldsEveryCostAndTheBound(t *testing.T) {
	for _, c := range []struct{ before, after, bound float64 }{
		{0, 0, 0}, {5, 5, 5}, {0, 0.4, 0}, {0.003, 0.002, 0.001}, {85.9, 47, 45}, {3133, 3132.9, 10}, {1, 1, 2},
	} {
		chart := roundsChart("", &consolidation.Simulation{
			CostBefore: c.before, LowerBound: c.bound,
			Rounds: []consolidation.Round{{Commands: make([]consolidation.Command, 1), CostAfter: c.after}},
		})
		marks := chart.Dots
		if c.bound > 0 {
			marks = append(marks, *chart.Bound)
		}
		for _, m := range marks {
			assert.True(t, plotTop <= m.Y && m.Y <= plotBottom, "%v: %s is at %g", c, m.Label, m.Y)
		}
		assert.True(t, 2 <= len(chart.Values) && len(chart.Values) <= 8, "%v: %d ticks", c, len(chart.Values))
	}
}
