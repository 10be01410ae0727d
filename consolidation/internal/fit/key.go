package fit

import (
	"encoding/binary"
	"math/bits"
	"reflect"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/scheduling"
)

// key builds the map keys by which equal things are found to be equal. Every
// part carries its length, so different values never give the same key.
type key struct {
	bytes []byte
	names []string // scratch
}

// start begins a new key with the parts.
func (k *key) start(parts ...any) {
	k.bytes = k.bytes[:0]
	k.add(parts...)
}

// add appends every field of the parts, so that one which the model gains cannot be forgotten.
func (k *key) add(parts ...any) {
	for _, part := range parts {
		k.value(reflect.ValueOf(part))
	}
}

func (k *key) value(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		k.text(v.String())
	case reflect.Bool:
		k.flag(v.Bool())
	case reflect.Map:
		k.labels(v.Interface().(map[string]string), nil)
	case reflect.Pointer:
		k.flag(!v.IsNil())
		if !v.IsNil() {
			k.value(v.Elem())
		}
	case reflect.Slice:
		k.number(int64(v.Len()))
		for i := range v.Len() {
			k.value(v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			k.value(v.Field(i))
		}
	default:
		k.number(v.Int())
	}
}

func (k *key) number(n int64) { k.bytes = binary.AppendVarint(k.bytes, n) }

// amounts appends the first binary digits of each.
func (k *key) amounts(v Vector, digits int) {
	for _, amount := range v {
		rest := max(bits.Len64(uint64(amount))-digits, 0)
		k.number(amount >> rest << rest)
	}
}

func (k *key) flag(b bool) { k.bytes = append(k.bytes, lo.Ternary[byte](b, 1, 0)) }

func (k *key) text(s string) {
	k.number(int64(len(s)))
	k.bytes = append(k.bytes, s...)
}

// labels appends the labels whose keys are wanted, or all if wanted is nil.
func (k *key) labels(labels map[string]string, wanted keySet) {
	k.names = k.names[:0]
	for name := range labels {
		if wanted == nil || wanted[name] {
			k.names = append(k.names, name)
		}
	}
	slices.Sort(k.names)
	k.number(int64(len(k.names)))
	for _, name := range k.names {
		k.text(name)
		k.text(labels[name])
	}
}

// values appends the value, or the absence, of each of the named labels.
func (k *key) values(labels map[string]string, names []string) {
	for _, name := range names {
		value, ok := labels[name]
		k.flag(ok)
		k.text(value)
	}
}

func (k *key) resources(r scheduling.Resources) {
	k.names = k.names[:0]
	for name := range r {
		k.names = append(k.names, string(name))
	}
	slices.Sort(k.names)
	k.number(int64(len(k.names)))
	for _, name := range k.names {
		k.text(name)
		k.number(r[scheduling.ResourceName(name)])
	}
}

// intern returns the ID of the key, which is the next one if it is new.
func intern[ID ~int32, Key string | []byte](ids map[string]ID, key Key) (id ID, isNew bool) {
	id, known := ids[string(key)]
	if !known {
		id = ID(len(ids))
		ids[string(key)] = id
	}
	return id, !known
}
