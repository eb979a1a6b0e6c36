// Package parallel shares tasks among goroutines.
package parallel

import (
	"cmp"
	"context"
	"iter"
	"sync"
	"sync/atomic"
)

// Do does n tasks, numbered from 0, on several goroutines. Each calls newWorker once for the
// function that does a task, which can so keep buffers. It returns the error of the first task that had one.
func Do(ctx context.Context, workers, n int, newWorker func() func(task int) error) error {
	var next atomic.Int64
	var group sync.WaitGroup
	errs := make([]error, n)
	for range min(max(workers, 1), n) {
		group.Go(func() {
			work := newWorker()
			for i := int(next.Add(1)) - 1; i < n && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				errs[i] = work(i)
			}
		})
	}
	group.Wait()
	return cmp.Or(ctx.Err(), cmp.Or(errs...))
}

// Each does the tasks of a sequence on several goroutines, and takes the next from it only when one is free.
// It calls newWorker once for each, before any starts, for the function that does a task.
func Each[T any](workers int, tasks iter.Seq[T], newWorker func() func(T)) {
	var group sync.WaitGroup
	next := make(chan T)
	for range max(workers, 1) {
		work := newWorker()
		group.Go(func() {
			for task := range next {
				work(task)
			}
		})
	}
	for task := range tasks {
		next <- task
	}
	close(next)
	group.Wait()
}
