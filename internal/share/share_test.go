package share_test

import (
	"math"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/internal/share"
)

func TestOf(t *testing.T) {
	for _, c := range []struct {
		text        string
		total, want int
	}{
		{"0", 10, 0}, {"25", 10, 25}, {"99999999999999999999", 10, math.MaxInt32},
		{"0%", 10, 0}, {"10%", 0, 0}, {"10%", 1, 1}, {"10%", 10, 1}, {"10%", 11, 2}, {"7%", 100, 7}, {"100%", 13, 13},
	} {
		got, err := share.Of(c.text, c.total)
		require.NoError(t, err)
		assert.Equal(t, c.want, got, "%s of %d", c.text, c.total)
	}
	for _, text := range []string{"", "%", "-1", "+1", "1.5", "101%", "99999999999999999999%", " 1", "1 1", "1x1", "5%%", "１"} {
		_, err := share.Of(text, 10)
		assert.ErrorContains(t, err, "is not a count", "%q", text)
	}
}

func FuzzOf(f *testing.F) {
	f.Add("20%", uint16(7))
	f.Add("99999999999999999999x9", uint16(1))
	valid := regexp.MustCompile(`^(\d+|0*(100|\d?\d)%)$`)
	f.Fuzz(func(t *testing.T, text string, total uint16) {
		n, err := share.Of(text, int(total))
		require.Equal(t, valid.MatchString(text), err == nil)
		require.GreaterOrEqual(t, n, 0)
		if err == nil && text[len(text)-1] == '%' {
			require.LessOrEqual(t, n, int(total))
		}
	})
}
