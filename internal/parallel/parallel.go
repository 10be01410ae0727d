// Package parallel spreads independent work over the cores.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/dovetail/dovetail/internal/arith"
)

// Workers returns how many goroutines For uses for n tasks.
func Workers(n int) int { return max(1, min(n, runtime.GOMAXPROCS(0))) }

// For runs tasks 0 to n-1 and waits for them. Tasks given the same worker, a
// number below workers, never overlap, so they may share scratch space; a
// result must not depend on which worker computed it. A panic in a task is
// raised again in the caller.
func For(n, workers int, task func(worker, i int)) {
	var (
		next     atomic.Int64
		wg       sync.WaitGroup
		panicked atomic.Pointer[any]
	)
	work := func(worker int) {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			task(worker, i)
		}
	}
	for worker := 1; worker < min(workers, n); worker++ {
		wg.Add(1)
		go func() {
			defer wg.Done()
			defer func() {
				if r := recover(); r != nil {
					panicked.CompareAndSwap(nil, &r)
				}
			}()
			work(worker)
		}()
	}
	defer func() {
		wg.Wait()
		if r := panicked.Load(); r != nil {
			panic(*r)
		}
	}()
	work(0)
}

// Ranges cuts 0 to n into ranges of the given size and runs task on each.
// The cuts do not depend on the number of cores.
func Ranges(n, size int, task func(from, to int)) {
	count := arith.CeilDiv(n, size)
	For(count, Workers(count), func(_, i int) { task(i*size, min(n, (i+1)*size)) })
}

// Do runs the tasks side by side.
func Do(tasks ...func()) {
	For(len(tasks), Workers(len(tasks)), func(_, i int) { tasks[i]() })
}
