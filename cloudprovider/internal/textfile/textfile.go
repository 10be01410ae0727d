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

// Read returns the text as UTF-8 without a byte-order mark. It refuses
// a blank file, and one of more than limit bytes after decompression.
func Read(r io.Reader, limit int64) ([]byte, error) {
	buffered := bufio.NewReader(r)
	r = buffered
	magic, err := buffered.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		if r, err = gzip.NewReader(buffered); err != nil {
			return nil, fmt.Errorf("the gzip header is damaged: %w", err)
		}
	}
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, fmt.Errorf("the file is cut off: %w", err)
	case err != nil:
		return nil, err
	case int64(len(data)) > limit:
		return nil, fmt.Errorf("the file holds more than the limit of %d MiB", limit>>20)
	}
	if data, err = toUTF8(data); err != nil {
		return nil, err
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, errors.New("the file is empty")
	}
	return data, nil
}

func toUTF8(data []byte) ([]byte, error) {
	if order := utf16Order(data); order != nil {
		if len(data)%2 != 0 {
			return nil, errors.New("the file is cut off in the middle of a UTF-16 character")
		}
		units := make([]uint16, len(data)/2)
		for i := range units {
			units[i] = order.Uint16(data[2*i:])
		}
		data = []byte(string(utf16.Decode(units)))
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	if bytes.IndexByte(data, 0) >= 0 {
		return nil, errors.New("the file is not text")
	}
	if !utf8.Valid(data) {
		data = fromWindows1252(data)
	}
	return data, nil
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
