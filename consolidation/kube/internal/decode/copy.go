package decode

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// A copier sets a zero value to what the JSON of another would decode to. It is made for one
// pair of types and goes by their json tags alone, so it fits every release of k8s.io/api.
//
// It also appends what it has set to the Decoder's trace. Equal traces mean equal
// values, so they do for sharing what the text does in decoding.
type copier func(to, from reflect.Value) error

// The marks that keep a trace from being read in two ways.
const (
	markEnd byte = iota
	markValue
)

// Copy fills the struct that into points to as Decode would from the JSON of what from points to, but does not
// write that JSON. They share no map, slice or pointer afterwards. An error means that from has no JSON.
func (d *Decoder) Copy(from, into any) ([]Fault, error) {
	d.start()
	source, target := reflect.ValueOf(from).Elem(), reflect.ValueOf(into).Elem()
	types := [2]reflect.Type{target.Type(), source.Type()}
	if d.copiers[types] == nil {
		d.copiers[types] = d.newCopier(&field{schema: newSchema(target.Type())}, source.Type())
	}
	d.trace = d.trace[:0]
	err := d.copiers[types](target, source)
	return d.faults, err
}

// newCopier leaves to JSON each pair of types that its cases do not return for.
func (d *Decoder) newCopier(f *field, from reflect.Type) copier {
	to := f.schema
	switch marshalsItself := reflect.PointerTo(from).Implements(reflect.TypeFor[json.Marshaler]()); {
	case from.Kind() == reflect.Pointer:
		return unlessNil(d.newCopier(f, from.Elem()))
	case marshalsItself: // such as a time
	case to.kind == reflect.Pointer:
		return d.pointerCopier(f, from)
	case to.kind != from.Kind() && !holdsInt(to.of, from):
	case to.kind == reflect.Struct:
		return d.structCopier(to, from)
	case to.kind == reflect.Slice:
		return unlessNil(d.sliceCopier(f, from))
	case from == reflect.TypeFor[map[string]string]():
		return unlessNil(mapCopier[map[string]string](d, func(text string) string { return text }))
	case from == reflect.TypeFor[corev1.ResourceList]():
		return unlessNil(mapCopier[corev1.ResourceList](d, quantityText))
	case to.kind == reflect.String:
		return d.stringCopier(f)
	case to.kind == reflect.Bool:
		return d.copyBool
	case holdsInt(to.of, from):
		return d.copyInt
	}
	return d.jsonCopier(to)
}

func holdsInt(to, from reflect.Type) bool {
	return reflect.Zero(to).CanInt() && reflect.Zero(from).CanInt() && to.Bits() >= from.Bits()
}

// unlessNil passes over what JSON has as null, and follows a pointer.
func unlessNil(next copier) copier {
	return func(to, from reflect.Value) error {
		if from.IsNil() {
			return nil
		}
		return next(to, reflect.Indirect(from))
	}
}

func (d *Decoder) structCopier(to *schema, from reflect.Type) copier {
	type pair struct {
		to   *field
		from written
		copy copier
	}
	var pairs []pair
	for _, w := range writtenFields(from) {
		if f := to.field([]byte(w.name)); f != nil {
			pairs = append(pairs, pair{f, w, d.newCopier(f, w.of)})
		}
	}
	return func(to, from reflect.Value) error {
		d.trace = append(d.trace, markValue)
		for i := range pairs {
			p := &pairs[i]
			if value := from.FieldByIndex(p.from.index); !p.from.omits(value) {
				faults := len(d.faults)
				if err := p.copy(to.FieldByIndex(p.to.index), value); err != nil {
					return err
				}
				d.placeFaults(faults, p.to.name)
			}
			d.trace = append(d.trace, markEnd)
		}
		return nil
	}
}

func (d *Decoder) pointerCopier(f *field, from reflect.Type) copier {
	element, known := d.newCopier(&field{schema: f.schema.element}, from), newTraced(f.shared())
	draft := reflect.New(f.schema.element.of).Elem()
	return func(to, from reflect.Value) error {
		start := len(d.trace)
		draft.SetZero()
		err := element(draft, from)
		to.Set(known.value(d, start, func() reflect.Value {
			pointer := reflect.New(draft.Type())
			pointer.Elem().Set(draft)
			return pointer
		}))
		return err
	}
}

