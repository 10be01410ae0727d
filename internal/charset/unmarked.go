package charset

import (
	"bufio"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// Price files are promised to open in two encodings that carry no mark, and x/text cannot tell them from UTF-8.
// Use these guesses for no other input.

// NewUnmarkedReader is NewReader, but also takes UTF-16 without a mark if it starts in ASCII.
func NewUnmarkedReader(r *bufio.Reader) io.Reader {
	head, _ := r.Peek(2) // the next read meets the error again
	if len(head) < 2 || (head[0] == 0) == (head[1] == 0) {
		return NewReader(r)
	}
	order := unicode.LittleEndian
	if head[0] == 0 {
		order = unicode.BigEndian
	}
	return unicode.UTF16(order, unicode.IgnoreBOM).NewDecoder().Reader(r)
}

// OrWindows1252 takes what is not UTF-8 for the code page of Excel's plain "CSV" in western locales.
func OrWindows1252(data []byte) (text []byte, guessed bool) {
	if utf8.Valid(data) {
		return data, false
	}
	text, _ = charmap.Windows1252.NewDecoder().Bytes(data) // it takes any byte
	return text, true
}
