package stream

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/dovetail/dovetail/internal/charset"
)

// Dumps shrink to between a tenth and a hundredth of their size, and the best that gzip can do is 1 in 1,032.
const (
	maxGzipRatio  = 500
	gzipFreeBytes = 4 << 20 // the ratio is checked beyond this
)

const bufferBytes = 64 << 10

// byteOrderMark may start any document, since files that were joined keep theirs.
const byteOrderMark = "\ufeff"

var gzipMagic = []byte{0x1f, 0x8b}

// Text unpacks in and turns it into UTF-8.
func Text(in io.Reader) (*bufio.Reader, error) {
	packed := &countingReader{in: in}
	text := bufio.NewReaderSize(packed, bufferBytes)
	start, err := peek(text, len(gzipMagic))
	if err != nil {
		return nil, err
	}
	if bytes.Equal(start, gzipMagic) {
		unpacked, err := gzip.NewReader(text)
		if err != nil {
			return nil, gzipError(err)
		}
		text = bufio.NewReaderSize(&gzipGuard{in: unpacked, packed: packed, ahead: text}, bufferBytes)
	}
	// The decoder would only copy a text that starts in ASCII, and that slows the splitting of a dump by 9%.
	if start, err = peek(text, 1); err != nil || len(start) == 0 || start[0] < utf8.RuneSelf {
		return text, err
	}
	return bufio.NewReaderSize(charset.NewReader(text), bufferBytes), nil
}

type countingReader struct {
	in    io.Reader
	bytes int64
}

func (c *countingReader) Read(p []byte) (int, error) {
	n, err := c.in.Read(p)
	c.bytes += int64(n)
	return n, err
}

// gzipGuard stops a stream that grows too much in unpacking.
type gzipGuard struct {
	in       io.Reader
	packed   *countingReader
	ahead    *bufio.Reader // holds what has been counted and not yet unpacked
	unpacked int64
}

func (g *gzipGuard) Read(p []byte) (int, error) {
	n, err := g.in.Read(p)
	g.unpacked += int64(n)
	if g.unpacked > gzipFreeBytes && g.unpacked > (g.packed.bytes-int64(g.ahead.Buffered()))*maxGzipRatio {
		return n, fmt.Errorf("gzip data grows beyond the limit of %d times its size; if it is a real snapshot, unpack it first", maxGzipRatio)
	}
	return n, gzipError(err)
}

func gzipError(err error) error {
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("gzip: %w", ErrCutOff)
	case err == nil, errors.Is(err, io.EOF):
		return err
	default:
		return fmt.Errorf("unpacking: %w", err)
	}
}
