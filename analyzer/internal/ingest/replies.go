package ingest

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/span"
)

// A strippedCall is a span that recorded the reply with this id without its tool calls.
type strippedCall struct {
	span.Key
	reply string
}

// A replySpool holds the whole replies of such calls, from the other spans of their traces. The zero replySpool holds none.
type replySpool struct {
	spool
	entries map[span.Key]extent
}

// fill reads the source again for the replies, if any call lacks one.
func (s *replySpool) fill(ctx context.Context, calls []strippedCall, again rereader) error {
	if len(calls) == 0 {
		return nil
	}
	type replyKey struct {
		trace span.TraceID
		id    string
	}
	type keptCopy struct {
		extent
		rank genai.CopyRank
	}
	traces, copies := map[span.TraceID]bool{}, map[replyKey]keptCopy{}
	for _, call := range calls {
		traces[call.Trace], copies[replyKey{call.Trace, call.reply}] = true, keptCopy{}
	}
	keepEarliest := func(holder *span.Span) {
		for found := range genai.ReplyCopies(holder) {
			s.mutex.Lock()
			if kept, wanted := copies[replyKey{holder.Trace, found.ID}]; wanted && (kept.size == 0 || found.Rank.Before(kept.rank)) {
				copies[replyKey{holder.Trace, strings.Clone(found.ID)}] = keptCopy{s.write([]byte(found.JSON)), found.Rank}
			}
			s.mutex.Unlock()
		}
	}
	err := s.create("spanmend-replies-", "keeping replies", func() error {
		return again.read(ctx, func(key span.Key) bool { return traces[key.Trace] }, func() func(*span.Span) { return keepEarliest })
	})
	s.entries = map[span.Key]extent{}
	for _, call := range calls {
		if kept := copies[replyKey{call.Trace, call.reply}]; kept.size > 0 {
			s.entries[call.Key] = kept.extent
		}
	}
	return err
}

func (s *replySpool) has(key span.Key) bool { return s.entries[key].size > 0 }

// restore returns the span with its whole reply, if that was found. If it cannot be read back, it sets s.err.
func (s *replySpool) restore(original *span.Span) *span.Span {
	if !s.has(original.Key) {
		return original
	}
	message, err := s.read(s.entries[original.Key])
	if err != nil {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.err = cmp.Or(s.err, fmt.Errorf("reading back replies: %w", err))
	}
	return genai.WithReply(original, string(message))
}
