package decode

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
)

// written is a field that encoding/json writes.
type written struct {
	name                string
	index               []int
	of                  reflect.Type
	omitEmpty, omitZero bool
}

// writtenFields lists a struct's fields, with those of the structs that it has inline.
func writtenFields(t reflect.Type) (fields []written) {
	for i := range t.NumField() {
		f := t.Field(i)
		tag := strings.Split(f.Tag.Get("json"), ",")
		switch name, options := tag[0], tag[1:]; {
		case name == "-" || !f.IsExported():
		case name == "" && f.Anonymous && f.Type.Kind() == reflect.Struct:
			for _, inner := range writtenFields(f.Type) {
				inner.index = slices.Concat(f.Index, inner.index)
				fields = append(fields, inner)
			}
		default:
			fields = append(fields, written{cmp.Or(name, f.Name), f.Index, f.Type, slices.Contains(options, "omitempty"), slices.Contains(options, "omitzero")})
		}
	}
	return fields
}

// omits reports whether JSON would leave the field out if it had this value.
func (w *written) omits(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Struct:
		return w.omitZero && v.IsZero()
	case reflect.Map, reflect.Slice:
		return w.omitEmpty && v.Len() == 0 || w.omitZero && v.IsNil()
	default:
		return (w.omitEmpty || w.omitZero) && v.IsZero()
	}
}
