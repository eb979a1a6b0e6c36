package ingest

import (
	"context"
	"errors"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/archive"
	"github.com/spanmend/spanmend/internal/judge"
	"github.com/spanmend/spanmend/internal/span"
)

// A rereader is the visitor of a later pass: it hands on the wanted spans with their log records joined.
type rereader struct {
	logs   *logSpool
	wanted func(span.Key) bool
	visit  func(*span.Span)
	err    error
}

func (r *rereader) Span(s *span.Span) {
	if r.err != nil || !r.wanted(s.Key) {
		return
	}
	if s, r.err = r.logs.join(s); r.err == nil {
		r.visit(s)
	}
}

func (*rereader) Log(span.Key, *span.Event) {}

// reread reads the source again. It calls newVisit once for each worker.
func (l *loader) reread(ctx context.Context, wanted func(span.Key) bool, newVisit func() func(*span.Span)) error {
	var readers []*rereader
	summary, err := l.source.Read(ctx, func() archive.Visitor {
		readers = append(readers, &rereader{logs: l.logs, wanted: wanted, visit: newVisit()})
		return readers[len(readers)-1]
	})
	for _, reader := range readers {
		err = errors.Join(err, reader.err)
	}
	if err == nil && summary.Spans < l.input.Spans {
		return errors.New("the input lost spans while it was read; run this on a copy")
	}
	return err
}

// digestAgain judges those spans anew whose evidence lies elsewhere: in log records, or on an ancestor.
func (l *loader) digestAgain(ctx context.Context) error {
	if l.hasContentLogs {
		if err := l.spoolLogs(ctx); err != nil {
			return err
		}
	}
	inherited := l.inheritances()
	if len(inherited) == 0 && l.input.JoinedLogRecords == 0 {
		return nil
	}
	wanted := func(key span.Key) bool {
		_, inherits := inherited[key]
		return inherits || l.logs.has(key)
	}
	var collectors []*collector
	err := l.reread(ctx, wanted, func() func(*span.Span) {
		c := l.newCollector()
		collectors = append(collectors, c)
		return func(s *span.Span) { c.keep(s, c.digester.DigestUnder(s, inherited[s.Key])) }
	})
	if err != nil {
		return err
	}
	l.index.remove(wanted)
	return l.gather(ctx, collectors)
}

// inheritances returns what the calls below a container take from it, such as the schema of Vercel's generateObject.
func (l *loader) inheritances() map[span.Key]judge.Inheritance {
	inherited := map[span.Key]judge.Inheritance{}
	var unpacker judge.Unpacker
	var nodes []node
	slices.SortFunc(l.bequeathing, compareTraces)
	for _, id := range slices.Compact(l.bequeathing) {
		unpacker.Reset()
		nodes = l.index.appendNodes(nodes[:0], id, &unpacker)
		for t := range traces(nodes) {
			for i, owner := range t.nearest(func(n *node) bool { return n.digest != nil && n.digest.OwnsCalls() }) {
				if !isCall(&t.nodes[i]) || owner < 0 {
					continue
				}
				if inheritance, bequeaths := t.nodes[owner].digest.Inheritance(); bequeaths {
					inherited[t.nodes[i].Key] = inheritance
				}
			}
		}
	}
	return inherited
}
