package kube

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/samber/lo"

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
	nodeClasses  table[nodepool.NodeClass]
	buffers      table[convert.Buffer]
	podTemplates table[scheduling.Pod]
	statuses     table[convert.AutoscalerStatus]
	// vouched has the nodes that say that their pool owns them.
	vouched map[string]bool

	sources  int
	evidence evidence
	warnings []Warning
}

func (s *store) vouchFor(node string, vouched bool) {
	if s.vouched == nil {
		s.vouched = map[string]bool{}
	}
	s.vouched[node] = vouched
}

type nodeClaim struct {
	nodepool.NodeClaim
	// expiresWithPool marks a v1beta1 claim, which has no lifetime of its own.
	expiresWithPool bool
}

// table holds the objects of one kind, in the order in which they first came.
type table[T any] struct {
	rows []*row[T]
	// index is by namespace, then name. A dump is sorted that way, so the inner map stays in the processor's cache.
	index map[string]map[string]*row[T]
	// recaptured names the objects that changed while one source was taken.
	recaptured []string
}

type row[T any] struct {
	value T
	origin
}

type origin struct {
	source int
	file   string
	line   int
	// document and capture are set by put.
	document int
	capture
}

func newRow[T any](j *job, value T) *row[T] {
	return &row[T]{value, origin{source: j.source, file: j.file, line: j.Line}}
}

// put adds or replaces an object. It refuses one that contradicts another from the same source.
func (t *table[T]) put(o object, r *row[T]) error {
	if o.err != nil {
		return o.err
	}
	if t.index == nil {
		t.index = map[string]map[string]*row[T]{}
	}
	byName := t.index[o.key.Namespace]
	if byName == nil {
		byName = map[string]*row[T]{}
		t.index[o.key.Namespace] = byName
	}
	r.document, r.capture = o.document, o.capture
	switch old := byName[o.key.Name]; {
	case old == nil:
		t.rows, byName[o.key.Name] = append(t.rows, r), r
	case o.ofAnotherCluster(old.origin):
		return o.twoClusters(old.origin)
	case old.source != r.source:
		*old = *r
	case reflect.DeepEqual(old.value, r.value):
	case r.recaptures(old.capture):
		t.recaptured = append(t.recaptured, o.kind+" "+o.key.String())
		*old = *lo.Ternary(r.version > old.version, r, old)
	case old.file == "":
		return o.errorFor(errors.New("duplicate: two different objects have this name"))
	case r.otherUID(old.capture):
		return o.errorFor(fmt.Errorf("duplicate: an object of this name has another UID in %s, line %d; "+
			"the input may hold two clusters, or two dumps of one", old.file, old.line))
	default:
		return o.errorFor(fmt.Errorf("duplicate: a different object of this name is in %s, line %d; "+
			"to replace one, give the other in a later -f", old.file, old.line))
	}
	return nil
}

// earlier returns what o is about to replace, or nil.
func (t *table[T]) earlier(o object) *T {
	if r := t.index[o.key.Namespace][o.key.Name]; r != nil && r.source != o.source {
		return &r.value
	}
	return nil
}

// named returns an object of a kind that has no namespaces, or nil.
func (t *table[T]) named(name string) *row[T] { return t.index[""][name] }

// get returns an object, or nil.
func (t *table[T]) get(key convert.Key) *T {
	if r := t.index[key.Namespace][key.Name]; r != nil {
		return &r.value
	}
	return nil
}

func (t *table[T]) values() []*T {
	return lo.Map(t.rows, func(r *row[T], _ int) *T { return &r.value })
}
