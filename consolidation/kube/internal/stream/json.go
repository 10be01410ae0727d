package stream

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-faster/jx"
)

// jsonSplitter finds where values end by counting brackets. It leaves the
// grammar inside an item to the consumer, which has to walk the item anyway.
type jsonSplitter struct {
	in   io.Reader
	emit Emit

	buffer []byte
	unread []byte // the tail of what is in buffer
	line   int    // of unread[0]
	ended  bool   // in has no more
	fields []byte // the current document, without its items
}

func splitJSON(in io.Reader, firstLine int, emit Emit) error {
	s := &jsonSplitter{in: in, emit: emit, line: firstLine, buffer: make([]byte, bufferBytes)}
	for {
		next, err := s.peek()
		switch {
		case errors.Is(err, ErrCutOff) && s.ended:
			return nil
		case err != nil:
			return err
		case next == '{':
			err = s.document()
		case next == '[':
			err = s.bareArray()
		case next == byteOrderMark[0]:
			err = s.passByteOrderMark()
		case next == '-' || next == '#': // JSON documents in a YAML stream
			return splitYAML(bufio.NewReader(io.MultiReader(bytes.NewReader(s.unread), in)), s.line, emit)
		default:
			err = s.unexpected("an object")
		}
		if err != nil {
			return err
		}
	}
}

func (s *jsonSplitter) passByteOrderMark() error {
	if len(s.unread) < len(byteOrderMark) {
		if err := s.fill(); err != nil {
			return err
		}
	}
	if !bytes.HasPrefix(s.unread, []byte(byteOrderMark)) {
		return s.unexpected("an object")
	}
	s.advance(len(byteOrderMark))
	return nil
}

func (s *jsonSplitter) bareArray() error {
	line := s.line
	if err := s.items(Piece{JSON: []byte(bareList), Bare: true}); err != nil {
		return err
	}
	return s.emit(Piece{Role: ListEnd, JSON: []byte(bareList), Line: line, Bare: true})
}

func (s *jsonSplitter) document() error {
	whole := Piece{Role: Object, Line: s.line}
	s.fields = append(s.fields[:0], '{')
	err := s.sequence('}', func() error {
		isItems, err := s.field()
		if isItems {
			whole.Role = ListEnd
		}
		return err
	})
	if err != nil {
		return err
	}
	whole.JSON = s.closedFields()
	return s.emit(whole)
}

func (s *jsonSplitter) closedFields() []byte {
	return slices.Concat(bytes.TrimSuffix(s.fields, []byte{','}), []byte{'}'})
}

// field reads one field of a document: it emits the items, and adds anything else to s.fields.
func (s *jsonSplitter) field() (isItems bool, err error) {
	start := len(s.fields)
	if err := s.expect('"', "a field name"); err != nil {
		return false, err
	}
	if err := s.keepValue(':'); err != nil {
		return false, err
	}
	if err := s.expect(':', "a colon"); err != nil {
		return false, err
	}
	s.advance(1)
	next, err := s.peek()
	if err != nil {
		return false, err
	}
	isItems = string(s.fields[start:]) == `"items":`
	if isItems && next == '[' {
		s.fields = s.fields[:start]
		return true, s.items(Piece{JSON: s.closedFields()})
	}
	return isItems && next == 'n', s.keepValue(',')
}

func (s *jsonSplitter) keepValue(separator byte) error {
	value, err := s.value()
	switch {
	case err != nil:
		return err
	case !jx.Valid(value.JSON):
		return value.SyntaxError()
	case len(s.fields)+len(value.JSON) > maxObjectBytes:
		return atLine(value.Line, errTooLarge)
	}
	s.fields = append(append(s.fields, value.JSON...), separator)
	return nil
}

func (s *jsonSplitter) items(start Piece) error {
	start.Role, start.Line = ListStart, s.line
	if err := s.emit(start); err != nil {
		return err
	}
	return s.sequence(']', func() error {
		item, err := s.value()
		if err != nil {
			return err
		}
		return s.emit(item)
	})
}

// sequence passes an opening bracket, and calls element at the start of each element up to the closing one.
func (s *jsonSplitter) sequence(closing byte, element func() error) error {
	s.advance(1)
	for first := true; ; first = false {
		next, err := s.peek()
		switch {
		case err != nil:
			return err
		case next == closing:
			s.advance(1)
			return nil
		case !first && next != ',':
			return s.unexpected(fmt.Sprintf("a comma or %q", closing))
		case !first:
			s.advance(1)
			if _, err := s.peek(); err != nil {
				return err
			}
		}
		if err := element(); err != nil {
			return err
		}
	}
}