func (d *Decoder) sliceCopier(f *field, from reflect.Type) copier {
	element, known := d.newCopier(&field{schema: f.schema.element}, from.Elem()), newTraced(f.shared())
	draft := reflect.New(f.schema.of).Elem()
	return func(to, from reflect.Value) error {
		start, length := len(d.trace), from.Len()
		d.trace = binary.AppendUvarint(append(d.trace, markValue), uint64(length))
		draft.SetLen(0)
		draft.Grow(length)
		draft.SetLen(length)
		draft.Clear()
		for i := range length {
			faults := len(d.faults)
			if err := element(draft.Index(i), from.Index(i)); err != nil {
				return err
			}
			d.placeFaultsAt(faults, i)
			d.trace = append(d.trace, markEnd)
		}
		to.Set(known.value(d, start, func() reflect.Value {
			list := reflect.MakeSlice(draft.Type(), length, length)
			reflect.Copy(list, draft)
			return list
		}))
		return nil
	}
}

func mapCopier[M ~map[K]V, K ~string, V any](d *Decoder, text func(V) string) copier {
	known := newTraced(true)
	return func(to, from reflect.Value) error {
		d.entries = d.entries[:0]
		for key, value := range from.Interface().(M) {
			d.entries = append(d.entries, [2]string{string(key), text(value)})
		}
		slices.SortFunc(d.entries, func(a, b [2]string) int { return cmp.Compare(a[0], b[0]) })
		start := len(d.trace)
		d.trace = binary.AppendUvarint(append(d.trace, markValue), uint64(len(d.entries)))
		for _, entry := range d.entries {
			d.traceText(entry[0])
			d.traceText(entry[1])
		}
		to.Set(known.value(d, start, func() reflect.Value {
			entries := make(map[string]string, len(d.entries))
			for _, entry := range d.entries {
				entries[intern(d, entry[0])] = entry[1]
			}
			return reflect.ValueOf(entries)
		}))
		return nil
	}
}

// quantityText takes a copy, because a quantity keeps its text once it has been asked for it.
func quantityText(q resource.Quantity) string { return q.String() }

func (d *Decoder) stringCopier(f *field) copier {
	return func(to, from reflect.Value) error {
		text := from.String()
		d.traceText(text)
		switch {
		case f.unique:
			f.schema.last = strings.Clone(text) // to lie beside its neighbours, and not all over the heap
		case f.schema.last != text:
			f.schema.last = intern(d, text)
		}
		to.SetString(f.schema.last)
		return nil
	}
}

func (d *Decoder) copyBool(to, from reflect.Value) error {
	to.SetBool(from.Bool())
	d.trace = strconv.AppendBool(d.trace, from.Bool())
	return nil
}

func (d *Decoder) copyInt(to, from reflect.Value) error {
	to.SetInt(from.Int())
	d.trace = binary.AppendVarint(append(d.trace, markValue), from.Int())
	return nil
}

// jsonCopier is for a value whose Go type does not tell what its JSON is like.
func (d *Decoder) jsonCopier(s *schema) copier {
	return func(to, from reflect.Value) error {
		text, err := json.Marshal(from.Addr().Interface())
		if err != nil {
			return err
		}
		d.traceText(string(text))
		d.in.data, d.in.at = text, 0
		return d.value(s, to)
	}
}

func (d *Decoder) traceText(text string) {
	d.trace = append(binary.AppendUvarint(append(d.trace, markValue), uint64(len(text))), text...)
}

// traced holds the maps, slices or pointers of one field by their traces.
type traced struct {
	all       map[string]reflect.Value // nil if only the last is kept
	lastTrace []byte
	last      reflect.Value
}

func newTraced(keepAll bool) *traced {
	if keepAll {
		return &traced{all: map[string]reflect.Value{}}
	}
	return &traced{}
}

// value returns the one whose trace runs from start on, and builds it if it is new.
func (t *traced) value(d *Decoder, start int, build func() reflect.Value) reflect.Value {
	trace := d.trace[start:]
	if bytes.Equal(trace, t.lastTrace) {
		return t.last
	}
	value, known := t.all[string(trace)]
	if !known {
		if value = build(); t.all != nil {
			t.all[string(trace)] = value
			d.cacheBytes += len(trace) + cacheEntryBytes
		}
	}
	t.last, t.lastTrace = value, append(t.lastTrace[:0], trace...)
	return value
}
