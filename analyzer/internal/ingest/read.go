package ingest

import (
	"context"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/spanmend/spanmend/analyzer/internal/archive"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge"
	"github.com/spanmend/spanmend/internal/judge/attrs"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/packed"
	"github.com/spanmend/spanmend/internal/span"
)

// A readResult is what one read of a source gives.
type readResult struct {
	input tables.Input
	index *index
	hints
	// options has a judge whose digesters share the hashes of prompts, through a table that is freed with the readResult.
	options Options
}

// hints tell the later stages where they have work to do.
type hints struct {
	responses []responseInTrace
	// tracesWithDefaults has the traces in which a parent sets defaults for its calls.
	tracesWithDefaults []span.TraceID
	// stripped has the calls whose span lacks a part of the reply that other spans hold.
	stripped []strippedCall
	// hasContentLogs is true once a log record with GenAI content was seen.
	hasContentLogs bool
	// evaluations has the evaluation results of span events and of log records.
	evaluations []evaluation
}

// readSpans reads the source once and digests every span.
func readSpans(ctx context.Context, source Source, options Options) (*readResult, error) {
	options.Judge = options.Judge.Offline()
	read := &readResult{index: new(index), options: options}
	var visitors []*digestVisitor
	summary, err := source.Read(ctx, options.Workers, func() archive.Visitor {
		v := newDigestVisitor(options)
		visitors = append(visitors, v)
		return archive.Visitor{Span: v.addSpan, Log: v.noteLog}
	})
	if err != nil {
		return nil, err
	}
	redacted := map[span.Key]bool{}
	for _, v := range visitors {
		for _, key := range v.redactedAfterJudging {
			redacted[key] = true
		}
	}
	err = read.takeFrom(ctx, visitors)
	read.input = describeInput(summary, options)
	read.input.RedactedAfterJudging, read.input.LeftOut.Copies = int64(len(redacted)), summary.Spans-read.index.size()
	return read, err
}

// takeFrom moves what the visitors kept into the result.
func (r *readResult) takeFrom(ctx context.Context, visitors []*digestVisitor) error {
	var indexes []*index
	for _, v := range visitors {
		r.responses, r.tracesWithDefaults = append(r.responses, v.responses...), append(r.tracesWithDefaults, v.tracesWithDefaults...)
		r.stripped, r.evaluations = append(r.stripped, v.stripped...), append(r.evaluations, v.evaluations...)
		r.hasContentLogs = r.hasContentLogs || v.hasContentLogs
		indexes, v.hints = append(indexes, &v.index), hints{}
	}
	return r.index.takeFrom(ctx, indexes, r.options.Workers)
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
	options  Options
	digester *judge.Digester
	packer   packed.Packer
	finder   clueFinder
	// lastLabels is shared by neighbouring spans whose labels are equal.
	lastLabels *labels

	index index
	hints
	redactedAfterJudging []span.Key
}

func newDigestVisitor(options Options) *digestVisitor {
	return &digestVisitor{options: options, digester: options.Judge.NewDigester()}
}

func (v *digestVisitor) addSpan(s *span.Span) {
	s = withID(s)
	for i := range s.Events {
		if event := &s.Events[i]; event.Name == genai.EventEvaluation {
			v.evaluations = append(v.evaluations, newEvaluation(s.Key, event, s.Attributes))
		}
	}
	if v.options.Recorded {
		v.store(s, v.digester.Recorded(s))
		return
	}
	d := v.digester.Digest(s)
	if id := judge.StrippedReply(s, d); id != "" {
		v.stripped = append(v.stripped, strippedCall{s.Key, strings.Clone(id)})
	} else if d == nil && v.hasOnlyVerdicts(s) {
		v.redactedAfterJudging = append(v.redactedAfterJudging, s.Key)
	}
	v.store(s, d)
}

// store adds a span to the index. Its digest is nil if it is not GenAI.
func (v *digestVisitor) store(s *span.Span, d *digest.Digest) {
	found := labels{own: v.values(s.Attributes), resource: v.values(s.Resource), clues: v.finder.find(s, d)}
	entry := packed.Packed{Key: s.Key, Parent: s.Parent}
	if d == nil {
		found.conversation = genai.ConversationID(s)
	} else {
		if v.lostReplyAfterJudging(s, d) {
			d.Call.Flags |= digest.LostReply
		}
		entry = v.packer.Pack(d)
		if d.Call != nil && d.Call.ResponseID != "" {
			v.responses = append(v.responses, responseInTrace{xxhash.Sum64String(d.Call.ResponseID), s.Trace})
		}
		if _, hasDefaults := d.ParentDefaults(); hasDefaults {
			v.tracesWithDefaults = append(v.tracesWithDefaults, s.Trace)
		}
	}
	if into, shared := v.index.shardOf(s.Trace), v.intern(found); d != nil || shared != nil {
		into.stored = append(into.stored, storedSpan{entry, shared})
	} else {
		into.bare = append(into.bare, bareSpan{s.Key, s.Parent})
	}
}

func (v *digestVisitor) noteLog(key span.Key, event *span.Event) {
	if event.Name == genai.EventEvaluation {
		v.evaluations = append(v.evaluations, newEvaluation(key, event, nil))
	}
	v.hasContentLogs = v.hasContentLogs || key.Trace != span.TraceID{} && key.Span != span.ID{} && genai.HoldsContent(event)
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

// intern returns nil for no labels, and the previous span's if they are equal.
func (v *digestVisitor) intern(found labels) *labels {
	if found.conversation == "" && found.own == nil && found.resource == nil && found.clues == nil {
		return nil
	}
	if v.lastLabels == nil || v.lastLabels.conversation != found.conversation || v.lastLabels.clues != found.clues ||
		!slices.Equal(v.lastLabels.own, found.own) || !slices.Equal(v.lastLabels.resource, found.resource) {
		v.lastLabels = &labels{strings.Clone(found.conversation), found.own, found.resource, found.clues}
	}
	return v.lastLabels
}
