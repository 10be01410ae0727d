// Package words puts numbers into the text of messages.
package words

import (
	"fmt"

	"golang.org/x/exp/constraints"
)

// Plural returns "1 pod" or "2 pods". The noun's plural must end in a plain s.
func Plural[N constraints.Integer](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
