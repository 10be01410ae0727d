package kube

import (
	"cmp"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/dovetail/dovetail/internal/arith"
	"github.com/dovetail/dovetail/internal/fault"
	"github.com/dovetail/dovetail/internal/parallel"
)

// objectsPerTask is how many typed objects a worker takes at a time. Replicas share their maps only within one worker.
const objectsPerTask = 2048

// list is one field of [Objects].
type list struct {
	kind    string // empty if each object has its own
	objects []metav1.Object
}

func listOf[T any, Pointer interface {
	*T
	metav1.Object
}](kind string, values []T, pointers ...Pointer) list {
	objects := make([]metav1.Object, 0, len(values)+len(pointers))
	for i := range values {
		objects = append(objects, Pointer(&values[i]))
	}
	for _, pointer := range pointers {
		objects = append(objects, pointer)
	}
	return list{kind, objects}
}

// typeOf goes by the list for all but custom resources, since a client strips the TypeMeta of the others.
func (l list) typeOf(object metav1.Object) typeMeta {
	if custom, ok := object.(*unstructured.Unstructured); ok {
		return typeMeta{custom.GetAPIVersion(), cmp.Or(custom.GetKind(), l.kind)}
	}
	return typeMeta{kind: l.kind}
}

// conversion is a typed object that is ready for a store.
type conversion struct {
	job    job
	commit commit
}

func (c *conversion) putInto(s *store) error {
	c.job.source = s.sources
	return fault.In("", c.commit(s))
}

// crew has a worker for each core.
type crew [maxWorkers]worker

// each calls do for 0 to n-1, on all cores.
func (c *crew) each(n int, do func(w *worker, i int)) {
	tasks := arith.CeilDiv(n, objectsPerTask)
	parallel.For(tasks, min(parallel.Workers(tasks), len(c)), func(worker, task int) {
		for i := task * objectsPerTask; i < min(n, (task+1)*objectsPerTask); i++ {
			do(&c[worker], i)
		}
	})
}

// readLists converts every object, and stores them in the order given.
func readLists(lists []list, s *store) error {
	var workers crew
	for _, l := range lists {
		converted := make([]conversion, len(l.objects))
		workers.each(len(l.objects), func(w *worker, i int) { w.convert(l, i, s.sources, &converted[i]) })
		for i := range converted {
			if err := converted[i].putInto(s); err != nil {
				return err
			}
		}
	}
	return nil
}

// convert reads the list's object at i. The conversion does not keep the object alive.
func (w *worker) convert(l list, i, source int, into *conversion) {
	j := &into.job
	*j = job{typeMeta: l.typeOf(l.objects[i]), source: source, number: i + 1}
	if err := l.load(j, l.objects[i]); err != nil {
		into.commit = fail(err)
		return
	}
	into.commit = w.read(j)
	j.typed, j.JSON = nil, nil
}

// load gives a job its object. A custom resource has no Go type to copy from, and goes as JSON.
func (l list) load(j *job, object metav1.Object) (err error) {
	switch custom, isCustom := object.(*unstructured.Unstructured); {
	case !isCustom:
		j.typed = object
	case j.kind == "":
		return about("", custom.GetName(), "kind", fmt.Errorf("%s has no kind", custom.GetName()))
	case l.kind != "" && j.kind != l.kind:
		return about(j.kind, custom.GetName(), "kind", fmt.Errorf("among the %ss, %s is a %s", l.kind, custom.GetName(), j.kind))
	default:
		if j.JSON, err = custom.MarshalJSON(); err != nil {
			return about(j.kind, "", "", fmt.Errorf("a %s: %w", j.kind, err))
		}
	}
	return nil
}
