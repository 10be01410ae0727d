// Package textfile reads text as people's tools save it: gzipped or not, in UTF-8 or UTF-16.
package textfile

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/dovetail/dovetail/internal/charset"
)

// Open returns the text as UTF-8 without a byte-order mark. Reading
// fails beyond limit bytes, which are counted after decompression.
func Open(r io.Reader, limit int64) (io.Reader, error) {
	text := bufio.NewReader(r)
	if startsWith(text, "\x1f\x8b") {
		unzipped, err := gzip.NewReader(text)
		if err != nil {
			return nil, fmt.Errorf("the gzip header is damaged: %w", err)
		}
		r = unzipped
	} else {
		r = text
	}
	text = bufio.NewReader(&limited{r: r, limit: limit})
	head, err := text.Peek(4)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if slices.Contains(archiveStarts, string(head)) {
		return nil, errors.New("the file is a spreadsheet or an archive, not text")
	}
	text = bufio.NewReader(charset.NewUnmarkedReader(text))
	head, _ = text.Peek(8) // an error comes again with the next read
	return text, charset.Check(head)
}

var archiveStarts = []string{"PK\x03\x04", "\xd0\xcf\x11\xe0"}

// startsWith leaves an error to the next read, which meets it again.
func startsWith(r *bufio.Reader, prefix string) bool {
	head, _ := r.Peek(len(prefix))
	return string(head) == prefix
}

// Read returns all that Open does, and refuses a file that is blank or not text.
// What is not UTF-8 is guessed to be Windows-1252.
func Read(r io.Reader, limit int64) (data []byte, guessed bool, err error) {
	text, err := Open(r, limit)
	if err != nil {
		return nil, false, err
	}
	data, err = io.ReadAll(text)
	if err := cmp.Or(err, charset.Check(data)); err != nil {
		return nil, false, err
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, false, ErrEmpty
	}
	data, guessed = charset.OrWindows1252(data)
	return data, guessed, nil
}

// ErrEmpty is the error for a file that holds only white space.
var ErrEmpty = errors.New("the file is empty")

// limited fails, for good, once its source does or the limit is passed.
type limited struct {
	r           io.Reader
	read, limit int64
	err         error
}

func (l *limited) Read(p []byte) (n int, err error) {
	if l.err != nil {
		return 0, l.err
	}
	n, l.err = l.r.Read(p)
	if l.read += int64(n); l.read > l.limit {
		l.err = fmt.Errorf("the file holds more than the limit of %d MiB", l.limit>>20)
	} else if errors.Is(l.err, io.ErrUnexpectedEOF) {
		l.err = errors.New("the file is cut off")
	}
	return n, l.err
}
