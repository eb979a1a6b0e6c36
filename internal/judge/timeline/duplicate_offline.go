package timeline

import (
	"time"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
)

// This file has the part of the rule for duplicates that needs the whole input: it
// looks across traces and at a trace's tree, which Fold cannot do in a collector.
// The caller finds the candidates, asks here, and calls Digest.Merge.

const (
	// copySlack allows for formats that round times, and clockSlack for the clocks of two hosts.
	copySlack  = int64(time.Millisecond)
	clockSlack = int64(time.Second)
)

// SameSpan reports whether later, which does not start before first, is a copy of it.
// Spans that share an id but start at different times are different spans.
func SameSpan(first, later *digest.Digest) bool {
	return first.Key == later.Key && later.Start-first.Start < copySlack
}

// SameResponse reports whether two calls with one response id, in the order of Order, are one request.
// Some servers reuse their ids, so across conversations the calls must also have run at the same time,
// and across traces too if idReused says that this id was seen on different requests.
func SameResponse(first, later *digest.Digest, idReused bool) bool {
	switch {
	case first.FromLog() && later.FromLog():
		return first.Span == later.Span
	case idReused && first.Trace != later.Trace && later.Start > first.End:
		return false
	case first.Trace == later.Trace, digest.Agree(first.Conversation, later.Conversation) && first.Service == later.Service:
		return Duplicates(first, later)
	}
	a, b := identityOf(first), identityOf(later)
	return later.Start <= first.End+clockSlack && !digest.Differ(a.input, b.input)
}

// WrapsDuplicate reports whether a call and the only call nested in it, at any depth, are one request. They are unless
// their response ids or counts differ. The Claude API's counts may differ: it bills what a client that gave up never saw.
func WrapsDuplicate(outer, inner *digest.Digest) bool {
	a, b := identityOf(outer), identityOf(inner)
	if outer.Call.ResponseID != "" && inner.Call.ResponseID != "" {
		return a.id == b.id
	}
	return inner.Dialect == genai.DialectClaudeAPI && inner.Parent == outer.Span ||
		a.sameInput(&b) && !digest.Differ(a.output, b.output)
}

// ConcurrentDuplicates reports whether two spans, in the order of Order, overlap in time and record one call or tool run.
func ConcurrentDuplicates(first, later *digest.Digest) bool {
	return later.Start <= first.End && Duplicates(first, later)
}
