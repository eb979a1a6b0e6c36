package timeline

import (
	"time"

	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/span"
)

// A callIdentity holds the fields by which two spans are known to record one model call or tool run.
type callIdentity struct {
	span.Key
	parent     span.ID
	start, end int64
	// id is a hash of the response's id, or of a tool run's call id.
	id uint64
	// request and reply are hashes of content. For a tool run they are its arguments and its name.
	request, reply         uint64
	input, atLeast, output count.Count
	// uncached is the part of input that did not come from the cache or go to it, where there is another part.
	uncached       count.Count
	scopes         [2]uint32
	dialect, model uint32
	kind           genai.Kind
	failed         bool
	// raw marks LiteLLM's raw span, and liteLLM any of its records.
	raw, liteLLM bool
	// depth is one more than the replies in a call's history, or 0 if that was not recorded.
	depth int32
	// fromLog is true if the span's ids were made of the reply's, so that a copy with another time has them too.
	fromLog bool
}

func identityOf(d *digest.Digest) callIdentity {
	m := callIdentity{Key: d.Key, parent: d.Parent, start: d.Start, end: d.End, scopes: d.Scopes, kind: d.Kind, failed: d.Failed, fromLog: d.FromLog()}
	if d.Origin != nil {
		m.dialect, m.model = digest.ShortHash(d.Dialect), digest.ShortHash(genai.BareModel(d.RequestModel))
		m.raw = d.Dialect == genai.DialectLiteLLMRaw
		m.liteLLM = m.raw || d.Dialect == genai.DialectLiteLLM || d.Dialect == genai.DialectLiteLLMParent
	}
	if call := d.Call; call != nil {
		m.id, m.request, m.reply = digest.Hash(call.ResponseID), call.Position.Request, call.Position.Reply
		if call.Usage.Estimated() {
			return m // Estimates do not equal the counts on another record of the call.
		}
		m.input, m.output = call.Usage.Reported()
		if call.Position.Has(digest.HistoryRecorded) {
			m.depth = call.Position.Replies + 1
		}
		m.atLeast = call.Usage.InputAtLeast
		if cached := call.Usage.CacheRead.Plus(call.Usage.CacheWrite).Value(); cached > 0 {
			m.uncached = count.Of(m.input.Value() - cached)
		}
		if m.input.Value() == 0 {
			m.input = count.Count{} // No prompt is empty: a partial record writes 0 for what it does not know.
		}
	}
	if d.Kind == genai.ToolRun && len(d.Steps) > 0 {
		m.id, m.request, m.reply = uint64(d.Steps[0].ID), d.Steps[0].Arguments, digest.Hash(d.Steps[0].Tool())
	}
	return m
}

// Duplicates reports whether two digests record the same model call or tool run:
// copies of one span, a partial and a final record, or the work of two instrumentations.
func Duplicates(a, b *digest.Digest) bool {
	first, second := identityOf(a), identityOf(b)
	return first.duplicates(&second)
}

func (a *callIdentity) duplicates(b *callIdentity) bool {
	switch {
	case a.kind != b.kind:
		return false
	case a.Key == b.Key:
		return a.start == b.start || a.overlaps(b) || a.fromLog
	case a.raw && !digest.Agree(a.id, b.id):
		return a.rawDuplicates(b)
	case b.raw && !digest.Agree(a.id, b.id):
		return b.rawDuplicates(a)
	case digest.Differ(a.id, b.id):
		return false
	case a.kind == genai.ToolRun:
		sameID, sameArguments := digest.Agree(a.id, b.id), !digest.Differ(a.request, b.request)
		return a.reply == b.reply && a.concurrent(b) && (sameID && sameArguments || (sameID || sameArguments) && (a.nested(b) || a.otherInstrumentation(b)))
	case a.kind != genai.ModelCall:
		return false
	case digest.Agree(a.id, b.id):
		// Local servers and mocks hand out one id many times, for requests that plainly differ.
		return a.overlaps(b) || a.sameInput(b) && (a.dialect != b.dialect || !digest.Differ(a.request, b.request))
	}
	return a.duplicatesWithoutID(b)
}

