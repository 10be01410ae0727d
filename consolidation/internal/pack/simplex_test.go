package pack

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// bestVertex tries the crossing of every two lines, the axes among them.
func bestVertex(rows [][]float64) (best float64) {
	lines := [][3]float64{{1, 0, 0}, {0, 1, 0}}
	for _, row := range rows {
		lines = append(lines, [3]float64{row[0], row[1], 1})
	}
	for _, a := range lines {
		for _, b := range lines {
			det := a[0]*b[1] - a[1]*b[0]
			if math.Abs(det) < 1e-12 {
				continue
			}
			x, y := (a[2]*b[1]-a[1]*b[2])/det, (a[0]*b[2]-a[2]*b[0])/det
			if x > -1e-9 && y > -1e-9 && !slices.ContainsFunc(rows, func(row []float64) bool { return row[0]*x+row[1]*y > 1+1e-9 }) {
				best = max(best, x+y)
			}
		}
	}
	return best
}

func TestMaximizeFindsTheBestVertex(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		entry := rapid.Map(rapid.IntRange(1, 12), func(n int) float64 { return float64(n) / 4 })
		rows := rapid.SliceOfN(rapid.SliceOfN(entry, 2, 2), 1, 10).Draw(t, "rows")
		var scratch [][]float64
		for _, row := range rows {
			scratch = append(scratch, slices.Clone(row))
		}
		x, optimal := maximize([]float64{1, 1}, scratch, slices.Repeat([]float64{1}, len(rows)))
		require.True(t, optimal)
		require.InDelta(t, bestVertex(rows), x[0]+x[1], 1e-9)
		for _, row := range rows {
			require.LessOrEqual(t, row[0]*x[0]+row[1]*x[1], 1+1e-9)
		}
	})
}

func TestAVariableThatNothingBoundsStaysZero(t *testing.T) {
	x, _ := maximize([]float64{1, 1}, [][]float64{{0, 2}}, []float64{1})
	assert.Equal(t, []float64{0, 0.5}, x)
}
