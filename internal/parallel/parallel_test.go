package parallel_test

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/dovetail/dovetail/internal/parallel"
)

func TestForRunsEachTaskOnce(t *testing.T) {
	for _, n := range []int{0, 1, 3, 1000} {
		for _, workers := range []int{0, 1, 4} {
			runs := make([]int, n)
			parallel.For(n, workers, func(_, i int) { runs[i]++ })
			assert.Equal(t, slices.Repeat([]int{1}, n), runs, "%d tasks, %d workers", n, workers)
		}
	}
}

func TestTasksOfOneWorkerNeverOverlap(t *testing.T) {
	var busy [4]atomic.Bool
	parallel.For(1000, len(busy), func(worker, _ int) {
		assert.False(t, busy[worker].Swap(true))
		runtime.Gosched()
		busy[worker].Store(false)
	})
}

func TestAPanicReachesTheCallerOnceAllWorkersHaveStopped(t *testing.T) {
	const workers = 3
	for culprit := range workers {
		var started sync.WaitGroup // holds each worker until all have a task, which also shows that they run at once
		var finished atomic.Int32
		started.Add(workers)
		assert.PanicsWithValue(t, "broken", func() {
			parallel.For(workers, workers, func(worker, _ int) {
				started.Done()
				started.Wait()
				if worker == culprit {
					panic("broken")
				}
				runtime.Gosched()
				finished.Add(1)
			})
		})
		assert.EqualValues(t, workers-1, finished.Load())
	}
}

func TestRangesAreCutAlikeOnAnyNumberOfCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, cores := range []int{1, 8} {
		runtime.GOMAXPROCS(cores)
		cuts := make([][2]int, 3)
		parallel.Ranges(10, 4, func(from, to int) { cuts[from/4] = [2]int{from, to} })
		assert.Equal(t, [][2]int{{0, 4}, {4, 8}, {8, 10}}, cuts)
		parallel.Ranges(0, 4, func(int, int) { t.Error("there is nothing to cut") })
	}
}

func TestWorkersAreAtLeastOneAndAtMostTheTasksOrCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	assert.Equal(t, []int{1, 3, 4}, []int{parallel.Workers(0), parallel.Workers(3), parallel.Workers(100)})
}

func TestDoRunsEveryTask(t *testing.T) {
	var a, b bool
	parallel.Do(func() { a = true }, func() { b = true })
	assert.True(t, a && b)
}
