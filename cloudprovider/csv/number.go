package csv

import (
	"fmt"
	"regexp"
	"strings"
)

// numberStyle is what a file shows of how it writes numbers. That settles whether "1,024" is near 1 or 1000.
type numberStyle struct {
	commaExpected bool // as in a file with semicolons
	comma, point  bool // some number has it as its decimal mark beyond doubt
	currency      string
}

var (
	// leadingNumber splits a cell into a number and a unit.
	leadingNumber = regexp.MustCompile(`^([+-]?[\d.,]*\d(?:[eE][+-]?\d+)?)[\s\x{a0}\x{202f}]*([A-Za-z]*)$`)
	doubtful      = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}[.,]\d{3}$`)
	// These have separators of thousands beyond doubt.
	groupedByComma = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}(,\d{3})+(,\d{3}|\.\d+)$`)
	groupedBySpace = regexp.MustCompile(`^[1-9]\d{0,2}([ \x{a0}\x{202f}'’]\d{3})+`)
	groupedByPoint = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}(\.\d{3})+(\.\d{3}|,\d+)$`)
)

// splitUnit returns the match of leadingNumber, without spaces or apostrophes between the thousands.
func splitUnit(cell string) []string {
	grouped := groupedBySpace.FindString(cell)
	return leadingNumber.FindStringSubmatch(squash(grouped) + cell[len(grouped):])
}

const currencySigns = "$€£¥₹"

// cutCurrency removes a currency sign from either end.
func cutCurrency(cell string) (rest, sign string) {
	for _, r := range currencySigns {
		if rest, ok := strings.CutPrefix(cell, string(r)); ok {
			return strings.TrimSpace(rest), string(r)
		}
		if rest, ok := strings.CutSuffix(cell, string(r)); ok {
			return strings.TrimSpace(rest), string(r)
		}
	}
	return cell, ""
}

func (s *numberStyle) note(cell string) {
	if !strings.ContainsAny(cell, ".,") {
		return
	}
	cell, _ = cutCurrency(cell)
	switch parts := splitUnit(cell); {
	case parts == nil || doubtful.MatchString(parts[1]):
	case groupedByComma.MatchString(parts[1]):
		s.point = true
	case groupedByPoint.MatchString(parts[1]) || strings.Contains(parts[1], ","):
		s.comma = true
	default:
		s.point = true
	}
}

// split returns a cell's number with a decimal point and no other separator, and its unit.
func (s *numberStyle) split(cell string) (number, unit string, err error) {
	parts := splitUnit(cell)
	if parts == nil {
		return "", "", fmt.Errorf("%.40q is not a number", cell)
	}
	number, unit = parts[1], parts[2]
	switch {
	case groupedByComma.MatchString(number):
		number = strings.ReplaceAll(number, ",", "")
	case groupedByPoint.MatchString(number):
		number = strings.ReplaceAll(number, ".", "")
	case doubtful.MatchString(number) && !s.isDecimalMark(number[len(number)-4]):
		return "", "", fmt.Errorf("%q could have three decimals or a separator of thousands: write it without one, or with a fourth decimal", number)
	}
	return strings.Replace(number, ",", ".", 1), unit, nil
}

func (s *numberStyle) isDecimalMark(mark byte) bool {
	if mark == ',' {
		return !s.point && (s.comma || s.commaExpected)
	}
	return !s.comma && (s.point || !s.commaExpected)
}
