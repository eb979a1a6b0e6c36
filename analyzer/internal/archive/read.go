package archive

import (
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"

	"github.com/spanmend/spanmend/analyzer/internal/archive/frame"
	"github.com/spanmend/spanmend/analyzer/internal/archive/otlp"
	"github.com/spanmend/spanmend/internal/span"
)

// rememberedBytes is what all workers together spend on remembering recent strings.
const rememberedBytes = 32 << 20

// A Visitor receives what one worker reads. Its arguments and their slices
// are reused after the call; their strings may be kept.
type Visitor interface {
	Span(*span.Span)
	// Log receives each log record that names a trace and a span.
	Log(span.Key, *span.Event)
}

// Read hands every span to a Visitor. It calls newVisitor once for each worker,
// before any starts. Which worker gets which record varies from run to run.
//
// A record is delivered whole or not at all, and damage is no error: the Summary
// lists it. It is an error if a file cannot be opened, if one that was named is
// in no known format, or if ctx ends.
func (a *Archive) Read(ctx context.Context, newVisitor func() Visitor) (Summary, error) {
	workers := make([]*worker, a.options.Workers)
	for i := range workers {
		workers[i] = visiting(newVisitor(), rememberedBytes/max(2, len(workers)))
	}
	return a.run(ctx, workers)
}

// ReadInOrder is Read with one Visitor, which gets the records in input order.
func (a *Archive) ReadInOrder(ctx context.Context, visitor Visitor) (Summary, error) {
	return a.run(ctx, []*worker{visiting(visitor, rememberedBytes/2)})
}

func visiting(visitor Visitor, memory int) *worker {
	return &worker{decoder: otlp.NewDecoder(memory), deliver: func(c content) error {
		for i := range c.Spans {
			visitor.Span(&c.Spans[i])
		}
		for i := range c.Logs {
			if log := &c.Logs[i]; log.Trace != (span.TraceID{}) && log.Span != (span.ID{}) {
				visitor.Log(log.Key, &log.Event)
			}
		}
		return nil
	}}
}

// A pass is one reading of all files.
type pass struct {
	ctx  context.Context
	jobs []job
	// claimed counts the jobs that a worker has taken on, and failed stops all workers.
	claimed atomic.Int64
	failed  atomic.Bool
	gate    *frame.Gate

	progressMutex sync.Mutex
	progress      func(done, total int64)
	done, total   int64
}

// A job is one file in one pass.
type job struct {
	*file

	// mutex is held while taking a batch from the file, and guards the fields up to the tally.
	mutex    sync.Mutex
	handle   *os.File
	stream   *frame.Stream
	finished bool
	reported int64
	hash     uint64
	gaps     []frame.Gap
	// unknown is set if the start of the file showed that it holds no telemetry.
	unknown *frame.UnknownError
	err     error

	tally tally
}

func (a *Archive) run(ctx context.Context, workers []*worker) (Summary, error) {
	p := &pass{ctx: ctx, gate: frame.NewGate(), jobs: make([]job, len(a.files)), progress: a.options.Progress}
	for i, f := range a.files {
		if err := f.spool(ctx); err != nil {
			return Summary{}, err
		}
		p.jobs[i].file = f
		p.total += f.info.Size()
	}
	var group sync.WaitGroup
	errs := make([]error, len(workers))
	for i, w := range workers {
		group.Go(func() { errs[i] = p.work(w) })
	}
	group.Wait()
	for i := range p.jobs {
		p.jobs[i].close()
	}
	if ctx.Err() != nil {
		return Summary{}, ctx.Err()
	}
	// Files are opened in order, so the first that fails is the same for any number of workers.
	for i := range p.jobs {
		if err := p.jobs[i].err; err != nil {
			return Summary{}, err
		}
	}
	if err := errors.Join(errs...); err != nil {
		return Summary{}, err
	}
	return summarize(p.jobs, a.passedOver)
}

// work takes on files that no worker has, and then helps with those that are not finished.
func (p *pass) work(w *worker) error {
	for !p.failed.Load() {
		i := p.claimed.Add(1) - 1
		if i >= int64(len(p.jobs)) {
			break
		}
		if err := p.drain(w, &p.jobs[i]); err != nil {
			return err
		}
	}
	for i := 0; i < len(p.jobs) && !p.failed.Load(); i++ {
		if err := p.drain(w, &p.jobs[i]); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) drain(w *worker, j *job) error {
	for more := true; more; more = more && !p.failed.Load() {
		more = p.take(j, &w.batch)
		err := w.decodeBatch(p.ctx, &j.tally)
		if w.batch.Release(); err != nil {
			p.failed.Store(true)
			return err
		}
	}
	return nil
}

// take fills a batch from a file, and tells whether the file may have more.
func (p *pass) take(j *job, batch *frame.Batch) bool {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if j.finished {
		return false
	}
	err := p.open(j)
	if err == nil {
		err = j.stream.Next(batch)
	}
	if err == nil && len(batch.Records) > 0 {
		return true
	}
	if err == nil {
		j.hash, j.gaps, err = j.stream.Finish()
	}
	if errors.As(err, &j.unknown) {
		err = nil
		if j.named && !j.unknown.Empty {
			err = refusal(j.unknown.Reason)
		}
		p.advance(j, j.info.Size()-j.reported)
	}
	if err != nil {
		j.err = pathError(j.name, err)
		p.failed.Store(true)
		batch.Release()
	}
	j.close()
	return false
}

func (p *pass) open(j *job) (err error) {
	if j.stream != nil {
		return nil
	}
	if j.handle, err = j.open(); err != nil {
		return err
	}
	j.stream, err = frame.Open(p.ctx, j.handle, j.info.Size(), j.named, p.gate, func(n int64) { p.advance(j, n) })
	return err
}

func (j *job) close() {
	if j.stream != nil {
		j.stream.Close()
	}
	if j.handle != nil {
		j.handle.Close()
	}
	j.stream, j.handle, j.finished = nil, nil, true
}

func (p *pass) advance(j *job, n int64) {
	j.reported += n
	if p.progress != nil {
		p.progressMutex.Lock()
		defer p.progressMutex.Unlock()
		p.done += n
		p.progress(p.done, p.total)
	}
}
