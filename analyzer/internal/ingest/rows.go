package ingest

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/parallel"
	"github.com/spanmend/spanmend/analyzer/internal/promptcache"
	"github.com/spanmend/spanmend/analyzer/internal/segments"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/timeline"
	"github.com/spanmend/spanmend/internal/span"
)

// writeRows folds the conversations and returns their rows, one part for each batch. It notes the cache misses whose offsets are wanted.
func writeRows(p *prepared, misses *missList) []tables.Part {
	var mutex sync.Mutex
	parts, options := map[int]tables.Part{}, p.options
	if !p.evaluations.Empty() {
		options.Columns = nil // Evaluations find their calls by response id, which few commands read.
	}
	parallel.Each(options.Workers, p.conversations.batches, func() func(batch) {
		w, builder := rowWriter{options: options, roots: p.roots, splitter: segments.Splitter{Labels: options.Labels}}, tables.NewBuilder(options.Columns...)
		history := options.Judge.NewHistory(timeline.Options{})
		return func(b batch) {
			builder.Start(b.first)
			for i, c := range b.conversations {
				fold(history, c.spans, p.runs, options)
				rows := w.write(c.conversationKey, c.spans)
				if options.Offsets && !options.Recorded {
					addMisses(misses, b.first+i, rows)
				}
				builder.Add(rows)
				b.conversations[i] = conversation{}
			}
			part, err := builder.CutInto(options.Store)
			p.Check(err)
			mutex.Lock()
			defer mutex.Unlock()
			parts[b.number] = part
		}
	})
	ordered := make([]tables.Part, len(parts))
	for number, part := range parts {
		ordered[number] = part
	}
	return ordered
}

// A rowWriter turns conversations into rows, in buffers that it reuses.
type rowWriter struct {
	options Options
	roots   map[string]rootTally
	rows    tables.Conversation
	// calls has an item for each of rows.Calls.
	calls    []promptcache.Call
	splitter segments.Splitter
}

// write turns a conversation that has been folded into its rows, which are valid until the next.
func (w *rowWriter) write(c conversationKey, spans []countedSpan) *tables.Conversation {
	rows := &w.rows
	w.calls = w.calls[:0]
	*rows = tables.Conversation{
		ID: c.id, Service: c.service, Traces: rows.Traces[:0],
		Calls: rows.Calls[:0], ToolRuns: rows.ToolRuns[:0], Verdicts: rows.Verdicts[:0], Mismatches: rows.Mismatches[:0], Segments: rows.Segments[:0],
	}
	// A long conversation would otherwise copy its rows over and over as they grow.
	calls, findings := 0, 0
	for i := range spans {
		if spans[i].role != noUsage {
			calls++
		}
		findings += len(spans[i].Findings)
	}
	rows.Calls, rows.Verdicts = slices.Grow(rows.Calls, calls), slices.Grow(rows.Verdicts, findings)
	w.describe(rows, spans)
	model := ""
	for i := range spans {
		s := &spans[i]
		place := w.place(s)
		if s.role != noUsage {
			rows.Calls = append(rows.Calls, callRow(s, place))
			w.calls = append(w.calls, promptcache.Call{Digest: s.Digest, Agent: s.agent})
		}
		if s.role == request {
			model = s.Model()
		}
		if s.embedding {
			rows.Embeddings = append(rows.Embeddings, embeddingRow(s, place))
		}
		if s.Kind == genai.ToolRun {
			rows.ToolRuns = append(rows.ToolRuns, tables.ToolRun{Place: place, Tool: s.Tool, Failed: s.Failed})
		}
		for _, finding := range s.Findings {
			rows.Verdicts = append(rows.Verdicts, tables.Verdict{
				Place: place, Layer: finding.Layer, Model: model, Tool: cmp.Or(finding.Tool, s.Tool), Result: finding.Result,
			})
		}
		if s.mismatch != nil {
			mismatch := *s.mismatch
			mismatch.Place = place
			rows.Mismatches = append(rows.Mismatches, mismatch)
		}
	}
	if w.options.Tools != nil {
		addUses(rows, spans, w.options)
	}
	for i, prefix := range promptcache.Predecessors(w.calls) {
		rows.Calls[i].Prefix = prefix
	}
	if w.options.Labels != nil {
		w.addSegments(rows, spans)
	}
	return rows
}