// value takes the value at the start of s.unread.
func (s *jsonSplitter) value() (Piece, error) {
	for {
		size, err := valueSize(s.unread)
		switch {
		case err != nil:
			return Piece{}, atLine(s.line, err)
		case size == 0:
			return Piece{}, s.unexpected("a value")
		case size > 0:
			piece := Piece{Role: Item, JSON: s.unread[:size], Line: s.line}
			s.advance(size)
			return piece, nil
		case s.ended:
			return Piece{}, s.unfinished(ErrCutOff)
		case len(s.unread) >= maxObjectBytes:
			return Piece{}, s.unfinished(errTooLarge)
		}
		if err := s.fill(); err != nil {
			return Piece{}, err
		}
	}
}

// unfinished explains a value that does not end: by a lost quote or bracket, or else by cause.
func (s *jsonSplitter) unfinished(cause error) error {
	err := json.NewDecoder(bytes.NewReader(s.unread)).Decode(new(json.RawMessage))
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return atLine(s.line, cause)
	}
	return Piece{JSON: s.unread, Line: s.line}.SyntaxError()
}

// SyntaxError says where and why the piece is not JSON.
func (p Piece) SyntaxError() error {
	var syntax *json.SyntaxError
	if !errors.As(json.Unmarshal(p.JSON, new(json.RawMessage)), &syntax) {
		return atLine(p.Line, errors.New("not valid JSON"))
	}
	before := p.JSON[:max(syntax.Offset-1, 0)]
	return atLine(p.Line+bytes.Count(before, []byte{'\n'}), fmt.Errorf("not valid JSON: %w", syntax))
}

var structural = [256]bool{'"': true, '{': true, '}': true, '[': true, ']': true}

// valueSize returns the length of the value that starts data, or -1 if it goes on beyond data.
func valueSize(data []byte) (int, error) {
	if !structural[data[0]] || data[0] == '}' || data[0] == ']' {
		return bytes.IndexAny(data, ",]} \t\r\n"), nil
	}
	depth := 0
	for i := 0; i < len(data); i++ {
		if !structural[data[i]] {
			continue
		}
		switch data[i] {
		case '"':
			for i++; i < len(data) && data[i] != '"'; i++ {
				if data[i] == '\\' {
					i++
				}
			}
		case '{', '[':
			if depth++; depth > maxDepth {
				return 0, errTooDeep
			}
		default:
			depth--
		}
		if depth == 0 && i < len(data) {
			return i + 1, nil
		}
	}
	return -1, nil
}

// peek passes white space and returns the byte after it.
func (s *jsonSplitter) peek() (byte, error) {
	for {
		s.advance(len(s.unread) - len(bytes.TrimLeft(s.unread, " \t\r\n")))
		if len(s.unread) > 0 {
			return s.unread[0], nil
		}
		if s.ended {
			return 0, atLine(s.line, ErrCutOff)
		}
		if err := s.fill(); err != nil {
			return 0, err
		}
	}
}

func (s *jsonSplitter) expect(want byte, name string) error {
	next, err := s.peek()
	if err == nil && next != want {
		return s.unexpected(name)
	}
	return err
}

func (s *jsonSplitter) unexpected(want string) error {
	return atLine(s.line, fmt.Errorf("not valid JSON: found %q in place of %s", s.unread[0], want))
}

func (s *jsonSplitter) advance(n int) {
	s.line += bytes.Count(s.unread[:n], []byte{'\n'})
	s.unread = s.unread[n:]
}

// fill reads until the buffer is full. It keeps the buffer many times the
// size of what is unread, because valueSize will walk that again.
func (s *jsonSplitter) fill() error {
	const slack = 16
	if size := min(len(s.unread)*slack, maxObjectBytes); size > len(s.buffer) {
		s.buffer = make([]byte, size)
	}
	filled := copy(s.buffer, s.unread)
	for filled < len(s.buffer) && !s.ended {
		n, err := s.in.Read(s.buffer[filled:])
		filled += n
		s.ended = errors.Is(err, io.EOF)
		if err != nil && !s.ended {
			return err
		}
	}
	s.unread = s.buffer[:filled]
	return nil
}
