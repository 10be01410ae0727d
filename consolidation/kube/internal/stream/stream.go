// Package stream cuts a file of Kubernetes objects into pieces of JSON, one
// object each, and never holds a large List whole. The file may be JSON or
// YAML, in UTF-8 or UTF-16, plain or gzip, and may have the logs of
// `kubectl cluster-info dump` in it.
package stream

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/dovetail/dovetail/internal/charset"
)

// The limits. The API server stores no object over 1.5 MiB, and few nest deeper than 30.
const (
	maxObjectBytes = 32 << 20
	maxDepth       = 200
)

// The faults of a file as a whole, which a new dump would cure.
var (
	ErrCutOff = errors.New("the file is cut off")
	ErrTable  = errors.New("this is kubectl's table or describe output, which lacks the objects")
)

// ErrEndsInLog comes after the last piece of a dump that is cut off within a log. All its pieces are whole.
var ErrEndsInLog = errors.New("the file ends within a log")

var (
	errArchive  = errors.New("this is a tar or zip archive: unpack it, and give the folder")
	errTooLarge = fmt.Errorf("an object is larger than the limit of %d MiB", maxObjectBytes>>20)
	errTooDeep  = fmt.Errorf("nested deeper than the limit of %d levels", maxDepth)
)

// Role is the place of a Piece in its file.
type Role int

// The roles.
const (
	// Object stands alone.
	Object Role = iota
	// ListStart precedes a list's items, and holds the fields that came before them.
	ListStart
	// Item is one of a list's items.
	Item
	// ListEnd follows a list's items, and holds all the list's other fields.
	ListEnd
)

// Piece is one JSON value. That of an Item may be malformed: see [Piece.SyntaxError].
type Piece struct {
	Role Role
	JSON []byte
	// Line is where the piece starts in its file.
	Line int
	// OpenEnded marks the last document of a YAML file, if no closing bracket says that it is whole.
	OpenEnded bool
	// Bare marks the ListStart and ListEnd of an array that has no object around it, such as `jq .items` prints.
	Bare bool
}

// Emit receives pieces in the order of the file. Their JSON is valid only during the call.
type Emit func(Piece) error

// bareList stands for the fields of a Bare list.
const bareList = `{"kind":"List"}`

const sniffBytes = 4096

var (
	jsonStart    = regexp.MustCompile(`^\s*(\[\s*)?(\{\s*["}]|\]|\{\s*$)`)
	foreignStart = regexp.MustCompile("^\\s*(//|/\\*|```)")
	tableStart   = regexp.MustCompile(`^\s*(NAME(SPACE)?[ \t]+[A-Z]{3}|Name: {3}|No resources found|[a-z0-9.]+/[a-z0-9.-]+\r?\n)`)
)

// Split reads in to its end, or until emit returns an error.
func Split(in io.Reader, emit Emit) error { return SplitAt(1, in, emit) }

// SplitAt is Split for the part of a file that starts at this line.
func SplitAt(line int, in io.Reader, emit Emit) error {
	text, err := Text(in)
	if err != nil {
		return err
	}
	logs := &logFilter{in: text}
	if err := splitText(bufio.NewReaderSize(logs, sniffBytes), line, emit); err != nil || logs.end == nil {
		return err
	}
	return ErrEndsInLog
}

func splitText(text *bufio.Reader, line int, emit Emit) error {
	start, err := peek(text, sniffBytes)
	switch notText := charset.Check(start); {
	case err != nil:
		return err
	case isArchive(start):
		return errArchive
	case notText != nil:
		return fmt.Errorf("not JSON or YAML: %w", notText)
	case tableStart.Match(start):
		return ErrTable
	case foreignStart.Match(start):
		return errors.New("not JSON or YAML: remove the // or /* comment, or the ``` fence, at its start")
	case jsonStart.Match(start):
		return splitJSON(text, line, emit)
	default:
		return splitYAML(text, line, emit)
	}
}

func isArchive(start []byte) bool {
	const tarMagicAt = 257
	magic := start[min(tarMagicAt, len(start)):]
	return bytes.HasPrefix(magic, []byte("ustar\x00")) || bytes.HasPrefix(magic, []byte("ustar  \x00")) || bytes.HasPrefix(start, []byte("PK\x03\x04"))
}

// peek returns the next n bytes, or all that are left.
func peek(in *bufio.Reader, n int) ([]byte, error) {
	start, err := in.Peek(n)
	if errors.Is(err, io.EOF) {
		return start, nil
	}
	return start, err
}

func atLine(line int, err error) error { return fmt.Errorf("line %d: %w", line, err) }
