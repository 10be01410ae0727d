package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// decode replaces v. The model has neither tags nor text forms, so yaml cannot do this by itself.
func (b *builder) decode(v reflect.Value, node *yaml.Node) error {
	v.SetZero()
	switch kind := v.Kind(); {
	case node.Tag == "!!null":
	case kind == reflect.Interface || v.Type() == reflect.TypeFor[*slog.Logger]():
		return errors.New("only a test in Go can set this")
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return b.decode(v.Elem(), node)
	case node.Kind == yaml.ScalarNode:
		return b.decodeScalar(v, node)
	case node.Kind == yaml.SequenceNode && kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), len(node.Content), len(node.Content)))
		for i, item := range node.Content {
			if err := b.decode(v.Index(i), item); err != nil {
				return err
			}
		}
	case node.Kind == yaml.MappingNode && (kind == reflect.Struct || kind == reflect.Map):
		if kind == reflect.Map {
			v.Set(reflect.MakeMap(v.Type()))
		}
		for pair := range slices.Chunk(node.Content, 2) {
			if err := b.assign(v, pair[0].Value, assignment{value: pair[1]}); err != nil {
				return fmt.Errorf("%s: %w", pair[0].Value, err)
			}
		}
	default:
		return fmt.Errorf("wrong brackets for a %s", v.Type())
	}
	return nil
}

func (b *builder) decodeScalar(v reflect.Value, node *yaml.Node) (err error) {
	switch target, text := v.Addr().Interface(), node.Value; target := target.(type) {
	case *time.Time:
		*target, err = b.parseTime(text)
	case *time.Duration:
		if *target = nodepool.Never; text != "Never" {
			*target, err = time.ParseDuration(text)
		}
	case *int64: // outside Resources, the model has it only for bytes
		*target, err = scheduling.ParseAmount(scheduling.Memory, text)
	case *scheduling.Requirement:
		*target, err = parseRequirement(text)
	case *scheduling.NodeSelectorTerm:
		target.MatchExpressions = make(scheduling.Requirements, 1)
		target.MatchExpressions[0], err = parseRequirement(text)
	case *scheduling.Taint:
		pair, effect, ok := strings.Cut(text, ":")
		if !ok {
			return fmt.Errorf("%q is not a taint, such as gpu:NoSchedule", text)
		}
		target.Key, target.Value, _ = strings.Cut(pair, "=")
		target.Effect = scheduling.TaintEffect(effect)
	case *scheduling.Selector:
		key, value, ok := strings.Cut(text, "=")
		if !ok {
			return fmt.Errorf("%q is not a selector, such as app=web", text)
		}
		target.MatchLabels = map[string]string{key: value}
	default:
		// yaml would cut 1.5 down to 1.
		if node.Decode(target) != nil || v.CanInt() && node.Tag != "!!int" {
			return fmt.Errorf("%q is not a %s", text, v.Type())
		}
	}
	return err
}

func (b *builder) parseTime(text string) (time.Time, error) {
	offset, relative := strings.CutPrefix(text, "now")
	if !relative {
		return time.Parse(time.RFC3339, text)
	}
	d, err := time.ParseDuration(cmp.Or(offset, "0"))
	return b.cluster.Now.Add(d), err
}

func parseRequirement(text string) (scheduling.Requirement, error) {
	parts := strings.Fields(text)
	if len(parts) < 2 {
		return scheduling.Requirement{}, fmt.Errorf("%q is not a requirement, such as team In red blue", text)
	}
	return scheduling.Requirement{Key: parts[0], Operator: scheduling.Operator(parts[1]), Values: append([]string(nil), parts[2:]...)}, nil
}
