package stream

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-faster/jx"
	"go.yaml.in/yaml/v3"
)

// Aliases may make a text this many times longer, beyond the first aliasFreeBytes.
const (
	maxAliasGrowth = 100
	aliasFreeBytes = 64 << 10
)

var errAliases = fmt.Errorf("YAML aliases expand beyond the limit of %d times the text", maxAliasGrowth)

func errTwice(key string) error {
	return fmt.Errorf("field %q appears twice; if two documents were joined, put a line --- between them", key)
}

// jsonWriter writes the nodes of one parsed text as JSON.
type jsonWriter struct {
	out        jx.Encoder
	lineOffset int
	allowance  int // the bytes that may still be written
	// objectBytes is what the earlier fields of the object being written take.
	objectBytes int
}

func newJSONWriter(textBytes, lineOffset int) *jsonWriter {
	w := &jsonWriter{lineOffset: lineOffset, allowance: aliasFreeBytes + textBytes*maxAliasGrowth}
	w.out.SetBytes(make([]byte, 0, textBytes))
	return w
}

// field returns the JSON of a value at the top of the document. Together, those make one object.
func (w *jsonWriter) field(node *yaml.Node) ([]byte, error) {
	json, err := w.json(node, 1, w.objectBytes)
	w.objectBytes += len(json)
	return json, err
}

// item returns the JSON of one of a list's items, which is an object by itself.
func (w *jsonWriter) item(node *yaml.Node) ([]byte, error) { return w.json(node, 0, 0) }

func (w *jsonWriter) json(node *yaml.Node, depth, bytesBefore int) ([]byte, error) {
	err := w.write(node, depth, maxObjectBytes-bytesBefore)
	json := w.out.Bytes()
	w.out.SetBytes(json[len(json):])
	return slices.Clip(json), err
}

func (w *jsonWriter) write(node *yaml.Node, depth, maxBytes int) error {
	node = resolve(node)
	if err := w.spend(node, depth); err != nil {
		return err
	}
	if len(w.out.Bytes()) > maxBytes {
		return w.errorAt(node, errTooLarge)
	}
	switch node.Kind {
	case yaml.MappingNode:
		w.out.ObjStart()
		err := w.eachField(node, depth, func(key, value *yaml.Node, _ bool) error {
			w.out.FieldStart(key.Value)
			return w.write(value, depth+1, maxBytes)
		})
		w.out.ObjEnd()
		return err
	case yaml.SequenceNode:
		w.out.ArrStart()
		for _, element := range node.Content {
			if err := w.write(element, depth+1, maxBytes); err != nil {
				return err
			}
		}
		w.out.ArrEnd()
	default:
		writeScalar(&w.out, node)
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

type fieldVisitor func(key, value *yaml.Node, merged bool) error

// eachField visits the fields of a mapping, and refuses one that appears twice.
// Those that "<<" merges in come last, and give way to the others.
func (w *jsonWriter) eachField(mapping *yaml.Node, depth int, visit fieldVisitor) error {
	return w.eachNewField(mapping, map[string]bool{}, depth, 0, visit)
}

func (w *jsonWriter) eachNewField(mapping *yaml.Node, seen map[string]bool, depth, merges int, visit fieldVisitor) error {
	var merged []*yaml.Node
	for i := 0; i < len(mapping.Content); i += 2 {
		key, value := resolve(mapping.Content[i]), resolve(mapping.Content[i+1])
		err := w.spend(key, depth+merges)
		switch isMerge := key.ShortTag() == "!!merge"; {
		case err != nil:
		case isMerge && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case isMerge:
			merged = append(merged, value)
		case key.Kind != yaml.ScalarNode:
			err = w.errorAt(key, errors.New("a field name is not plain text; is this a template that has not been rendered?"))
		case !seen[key.Value]:
			seen[key.Value] = true
			err = visit(key, value, merges > 0)
		case merges == 0:
			err = w.errorAt(key, errTwice(key.Value))
		}
		if err != nil {
			return err
		}
	}
	for _, source := range merged {
		if source = resolve(source); source.Kind != yaml.MappingNode {
			return w.errorAt(source, errors.New("<< can merge only mappings"))
		}
		if err := w.spend(source, depth+merges); err != nil {
			return err
		}
		if err := w.eachNewField(source, seen, depth, merges+1, visit); err != nil {
			return err
		}
	}
	return nil
}

// spend charges a visit to node against the limits.
func (w *jsonWriter) spend(node *yaml.Node, depth int) error {
	const nodeBytes = 4 // quotes, brackets and separators
	if w.allowance -= len(node.Value) + nodeBytes; w.allowance < 0 {
		return w.errorAt(node, errAliases)
	}
	if depth > maxDepth {
		return w.errorAt(node, errTooDeep)
	}
	return nil
}

func (w *jsonWriter) errorAt(node *yaml.Node, err error) error {
	return atLine(node.Line+w.lineOffset, err)
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}
