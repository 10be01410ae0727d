package pack

import (
	"math"

	"github.com/samber/lo"
)

const (
	// pivotTolerance is what counts as zero in a tableau whose entries are near 1.
	pivotTolerance = 1e-9
	// pivotsPerVariable is far above the two or three that it takes. It only stops a cycle.
	pivotsPerVariable = 20
)

// maximize returns the x >= 0 with the largest gains·x, such that row·x <= bound for every row, and whether that is the very
// largest. The bounds must not be negative. A variable that no row bounds stays 0. It overwrites its arguments.
func maximize(gains []float64, rows [][]float64, bounds []float64) (x []float64, optimal bool) {
	// The dictionary form: variables below width are x, and the others the rows' slacks.
	width := len(gains)
	basic, free := lo.RangeFrom(width, len(rows)), lo.Range(width)
	for range pivotsPerVariable * (width + 1) {
		gain, column := lo.MaxIndex(gains)
		if optimal = gain <= pivotTolerance; optimal {
			break
		}
		row, tightest := -1, math.Inf(1)
		for i := range rows {
			if a := rows[i][column]; a > pivotTolerance && bounds[i]/a < tightest {
				row, tightest = i, bounds[i]/a
			}
		}
		if row < 0 {
			gains[column] = 0
			continue
		}
		pivot(rows, bounds, gains, row, column)
		basic[row], free[column] = free[column], basic[row]
	}
	x = make([]float64, width)
	for i, variable := range basic {
		if variable < width {
			x[variable] = max(bounds[i], 0)
		}
	}
	return x, optimal
}

func pivot(rows [][]float64, bounds, gains []float64, row, column int) {
	lead, scale := rows[row], 1/rows[row][column]
	lead[column] = 1
	for j := range lead {
		lead[j] *= scale
	}
	bounds[row] *= scale
	eliminate := func(other []float64) (factor float64) {
		if factor, other[column] = other[column], 0; factor == 0 {
			return 0
		}
		for j := range other {
			other[j] -= factor * lead[j]
		}
		return factor
	}
	for i := range rows {
		if i != row {
			bounds[i] = max(bounds[i]-eliminate(rows[i])*bounds[row], 0)
		}
	}
	eliminate(gains)
}
