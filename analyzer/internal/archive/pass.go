package archive

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
	"github.com/spanmend/spanmend/analyzer/internal/archive/frame"
)

// A pass is one reading of all files.
type pass struct {
	ctx  context.Context
	jobs []job
	// claimed counts the jobs that a worker has taken on, and failed stops all workers.
	claimed atomic.Int64
	failed  atomic.Bool
	limiter *frame.Limiter

	progressMutex sync.Mutex
	progress      func(done, total int64)
	done, total   int64
}

func (a *Archive) run(ctx context.Context, workers []*worker) (Summary, error) {
	if err := a.prepare(ctx); err != nil {
		return Summary{}, err
	}
	p := &pass{ctx: ctx, limiter: frame.NewLimiter(), jobs: make([]job, len(a.inputs.files)), progress: a.options.Progress}
	for i, f := range a.inputs.files {
		p.jobs[i].file = f
		p.total += f.size()
	}
	var group sync.WaitGroup
	errs := make([]error, len(workers))
	for i, w := range workers {
		group.Go(func() {
			if errs[i] = p.work(w); errs[i] != nil {
				p.failed.Store(true)
			}
		})
	}
	group.Wait()
	// Files are opened in order, so the first that fails is the same for any number of workers.
	err := ctx.Err()
	for i := range p.jobs {
		p.jobs[i].close()
		err = cmp.Or(err, p.jobs[i].err)
	}
	if err = cmp.Or(err, errors.Join(errs...)); err != nil {
		return Summary{}, err
	}
	return summarize(p.jobs, a.inputs)
}

// work takes on files that no worker has, and then helps with those that are not finished.
func (p *pass) work(w *worker) (err error) {
	for err == nil && !p.failed.Load() {
		i := int(p.claimed.Add(1)) - 1
		if i >= len(p.jobs) {
			break
		}
		err = p.read(w, &p.jobs[i])
	}
	for i := 0; i < len(p.jobs) && err == nil && !p.failed.Load(); i++ {
		err = p.read(w, &p.jobs[i])
	}
	return err
}

// read has a worker read a file: alone if its format keeps state, and else chunk by chunk, in turn with any other workers.
func (p *pass) read(w *worker, j *job) error {
	to := sink{ctx: p.ctx, tally: &j.tally, deliver: w.deliver}
	if owner := p.start(j); owner != nil {
		if err := owner.Read(j.stream, to); err != nil {
			return err
		}
		j.mutex.Lock()
		defer j.mutex.Unlock()
		p.finish(j, nil)
		return nil
	}
	for p.nextChunk(j, &w.chunk) {
		if err := w.decodeChunk(to); err != nil || p.failed.Load() {
			return err
		}
	}
	return nil
}

// start opens a file unless another worker has. If a format reads the whole file itself, the worker that opened it gets that format.
func (p *pass) start(j *job) *format.Format {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if j.finished || j.stream != nil {
		return nil
	}
	if err := j.start(p.ctx, p.limiter, func(n int64) { p.advance(j, n) }); err != nil {
		p.finish(j, err)
		return nil
	}
	j.owner = j.stream.Owner
	return j.owner
}

// nextChunk fills a chunk from a file that workers share, and is false if there is no more.
func (p *pass) nextChunk(j *job, chunk *frame.Chunk) bool {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if j.finished || j.owner != nil {
		return false
	}
	err := j.stream.Next(chunk)
	if err == nil && len(chunk.Records) > 0 {
		return true
	}
	chunk.Release()
	p.finish(j, err)
	return false
}

// finish closes a file that was read to its end, or that gave err. The caller holds the job's mutex.
func (p *pass) finish(j *job, err error) {
	if err == nil {
		j.hash, j.corrupt, err = j.stream.Finish()
	}
	if errors.As(err, &j.unknown) {
		err = nil
		if j.named && !j.unknown.Empty {
			err = unknownFormat(j.unknown.Reason)
		}
		p.advance(j, j.size()-j.reported)
	}
	if err != nil {
		j.err = pathError(j.name, err)
		p.failed.Store(true)
	}
	j.close()
}

// advance reports that n more bytes of a file are done.
func (p *pass) advance(j *job, n int64) {
	j.reported += n
	if p.progress != nil {
		p.progressMutex.Lock()
		defer p.progressMutex.Unlock()
		p.done += n
		p.progress(p.done, p.total)
	}
}
