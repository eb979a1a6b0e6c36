package ingest

import (
	"context"
	"errors"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/archive"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/packed"
	"github.com/spanmend/spanmend/internal/judge/timeline"
	"github.com/spanmend/spanmend/internal/span"
)

// A rereader reads a source again for the content of some of its spans, with their log records joined and their replies restored.
type rereader struct {
	source Source
	// spans is how many the first read had.
	spans   int64
	logs    *logSpool
	replies *replySpool
	options Options
}

// read hands on the wanted spans. It calls newVisit once for each worker.
func (r rereader) read(ctx context.Context, wanted func(span.Key) bool, newVisit func() func(*span.Span)) error {
	summary, err := r.source.Read(ctx, r.options.Workers, func() archive.Visitor {
		visit := newVisit()
		return archive.Visitor{Span: func(s *span.Span) {
			if s = withID(s); wanted(s.Key) {
				visit(r.replies.restore(r.logs.join(s)))
			}
		}}
	})
	err = errors.Join(err, r.logs.err, r.replies.err)
	if err == nil && summary.Spans < r.spans {
		return errors.New("the input lost spans while it was read; run this on a copy")
	}
	return err
}

// readRecords hands on what the wanted GenAI spans say, from several goroutines at once.
func (r rereader) readRecords(ctx context.Context, wanted map[span.Key]bool, visit func(span.Key, *genai.Record)) error {
	return r.read(ctx, func(key span.Key) bool { return wanted[key] }, func() func(*span.Span) {
		reader := r.options.Judge.NewReader()
		return func(s *span.Span) {
			if record := reader.Read(s); record != nil {
				visit(s.Key, record)
			}
		}
	})
}

// digestAgain replaces the digests of the spans whose evidence lies elsewhere: in log records, or on another span.
func digestAgain(ctx context.Context, read *readResult, again rereader) error {
	defaults := parentDefaults(read.index, read.tracesWithDefaults)
	if len(defaults) == 0 && len(again.logs.entries) == 0 && len(again.replies.entries) == 0 {
		return nil
	}
	wanted := func(key span.Key) bool {
		_, hasDefaults := defaults[key]
		return hasDefaults || again.logs.has(key) || again.replies.has(key)
	}
	var visitors []*digestVisitor
	err := again.read(ctx, wanted, func() func(*span.Span) {
		v := newDigestVisitor(read.options)
		visitors = append(visitors, v)
		return func(s *span.Span) { v.store(s, v.digester.DigestUnder(s, defaults[s.Key])) }
	})
	if err != nil {
		return err
	}
	read.index.remove(wanted)
	return read.takeFrom(ctx, visitors)
}

// parentDefaults returns what the calls in some traces take from an ancestor, such as the schema of Vercel's generateObject,
// or from LiteLLM's raw span.
func parentDefaults(spans *index, ids []span.TraceID) map[span.Key]digest.ParentDefaults {
	byCall := map[span.Key]digest.ParentDefaults{}
	var unpacker packed.Unpacker
	var nodes []node
	slices.SortFunc(ids, compareTraces)
	for _, id := range slices.Compact(ids) {
		unpacker.Reset()
		nodes = appendNodes(nodes[:0], spans, id, &unpacker)
		for t := range traces(nodes) {
			for i, owner := range t.nearest(func(n *node) bool { return n.digest != nil && n.digest.OwnsCalls() }) {
				if !isCall(&t.nodes[i]) || owner < 0 {
					continue
				}
				if defaults, hasDefaults := t.nodes[owner].digest.ParentDefaults(); hasDefaults {
					byCall[t.nodes[i].Key] = defaults
				}
			}
			for at, children := range t.rawChildren() {
				if raw := timeline.RawOf(t.nodes[at].digest, children); raw != nil && raw.OwnsCalls() {
					byCall[t.nodes[at].Key], _ = raw.ParentDefaults()
				}
			}
		}
	}
	return byCall
}
