package charset_test

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/internal/charset"
)

func read(t *testing.T, file string) []byte {
	t.Helper()
	text, err := io.ReadAll(charset.NewReader(iotest.OneByteReader(strings.NewReader(file))))
	require.NoError(t, err)
	return text
}

func TestAMarkNamesTheEncoding(t *testing.T) {
	for file, want := range map[string]string{
		"":                                      "",
		"a":                                     "a",
		"\xff\xfe":                              "",
		"a€😀":                                   "a€😀",
		"\ufeffa€😀":                             "a€😀",
		"\xff\xfea\x00\xac\x20\x3d\xd8\x00\xde": "a€😀",
		"\xfe\xff\x00a\x20\xac\xd8\x3d\xde\x00": "a€😀",
		"caf\xe9":                               "caf\xe9",
	} {
		text := read(t, file)
		assert.Equal(t, want, string(text), "%q", file)
		assert.NoError(t, charset.Check(text), "%q", file)
	}
}

func TestCheckNamesOtherEncodings(t *testing.T) {
	for file, want := range map[string]string{
		"\xff\xfe\x00\x00a\x00\x00\x00": "UTF-32",
		"\x00\x00\xfe\xff\x00\x00\x00a": "UTF-32",
		"a\x00\x00\x00":                 "UTF-32",
		"a\x00b\x00":                    "UTF-16 without a byte order mark",
		"\x7fELF\x00":                   "binary",
	} {
		assert.ErrorContains(t, charset.Check(read(t, file)), want, "%q", file)
	}
}
