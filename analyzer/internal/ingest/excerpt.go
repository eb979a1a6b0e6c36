package ingest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/spanmend/spanmend/analyzer/internal/archive"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/span"
)

// An Excerpt is some traces of a source, copied to a temporary file so that their spans
// can be read in any order. It is for one goroutine at a time.
type Excerpt struct {
	// Set is the tables of these traces alone.
	Set *tables.Set

	copied   copiedTraces
	prepared prepared
	reader   *genai.Reader
	// duplicates has the other spans that record the same call or tool run as one of the rows.
	duplicates map[span.Key][]span.Key
}

// NewExcerpt reads the source once more, for the given traces. input is what the first read said of it.
// The Excerpt must be closed, even with an error.
func NewExcerpt(ctx context.Context, source Source, input *tables.Input, traces []span.TraceID, options Options) (e *Excerpt, err error) {
	e = &Excerpt{reader: options.Judge.NewReader()}
	workers := options.Workers
	if input.JoinedLogRecords > 0 {
		workers = 1 // Log records must keep their order.
	}
	if err = e.copied.fill(ctx, source, workers, traces); err == nil {
		e.Set, err = e.prepared.tables(ctx, &e.copied, options, true)
	}
	e.duplicates = map[span.Key][]span.Key{}
	for duplicate, merged := range e.prepared.replacedBy {
		if duplicate.Key != merged.Key {
			e.duplicates[merged.Key] = append(e.duplicates[merged.Key], duplicate.Key)
		}
	}
	for _, keys := range e.duplicates {
		slices.SortFunc(keys, compareKeys)
	}
	return e, err
}

// Close removes the temporary files.
func (e *Excerpt) Close() error { return errors.Join(e.prepared.close(), e.copied.close()) }

// Parent returns a span's parent, or the zero ID.
func (e *Excerpt) Parent(key span.Key) span.ID {
	if copies := e.copied.spans[key]; len(copies) > 0 {
		return copies[0].parent
	}
	return span.ID{}
}

// Record returns what a span says, or nil if it is not there or not GenAI. Content that it lacks comes from other records of the same request.
func (e *Excerpt) Record(key span.Key, start int64) (*genai.Record, error) {
	record, err := e.read(key, start)
	for _, duplicate := range e.duplicates[key] {
		other, otherErr := e.read(duplicate, start)
		if err = cmp.Or(err, otherErr); record != nil && other != nil {
			complete(record, other)
		}
	}
	return record, err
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
func (e *Excerpt) read(key span.Key, start int64) (*genai.Record, error) {
	copies := e.copied.spans[key]
	if len(copies) == 0 {
		return nil, nil
	}
	var s span.Span
	if err := e.copied.decode(copies[max(slices.IndexFunc(copies, func(c copiedSpan) bool { return c.start == start }), 0)].extent, &s); err != nil {
		return nil, err
	}
	record := e.reader.Read(e.prepared.replies.restore(e.prepared.logs.join(&s)))
	if record != nil {
		record = new(*record)
		record.Request.Messages, record.Reply.Parts = slices.Clone(record.Request.Messages), slices.Clone(record.Reply.Parts)
	}
	return record, errors.Join(e.prepared.logs.err, e.prepared.replies.err)
}

// copiedTraces is a Source that is read from a spool.
type copiedTraces struct {
	spool
	// spans has the largest copy of each span first.
	spans map[span.Key][]copiedSpan
	logs  []extent
}

type copiedSpan struct {
	extent
	parent span.ID
	start  int64
	// hash orders copies of equal size, so that the order of the input does not.
	hash uint64
}

type copiedLog struct {
	Key   span.Key
	Event *span.Event
}

func (c *copiedTraces) fill(ctx context.Context, source Source, workers int, traces []span.TraceID) error {
	wanted := map[span.TraceID]bool{}
	for _, trace := range traces {
		wanted[trace] = true
	}
	c.spans = map[span.Key][]copiedSpan{}
	visitor := archive.Visitor{
		Span: func(s *span.Span) {
			if wanted[s.Trace] {
				s = withID(s)
				encode(c, s, func(at extent, hash uint64) {
					c.spans[s.Key] = append(c.spans[s.Key], copiedSpan{at, s.Parent, s.Start, hash})
				})
			}
		},
		Log: func(key span.Key, event *span.Event) {
			if wanted[key.Trace] {
				encode(c, copiedLog{key, event}, func(at extent, _ uint64) { c.logs = append(c.logs, at) })
			}
		},
	}
	err := c.create("spanmend-show-", "keeping the conversation's spans", func() error {
		_, err := source.Read(ctx, workers, func() archive.Visitor { return visitor })
		return err
	})
	for _, copies := range c.spans {
		slices.SortFunc(copies, func(a, b copiedSpan) int { return cmp.Or(cmp.Compare(b.size, a.size), cmp.Compare(a.hash, b.hash)) })
	}
	return err
}

// encode writes an item, and has note record it while no other is written.
func encode[T *span.Span | copiedLog](c *copiedTraces, item T, note func(at extent, hash uint64)) {
	var encoded bytes.Buffer
	err := gob.NewEncoder(&encoded).Encode(item)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.err = cmp.Or(c.err, err)
	note(c.write(encoded.Bytes()), xxhash.Sum64(encoded.Bytes()))
}

func (c *copiedTraces) decode(at extent, into any) error {
	encoded, err := c.read(at)
	if err = cmp.Or(err, gob.NewDecoder(bytes.NewReader(encoded)).Decode(into)); err != nil {
		return fmt.Errorf("reading back the conversation's spans: %w", err)
	}
	return nil
}

// Read hands everything to one visitor.
func (c *copiedTraces) Read(ctx context.Context, _ int, newVisitor func() archive.Visitor) (summary archive.Summary, err error) {
	visitor := newVisitor()
	// In time order each request extends the last, which the reader parses fastest.
	all := slices.Concat(slices.Collect(maps.Values(c.spans))...)
	slices.SortFunc(all, func(a, b copiedSpan) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.hash, b.hash)) })
	for _, copied := range all {
		var s span.Span
		if err := cmp.Or(ctx.Err(), c.decode(copied.extent, &s)); err != nil {
			return summary, err
		}
		visitor.Span(&s)
		summary.Spans++
	}
	for i := 0; i < len(c.logs) && visitor.Log != nil; i++ {
		var log copiedLog
		if err := c.decode(c.logs[i], &log); err != nil {
			return summary, err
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
