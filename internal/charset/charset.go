// Package charset turns the bytes of a file into UTF-8.
package charset

import (
	"bytes"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader drops a byte order mark, and decodes UTF-16 if the mark says so. Other bytes pass unchanged.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

var errNotText = errors.New("the file is binary, or in UTF-32, or in UTF-16 without a byte order mark: save it as UTF-8")

// Check refuses decoded text that has a NUL, which a parser would blame on the syntax.
func Check(text []byte) error {
	if bytes.IndexByte(text, 0) >= 0 {
		return errNotText
	}
	return nil
}
