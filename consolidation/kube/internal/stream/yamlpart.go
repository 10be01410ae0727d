package stream

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// standInsKey holds, in a later part of a List, the stand-ins for earlier parts' anchors.
const standInsKey = "dovetail-stand-ins"

var (
	errNotYAML = errors.New("not valid YAML")
	errorLine  = regexp.MustCompile(`^line (\d+): `)
)

// yamlText is a document, or some of the lines of a long List, with all that it takes to convert them by themselves.
type yamlText struct {
	lines     []byte
	firstLine int
	// continues marks a later part of a List, and inBraces one of a List in flow form.
	continues, inBraces bool
	// borrowed are the anchors of earlier parts that the lines may use.
	borrowed map[string]*yaml.Node
}

// yamlPart is a converted yamlText. It keeps only the anchors of the parser's tree.
type yamlPart struct {
	start   Piece // what a document that starts with this part is like; Line is 0 if the part is empty
	fields  []yamlField
	anchors map[string]*yaml.Node
	err     error // follows the fields
}

// yamlField is a field at the top of a document.
type yamlField struct {
	key    string
	line   int
	merged bool // by "<<"
	// listsItems means that it has items in place of json.
	listsItems bool
	items      []Piece
	json       []byte
}

func (t yamlText) convert() *yamlPart {
	text, lineOffset := t.lines, t.firstLine-1
	if !utf8.Valid(text) {
		text = bytes.ToValidUTF8(text, []byte("\ufffd"))
	}
	var opening []byte
	if t.continues {
		opening, lineOffset = t.continuation(), lineOffset-2
	}
	root, err := parseYAML(opening, text, lineOffset)
	if root == nil || root.ShortTag() == "!!null" {
		return &yamlPart{err: err}
	}
	if t.continues && root.Kind == yaml.MappingNode {
		for _, standIn := range root.Content[1].Content {
			*standIn = *t.borrowed[standIn.Anchor]
		}
		root.Content = root.Content[2:]
	}
	part := &yamlPart{start: Piece{Line: root.Line + lineOffset, OpenEnded: root.Style&yaml.FlowStyle == 0, Bare: root.Kind == yaml.SequenceNode}}
	if bytes.IndexByte(t.lines, '&') >= 0 {
		part.anchors = map[string]*yaml.Node{}
		part.noteAnchors(root)
	}
	part.err = part.addFields(newJSONWriter(len(text), lineOffset), root)
	return part
}

// continuation returns the two lines that make a document of a later part. The first declares a stand-in for each borrowed anchor.
func (t yamlText) continuation() []byte {
	lines := []byte(standInsKey + ": [")
	for name := range t.borrowed {
		lines = fmt.Appendf(lines, "&%s ~, ", name)
	}
	if t.inBraces {
		return slices.Concat([]byte("{"), lines, []byte("],\nitems: [\n"))
	}
	return append(lines, "]\nitems:\n"...)
}

func (p *yamlPart) noteAnchors(node *yaml.Node) {
	if node.Anchor != "" {
		p.anchors[node.Anchor] = node
	}
	for _, child := range node.Content {
		p.noteAnchors(child)
	}
}

func (p *yamlPart) addFields(w *jsonWriter, root *yaml.Node) error {
	switch root.Kind {
	case yaml.MappingNode:
		return w.eachField(root, 0, func(key, value *yaml.Node, merged bool) error {
			return p.addField(w, yamlField{key: key.Value, line: key.Line + w.lineOffset, merged: merged}, value)
		})
	case yaml.SequenceNode:
		p.fields = append(p.fields, yamlField{key: "kind", json: []byte(`"List"`)})
		return p.addField(w, yamlField{key: "items"}, root)
	default:
		return w.errorAt(root, errors.New("found plain text in place of a Kubernetes object"))
	}
}

// addField adds the field even if there is a fault in it, as that of its name or an earlier item comes first.
func (p *yamlPart) addField(w *jsonWriter, field yamlField, value *yaml.Node) (err error) {
	defer func() { p.fields = append(p.fields, field) }()
	field.listsItems = field.key == "items" && (value.Kind == yaml.SequenceNode || value.ShortTag() == "!!null")
	if !field.listsItems {
		field.json, err = w.field(value)
		return err
	}
	for _, item := range value.Content {
		json, err := w.item(item)
		if err != nil {
			return err
		}
		field.items = append(field.items, Piece{Role: Item, JSON: json, Line: item.Line + w.lineOffset})
	}
	return nil
}

// parseYAML returns the root of the one document that opening and text make, or nil.
func parseYAML(opening, text []byte, lineOffset int) (*yaml.Node, error) {
	var document yaml.Node
	decoder := yaml.NewDecoder(io.MultiReader(bytes.NewReader(opening), bytes.NewReader(text)))
	err := decoder.Decode(&document)
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	if err == nil {
		if err = decoder.Decode(new(yaml.Node)); err == nil {
			return nil, atLine(lineOffset+1, errors.New("the lines do not end in line feeds; save the file with LF or CRLF"))
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, yamlError(err, text, lineOffset)
	}
	return document.Content[0], nil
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
