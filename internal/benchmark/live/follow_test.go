package live

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// change is what a watch says of an object.
type change int

const (
	added change = iota
	updated
	deleted
)

func isGoing(object client.Object, what change) bool {
	return what == deleted || object.GetDeletionTimestamp() != nil
}

// follow calls record, with the lock held, for each change to an object of the kind.
func follow[T client.Object](tb testing.TB, informers cache.Informers, lock sync.Locker, kind T, record func(T, change)) {
	tb.Helper()
	notify := func(object any, what change) {
		if missed, ok := object.(toolscache.DeletedFinalStateUnknown); ok {
			object = missed.Obj
		}
		lock.Lock()
		defer lock.Unlock()
		record(object.(T), what)
	}
	informer, err := informers.GetInformer(tb.Context(), kind)
	require.NoError(tb, err)
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { notify(object, added) },
		UpdateFunc: func(_, object any) { notify(object, updated) },
		DeleteFunc: func(object any) { notify(object, deleted) },
	})
	require.NoError(tb, err)
}
