package decode

import (
	"reflect"
	"strings"
)

// schema is a Go type as the Decoder walks it. Each place where a type
// is used has its own, because it remembers the values that were there.
type schema struct {
	of      reflect.Type
	kind    reflect.Kind
	element *schema // of a pointer or slice
	fields  []field // of a struct

	// last is the latest string. Neighbours in a dump are mostly replicas, so it is often the next too.
	last string
}

type field struct {
	name   string
	index  []int
	schema *schema
	unique bool
	memory *memory // nil if the field is decoded afresh each time
}

func (f *field) shared() bool { return f.memory != nil && f.memory.all != nil }

// memory holds a field's decoded values by their JSON text.
type memory struct {
	all      map[string]reflect.Value // nil unless the field is shared
	lastText []byte
	last     reflect.Value
}

// newSchema does not support a type that contains itself.
func newSchema(t reflect.Type) *schema {
	s := &schema{of: t, kind: t.Kind()}
	if s.kind == reflect.Pointer || s.kind == reflect.Slice {
		s.element = newSchema(t.Elem())
	}
	if s.kind != reflect.Struct {
		return s
	}
	for _, f := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		option := f.Tag.Get("decode")
		if name == "" || option == "-" {
			continue
		}
		described := field{name: name, index: f.Index, schema: newSchema(f.Type), unique: option == "unique"}
		if kind := f.Type.Kind(); option == "shared" || kind == reflect.Slice || kind == reflect.Map {
			described.memory = &memory{last: reflect.New(f.Type).Elem()}
		}
		if option == "shared" {
			described.memory.all = map[string]reflect.Value{}
		}
		s.fields = append(s.fields, described)
	}
	return s
}

// field searches in line, which for so few names is faster than a map.
func (s *schema) field(name []byte) *field {
	for i := range s.fields {
		if f := &s.fields[i]; len(f.name) == len(name) && f.name[0] == name[0] && f.name == string(name) {
			return f
		}
	}
	return nil
}
