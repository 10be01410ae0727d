package stream

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-faster/jx"
	"go.yaml.in/yaml/v3"
)

// standInsKey holds, in a later part of a List, the stand-ins for earlier parts' anchors.
const standInsKey = "dovetail-stand-ins"

// Aliases may make a text this many times longer, beyond the first aliasFreeBytes.
const (
	maxAliasGrowth = 100
	aliasFreeBytes = 64 << 10
)

var errAliases = fmt.Errorf("YAML aliases expand beyond the limit of %d times the text", maxAliasGrowth)

// yamlDocument turns the parsed parts of one YAML document into pieces of JSON.
type yamlDocument struct {
	emit    Emit
	whole   Piece           // without its JSON; Line is 0 while the document is empty
	fields  jx.Encoder      // all but the items
	keys    map[string]bool // of fields
	anchors map[string]*yaml.Node

	// Of the current part:
	lineOffset int
	allowance  int // the bytes that may still be written
}

func newYAMLDocument(emit Emit) *yamlDocument {
	d := &yamlDocument{emit: emit, keys: map[string]bool{}, anchors: map[string]*yaml.Node{}}
	d.fields.ObjStart()
	return d
}

func (d *yamlDocument) add(root *yaml.Node, lineOffset, textBytes int) error {
	if root.ShortTag() == "!!null" {
		return nil
	}
	d.lineOffset, d.allowance = lineOffset, aliasFreeBytes+textBytes*maxAliasGrowth
	if d.whole.Line == 0 {
		d.whole.Line, d.whole.OpenEnded = root.Line+lineOffset, root.Style&yaml.FlowStyle == 0
	} else if root.Kind == yaml.MappingNode {
		for _, standIn := range root.Content[1].Content {
			*standIn = *d.anchors[standIn.Anchor]
		}
		root.Content = root.Content[2:]
		delete(d.keys, "items")
	}
	d.noteAnchors(root)

	switch root.Kind {
	case yaml.MappingNode:
		return d.eachField(root, d.keys, 0, d.addField)
	case yaml.SequenceNode:
		d.whole.Bare = true
		d.fields.FieldStart("kind")
		d.fields.Str("List")
		return d.addField("items", root)
	default:
		return d.errorAt(root, errors.New("found plain text in place of a Kubernetes object"))
	}
}

func (d *yamlDocument) noteAnchors(node *yaml.Node) {
	if node.Anchor != "" {
		d.anchors[node.Anchor] = node
	}
	for _, child := range node.Content {
		d.noteAnchors(child)
	}
}

func (d *yamlDocument) addField(key string, value *yaml.Node) error {
	value = resolve(value)
	if key != "items" || value.Kind != yaml.SequenceNode && value.ShortTag() != "!!null" {
		d.fields.FieldStart(key)
		return d.write(&d.fields, value, 1)
	}
	if d.whole.Role != ListEnd {
		d.whole.Role = ListEnd
		start := Piece{Role: ListStart, JSON: slices.Concat(d.fields.Bytes(), []byte{'}'}), Line: d.whole.Line, Bare: d.whole.Bare}
		if err := d.emit(start); err != nil {
			return err
		}
	}
	var out jx.Encoder
	for _, item := range value.Content {
		out.Reset()
		if err := d.write(&out, item, 0); err != nil {
			return err
		}
		if err := d.emit(Piece{Role: Item, JSON: out.Bytes(), Line: item.Line + d.lineOffset}); err != nil {
			return err
		}
	}
	return nil
}

func (d *yamlDocument) end() error {
	if d.whole.Line == 0 {
		return nil
	}
	d.fields.ObjEnd()
	d.whole.JSON = d.fields.Bytes()
	return d.emit(d.whole)
}

func (d *yamlDocument) write(out *jx.Encoder, node *yaml.Node, depth int) error {
	node = resolve(node)
	if err := d.spend(node, depth); err != nil {
		return err
	}
	if len(out.Bytes()) > maxObjectBytes {
		return d.errorAt(node, errTooLarge)
	}
	switch node.Kind {
	case yaml.MappingNode:
		out.ObjStart()
		defer out.ObjEnd()
		return d.eachField(node, map[string]bool{}, depth, func(key string, value *yaml.Node) error {
			out.FieldStart(key)
			return d.write(out, value, depth+1)
		})
	case yaml.SequenceNode:
		out.ArrStart()
		defer out.ArrEnd()
		for _, element := range node.Content {
			if err := d.write(out, element, depth+1); err != nil {
				return err
			}
		}
	default:
		writeScalar(out, node)
	}
	return nil
}

// writeScalar keeps a scalar's own spelling, so that the label 1.10 does not become 1.1.
func writeScalar(out *jx.Encoder, node *yaml.Node) {
	switch tag := node.ShortTag(); {
	case tag == "!!null":
		out.Null()
	case tag == "!!bool":
		out.Bool(strings.EqualFold(node.Value, "true"))
	case (tag == "!!int" || tag == "!!float") && isJSONNumber(node.Value):
		out.RawStr(node.Value)
	default:
		out.Str(node.Value)
	}
}

func isJSONNumber(text string) bool {
	return text != "" && (text[0] == '-' || '0' <= text[0] && text[0] <= '9') && jx.Valid([]byte(text))
}

// eachField visits the fields of a mapping that are not yet in seen, and refuses one that is.
// Those that "<<" merges in come last, and give way to the others.
func (d *yamlDocument) eachField(mapping *yaml.Node, seen map[string]bool, depth int, visit func(string, *yaml.Node) error) error {
	var walk func(mapping *yaml.Node, merges int) error
	walk = func(mapping *yaml.Node, merges int) error {
		var merged []*yaml.Node
		for pair := range slices.Chunk(mapping.Content, 2) {
			key, value := resolve(pair[0]), resolve(pair[1])
			err := d.spend(key, depth+merges)
			switch {
			case err != nil:
			case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
				merged = append(merged, value.Content...)
			case key.ShortTag() == "!!merge":
				merged = append(merged, value)
			case key.Kind != yaml.ScalarNode:
				err = d.errorAt(key, errors.New("a field name is not plain text; is this a template that has not been rendered?"))
			case !seen[key.Value]:
				seen[key.Value] = true
				err = visit(key.Value, value)
			case merges == 0:
				err = d.errorAt(key, fmt.Errorf("field %q appears twice; if two documents were joined, put a line --- between them", key.Value))
			}
			if err != nil {
				return err
			}
		}
		for _, source := range merged {
			if source = resolve(source); source.Kind != yaml.MappingNode {
				return d.errorAt(source, errors.New("<< can merge only mappings"))
			}
			if err := d.spend(source, depth+merges); err != nil {
				return err
			}
			if err := walk(source, merges+1); err != nil {
				return err
			}
		}
		return nil
	}
	return walk(mapping, 0)
}

// spend charges a visit to node against the limits.
func (d *yamlDocument) spend(node *yaml.Node, depth int) error {
	const nodeBytes = 4 // quotes, brackets and separators
	if d.allowance -= len(node.Value) + nodeBytes; d.allowance < 0 {
		return d.errorAt(node, errAliases)
	}
	if depth > maxDepth {
		return d.errorAt(node, errTooDeep)
	}
	return nil
}

func (d *yamlDocument) errorAt(node *yaml.Node, err error) error {
	return atLine(node.Line+d.lineOffset, err)
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}
