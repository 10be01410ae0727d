// Package decode fills structs from JSON, by their json tags. It differs from
// encoding/json in what a large, hand-edited snapshot needs:
//
//   - A value of the wrong type is a Fault with a field path, and decoding goes on.
//   - Scalars convert where YAML leaves their type to chance: 2 reads as "2", and "2" as 2.
//   - Strings are interned, unless their field is tagged decode:"unique".
//   - A field tagged decode:"shared" is decoded once for each distinct text, and
//     all who have that text share the map, slice or pointer. Nobody may change it.
//   - A field tagged decode:"-" is skipped.
package decode

import (
	"bytes"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-faster/jx"
)

const (
	// maxCacheBytes bounds the text that a Decoder remembers. Replicas lie side by side in a dump, so forgetting costs little.
	maxCacheBytes = 16 << 20
	// cacheEntryBytes is about what a map entry takes beside its key.
	cacheEntryBytes = 64
)

// Fault is a value that does not suit its field.
type Fault struct {
	Path    string
	Problem string
}

func (f Fault) Error() string { return f.Path + ": " + f.Problem }

// Decoder decodes one value at a time. Its zero value is ready.
type Decoder struct {
	in     jx.Decoder
	path   []step
	faults []Fault

	fields     map[reflect.Type]map[string]*field
	interned   map[string]string
	cacheBytes int
}

// step is a field's name, or with no name an index.
type step struct {
	name  string
	index int
}

type field struct {
	name   string
	index  []int
	unique bool
	shared map[string]reflect.Value // by JSON text; nil if the field is not shared
}

// Decode fills the struct that into points to. An error means that data is not JSON.
func (d *Decoder) Decode(data []byte, into any) ([]Fault, error) {
	if d.fields == nil || d.cacheBytes > maxCacheBytes {
		d.fields, d.interned, d.cacheBytes = map[reflect.Type]map[string]*field{}, map[string]string{}, 0
	}
	d.in.ResetBytes(data)
	d.path, d.faults = d.path[:0], nil
	err := d.value(&d.in, reflect.ValueOf(into).Elem())
	return d.faults, err
}

func (d *Decoder) value(in *jx.Decoder, v reflect.Value) error {
	next := in.Next()
	if next == jx.Null {
		return in.Null()
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return d.value(in, v.Elem())
	case reflect.Struct, reflect.Map:
		if next != jx.Object {
			return d.mismatch(in, "an object")
		}
		if v.Kind() == reflect.Map {
			return d.stringMap(in, v)
		}
		return d.object(in, v)
	case reflect.Slice:
		if next != jx.Array {
			return d.mismatch(in, "a list")
		}
		return d.list(in, v)
	default:
		text, ok, err := d.scalar(in)
		if ok {
			d.setScalar(v, text)
		}
		return err
	}
}

func (d *Decoder) object(in *jx.Decoder, v reflect.Value) error {
	fields := d.fieldsOf(v.Type())
	return in.ObjBytes(func(in *jx.Decoder, key []byte) error {
		f := fields[string(key)]
		if f == nil {
			return in.Skip()
		}
		d.path = append(d.path, step{name: f.name})
		err := d.field(in, f, v.FieldByIndex(f.index))
		d.path = d.path[:len(d.path)-1]
		return err
	})
}

func (d *Decoder) field(in *jx.Decoder, f *field, v reflect.Value) error {
	if f.unique && in.Next() == jx.String {
		text, err := in.Str()
		v.SetString(text)
		return err
	}
	if f.shared == nil {
		return d.value(in, v)
	}
	text, err := in.Raw()
	if err != nil {
		return err
	}
	value, known := f.shared[string(text)]
	if !known {
		faults := len(d.faults)
		value = reflect.New(v.Type()).Elem()
		if err := d.value(jx.DecodeBytes(text), value); err != nil {
			return err
		}
		if len(d.faults) == faults { // a fault must be found again in each object that has it
			f.shared[string(text)] = value
			d.cacheBytes += len(text) + cacheEntryBytes
		}
	}
	v.Set(value)
	return nil
}