func (a *callIdentity) duplicatesWithoutID(b *callIdentity) bool {
	return a.concurrent(b) && (a.sameCounts(b) && (a.nested(b) || a.otherInstrumentation(b) || a.alikeWithoutScope(b)) || a.isStubOf(b) || b.isStubOf(a))
}

func (a *callIdentity) sameInput(b *callIdentity) bool {
	return !digest.Differ(a.input, b.input) || a.lacksCacheOf(b) || b.lacksCacheOf(a)
}

// lacksCacheOf reports whether a counts only the uncached part of b's input, as a partial record and the AWS SDKs' spans do.
func (a *callIdentity) lacksCacheOf(b *callIdentity) bool {
	return !a.uncached.Known() && digest.Agree(a.input, b.uncached)
}

// isStubOf reports whether a has lost its reply and its counts, to an error on the client or to the
// attribute limit, and stands where another instrumentation recorded a call to the same model.
func (a *callIdentity) isStubOf(b *callIdentity) bool {
	if a.output.Known() || a.reply != 0 || !b.output.Known() || !digest.Agree(a.model, b.model) || digest.Differ(a.input, b.input) || !a.otherInstrumentation(b) {
		return false
	}
	// A failure that lies within another call, and was never billed, is an attempt that was made again.
	return a.covers(b) || b.covers(a) && (!a.failed || digest.Agree(a.input, b.input))
}

// coverSlack allows for SDKs that round a span's start to the millisecond.
const coverSlack = int64(2 * time.Millisecond)

func (a *callIdentity) covers(b *callIdentity) bool {
	return a.start-b.start <= coverSlack && b.end-a.end <= coverSlack
}

func (a *callIdentity) overlaps(b *callIdentity) bool {
	return a.start < b.end && b.start < a.end || a.start == b.start && a.end == b.end
}

func (a *callIdentity) nested(b *callIdentity) bool {
	return digest.Agree(a.parent, b.Span) || digest.Agree(b.parent, a.Span)
}

func (a *callIdentity) concurrent(b *callIdentity) bool {
	return a.Trace == b.Trace && (a.overlaps(b) || a.nested(b))
}

// otherInstrumentation reports whether different instrumentations made the records. One
// instrumentation records a request once, so its overlapping spans are parallel calls.
func (a *callIdentity) otherInstrumentation(b *callIdentity) bool {
	for _, scope := range a.scopes {
		if digest.Agree(scope, b.scopes[0]) || digest.Agree(scope, b.scopes[1]) {
			return a.dialect != b.dialect && a.scopes[1] == 0 && b.scopes[1] == 0
		}
	}
	return a.scopes != b.scopes || a.dialect != b.dialect
}

// alikeWithoutScope reports whether neither record names its instrumentation, and nothing tells the two apart.
func (a *callIdentity) alikeWithoutScope(b *callIdentity) bool {
	return a.scopes[0] == 0 && b.scopes[0] == 0 && a.output.Known() && b.output.Known() &&
		!digest.Differ(a.request, b.request) && !digest.Differ(a.reply, b.reply) && !digest.Differ(a.model, b.model)
}

// sameCounts reports whether input and output are equal: as tokens or, where one side has none, as content.
func (a *callIdentity) sameCounts(b *callIdentity) bool {
	if a.failed != b.failed && a.output.Value() != b.output.Value() || !a.sameInput(b) || digest.Differ(a.output, b.output) {
		return false
	}
	if !a.output.Known() || !b.output.Known() {
		return digest.Agree(a.reply, b.reply) || a.failed && b.failed
	}
	within := func(part, whole count.Count) bool { return part.Known() && whole.Value() >= part.Value() }
	return a.input.Known() && b.input.Known() || digest.Agree(a.atLeast, b.atLeast) || within(a.atLeast, b.input) || within(b.atLeast, a.input)
}
