package timeline

import (
	"cmp"
	"slices"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
)

// This file has the part of the rule for duplicates that is about LiteLLM's raw spans. Each may
// record the same call as its parent, and either of the two may have what the other lacks.

// IsRaw reports whether d is LiteLLM's raw span of a model call.
func IsRaw(d *digest.Digest) bool {
	return d.Kind == genai.ModelCall && d.Dialect == genai.DialectLiteLLMRaw
}

// RawOf returns the one of a model call's raw children that records the same call, or nil. It sorts children.
func RawOf(parent *digest.Digest, children []*digest.Digest) *digest.Digest {
	slices.SortFunc(children, func(a, b *digest.Digest) int { return Order(b, a) })
	at := slices.IndexFunc(children, func(raw *digest.Digest) bool {
		return digest.Agree(raw.Call.ResponseID, parent.Call.ResponseID) && Duplicates(raw, parent)
	})
	if at < 0 {
		at = slices.IndexFunc(children, func(raw *digest.Digest) bool { return Duplicates(raw, parent) })
	}
	if at < 0 {
		return nil
	}
	return children[at]
}

// MergeRaw merges a model call and its RawOf, and returns the digest that is then the call's and the one that is spent,
// or nils. A parent that holds more than the call gives it neither its place nor its times, and becomes a Container.
func MergeRaw(parent *digest.Digest, children []*digest.Digest) (merged, spent *digest.Digest) {
	raw := RawOf(parent, children)
	if raw == nil {
		return nil, nil
	}
	merged, spent = parent, raw
	if parent.Dialect == genai.DialectLiteLLMParent || len(children) > 1 {
		merged, spent = raw, parent
	}
	own, id := *merged, parent.Call.ResponseID
	merged.Merge(spent)
	origin := *merged.Origin
	origin.Dialect, merged.Origin = own.Dialect, &origin
	// LiteLLM gives the application an id of its own for some providers, and other instrumentations record that one.
	merged.Call.ResponseID = cmp.Or(id, merged.Call.ResponseID)
	merged.Key, merged.Parent = own.Key, own.Parent
	if merged == raw {
		raw.Start, raw.End, raw.Untimed = own.Start, own.End, own.Untimed
		raw.Failed, raw.Cancelled, raw.Failure, parent.Kind = own.Failed, own.Cancelled, own.Failure, genai.Container
	}
	return merged, spent
}

// rawDuplicates is duplicates for a raw span and a record that lacks its response id. That says nothing:
// the raw span has the provider's id, where others may have one that LiteLLM made.
func (a *callIdentity) rawDuplicates(b *callIdentity) bool {
	return a.isRawOf(b) || !b.liteLLM && a.duplicatesWithoutID(b)
}

// isRawOf reports whether a is LiteLLM's raw span of the call that its parent b records. A span that LiteLLM
// started has its times. Any other may have several, and records the one that has its counts and as long a history.
func (a *callIdentity) isRawOf(b *callIdentity) bool {
	switch {
	case !a.raw || b.raw || a.Trace != b.Trace || !digest.Agree(a.parent, b.Span):
		return false
	case a.end == b.end && a.start == b.start:
		return true
	case b.failed && !b.output.Known():
		return false // A call that failed has no raw span.
	}
	return !digest.Differ(a.depth, b.depth) && (!digest.Differ(a.input, b.input) || !digest.Differ(a.output, b.output))
}
