package textfile_test

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/dovetail/dovetail/internal/textfile"
)

const limit = 1 << 20

func zipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	lo.Must(io.WriteString(w, text))
	lo.Must0(w.Close())
	return out.String()
}

func inUTF16(order binary.ByteOrder, text string) string {
	return string(lo.Must(binary.Append(nil, order, utf16.Encode([]rune(text)))))
}

func TestEveryEncodingGivesTheSameText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// Long enough for a pair of surrogates to straddle two buffers.
		text := "x" + strings.Repeat(rapid.StringMatching(`[a\né€😀]{1,9}`).Draw(t, "text"), rapid.IntRange(1, 1000).Draw(t, "times"))
		for _, marked := range []string{text, "\ufeff" + text} {
			for _, file := range []string{marked, zipped(marked), inUTF16(binary.LittleEndian, marked), zipped(inUTF16(binary.BigEndian, marked))} {
				got, _, err := textfile.Read(iotest.HalfReader(strings.NewReader(file)), limit)
				require.NoError(t, err)
				require.Equal(t, text, string(got))
			}
		}
	})
}

func TestReadsWindows1252(t *testing.T) {
	got, guessed, err := textfile.Read(strings.NewReader("0,10 \x80;caf\xe9;\x9f"), limit)
	require.NoError(t, err)
	assert.Equal(t, "0,10 €;café;Ÿ", string(got))
	assert.True(t, guessed)
}

func TestACharacterThatIsCutOffIsNotDropped(t *testing.T) {
	for _, file := range []string{"\xff\xfe1\x002", "\xff\xfe1\x00\x3d\xd8"} {
		got, _, err := textfile.Read(strings.NewReader(file), limit)
		require.NoError(t, err)
		assert.Equal(t, "1\ufffd", string(got), "which no parser takes for a number")
	}
}

func TestRefusals(t *testing.T) {
	whole := zipped("some text")
	for file, want := range map[string]string{
		"":                                   "is empty",
		"\ufeff \r\n":                        "is empty",
		"ab\x00":                             "binary",
		"PK\x03\x04....":                     "spreadsheet",
		"\xff\xfe\x00\x00a\x00\x00\x00":      "UTF-32",
		"\x00\x00\xfe\xff\x00\x00\x00a":      "UTF-32",
		"a\x00\x00\x00b\x00\x00\x00":         "UTF-32",
		"\x1f\x8bnot what gzip writes":       "gzip header is damaged",
		whole[:len(whole)-4]:                 "cut off",
		zipped(strings.Repeat(" ", limit+1)): "limit of 1 MiB",
	} {
		_, _, err := textfile.Read(strings.NewReader(file), limit)
		assert.ErrorContains(t, err, want, "%.20q", file)
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{"text", zipped("text"), inUTF16(binary.BigEndian, "\ufeff😀"), "\xff\xfe\x3d\xd8\x3d\xd8", "\x80"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		text, _, err := textfile.Read(bytes.NewReader(file), limit)
		require.True(t, err != nil || len(text) > 0 && utf8.Valid(text))
	})
}
