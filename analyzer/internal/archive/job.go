package archive

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
	"github.com/spanmend/spanmend/analyzer/internal/archive/frame"
)

// A job is one file in one pass.
type job struct {
	*file
	tally tally

	// mutex guards the fields below.
	mutex    sync.Mutex
	handle   readerAtCloser
	stream   *frame.Stream
	finished bool
	// owner is the format that reads the whole file itself, if any. Only its worker then uses the stream.
	owner *format.Format
	// reported counts the bytes of which Options.Progress has been told.
	reported int64
	hash     uint64
	corrupt  []frame.Corruption
	// unknown is set if the start of the file showed that it holds no telemetry.
	unknown *frame.UnknownError
	err     error
}

// start opens the file and tells its framing.
func (j *job) start(ctx context.Context, limiter *frame.Limiter, progress func(int64)) (err error) {
	options := frame.Options{Formats: formats, Named: j.named, Limiter: limiter, Progress: progress}
	if j.member != nil {
		options.MaxContent = j.member.MaxContent
	}
	if j.handle, err = j.open(); err == nil {
		j.stream, err = frame.Open(ctx, j.handle, j.size(), options)
	}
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

// whySkipped says why a finished file is listed as skipped, or returns nil if it is not.
func (j *job) whySkipped() *frame.UnknownError {
	switch t := &j.tally; {
	case j.unknown != nil:
		return j.unknown
	case t.spans+t.logs+t.metrics > 0 || t.recognized || len(j.corrupt) > 0 || j.owner != nil && len(t.damage) > 0:
		return nil
	case j.owner != nil:
		return &frame.UnknownError{Reason: noSpans, Empty: true}
	case len(t.damage) == 0:
		return &frame.UnknownError{Reason: "holds only empty requests", Empty: true}
	case t.description != nil:
		return t.description
	}
	first := slices.MinFunc(j.tally.damage, byPlace)
	return &frame.UnknownError{Reason: fmt.Sprintf("not in a known format (byte %d: %s)", first.Offset, first.Problem)}
}

// summarize adds up the finished jobs of a pass.
func summarize(jobs []job, from *inputs) (Summary, error) {
	s := Summary{Skipped: slices.Clone(from.skipped), Damaged: slices.Clone(from.damaged)}
	for i := range jobs {
		j := &jobs[i]
		if why := j.whySkipped(); why != nil && !why.Empty && j.named {
			return Summary{}, pathError(j.name, unknownFormat(why.Reason))
		} else if why != nil {
			// A folder may hold anything, and users' gates pass beside such files. An archive was packed to be read.
			s.Skipped = append(s.Skipped, Skipped{File: j.name, Reason: why.Reason, MayHoldSpans: why.MayHoldSpans && j.member != nil})
			continue
		}
		s.Spans += j.tally.spans
		s.LogRecords += j.tally.logs
		s.MetricRecords += j.tally.metrics
		s.Files = append(s.Files, File{Name: j.name, Bytes: j.size(), Hash: fmt.Sprintf("xxh3:%016x", j.hash)})
		s.Damaged = append(s.Damaged, j.tally.listDamage(j.name, j.corrupt)...)
	}
	slices.SortStableFunc(s.Files, func(a, b File) int { return strings.Compare(a.Name, b.Name) })
	slices.SortStableFunc(s.Damaged, func(a, b Damage) int { return strings.Compare(a.File, b.File) })
	slices.SortStableFunc(s.Skipped, func(a, b Skipped) int { return strings.Compare(a.File, b.File) })
	return s, nil
}
