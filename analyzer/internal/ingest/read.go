package ingest

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"

	"github.com/spanmend/spanmend/analyzer/internal/archive"
	"github.com/spanmend/spanmend/analyzer/internal/spill"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge"
	"github.com/spanmend/spanmend/internal/judge/attrs"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/span"
)

// A readResult is what one read of a source gives. All workers add to it.
type readResult struct {
	workspace
	input tables.Input
	// judge has its digesters share the hashes of prompts, through a table that is freed with the readResult.
	judge *judge.Judge
	spans spanStore

	// The rest tells the later stages where they have work to do.

	// responses has the trace of each call, by the hash of its response id.
	responses *spill.Map[uint64, span.TraceID]
	// stripped has the calls whose span lacks a part of the reply that other spans hold.
	stripped *spill.Map[replyKey, span.ID]
	// evaluations has the evaluation results of span events and of log records.
	evaluations *evaluationSet
	// redacted has the spans that have nothing left but the processor's attributes.
	redacted *spill.Map[span.Key, struct{}]
	// hasDefaults is true once a parent sets defaults for its calls, and hasContentLogs once a log record has GenAI content.
	hasDefaults, hasContentLogs atomic.Bool
}

// readSpans reads the source once and digests every span.
func readSpans(w workspace, source Source) *readResult {
	read := &readResult{
		workspace: w, judge: w.options.Judge.Offline(w.bytes(idShare)), spans: newSpanStore(w, digestShare),
		responses: newMap[uint64, span.TraceID](w), stripped: newMap[replyKey, span.ID](w),
		evaluations: newMap[evaluation, struct{}](w), redacted: newSpanMap[struct{}](w),
	}
	if tools := w.options.Tools; tools != nil {
		tools.KeepIn(w.Space, w.bytes(idShare))
	}
	var visitors []*digestVisitor
	summary, err := source.Read(w.Context(), w.options.Workers, func() archive.Visitor {
		v := read.newVisitor()
		visitors = append(visitors, v)
		return archive.Visitor{Span: v.addSpan, Log: v.noteLog}
	})
	w.Check(err)
	for _, v := range visitors {
		v.flush()
	}
	read.input = describeInput(summary, w.options)
	for range read.redacted.All {
		read.input.RedactedAfterJudging++
	}
	read.redacted.Close()
	return read
}

func describeInput(summary archive.Summary, options Options) tables.Input {
	return tables.Input{
		Spans: summary.Spans, LogRecords: summary.LogRecords, MetricRecords: summary.MetricRecords,
		Recorded: options.Recorded, Attributes: append([]string{}, options.Attributes...),
		// The lists are never nil, so that JSON shows them as empty.
		Files: append([]archive.File{}, summary.Files...), Damaged: append([]archive.Damage{}, summary.Damaged...),
		Skipped: append([]archive.Skipped{}, summary.Skipped...),
	}
}

// A digestVisitor digests and stores the spans that one worker reads.
type digestVisitor struct {
	*readResult
	digester *judge.Digester
	finder   clueFinder
	// lastLabels is shared by neighbouring spans whose labels are equal.
	lastLabels *labels
	// allocated is how much of the digester's shared memory is already counted for a span.
	allocated int
	// pending has the latest spans of one trace, which are stored together.
	pending []node
	// again is true in the second read.
	again bool
}

func (r *readResult) newVisitor() *digestVisitor {
	// Below this its caches would hold too little to save any work.
	const leastBytes = 2 << 20
	return &digestVisitor{readResult: r, digester: r.judge.NewDigesterWithin(max(r.bytes(digesterShare)/max(r.options.Workers, 1), leastBytes))}
}

func (v *digestVisitor) addSpan(s *span.Span) {
	s = withID(s)
	for i := range s.Events {
		if event := &s.Events[i]; event.Name == genai.EventEvaluation {
			addEvaluation(v.evaluations, s.Key, event, s.Attributes)
		}
	}
	if v.options.Recorded {
		v.store(s, v.digester.Recorded(s))
		return
	}
	d := v.digester.Digest(s)
	if id := judge.StrippedReply(s, d); id != "" {
		v.stripped.Add(replyKey{s.Trace, strings.Clone(id)}, s.Span, len(id))
	} else if d == nil && v.hasOnlyVerdicts(s) {
		v.redacted.Add(s.Key, struct{}{}, 0)
	}
	v.store(s, d)
}

