package timeline

import (
	"cmp"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
)

// Order compares two digests by the order in which to fold them. A model call
// takes its place when it starts, since a tool may run before its stream ends,
// and any other span when it ends, as it would arrive.
func Order(a, b *digest.Digest) int { return order(a, b, false) }

// InlineOrder is Order for digests of which not all were merged. An application's span that
// LiteLLM wrote on records its last call, so it comes after the raw spans of them all.
func InlineOrder(a, b *digest.Digest) int { return order(a, b, true) }

func order(a, b *digest.Digest, inline bool) int {
	moment := func(d *digest.Digest) int64 {
		if d.Kind == genai.ModelCall && (!inline || d.Dialect != genai.DialectLiteLLMParent) {
			return d.Start
		}
		return d.End
	}
	if order := cmp.Compare(moment(a), moment(b)); order != 0 {
		return order
	}
	rank := func(d *digest.Digest) int {
		switch {
		case d.Kind == genai.ModelCall && d.Start == d.End:
			return 1
		case d.Kind == genai.ModelCall:
			return 4
		case d.Kind == genai.Container:
			return 3
		case d.Start == d.End:
			return 2
		}
		return 0
	}
	// Where the clock is too coarse to tell, the call with the longer history is the later.
	replies := func(d *digest.Digest) int32 {
		if d.Call == nil {
			return 0
		}
		return d.Call.Position.Replies
	}
	return cmp.Or(rank(a)-rank(b), cmp.Compare(a.End, b.End), cmp.Compare(a.Start, b.Start), cmp.Compare(replies(a), replies(b)), digest.CompareKeys(a.Key, b.Key))
}
