// Package textfile reads text as people's tools save it: gzipped or not, in UTF-8 or UTF-16.
package textfile

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"unicode/utf16"
	"unicode/utf8"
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
	if err := refuseOtherFormats(head); err != nil {
		return nil, err
	}
	if order := utf16Order(head); order != nil {
		text = bufio.NewReader(&utf16Reader{from: text, order: order})
	}
	if startsWith(text, byteOrderMark) {
		_, _ = text.Discard(len(byteOrderMark)) // it is in the buffer
	}
	return text, nil
}

const byteOrderMark = "\ufeff"

// startsWith leaves an error to the next read, which meets it again.
func startsWith(r *bufio.Reader, prefix string) bool {
	head, _ := r.Peek(len(prefix))
	return string(head) == prefix
}

func refuseOtherFormats(head []byte) error {
	switch string(head) {
	case "PK\x03\x04", "\xd0\xcf\x11\xe0":
		return errors.New("the file is a spreadsheet or an archive, not text")
	case "\xff\xfe\x00\x00", "\x00\x00\xfe\xff":
		return errors.New("the file is in UTF-32: save it as UTF-8")
	}
	return nil
}

// Read returns all that Open does, and refuses a file that is blank or not text.
func Read(r io.Reader, limit int64) ([]byte, error) {
	text, err := Open(r, limit)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(text)
	switch {
	case err != nil:
		return nil, err
	case bytes.IndexByte(data, 0) >= 0:
		return nil, errors.New("the file is not text")
	case len(bytes.TrimSpace(data)) == 0:
		return nil, ErrEmpty
	case !utf8.Valid(data):
		return fromWindows1252(data), nil
	}
	return data, nil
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

type utf16Reader struct {
	from    *bufio.Reader
	order   binary.ByteOrder
	decoded bytes.Buffer
}

func (u *utf16Reader) Read(p []byte) (int, error) {
	if u.decoded.Len() > 0 {
		return u.decoded.Read(p)
	}
	data, err := u.from.Peek(u.from.Size())
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = u.order.Uint16(data[2*i:])
	}
	if last := len(units) - 1; last >= 0 && units[last]&0xfc00 == 0xd800 {
		units = units[:last] // the first half of a pair waits for the second
	}
	switch {
	case len(units) > 0:
		_, _ = u.from.Discard(2 * len(units)) // they are in the buffer
		u.decoded.WriteString(string(utf16.Decode(units)))
		return u.decoded.Read(p)
	case len(data) > 0 && errors.Is(err, io.EOF):
		return 0, errors.New("the file is cut off in the middle of a UTF-16 character")
	}
	return 0, err
}

// utf16Order tells UTF-16 by its byte-order mark, or by a first character that is ASCII.
func utf16Order(data []byte) binary.ByteOrder {
	switch {
	case len(data) < 2:
		return nil
	case data[0] == 0xff && data[1] == 0xfe, data[0] != 0 && data[1] == 0:
		return binary.LittleEndian
	case data[0] == 0xfe && data[1] == 0xff, data[0] == 0 && data[1] != 0:
		return binary.BigEndian
	}
	return nil
}

// fromWindows1252 reads what Excel saves as plain "CSV" in western locales. It
// is Latin-1, but for 32 characters.
func fromWindows1252(data []byte) []byte {
	from0x80 := []rune("€\ufffd‚ƒ„…†‡ˆ‰Š‹Œ\ufffdŽ\ufffd\ufffd‘’“”•–—˜™š›œ\ufffdžŸ")
	text := make([]byte, 0, len(data))
	for _, b := range data {
		r := rune(b)
		if 0x80 <= b && b < 0xa0 {
			r = from0x80[b-0x80]
		}
		text = utf8.AppendRune(text, r)
	}
	return text
}
