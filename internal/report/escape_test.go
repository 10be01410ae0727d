package report

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestEscape(t *testing.T) {
	for raw, want := range map[string]string{
		`plain "name" \ é 節 ` + "\ufffd": `plain "name" \ é 節 ` + "\ufffd",
		"a\tb\x00\x7f":                   `a\tb\x00\x7f`,
		"\u0085\u2028\u2066\u200f\u061c": `\u0085\u2028\u2066\u200f\u061c`,
		"cut \xe7\xaf, \x9b":             `cut \xe7\xaf, \x9b`,
	} {
		assert.Equal(t, want, Escape(raw))
	}
}

func TestEscapedJSONMeansTheSameHoweverItIsSplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.StringOf(rapid.RuneFrom([]rune("a\\\"é節😀\n\x1b\x7f\u009b\u202e\u2069"))).Draw(t, "name")
		encoded, err := json.Marshal(name)
		require.NoError(t, err)

		var out bytes.Buffer
		w := EscapeJSON(&out)
		for chunk := range slices.Chunk(encoded, rapid.IntRange(1, 9).Draw(t, "size")) {
			n, err := w.Write(chunk)
			require.NoError(t, err)
			require.Len(t, chunk, n)
		}
		var decoded string
		require.NoError(t, json.Unmarshal(out.Bytes(), &decoded))
		assert.Equal(t, name, decoded)
		assert.False(t, strings.ContainsAny(out.String(), "\x1b\x7f\u009b\u202e\u2069"))
	})
}