// describe fills in what the conversation's own row says of its spans.
func (w *rowWriter) describe(row *tables.Conversation, spans []countedSpan) {
	first, last := &spans[0], &spans[0]
	seen, called, untimed := map[span.TraceID]bool{}, false, false
	for i := range spans {
		s := &spans[i]
		if span.PossibleTime(s.Start) && (s.Start < first.Start || !span.PossibleTime(first.Start)) {
			first = s
		}
		untimed = untimed || s.Untimed
		if s.End >= last.End {
			last = s
		}
		if !seen[s.Trace] {
			seen[s.Trace] = true
			row.Traces = append(row.Traces, s.Trace)
		}
		row.Versions = withValue(row.Versions, s.Version)
		for at, value := range s.attributes {
			if key := w.options.Attributes[at]; value != "" {
				if row.Attributes == nil {
					row.Attributes = map[string][]string{}
				}
				row.Attributes[key] = withValue(row.Attributes[key], value)
			}
		}
		switch {
		case !s.Gap:
		case !called && row.ID == s.Trace.String(): // Without an id, its earlier turns are other conversations.
			row.Continued = true
		default:
			row.Gap = true
		}
		called = called || s.role == request
	}
	row.Start, row.End, row.SampleRate = instant(first.Start), instant(last.End), sampleRate(spans, w.options.SampleRate)
	if untimed {
		row.End = notSet
	}
	// A missing root span says that the conversation is still running only where most traces have theirs.
	roots := w.roots[row.Service]
	row.Unfinished = !last.hasRoot && roots.withRoot*2 > roots.all
}

// withValue adds a value that is not empty to a sorted set.
func withValue(set []string, value string) []string {
	if at, found := slices.BinarySearch(set, value); !found && value != "" {
		return slices.Insert(set, at, value)
	}
	return set
}

// notSet is the end of a row whose times are impossible. It is 0, as in OTLP.
var notSet = instant(0)

func instant(unixNano int64) time.Time { return time.Unix(0, unixNano).UTC() }

func (w *rowWriter) place(s *countedSpan) tables.Place {
	place := tables.Place{
		Trace: s.Trace, Span: s.Span, Start: instant(s.Start), End: instant(s.End),
		Turn: max(int(s.Turn), 1), Version: s.Version, Agent: s.agent,
	}
	if s.Untimed {
		place.End = notSet
	}
	for at, value := range s.attributes {
		if value != "" {
			if place.Attributes == nil {
				place.Attributes = map[string]string{}
			}
			place.Attributes[w.options.Attributes[at]] = value
		}
	}
	return place
}

func callRow(s *countedSpan, place tables.Place) tables.Call {
	call := s.Call
	row := tables.Call{
		Place: place, Dialect: s.Dialect, Provider: s.Provider, Server: s.Server,
		Model: s.Model(), RequestModel: s.RequestModel, Aggregate: s.role == aggregate, Usage: call.Usage,
	}
	if row.Aggregate {
		return row
	}
	row.ResponseID, row.MaxTokens, row.Finish, row.Failure = call.ResponseID, call.MaxTokens, call.Finish, s.Failure
	row.ReplyLoss, row.ToolCalls, row.Flags, row.Gap = call.ReplyLoss, int(call.ToolCalls), call.Flags, s.Gap
	row.Outcome, row.Repairable = outcome(s.Digest)
	if prompt := call.Prompt; prompt != nil {
		row.SystemHash = prompt.System.Hash
		if prompt.Tools != nil {
			row.ToolsHash = prompt.Tools.Hash
		}
		if prompt.Last != nil {
			const mix = 0x9e3779b97f4a7c15
			row.RequestHash = (row.ToolsHash*mix+row.SystemHash)*mix + prompt.Last.Hash
		}
	}
	return row
}
