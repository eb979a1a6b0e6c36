package ingest

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
)

// inParallel calls work for each number below n, on several goroutines that each
// have a scratch value of their own. It returns the error of the lowest number that had one.
func inParallel[S any](ctx context.Context, workers, n int, work func(scratch *S, i int) error) error {
	var next atomic.Int64
	var group sync.WaitGroup
	errs := make([]error, n)
	for range min(max(workers, 1), n) {
		group.Go(func() {
			var scratch S
			for i := int(next.Add(1)) - 1; i < n && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				errs[i] = work(&scratch, i)
			}
		})
	}
	group.Wait()
	return cmp.Or(ctx.Err(), cmp.Or(errs...))
}