func (d *Decoder) list(in *jx.Decoder, v reflect.Value) error {
	v.Set(reflect.MakeSlice(v.Type(), 0, 0)) // an empty list is not a missing one
	return in.Arr(func(in *jx.Decoder) error {
		i := v.Len()
		v.Grow(1)
		v.SetLen(i + 1)
		d.path = append(d.path, step{index: i})
		err := d.value(in, v.Index(i))
		d.path = d.path[:len(d.path)-1]
		return err
	})
}

// stringMap fills a map[string]string, the only kind of map that is supported.
func (d *Decoder) stringMap(in *jx.Decoder, v reflect.Value) error {
	entries := map[string]string{}
	v.Set(reflect.ValueOf(entries))
	return in.ObjBytes(func(in *jx.Decoder, key []byte) error {
		name := d.intern(key)
		if in.Next() == jx.Null {
			entries[name] = ""
			return in.Null()
		}
		d.path = append(d.path, step{name: name})
		text, ok, err := d.scalar(in)
		d.path = d.path[:len(d.path)-1]
		if ok {
			entries[name] = d.intern(text)
		}
		return err
	})
}

// scalar returns the text of a string, number or boolean. Anything else is a fault.
func (d *Decoder) scalar(in *jx.Decoder) (text []byte, ok bool, err error) {
	switch in.Next() {
	case jx.String:
		text, err = in.StrBytes()
	case jx.Number, jx.Bool:
		text, err = in.Raw()
		text = bytes.TrimSpace(text)
	default:
		return nil, false, d.mismatch(in, "a single value")
	}
	return text, err == nil, err
}

func (d *Decoder) setScalar(v reflect.Value, text []byte) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(d.intern(text))
	case reflect.Bool:
		switch strings.ToLower(string(text)) { // kubectl reads YAML 1.1, with its many spellings
		case "true", "yes", "y", "on":
			v.SetBool(true)
		case "false", "no", "n", "off":
			v.SetBool(false)
		default:
			d.fault(fmt.Sprintf("%.40q is not true or false", text))
		}
	default:
		n, err := strconv.ParseInt(string(bytes.TrimSuffix(text, []byte(".0"))), 10, v.Type().Bits())
		if err != nil {
			d.fault(fmt.Sprintf("%.40q is not a whole number of %d bits", text, v.Type().Bits()))
			return
		}
		v.SetInt(n)
	}
}

func (d *Decoder) intern(text []byte) string {
	const longest = 256 // a longer text is an annotation, and seldom repeats
	if len(text) > longest {
		return string(text)
	}
	s, known := d.interned[string(text)]
	if !known {
		s = string(text)
		d.interned[s] = s
		d.cacheBytes += len(s) + cacheEntryBytes
	}
	return s
}

func (d *Decoder) fieldsOf(t reflect.Type) map[string]*field {
	fields, known := d.fields[t]
	if known {
		return fields
	}
	fields = map[string]*field{}
	for _, f := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if name == "" || f.Tag.Get("decode") == "-" {
			continue
		}
		fields[name] = &field{name: name, index: f.Index, unique: f.Tag.Get("decode") == "unique"}
		if f.Tag.Get("decode") == "shared" {
			fields[name].shared = map[string]reflect.Value{}
		}
	}
	d.fields[t] = fields
	return fields
}

func (d *Decoder) mismatch(in *jx.Decoder, want string) error {
	d.fault("must be " + want)
	return in.Skip()
}

func (d *Decoder) fault(problem string) {
	var path strings.Builder
	for _, s := range d.path {
		if s.name == "" {
			fmt.Fprintf(&path, "[%d]", s.index)
		} else {
			path.WriteString("." + s.name)
		}
	}
	d.faults = append(d.faults, Fault{Path: strings.TrimPrefix(path.String(), "."), Problem: problem})
}
