package stream

import (
	"maps"
	"slices"

	"github.com/go-faster/jx"
	"go.yaml.in/yaml/v3"
)

// yamlDocument joins the converted parts of one YAML document, and emits its pieces.
type yamlDocument struct {
	emit    Emit
	whole   Piece           // without its JSON; Line is 0 while the document is empty
	fields  jx.Encoder      // all but the items
	keys    map[string]bool // of fields
	anchors map[string]*yaml.Node
}

func newYAMLDocument(emit Emit) *yamlDocument {
	d := &yamlDocument{emit: emit, keys: map[string]bool{}, anchors: map[string]*yaml.Node{}}
	d.fields.ObjStart()
	return d
}

func (d *yamlDocument) add(part *yamlPart) error {
	if d.whole.Line == 0 {
		d.whole = part.start
	}
	delete(d.keys, "items") // each part has them anew
	maps.Copy(d.anchors, part.anchors)
	for _, field := range part.fields {
		var err error
		switch {
		case !d.keys[field.key]:
			d.keys[field.key] = true
			err = d.addField(field)
		case !field.merged:
			err = atLine(field.line, errTwice(field.key))
		}
		if err != nil {
			return err
		}
	}
	return part.err
}

func (d *yamlDocument) addField(field yamlField) error {
	if !field.listsItems {
		d.fields.FieldStart(field.key)
		d.fields.Raw(field.json)
		return nil
	}
	if d.whole.Role != ListEnd {
		d.whole.Role = ListEnd
		start := Piece{Role: ListStart, JSON: slices.Concat(d.fields.Bytes(), []byte{'}'}), Line: d.whole.Line, Bare: d.whole.Bare}
		if err := d.emit(start); err != nil {
			return err
		}
	}
	for _, item := range field.items {
		if err := d.emit(item); err != nil {
			return err
		}
	}
	return nil
}

func (d *yamlDocument) end(endsFile bool) error {
	if d.whole.Line == 0 {
		return nil
	}
	d.fields.ObjEnd()
	d.whole.JSON, d.whole.OpenEnded = d.fields.Bytes(), d.whole.OpenEnded && endsFile
	return d.emit(d.whole)
}
