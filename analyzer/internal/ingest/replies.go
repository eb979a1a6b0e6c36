package ingest

import (
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/spill"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/span"
)

// A replyKey is the id of a reply that a call's span recorded without its tool calls.
type replyKey struct {
	trace span.TraceID
	id    string
}

// A replySpool holds the whole replies of such calls, from the other spans of their traces.
type replySpool struct{ spool[replyCopy] }

type replyCopy struct {
	spill.Extent
	rank genai.CopyRank
}

// recentReplies is the most replies for which a worker remembers the best copy that it has kept.
const recentReplies = 4096

// fill reads the source again for the replies, if any call lacks one. It closes stripped.
func (s replySpool) fill(stripped *spill.Map[replyKey, span.ID], again rereader) {
	defer stripped.Close()
	if stripped.Empty() {
		return
	}
	again.read(func(span.Key) bool { return true }, func() func(*span.Span) {
		// Every later history repeats a reply, and few of those copies are worth keeping.
		best := map[replyKey]genai.CopyRank{}
		return func(holder *span.Span) {
			for found := range genai.ReplyCopies(holder) {
				key := replyKey{holder.Trace, strings.Clone(found.ID)}
				if kept, seen := best[key]; seen && !found.Rank.Before(kept) {
					continue
				}
				if len(best) == recentReplies {
					clear(best)
				}
				best[key] = found.Rank
				for _, call := range stripped.Find(key) {
					s.entries.Add(span.Key{Trace: key.trace, Span: call}, replyCopy{s.content.Append([]byte(found.JSON)), found.Rank}, 0)
				}
			}
		}
	})
}

// restore returns the span with the earliest copy of its whole reply, if one was found.
func (s replySpool) restore(original *span.Span) *span.Span {
	copies := s.entries.Find(original.Key)
	if len(copies) == 0 {
		return original
	}
	earliest := copies[0]
	for _, other := range copies {
		if other.rank.Before(earliest.rank) {
			earliest = other
		}
	}
	message, _ := s.content.Read(earliest.Extent) // A failure ends the whole work.
	return genai.WithReply(original, string(message))
}
