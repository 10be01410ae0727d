// Package stream cuts a file of Kubernetes objects into pieces of JSON, one
// object each, and never holds a large List whole. The file may be JSON or
// YAML, in UTF-8 or UTF-16, plain or gzip.
package stream

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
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

var (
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
}

// Emit receives pieces in the order of the file. Their JSON is valid only during the call.
type Emit func(Piece) error

// bareList stands for the fields of an array that has no object around it, such as `jq .items` prints.
const bareList = `{"kind":"List"}`

const sniffBytes = 4096

var (
	jsonStart    = regexp.MustCompile(`^\s*(\[\s*)?(\{\s*["}]|\]|\{\s*$)`)
	foreignStart = regexp.MustCompile("^\\s*(//|/\\*|```)")
	tableStart   = regexp.MustCompile(`^\s*(NAME(SPACE)?[ \t]+[A-Z]{3}|Name: {3}|No resources found|[a-z0-9.]+/[a-z0-9.-]+\r?\n)`)
)

// Split reads in to its end, or until emit returns an error.
func Split(in io.Reader, emit Emit) error {
	text, err := plainText(in)
	if err != nil {
		return err
	}
	start, err := peek(text, sniffBytes)
	switch {
	case err != nil:
		return err
	case bytes.IndexByte(start, 0) >= 0:
		return errors.New("not JSON or YAML: the file is binary, or UTF-16 without a byte order mark")
	case tableStart.Match(start):
		return ErrTable
	case foreignStart.Match(start):
		return errors.New("not JSON or YAML: remove the // or /* comment, or the ``` fence, at its start")
	case jsonStart.Match(start):
		return splitJSON(text, emit)
	default:
		return splitYAML(text, 1, emit)
	}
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
