package kube

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/dovetail/dovetail/consolidation/kube/internal/convert"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// store holds the objects read so far, each converted on its own.
// What refers to another object is resolved at the end, as a later source may replace either.
type store struct {
	nodes        table[scheduling.Node]
	attachLimits table[convert.AttachLimits]
	pods         table[convert.Pod]
	daemonSets   table[convert.Pod]
	budgets      table[scheduling.PodDisruptionBudget]
	namespaces   table[scheduling.Namespace]
	services     table[scheduling.Service]
	volumes      table[convert.Volume]
	volumeClaims table[convert.Claim]
	classes      table[convert.Class]
	pools        table[nodepool.NodePool]
	nodeClaims   table[nodeClaim]
	overlays     table[convert.Overlay]

	sources  int
	evidence evidence
	warnings []Warning
}

type nodeClaim struct {
	nodepool.NodeClaim
	// expiresWithPool marks a v1beta1 claim, which has no lifetime of its own.
	expiresWithPool bool
}

// table holds the objects of one kind, in the order in which they first came.
type table[T any] struct {
	rows  []*row[T]
	index map[convert.Key]*row[T]
}

type row[T any] struct {
	value T
	origin
}

type origin struct {
	source int
	file   string
	line   int
}

// put adds or replaces an object. It refuses one that contradicts another from the same source.
func (t *table[T]) put(key convert.Key, value T, from origin) error {
	old := t.index[key]
	switch {
	case old == nil:
		if t.index == nil {
			t.index = map[convert.Key]*row[T]{}
		}
		added := &row[T]{value, from}
		t.rows, t.index[key] = append(t.rows, added), added
	case old.source != from.source:
		*old = row[T]{value, from}
	case reflect.DeepEqual(old.value, value):
	case old.file == "":
		return errors.New("is a duplicate: there are two different objects of this name")
	default:
		return fmt.Errorf("is a duplicate of a different object at %s line %d; to replace one, give the other in a later -f", old.file, old.line)
	}
	return nil
}

func (t *table[T]) byKey() map[convert.Key]*T {
	values := make(map[convert.Key]*T, len(t.index))
	for key, row := range t.index {
		values[key] = &row.value
	}
	return values
}
