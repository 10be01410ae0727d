package stream

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
)

// partBytes is how much of a List is parsed at a time. The parser's tree is some 15 times the size of
// its text, and should fit the processor's cache: parts of 256 KiB take a tenth more CPU time.
const partBytes = 64 << 10

const kyamlIndent = 2

// maxYAMLBytes bounds the text that a parser is given, and so its tree.
const maxYAMLBytes = 8 << 20

var errTooLargeForYAML = fmt.Errorf("a YAML object, or a list that is not laid out as kubectl's are, "+
	"is larger than the limit of %d MiB; give it as JSON", maxYAMLBytes>>20)

// yamlSplitter gathers lines into documents. It cuts a long List into parts, between items.
type yamlSplitter struct {
	queue *yamlQueue

	text      []byte // the lines not yet queued
	firstLine int    // of text
	// blankLines follow text. They are only counted until more follows, since a dump's logs leave millions.
	blankLines int

	hasVersion bool
	hasKind    bool
	isList     bool // by its kind
	inItems    bool
	itemIndent int // of the items' dashes; -1 until the first
	// inBraces and inKYAML mean that the document, and its items, are in the flow form of kubectl -o kyaml.
	inBraces, inKYAML bool
	// wasCut means that an earlier part of the document has been queued.
	wasCut bool
}

var (
	documentMarker = regexp.MustCompile(`^(---|\.\.\.)(\s|$)`)
	itemsKey       = regexp.MustCompile(`^["']?items["']?:\s*(#.*)?\s*$`)
	kindKey        = regexp.MustCompile(`^["']?kind["']? *:`)
	listKind       = regexp.MustCompile(`^kind: \w*List\s*$`)
	versionKey     = regexp.MustCompile(`^apiVersion:`)
)

func splitYAML(in *bufio.Reader, firstLine int, emit Emit) error {
	s := &yamlSplitter{queue: newYAMLQueue(emit), firstLine: firstLine}
	midLine, err := s.read(in)
	if err := cmp.Or(s.queue.flush(), err); err != nil { // what is still queued comes earlier in the file
		return err
	}
	return s.endFile(midLine)
}

// read adds all lines, and reports whether the last is unfinished.
func (s *yamlSplitter) read(in *bufio.Reader) (midLine bool, err error) {
	var line []byte
	for {
		fragment, err := in.ReadSlice('\n')
		line = append(line, fragment...)
		if len(s.text)+len(line) > maxYAMLBytes {
			return false, atLine(s.firstLine, errTooLargeForYAML)
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return false, err
		}
		if err := s.add(line); err != nil {
			return false, err
		}
		if err != nil {
			return len(bytes.TrimSpace(line)) > 0, nil
		}
		line = line[:0]
	}
}

// endFile blames a cut for bad syntax, if the file also stops in the middle of a line or within brackets.
func (s *yamlSplitter) endFile(midLine bool) error {
	if s.inItems && s.hasVersion && !s.hasKind { // its last item may be cut anywhere, and is better not read
		return atLine(s.firstLine+bytes.Count(s.text, []byte{'\n'}), fmt.Errorf("the list does not end with its kind, so %w", ErrCutOff))
	}
	err := cmp.Or(s.cut(endsFile), s.queue.flush())
	if errors.Is(err, errNotYAML) && (midLine || s.inKYAML) {
		return fmt.Errorf("%w; perhaps %w", err, ErrCutOff)
	}
	return err
}

func (s *yamlSplitter) add(line []byte) error {
	line = bytes.TrimPrefix(line, []byte(byteOrderMark))
	content := bytes.TrimLeft(line, " ")
	indent := len(line) - len(content)
	content = bytes.TrimSpace(content)

	var err error
	switch {
	case len(bytes.TrimRight(line, "\r\n")) == 0:
		s.blankLines++
		return nil
	case indent == 0 && documentMarker.Match(line):
		err = s.endDocument()
		s.text = append(s.text, bytes.TrimLeft(line[len("---"):], " \t")...)
		return err
	case s.isList && s.hasVersion && versionKey.Match(line): // old versions of kubectl write no marker between lists
		err = s.endDocument()
	}
	if err != nil {
		return err
	}
	if err := s.addBlankLines(); err != nil {
		return err
	}

	switch {
	case len(content) == 0 || content[0] == '#':
	case indent == 0 && content[0] == '%': // a directive, which changes nothing here
		line = []byte{'\n'}
	case s.inItems && startsItem(content) && (s.itemIndent < 0 || s.itemIndent == indent):
		if s.itemIndent >= 0 && len(s.text) > partBytes {
			err = s.cut(endsPart)
		}
		s.itemIndent = indent
	case indent == kyamlIndent && !s.inItems:
		line, err = s.addKYAML(line, string(content))
	case indent == 0 || s.itemIndent < 0:
		s.inItems, s.itemIndent = indent == 0 && itemsKey.Match(line), -1
		s.hasVersion = s.hasVersion || versionKey.Match(line)
		s.hasKind = s.hasKind || indent == 0 && kindKey.Match(line)
		s.isList = s.isList || listKind.Match(line)
		s.inBraces = s.inBraces || indent == 0 && string(content) == "{"
	}
	s.text = append(s.text, line...)
	return err
}

func (s *yamlSplitter) addBlankLines() error {
	if len(s.text)+s.blankLines > maxYAMLBytes {
		return atLine(s.firstLine, errTooLargeForYAML)
	}
	for ; s.blankLines > 0; s.blankLines-- {
		s.text = append(s.text, '\n')
	}
	return nil
}

// addKYAML ends a part at the line between two items, and returns what remains of the line.
func (s *yamlSplitter) addKYAML(line []byte, content string) ([]byte, error) {
	between := content == "}, {"
	s.inKYAML = s.inKYAML && between || content == "items: [{" && s.inBraces
	if !s.inKYAML || !between || len(s.text) <= partBytes {
		return line, nil
	}
	s.text = append(s.text, "}]}"...)
	return []byte("{\n"), s.cut(endsPart)
}

func startsItem(content []byte) bool {
	return content[0] == '-' && (len(content) == 1 || content[1] == ' ')
}

func (s *yamlSplitter) endDocument() error {
	err := s.cut(endsDocument)
	*s = yamlSplitter{queue: s.queue, text: s.text, firstLine: s.firstLine + s.blankLines, itemIndent: -1}
	return err
}

// cut hands the gathered lines to the queue.
func (s *yamlSplitter) cut(end ending) error {
	lines, firstLine, continues := s.text, s.firstLine, s.wasCut
	s.text, s.firstLine, s.wasCut = lines[:0], firstLine+bytes.Count(lines, []byte{'\n'}), true
	if !continues && len(bytes.TrimSpace(lines)) == 0 { // a parser is slow to start, and a file may hold a million empty documents
		return nil
	}
	return s.queue.add(yamlText{lines: bytes.Clone(lines), firstLine: firstLine, continues: continues, inBraces: s.inBraces}, end)
}
