package ingest

import (
	"cmp"
	"slices"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/promptcache"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge"
	"github.com/spanmend/spanmend/internal/span"
)

// A rowWriter is what a worker reuses from one conversation's rows to the next.
type rowWriter struct {
	desk
	builder  *tables.Builder
	rows     tables.Conversation
	requests []*judge.Digest
	// named is the latest origin that withAgent made, from unnamed.
	unnamed, named *judge.Origin
}

// write turns a conversation that has been folded into its rows, which are valid until the next.
func (w *rowWriter) write(l *loader, c *conversation, members []member) *tables.Conversation {
	rows, requests := &w.rows, w.requests[:0]
	*rows = tables.Conversation{
		ID: c.id, Service: c.service, Traces: rows.Traces[:0],
		Calls: rows.Calls[:0], ToolRuns: rows.ToolRuns[:0], Verdicts: rows.Verdicts[:0], Mismatches: rows.Mismatches[:0],
	}
	// A long conversation would otherwise copy its rows over and over as they grow.
	calls, findings := 0, 0
	for i := range members {
		if members[i].role != noUsage {
			calls++
		}
		findings += len(members[i].Findings)
	}
	rows.Calls, rows.Verdicts = slices.Grow(rows.Calls, calls), slices.Grow(rows.Verdicts, findings)
	l.describe(rows, members)
	model := ""
	for i := range members {
		m := &members[i]
		place := l.place(m)
		if m.role != noUsage {
			rows.Calls = append(rows.Calls, callRow(m, place))
		}
		if m.role == request {
			model = modelOf(m)
			requests = append(requests, w.withAgent(m))
		}
		if m.Kind == genai.ToolRun {
			rows.ToolRuns = append(rows.ToolRuns, tables.ToolRun{Place: place, Tool: m.Tool, Failed: m.Failed})
		}
		for _, finding := range m.Findings {
			rows.Verdicts = append(rows.Verdicts, tables.Verdict{
				Place: place, Layer: finding.Layer, Model: model, Tool: cmp.Or(finding.Tool, m.Tool), Result: finding.Result,
			})
		}
		if m.mismatch != nil {
			m.mismatch.Place = place
			rows.Mismatches = append(rows.Mismatches, *m.mismatch)
		}
	}
	setPrefixes(rows.Calls, promptcache.Predecessors(requests))
	w.requests = requests
	return rows
}

// describe fills in what the conversation's own row says of its members.
func (l *loader) describe(row *tables.Conversation, members []member) {
	first, last := &members[0], &members[0]
	seen, called := map[span.TraceID]bool{}, false
	for i := range members {
		m := &members[i]
		if m.Start < first.Start {
			first = m
		}
		if m.End >= last.End {
			last = m
		}
		if !seen[m.Trace] {
			seen[m.Trace] = true
			row.Traces = append(row.Traces, m.Trace)
		}
		row.Versions = withValue(row.Versions, m.Version)
		for at, value := range m.attributes {
			if key := l.options.Attributes[at]; value != "" {
				if row.Attributes == nil {
					row.Attributes = map[string][]string{}
				}
				row.Attributes[key] = withValue(row.Attributes[key], value)
			}
		}
		switch {
		case !m.Gap:
		case !called && row.ID == m.Trace.String():
			row.Continued = true
		default:
			row.Gap = true
		}
		called = called || m.role == request
	}
	row.Start, row.End, row.SampleRate = instant(first.Start), instant(last.End), l.sampleRate(members)
	roots := l.roots[row.Service]
	row.Unfinished = !last.rooted && roots.rooted*2 > roots.all
}

// sampleRate returns the lowest rate below 1 that the spans or the options give, or 0.
func (l *loader) sampleRate(members []member) float64 {
	rate := cmp.Or(l.options.SampleRate, 1)
	for i := range members {
		rate = min(rate, cmp.Or(float64(members[i].SampleRate), 1))
	}
	if rate == 1 {
		return 0
	}
	return rate
}

// withValue adds a value that is not empty to a sorted set.
func withValue(set []string, value string) []string {
	if at, found := slices.BinarySearch(set, value); !found && value != "" {
		return slices.Insert(set, at, value)
	}
	return set
}

func instant(unixNano int64) time.Time { return time.Unix(0, unixNano).UTC() }

func (l *loader) place(m *member) tables.Place {
	place := tables.Place{
		Trace: m.Trace, Span: m.Span, Start: instant(m.Start), End: instant(m.End),
		Turn: max(int(m.Turn), 1), Version: m.Version, Agent: m.agent,
	}
	for at, value := range m.attributes {
		if value != "" {
			if place.Attributes == nil {
				place.Attributes = map[string]string{}
			}
			place.Attributes[l.options.Attributes[at]] = value
		}
	}
	return place
}

// withAgent makes a member's digest what it would be if the span itself named its agent.
func (w *rowWriter) withAgent(m *member) *judge.Digest {
	if m.agent != m.Agent {
		if m.Origin != w.unnamed || m.agent != w.named.Agent {
			named := *m.Origin
			w.unnamed, w.named, named.Agent = m.Origin, &named, m.agent
		}
		m.Origin = w.named
	}
	return m.Digest
}

func modelOf(m *member) string { return cmp.Or(m.ResponseModel, m.RequestModel) }

func callRow(m *member, place tables.Place) tables.Call {
	call := m.Call
	row := tables.Call{
		Place: place, Dialect: m.Dialect, Provider: m.Provider, Server: m.Server,
		Model: modelOf(m), RequestModel: m.RequestModel, Aggregate: m.role == aggregate, Usage: call.Usage,
	}
	if row.Aggregate {
		return row
	}
	row.ResponseID, row.MaxTokens, row.Finish, row.Failure = call.ResponseID, call.MaxTokens, call.Finish, m.Failure
	row.ReplyLoss, row.ToolCalls, row.Signs, row.Gap = call.ReplyLoss, int(call.ToolCalls), call.Signs, m.Gap
	row.Outcome, row.Repairable = outcome(m.Digest)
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

// setPrefixes gives the calls their prefixes, which were worked out without the aggregate rows.
func setPrefixes(calls []tables.Call, prefixes []tables.Prefix) {
	rowOf := make([]int64, 0, len(prefixes))
	for i := range calls {
		if calls[i].Aggregate {
			continue
		}
		prefix := prefixes[len(rowOf)]
		if prefix.Previous.Known() {
			prefix.Previous = count.Of(rowOf[prefix.Previous.Value()])
		}
		calls[i].Prefix, rowOf = prefix, append(rowOf, int64(i))
	}
}
