// Package share reads the count-or-percentage that disruption budgets are written in.
package share

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/internal/arith"
)

// Of returns how many of total a text such as "5" or "20%" stands for.
// A percentage rounds up, and a count stops at math.MaxInt32.
func Of(text string, total int) (int, error) {
	digits, percent := strings.CutSuffix(text, "%")
	// Out of range, ParseUint gives the largest value, which is as good as no limit.
	n, _ := strconv.ParseUint(digits, 10, 31)
	if digits == "" || strings.Trim(digits, "0123456789") != "" || percent && n > 100 {
		return 0, fmt.Errorf("%.40q is not a count, or a percentage up to 100%%", text)
	}
	if percent {
		return int(arith.CeilDiv(int64(n)*int64(lo.Clamp(total, 0, math.MaxInt32)), 100)), nil
	}
	return int(n), nil
}
