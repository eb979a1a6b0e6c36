package ingest

import (
	"errors"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/archive"
	"github.com/spanmend/spanmend/analyzer/internal/spill"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/timeline"
	"github.com/spanmend/spanmend/internal/span"
)

// A rereader reads a source again for the content of some of its spans.
type rereader struct {
	workspace
	source Source
	// spans is how many the first read had.
	spans   int64
	logs    logSpool
	replies replySpool
}

// read hands on the wanted spans as the source has them. It calls newVisit once for each worker.
func (r rereader) read(wanted func(span.Key) bool, newVisit func() func(*span.Span)) {
	if r.Err() != nil {
		return
	}
	summary, err := r.source.Read(r.Context(), r.options.Workers, func() archive.Visitor {
		visit := newVisit()
		return archive.Visitor{Span: func(s *span.Span) {
			if s = withID(s); wanted(s.Key) {
				visit(s)
			}
		}}
	})
	if r.Check(err) && summary.Spans < r.spans {
		r.Check(errors.New("the input lost spans while it was read; run this on a copy"))
	}
}

// complete returns the span with its log records joined and its reply restored.
func (r rereader) complete(s *span.Span) *span.Span { return r.replies.restore(r.logs.join(s)) }

// readRecords hands on what the wanted GenAI spans say, from several goroutines at once.
func (r rereader) readRecords(wanted func(span.Key) bool, visit func(span.Key, *genai.Record)) {
	r.read(wanted, func() func(*span.Span) {
		reader := r.options.Judge.NewReader()
		return func(s *span.Span) {
			if record := reader.Read(r.complete(s)); record != nil {
				visit(s.Key, record)
			}
		}
	})
}

// digestAgain replaces the digests of the spans whose evidence lies elsewhere: in log records, or on another span.
func digestAgain(read *readResult, again rereader) {
	defaults := parentDefaults(read)
	defer defaults.Close()
	if defaults.Empty() && again.logs.entries.Empty() && again.replies.entries.Empty() {
		return
	}
	again.read(func(key span.Key) bool {
		return defaults.Has(key) || again.logs.entries.Has(key) || again.replies.entries.Has(key)
	}, func() func(*span.Span) {
		v := read.newVisitor()
		v.again = true
		return func(s *span.Span) {
			var parent digest.ParentDefaults
			if found := defaults.Find(s.Key); len(found) > 0 {
				parent = found[len(found)-1]
			}
			s = again.complete(s)
			v.store(s, v.digester.DigestUnder(s, parent))
			v.flush()
		}
	})
}

// parentDefaults returns what calls take from an ancestor, such as the schema of Vercel's generateObject,
// or from LiteLLM's raw span. The last under a call's id applies.
func parentDefaults(read *readResult) *spill.Map[span.Key, digest.ParentDefaults] {
	byCall := newSpanMap[digest.ParentDefaults](read.workspace)
	if !read.hasDefaults.Load() {
		return byCall
	}
	add := func(call *node, parent *digest.Digest) {
		defaults, _ := parent.ParentDefaults()
		byCall.Add(call.Key, defaults, len(defaults.OutputSchema))
	}
	for _, nodes := range read.spans.All {
		if !slices.ContainsFunc(nodes, setsDefaults) {
			continue
		}
		nodes, _ = arrange(nodes)
		for t := range traces(nodes) {
			for i, owner := range t.nearest(func(n *node) bool { return n.digest != nil && n.digest.OwnsCalls() }) {
				if isCall(&t.nodes[i]) && owner >= 0 && setsDefaults(t.nodes[owner]) {
					add(&t.nodes[i], t.nodes[owner].digest)
				}
			}
			for at, children := range t.rawChildren() {
				if raw := timeline.RawOf(t.nodes[at].digest, children); raw != nil && raw.OwnsCalls() {
					add(&t.nodes[at], raw)
				}
			}
		}
	}
	return byCall
}

func setsDefaults(n node) (sets bool) {
	if n.digest != nil {
		_, sets = n.digest.ParentDefaults()
	}
	return sets
}
