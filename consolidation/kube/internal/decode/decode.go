// Package decode fills structs from JSON, by their json tags. It differs from
// encoding/json in what a large, hand-edited snapshot needs:
//
//   - A value of the wrong type is a Fault with a field path, and decoding goes on.
//   - Scalars convert where YAML leaves their type to chance: 2 reads as "2", and "2" as 2.
//   - Strings are interned, unless their field is tagged decode:"unique".
//   - Equal text gives the same map, slice or pointer, so nobody may change one. That holds
//     for a field tagged decode:"shared", and for any list or map that repeats the one before.
//   - A field tagged decode:"-" is skipped.
//
// [Decoder.Copy] gives the same result from an object of k8s.io/api.
package decode

import (
	"bytes"
	"fmt"
	"reflect"
	"strconv"
	"strings"
)

const (
	// maxCacheBytes bounds the text that a Decoder remembers. Replicas lie side by side in a dump, so forgetting costs little.
	maxCacheBytes = 16 << 20
	// cacheEntryBytes is about what a map entry takes beside its key.
	cacheEntryBytes = 64
)

// UnknownField is the Problem that only a Strict decoder finds.
const UnknownField = "is not a known field"

// Fault is a value that does not suit its field.
type Fault struct {
	Path    string
	Problem string
}

// Decoder decodes one value at a time. Its zero value is ready.
type Decoder struct {
	// Strict makes a Fault of each field that the struct lacks.
	Strict bool

	in      cursor
	faults  []Fault
	entries [][2]string // of the map being read
	trace   []byte      // of the value being copied

	schemas    map[reflect.Type]*schema
	copiers    map[[2]reflect.Type]copier // by target and source
	interned   map[string]string
	cacheBytes int
}

// Decode fills the struct that into points to. An error means that data is not JSON.
func (d *Decoder) Decode(data []byte, into any) ([]Fault, error) {
	d.start()
	v := reflect.ValueOf(into).Elem()
	if d.schemas[v.Type()] == nil {
		d.schemas[v.Type()] = newSchema(v.Type())
	}
	d.in.data, d.in.at = data, 0
	err := d.value(d.schemas[v.Type()], v)
	return d.faults, err
}

// start readies the decoder for the next value.
func (d *Decoder) start() {
	if d.schemas == nil || d.cacheBytes > maxCacheBytes {
		d.schemas, d.copiers = map[reflect.Type]*schema{}, map[[2]reflect.Type]copier{}
		d.interned, d.cacheBytes = map[string]string{}, 0
	}
	d.faults = nil
}

func (d *Decoder) value(s *schema, v reflect.Value) error {
	next := d.in.next()
	if next == 'n' {
		return d.in.skip()
	}
	switch s.kind {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return d.value(s.element, v.Elem())
	case reflect.Struct, reflect.Map:
		if next != '{' {
			return d.mismatch("an object")
		}
		if s.kind == reflect.Map {
			return d.stringMap(v)
		}
		return d.object(s, v)
	case reflect.Slice:
		if next != '[' {
			return d.mismatch("a list")
		}
		return d.list(s, v)
	default:
		text, ok, err := d.scalar()
		if ok {
			d.setScalar(s, v, text)
		}
		return err
	}
}

func (d *Decoder) object(s *schema, v reflect.Value) error {
	return d.in.each('}', func() error {
		key, err := d.in.key()
		if err != nil {
			return err
		}
		f := s.field(key)
		if f == nil {
			if d.Strict {
				d.faults = append(d.faults, Fault{Path: string(key), Problem: UnknownField})
			}
			return d.in.skip()
		}
		faults := len(d.faults)
		err = d.field(f, v.FieldByIndex(f.index))
		d.placeFaults(faults, f.name)
		return err
	})
}