// store keeps a span. Its digest is nil if it is not GenAI.
func (v *digestVisitor) store(s *span.Span, d *digest.Digest) {
	found := labels{own: v.values(s.Attributes), resource: v.values(s.Resource), clues: v.clues(s, d)}
	bytes := v.digester.Allocated() - v.allocated
	v.allocated += bytes
	if d == nil {
		found.conversation = genai.ConversationID(s)
	} else {
		if v.lostReplyAfterJudging(s, d) {
			d.Call.Flags |= digest.LostReply
		}
		if d.Call != nil && d.Call.ResponseID != "" {
			v.responses.Add(xxhash.Sum64String(d.Call.ResponseID), s.Trace, 0)
		}
		if _, hasDefaults := d.ParentDefaults(); hasDefaults {
			v.hasDefaults.Store(true)
		}
		bytes += d.Bytes()
	}
	shared, labelBytes := v.intern(found)
	bytes += labelBytes
	if n := len(v.pending); n == limitPending || n > 0 && v.pending[0].Trace != s.Trace {
		v.flush()
	}
	v.pending = append(v.pending, node{s.Key, s.Parent, d, shared, int32(bytes), v.again})
}

// limitPending is the most spans that a worker holds outside the budget.
const limitPending = 64

// flush stores the pending spans.
func (v *digestVisitor) flush() {
	if len(v.pending) > 0 {
		v.spans.AddAll(v.pending[0].Trace, v.pending, func(n *node) int { return int(n.bytes) })
		clear(v.pending)
		v.pending = v.pending[:0]
	}
}

func (v *digestVisitor) clues(s *span.Span, d *digest.Digest) *clues {
	if v.options.FactsOnly && (attrs.Describes(s) || !slices.ContainsFunc(s.Attributes, func(a span.Attribute) bool { return genai.Marks(a.Key) })) {
		s = &span.Span{Name: s.Name, ScopeName: s.ScopeName}
	}
	return v.finder.find(s, d)
}

func (v *digestVisitor) noteLog(key span.Key, event *span.Event) {
	if event.Name == genai.EventEvaluation {
		addEvaluation(v.evaluations, key, event, nil)
	}
	if !v.hasContentLogs.Load() && key.Trace != (span.TraceID{}) && key.Span != (span.ID{}) && genai.HoldsContent(event) {
		v.hasContentLogs.Store(true)
	}
}

// hasOnlyVerdicts reports whether a span that is not GenAI was so before an allow-list left nothing but the processor's attributes.
func (v *digestVisitor) hasOnlyVerdicts(s *span.Span) bool {
	return slices.ContainsFunc(s.Attributes, func(a span.Attribute) bool { return strings.HasPrefix(a.Key, attrs.Prefix) }) && v.digester.Recorded(s) != nil
}

// lostReplyAfterJudging reports whether the processor could read a reply that the span lacks. Another record of the call may have it.
func (v *digestVisitor) lostReplyAfterJudging(s *span.Span, d *digest.Digest) bool {
	if d.Call == nil || d.Call.Flags&digest.HasRecorded == 0 || d.Call.ReplyLoss == "" || v.options.Recorded || judge.StrippedReply(s, d) != "" {
		return false
	}
	recorded := v.digester.Recorded(s)
	return recorded != nil && recorded.Call != nil && recorded.Call.ReplyLoss == ""
}

// values returns those of Options.Attributes, or nil if there is none.
func (v *digestVisitor) values(attributes span.Attributes) []string {
	var values []string
	for i, key := range v.options.Attributes {
		if value := attributes.Get(key).Text(); value != "" {
			if values == nil {
				values = make([]string, len(v.options.Attributes))
			}
			values[i] = value
		}
	}
	return values
}

// intern returns nil for no labels, and the previous span's if they are equal. Otherwise it returns a copy and its size.
func (v *digestVisitor) intern(found labels) (shared *labels, bytes int) {
	if found.conversation == "" && found.own == nil && found.resource == nil && found.clues == nil {
		return nil, 0
	}
	if last := v.lastLabels; last != nil && last.conversation == found.conversation && last.clues == found.clues &&
		slices.Equal(last.own, found.own) && slices.Equal(last.resource, found.resource) {
		return last, 0
	}
	found.conversation, bytes = strings.Clone(found.conversation), digest.EntryBytes+len(found.conversation)
	for _, values := range [...][]string{found.own, found.resource} {
		bytes += digest.SliceBytes(values)
		for i, value := range values {
			values[i], bytes = strings.Clone(value), bytes+len(value)
		}
	}
	if c := found.clues; c != nil {
		bytes += 2*digest.EntryBytes + len(c.scope) + len(c.name)
	}
	v.lastLabels = new(found)
	return v.lastLabels, bytes
}
