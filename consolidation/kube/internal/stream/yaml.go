package stream

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// partBytes is how much of a List is parsed at a time. The parser's tree is some 30 times the size of its text.
const partBytes = 256 << 10

const kyamlIndent = 2

// maxYAMLBytes bounds the text that is parsed at once, and so the parser's tree.
const maxYAMLBytes = 8 << 20

var (
	errNotYAML         = errors.New("not valid YAML")
	errTooLargeForYAML = fmt.Errorf("a YAML object, or a list that is not laid out as kubectl's are, "+
		"is larger than the limit of %d MiB; give it as JSON", maxYAMLBytes>>20)
)

// yamlSplitter gathers lines into documents. It parses a long List in parts,
// cut between items; each part is made a document by the lines put around it.
type yamlSplitter struct {
	emit Emit

	text      []byte // the lines not yet parsed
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
	document          *yamlDocument
}

var (
	documentMarker = regexp.MustCompile(`^(---|\.\.\.)(\s|$)`)
	itemsKey       = regexp.MustCompile(`^["']?items["']?:\s*(#.*)?\s*$`)
	kindKey        = regexp.MustCompile(`^["']?kind["']? *:`)
	listKind       = regexp.MustCompile(`^kind: \w*List\s*$`)
	versionKey     = regexp.MustCompile(`^apiVersion:`)
	aliasUse       = regexp.MustCompile(`\*[\w-]+`)
	errorLine      = regexp.MustCompile(`^line (\d+): `)
)

func splitYAML(in *bufio.Reader, firstLine int, emit Emit) error {
	s := &yamlSplitter{emit: emit, firstLine: firstLine}
	var line []byte
	for {
		fragment, err := in.ReadSlice('\n')
		line = append(line, fragment...)
		if len(s.text)+len(line) > maxYAMLBytes {
			return atLine(s.firstLine, errTooLargeForYAML)
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if err := s.add(line); err != nil {
			return err
		}
		if err != nil {
			return s.endFile(len(bytes.TrimSpace(line)) > 0)
		}
		line = line[:0]
	}
}

// endFile blames a cut for bad syntax, if the file also stops in the middle of a line or within brackets.
func (s *yamlSplitter) endFile(midLine bool) error {
	if s.inItems && s.hasVersion && !s.hasKind { // its last item may be cut anywhere, and is better not read
		return atLine(s.firstLine+bytes.Count(s.text, []byte{'\n'}), fmt.Errorf("the list does not end with its kind, so %w", ErrCutOff))
	}
	err := s.endDocument(true)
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
		err = s.endDocument(false)
		s.text = append(s.text, bytes.TrimLeft(line[len("---"):], " \t")...)
		return err
	case s.isList && s.hasVersion && versionKey.Match(line): // old versions of kubectl write no marker between lists
		err = s.endDocument(false)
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
			err = s.parse()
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
	return []byte("{\n"), s.parse()
}

func startsItem(content []byte) bool {
	return content[0] == '-' && (len(content) == 1 || content[1] == ' ')
}

func (s *yamlSplitter) endDocument(last bool) error {
	if err := s.parse(); err != nil {
		return err
	}
	document := s.document
	*s = yamlSplitter{emit: s.emit, text: s.text, firstLine: s.firstLine + s.blankLines, itemIndent: -1}
	document.whole.OpenEnded = document.whole.OpenEnded && last
	return document.end()
}

// parse hands the gathered lines to the current document.
func (s *yamlSplitter) parse() error {
	text, lineOffset := bytes.ToValidUTF8(s.text, []byte("\ufffd")), s.firstLine-1
	s.firstLine += bytes.Count(s.text, []byte{'\n'})
	s.text = s.text[:0]

	if s.document == nil {
		s.document = newYAMLDocument(s.emit)
	} else {
		text = append(s.continuation(text), text...)
		lineOffset -= 2
	}
	if len(bytes.TrimSpace(text)) == 0 { // a parser is slow to start, and a file may hold a million empty documents
		return nil
	}
	var root yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	err := decoder.Decode(&root)
	if errors.Is(err, io.EOF) {
		return nil
	}
	if err == nil {
		if err = decoder.Decode(new(yaml.Node)); err == nil {
			return atLine(lineOffset+1, errors.New("the lines do not end in line feeds; save the file with LF or CRLF"))
		}
	}
	if !errors.Is(err, io.EOF) {
		return yamlError(err, text, lineOffset)
	}
	return s.document.add(root.Content[0], lineOffset, len(text))
}

// continuation returns the two lines that precede a later part of a List.
// The first declares a stand-in for each anchor of earlier parts that text may use.
func (s *yamlSplitter) continuation(text []byte) []byte {
	lines := []byte(standInsKey + ": [")
	declared := map[string]bool{}
	for _, alias := range aliasUse.FindAll(text, -1) {
		if name := string(alias[1:]); s.document.anchors[name] != nil && !declared[name] {
			declared[name] = true
			lines = fmt.Appendf(lines, "&%s ~, ", name)
		}
	}
	if s.inBraces {
		return slices.Concat([]byte("{"), lines, []byte("],\nitems: [\n"))
	}
	return append(lines, "]\nitems:\n"...)
}

// yamlError restates the parser's error with the line of the whole file.
func yamlError(err error, text []byte, lineOffset int) error {
	message, line := strings.TrimPrefix(err.Error(), "yaml: "), 1
	if match := errorLine.FindStringSubmatch(message); match != nil {
		line, _ = strconv.Atoi(match[1])
		message = message[len(match[0]):]
	}
	switch {
	case strings.Contains(message, "end of stream"):
		return atLine(line+lineOffset, fmt.Errorf("a quote is not closed, or %w", ErrCutOff))
	case strings.Contains(message, "max depth"):
		return atLine(line+lineOffset, errTooDeep)
	case strings.Contains(message, "cannot start any token"):
		message += "; is the line indented with a tab?"
	case bytes.Contains(text, []byte(":\u00a0")):
		message += "; there is a no-break space after a colon, as web pages have"
	}
	return atLine(line+lineOffset, fmt.Errorf("%w: %s", errNotYAML, message))
}
