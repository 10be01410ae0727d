package pack

import (
	"math"
	"slices"

	"github.com/samber/lo"
)

const (
	// pivotTolerance is what counts as zero in a tableau whose entries are near 1.
	pivotTolerance = 1e-9
	// maxPivots is far above the dozen that a catalog takes. Every vertex on the way is feasible, so stopping early is safe.
	maxPivots = 200
)

// maximize returns the x >= 0 with the largest sum, such that row·x <= 1 for every row.
// The rows' entries must not be negative. A variable that no row bounds stays 0. It overwrites the rows.
func maximize(rows [][]float64, width int) []float64 {
	// The dictionary form: variables below width are x, and the others the rows' slacks.
	bounds, basic := slices.Repeat([]float64{1}, len(rows)), lo.RangeFrom(width, len(rows))
	gains, free := slices.Repeat([]float64{1}, width), lo.Range(width)
	for range maxPivots {
		gain, column := lo.MaxIndex(gains)
		if gain <= pivotTolerance {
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
	x := make([]float64, width)
	for i, variable := range basic {
		if variable < width {
			x[variable] = max(bounds[i], 0)
		}
	}
	return x
}

func pivot(rows [][]float64, bounds, gains []float64, row, column int) {
	lead, scale := rows[row], 1/rows[row][column]
	lead[column] = 1
	for j := range lead {
		lead[j] *= scale
	}
	bounds[row] *= scale
	eliminate := func(other []float64) (factor float64) {
		factor, other[column] = other[column], 0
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
