package scenario

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/dovetail/dovetail/scheduling"
)

// assignAll applies words of the forms path=value, path+=list and path, which is short for path=true.
func (b *builder) assignAll(object reflect.Value, fields []string) error {
	for _, field := range fields {
		path, text, hasValue := strings.Cut(field, "=")
		if !hasValue {
			text = "true"
		}
		path, appends := strings.CutSuffix(path, "+")
		var document yaml.Node
		if err := yaml.Unmarshal([]byte(text), &document); err != nil || len(document.Content) == 0 {
			return fmt.Errorf("%s: %q is not a YAML value", path, text)
		}
		if err := b.assign(object, path, assignment{document.Content[0], appends, !hasValue}); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

type assignment struct {
	value         *yaml.Node
	appends, bare bool
}

func (b *builder) assign(v reflect.Value, path string, a assignment) error {
	if path == "" {
		return b.store(v, a)
	}
	step, rest, _ := strings.Cut(path, ".")
	switch v.Kind() {
	case reflect.Pointer:
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		return b.assign(v.Elem(), path, a)
	case reflect.Struct:
		field, err := fieldOf(v, step)
		if err != nil {
			return err
		}
		return b.assign(field, rest, a)
	case reflect.Map: // keys have dots, so all of the path is the key
		if a.appends || a.bare {
			return errors.New("a key needs =value")
		}
		return b.setKey(v, path, a.value)
	case reflect.Slice:
		from, to := 0, v.Len()
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < to {
			from, to = i, i+1
		} else if step != "*" || to == 0 {
			return fmt.Errorf("%q is no index in a list of %d", step, to)
		}
		for i := from; i < to; i++ {
			if err := b.assign(v.Index(i), rest, a); err != nil {
				return err
			}
		}
		return nil
	default:
		return fmt.Errorf("%s has no fields", v.Type())
	}
}

func (b *builder) store(v reflect.Value, a assignment) error {
	if a.bare && v.Type() != reflect.TypeFor[bool]() && v.Type() != reflect.TypeFor[*bool]() {
		return errors.New("needs =value")
	}
	if !a.appends {
		return b.decode(v, a.value)
	}
	if v.Kind() != reflect.Slice {
		return errors.New("+= needs a list")
	}
	more := reflect.New(v.Type()).Elem()
	err := b.decode(more, a.value)
	v.Set(reflect.AppendSlice(v, more))
	return err
}

func fieldOf(v reflect.Value, name string) (reflect.Value, error) {
	var known []string
	for _, field := range reflect.VisibleFields(v.Type()) {
		if !field.IsExported() {
			continue
		}
		if strings.EqualFold(field.Name, name) {
			return v.FieldByIndex(field.Index), nil
		}
		known = append(known, field.Name)
	}
	return reflect.Value{}, fmt.Errorf("%s has no field %q, only %s", v.Type(), name, strings.Join(known, ", "))
}

func (b *builder) setKey(m reflect.Value, name string, node *yaml.Node) error {
	key, value := reflect.ValueOf(name).Convert(m.Type().Key()), reflect.New(m.Type().Elem()).Elem()
	switch {
	case node.Tag == "!!null":
		if !m.MapIndex(key).IsValid() {
			return fmt.Errorf("there is no key %s to remove", name)
		}
		value = reflect.Value{}
	case m.Type() == reflect.TypeFor[scheduling.Resources]():
		if err := setAmount(value, scheduling.ResourceName(name), node.Value); err != nil {
			return err
		}
	default:
		if err := b.decode(value, node); err != nil {
			return err
		}
	}
	if m.IsNil() {
		m.Set(reflect.MakeMap(m.Type()))
	}
	m.SetMapIndex(key, value)
	return nil
}

// setAmount takes negative quantities too, since the planner must cope with them.
func setAmount(v reflect.Value, name scheduling.ResourceName, quantity string) error {
	size, negative := strings.CutPrefix(quantity, "-")
	amount, err := scheduling.ParseAmount(name, size)
	if negative {
		amount = -amount
	}
	v.SetInt(amount)
	return err
}
