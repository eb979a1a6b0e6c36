package ingest

import (
	"context"
	"errors"
	"slices"
	"sync"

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
	var mutex sync.Mutex
	var fresh []node
	err := l.reread(ctx, wanted, func() func(*span.Span) {
		c := l.newCollector()
		return func(s *span.Span) {
			n := c.node(s, c.digester.DigestUnder(s, inherited[s.Key]))
			mutex.Lock()
			defer mutex.Unlock()
			fresh = append(fresh, n)
		}
	})
	l.nodes = append(slices.DeleteFunc(l.nodes, func(n node) bool { return wanted(n.Key) }), fresh...)
	slices.SortFunc(l.nodes, compareNodes)
	return err
}

// inheritances returns what the calls below a container take from it, such as the schema of Vercel's generateObject.
func (l *loader) inheritances() map[span.Key]judge.Inheritance {
	bequeaths := func(n *node) bool {
		if n.digest == nil {
			return false
		}
		_, ok := n.digest.Inheritance()
		return ok
	}
	if !slices.ContainsFunc(l.nodes, func(n node) bool { return bequeaths(&n) }) {
		return nil
	}
	inherited := map[span.Key]judge.Inheritance{}
	for t := range traces(l.nodes) {
		owners := t.nearest(func(n *node) bool { return n.digest != nil && n.digest.OwnsCalls() })
		for i, owner := range owners {
			if isCall(&t.nodes[i]) && owner >= 0 && bequeaths(&t.nodes[owner]) {
				inherited[t.nodes[i].Key], _ = t.nodes[owner].digest.Inheritance()
			}
		}
	}
	return inherited
}
