// Package crd says what an API server with Karpenter's custom resource definitions would refuse in a NodePool.
//
// It restates the definitions' rules, as evaluating them would take the API server's own code and a CEL interpreter.
package crd

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
)

// Refusal is a reason why a manifest cannot be applied.
type Refusal struct {
	Path, Problem string
	// Unknown means that the field's name, or the name in it, is not among those of the definition.
	Unknown bool
}

// A rule returns what is wrong with a value, as encoding/json decodes it. Paths start at the value.
type rule func(value any) []Refusal

type fields = map[string]any

func refuse(path, format string, args ...any) []Refusal {
	return []Refusal{{Path: path, Problem: fmt.Sprintf(format, args...)}}
}

// under puts a step before the refusals' paths.
func under(step string, refusals []Refusal) []Refusal {
	for i, r := range refusals {
		if r.Path != "" && r.Path[0] != '[' {
			r.Path = "." + r.Path
		}
		refusals[i].Path = step + r.Path
	}
	return refusals
}

// typed refuses another type than T, and then applies the checks in turn until one refuses.
func typed[T any](name string, checks ...func(T) []Refusal) rule {
	return func(value any) []Refusal {
		v, ok := value.(T)
		if !ok {
			return refuse("", "must be %s", name)
		}
		for _, check := range checks {
			if refusals := check(v); refusals != nil {
				return refusals
			}
		}
		return nil
	}
}

func anything(any) []Refusal { return nil }

func text(checks ...func(string) []Refusal) rule {
	return typed("text; a number, or a word such as true or yes, needs quotes", checks...)
}

func matching(pattern, want string) func(string) []Refusal {
	compiled := regexp.MustCompile(pattern)
	return func(s string) []Refusal {
		if !compiled.MatchString(s) {
			return refuse("", "%.80q is not %s", s, want)
		}
		return nil
	}
}

func oneOf(allowed ...string) rule {
	return text(func(s string) []Refusal {
		if !slices.Contains(allowed, s) {
			return []Refusal{{Problem: fmt.Sprintf("%.80q is not one of %s", s, strings.Join(allowed, ", ")), Unknown: true}}
		}
		return nil
	})
}

func between(least, most float64) rule {
	return typed("a whole number, without quotes", func(n float64) []Refusal {
		if n != math.Trunc(n) || n < least || n > most {
			return refuse("", "%v is not a whole number from %.0f to %.0f", n, least, most)
		}
		return nil
	})
}

const unbounded = math.MaxInt

func listOf(most int, item rule, checks ...func([]any) []Refusal) rule {
	items := func(list []any) (refusals []Refusal) {
		if len(list) > most {
			return refuse("", "%d are more than %d", len(list), most)
		}
		for i, value := range list {
			refusals = append(refusals, under(fmt.Sprintf("[%d]", i), item(value))...)
		}
		return refusals
	}
	return typed("a list", slices.Insert(checks, 0, items)...)
}

func mapOf(most int, key, value rule) rule {
	return typed("an object", func(entries fields) (refusals []Refusal) {
		if len(entries) > most {
			return refuse("", "%d are more than %d", len(entries), most)
		}
		for _, name := range slices.Sorted(maps.Keys(entries)) {
			refusals = append(refusals, under("["+name+"]", slices.Concat(key(name), value(entries[name])))...)
		}
		return refusals
	})
}

// properties are the rules of an object's fields, by name.
type properties map[string]rule

// object applies the checks whatever the fields hold, so that one run finds all that there is to find.
func object(known properties, checks ...func(fields) []Refusal) rule {
	return typed("an object", func(o fields) (refusals []Refusal) {
		for _, name := range slices.Sorted(maps.Keys(o)) {
			if field := known[name]; field != nil {
				refusals = append(refusals, under(name, field(o[name]))...)
			} else {
				refusals = append(refusals, Refusal{Path: name, Problem: "is not a known field", Unknown: true})
			}
		}
		for _, check := range checks {
			refusals = append(refusals, check(o)...)
		}
		return refusals
	})
}

func requires(names ...string) func(fields) []Refusal {
	return func(o fields) (refusals []Refusal) {
		for _, name := range names {
			if o[name] == nil {
				refusals = append(refusals, refuse(name, "is missing")...)
			}
		}
		return refusals
	}
}

// dropNulls removes the fields that are null, as the API server does before it looks at the others.
func dropNulls(value any) {
	switch value := value.(type) {
	case fields:
		maps.DeleteFunc(value, func(_ string, field any) bool { return field == nil })
		for _, field := range value {
			dropNulls(field)
		}
	case []any:
		for _, item := range value {
			dropNulls(item)
		}
	}
}
