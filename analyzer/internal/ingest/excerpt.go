package ingest

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/spanmend/spanmend/analyzer/internal/archive"
	"github.com/spanmend/spanmend/analyzer/internal/spill"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/span"
)

// An Excerpt is some traces of a source, copied to a temporary file so that their spans
// can be read in any order. It is for one goroutine at a time.
type Excerpt struct {
	// Set is the tables of these traces alone.
	Set *tables.Set

	copied   copiedTraces
	prepared *prepared
	reader   *genai.Reader
	// duplicates has the other spans that record the same call or tool run as one of the rows.
	duplicates map[span.Key][]span.Key
}

// NewExcerpt reads the source once more, for the given traces. input is what the first read said of it.
// The Excerpt must be closed.
func NewExcerpt(ctx context.Context, source Source, input *tables.Input, traces []span.TraceID, options Options) (e *Excerpt, err error) {
	w := workspace{spill.NewSpace(ctx), options}
	e = &Excerpt{reader: options.Judge.NewReader(), copied: copiedTraces{workspace: w, file: w.newContentFile()}, duplicates: map[span.Key][]span.Key{}}
	workers := options.Workers
	if input.JoinedLogRecords > 0 {
		workers = 1 // Log records must keep their order.
	}
	e.copied.fill(source, workers, traces)
	e.prepared = prepare(w, &e.copied, e.addDuplicates)
	for _, keys := range e.duplicates {
		slices.SortFunc(keys, digest.CompareKeys)
	}
	if e.Set, err = e.prepared.tables(); err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}

func (e *Excerpt) addDuplicates(spans []countedSpan) {
	for _, s := range spans {
		for _, r := range s.records {
			if r.Key != s.Key {
				e.duplicates[s.Key] = append(e.duplicates[s.Key], r.Key)
			}
		}
	}
}

// Close removes the temporary files.
func (e *Excerpt) Close() { e.prepared.Close() }

// Parent returns a span's parent, or the zero ID.
func (e *Excerpt) Parent(key span.Key) span.ID {
	if copies := e.copied.spans[key]; len(copies) > 0 {
		return copies[0].parent
	}
	return span.ID{}
}

// Record returns what a span says, or nil if it is not there or not GenAI. Content that it lacks comes from other records of the same request.
func (e *Excerpt) Record(key span.Key, start int64) (*genai.Record, error) {
	record := e.read(key, start)
	for _, duplicate := range e.duplicates[key] {
		if other := e.read(duplicate, start); record != nil && other != nil {
			complete(record, other)
		}
	}
	return record, e.prepared.Err()
}

func complete(record, other *genai.Record) {
	if len(other.Reply.Parts) > 0 && (len(record.Reply.Parts) == 0 || record.ReplyLoss != "" && other.ReplyLoss == "") {
		record.Reply, record.ReplyLoss = other.Reply, other.ReplyLoss
	}
	own, more := &record.Request, &other.Request
	if len(more.Messages) > len(own.Messages) || own.MessagesLoss != "" && more.MessagesLoss == "" {
		own.Messages, own.MessagesLoss, own.HistoryOnServer = more.Messages, more.MessagesLoss, more.HistoryOnServer
	}
	own.System, own.Tools = cmp.Or(own.System, more.System), cmp.Or(own.Tools, more.Tools)
	if record.Run.Result == "" && other.Run.Result != "" {
		record.Run.Result, record.Run.ResultLoss = other.Run.Result, other.Run.ResultLoss
	}
	record.Run.Arguments = cmp.Or(record.Run.Arguments, other.Run.Arguments)
}

// read reads one span. Of several under one id, it takes the fullest with that start.
func (e *Excerpt) read(key span.Key, start int64) *genai.Record {
	var s span.Span
	copies := e.copied.spans[key]
	if len(copies) == 0 || !e.copied.decode(e.copied.file, copies[max(slices.IndexFunc(copies, func(c copiedSpan) bool { return c.start == start }), 0)].Extent, &s) {
		return nil
	}
	record := e.reader.Read(e.prepared.complete(&s))
	if record != nil {
		record = new(*record)
		record.Request.Messages, record.Reply.Parts = slices.Clone(record.Request.Messages), slices.Clone(record.Reply.Parts)
	}
	return record
}

// copiedTraces is a Source that is read from a temporary file.
type copiedTraces struct {
	workspace
	file *spill.File
	// spans has the largest copy of each span first.
	spans map[span.Key][]copiedSpan
	logs  []spill.Extent
}

type copiedSpan struct {
	spill.Extent
	parent span.ID
	start  int64
	// hash orders copies of equal size, so that the order of the input does not.
	hash uint64
}

type copiedLog struct {
	Key   span.Key
	Event *span.Event
}

func (c *copiedTraces) fill(source Source, workers int, traces []span.TraceID) {
	wanted := map[span.TraceID]bool{}
	for _, trace := range traces {
		wanted[trace] = true
	}
	c.spans = map[span.Key][]copiedSpan{}
	var mutex sync.Mutex
	visitor := archive.Visitor{
		Span: func(s *span.Span) {
			if wanted[s.Trace] {
				s = withID(s)
				encoded := c.encode(s)
				mutex.Lock()
				defer mutex.Unlock()
				c.spans[s.Key] = append(c.spans[s.Key], copiedSpan{c.file.Append(encoded), s.Parent, s.Start, xxhash.Sum64(encoded)})
			}
		},
		Log: func(key span.Key, event *span.Event) {
			if wanted[key.Trace] {
				encoded := c.encode(copiedLog{key, event})
				mutex.Lock()
				defer mutex.Unlock()
				c.logs = append(c.logs, c.file.Append(encoded))
			}
		},
	}
	_, err := source.Read(c.Context(), workers, func() archive.Visitor { return visitor })
	c.Check(err)
	for _, copies := range c.spans {
		slices.SortFunc(copies, func(a, b copiedSpan) int { return cmp.Or(cmp.Compare(b.Size, a.Size), cmp.Compare(a.hash, b.hash)) })
	}
}

// Read hands everything to one visitor.
func (c *copiedTraces) Read(_ context.Context, _ int, newVisitor func() archive.Visitor) (summary archive.Summary, err error) {
	visitor := newVisitor()
	// In time order each request extends the last, which the reader parses fastest.
	all := slices.Concat(slices.Collect(maps.Values(c.spans))...)
	slices.SortFunc(all, func(a, b copiedSpan) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.hash, b.hash)) })
	for _, copied := range all {
		var s span.Span
		if !c.decode(c.file, copied.Extent, &s) {
			return summary, c.Err()
		}
		visitor.Span(&s)
		summary.Spans++
	}
	for i := 0; i < len(c.logs) && visitor.Log != nil; i++ {
		var log copiedLog
		if !c.decode(c.file, c.logs[i], &log) {
			return summary, c.Err()
		}
		visitor.Log(log.Key, log.Event)
	}
	return summary, nil
}

// TracesWithSpan reads the source for the traces that have a span, GenAI or not, whose id begins so.
func TracesWithSpan(ctx context.Context, source Source, workers int, prefix string) (map[span.TraceID]bool, error) {
	var mutex sync.Mutex
	found := map[span.TraceID]bool{}
	visit := func(s *span.Span) {
		if strings.HasPrefix(s.Span.String(), prefix) {
			mutex.Lock()
			defer mutex.Unlock()
			found[s.Trace] = true
		}
	}
	_, err := source.Read(ctx, workers, func() archive.Visitor { return archive.Visitor{Span: visit} })
	return found, err
}