func (d *Decoder) field(f *field, v reflect.Value) error {
	switch next := d.in.next(); {
	case f.unique && next == '"':
		text, err := d.in.text()
		v.SetString(string(text))
		return err
	case f.memory == nil || next != '{' && next != '[':
		return d.value(f.schema, v)
	case d.in.passText(f.memory.lastText): // brackets close it, so it cannot be the start of a longer value
		v.Set(f.memory.last)
		return nil
	}
	start, faults := d.in.at, len(d.faults)
	v.SetZero()
	if err := d.unlikeLast(f, v); err != nil || len(d.faults) > faults {
		return err // and not remembered: a fault must be found again in each object that has it
	}
	f.memory.lastText = append(f.memory.lastText[:0], d.in.data[start:d.in.at]...)
	f.memory.last.Set(v)
	return nil
}

// unlikeLast decodes a field that does not repeat its last value.
func (d *Decoder) unlikeLast(f *field, v reflect.Value) error {
	if !f.shared() {
		return d.value(f.schema, v)
	}
	start, faults := d.in.at, len(d.faults)
	text, err := d.in.raw()
	if err != nil {
		return err
	}
	value, known := f.memory.all[string(text)]
	if !known {
		d.in.at, value = start, reflect.New(v.Type()).Elem()
		if err = d.value(f.schema, value); err == nil && len(d.faults) == faults {
			f.memory.all[string(text)] = value
			d.cacheBytes += len(text) + cacheEntryBytes
		}
	}
	v.Set(value)
	return err
}

func (d *Decoder) list(s *schema, v reflect.Value) error {
	const usualLength = 2
	v.SetZero()
	v.Grow(usualLength) // also tells an empty list from a missing one
	return d.in.each(']', func() error {
		i := v.Len()
		v.Grow(1)
		v.SetLen(i + 1)
		faults := len(d.faults)
		err := d.value(s.element, v.Index(i))
		d.placeFaultsAt(faults, i)
		return err
	})
}

// stringMap fills a map[string]string, the only kind of map that is supported.
func (d *Decoder) stringMap(v reflect.Value) error {
	d.entries = d.entries[:0]
	err := d.in.each('}', func() error {
		key, err := d.in.key()
		if err != nil {
			return err
		}
		name, faults := intern(d, key), len(d.faults)
		text, ok, err := d.scalar()
		d.placeFaults(faults, name)
		if ok {
			d.entries = append(d.entries, [2]string{name, intern(d, text)})
		}
		return err
	})
	entries := make(map[string]string, len(d.entries))
	for _, entry := range d.entries {
		entries[entry[0]] = entry[1]
	}
	v.Set(reflect.ValueOf(entries))
	return err
}

// scalar returns the text of a string, number or boolean, and none for null. Anything else is a fault.
func (d *Decoder) scalar() (text []byte, ok bool, err error) {
	switch d.in.next() {
	case '"':
		text, err = d.in.text()
	case '{', '[':
		return nil, false, d.mismatch("a single value")
	case 'n':
		err = d.in.skip()
	default:
		text, err = d.in.raw()
	}
	return text, err == nil, err
}

func (d *Decoder) setScalar(s *schema, v reflect.Value, text []byte) {
	switch s.kind {
	case reflect.String:
		if s.last != string(text) {
			s.last = intern(d, text)
		}
		v.SetString(s.last)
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

func intern[Text string | []byte](d *Decoder, text Text) string {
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

func (d *Decoder) mismatch(want string) error {
	d.fault("must be " + want)
	return d.in.skip()
}

// fault adds one whose path the callers build as they return.
func (d *Decoder) fault(problem string) { d.faults = append(d.faults, Fault{Problem: problem}) }

// placeFaultsAt is placeFaults for an element of a list.
func (d *Decoder) placeFaultsAt(first, index int) {
	if len(d.faults) > first {
		d.placeFaults(first, fmt.Sprintf("[%d]", index))
	}
}

// placeFaults puts a step before the paths of the faults from first on.
func (d *Decoder) placeFaults(first int, step string) {
	for i := first; i < len(d.faults); i++ {
		path := &d.faults[i].Path
		if *path != "" && (*path)[0] != '[' {
			*path = "." + *path
		}
		*path = step + *path
	}
}
