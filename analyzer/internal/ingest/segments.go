package ingest

import (
	"slices"
	"sync"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/span"
)

// recentCalls is how many calls are tried as the one that a tool run answers.
const recentCalls = 64

// addSegments splits the input of a conversation's calls by source.
func (w *rowWriter) addSegments(rows *tables.Conversation, spans []countedSpan) {
	for i := range spans {
		for _, step := range spans[i].Steps {
			rows.ToolsUsed = withValue(rows.ToolsUsed, step.Tool())
		}
	}
	// Only calls whose messages were not recorded need the tool runs.
	runs := sync.OnceValue(func() [][]*digest.Digest { return runsByCall(spans) })
	w.splitter.Split(rows, w.calls, func(call int) []*digest.Digest { return runs()[call] })
	for i := range rows.Segments {
		rows.ToolsUsed = withValue(rows.ToolsUsed, rows.Segments[i].Tool)
	}
}

// runsByCall returns, for each row of calls, the tool runs that answer it. A run within another is left out.
func runsByCall(spans []countedSpan) [][]*digest.Digest {
	askedBy := map[int]int{}
	for _, step := range joinSteps(spans, nil) {
		if step.call >= 0 {
			askedBy[step.run] = step.call
		}
	}
	var calls []*countedSpan
	var answers [][]*digest.Digest
	runs := map[span.Key]bool{}
	for i, number := 0, 0; i < len(spans); i++ {
		s := &spans[i]
		if s.role != noUsage {
			calls, answers = append(calls, s), append(answers, nil)
		}
		if s.Kind != genai.ToolRun {
			continue
		}
		call, asked := askedBy[number]
		if !asked && !runs[span.Key{Trace: s.Trace, Span: s.Parent}] {
			call, asked = likelyCaller(calls, s)
		}
		if runs[s.Key], number = true, number+1; asked {
			answers[call] = append(answers[call], s.Digest)
		}
	}
	return answers
}

// likelyCaller returns the latest call of a run's agent, and of those one that is its parent or has the same parent.
// It considers only calls whose reply does not show what they asked for.
func likelyCaller(calls []*countedSpan, run *countedSpan) (caller int, found bool) {
	from := max(len(calls)-recentCalls, 0)
	for i, call := range slices.Backward(calls[from:]) {
		if call.role != request || call.agent != run.agent {
			continue
		}
		near := call.Trace == run.Trace && (call.Parent == run.Parent || call.Span == run.Parent)
		if near || !found {
			caller, found = from+i, true
		}
		if near {
			break
		}
	}
	return caller, found && len(calls[caller].StepsFrom(digest.Asked, digest.Asked)) == 0
}
