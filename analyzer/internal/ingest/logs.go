package ingest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/spanmend/spanmend/analyzer/internal/archive"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/span"
)

// A logSpool holds the log records that carry the content of GenAI spans. The zero logSpool holds none.
type logSpool struct {
	spool
	// entries has a key for every span whose logs are wanted.
	entries map[span.Key][]logEntry
}

type logEntry struct {
	extent
	time int64
	hash uint64
}

// fill reads the source again for the log records of the index's GenAI spans, and returns their number.
func (s *logSpool) fill(ctx context.Context, source Source, spans *index) (records int64, err error) {
	s.entries = map[span.Key][]logEntry{}
	for stored := range spans.genAISpans {
		s.entries[stored.Key] = nil
	}
	err = s.create("spanmend-logs-", "joining log records", func() error {
		// Records of one span often share a time, so only their order in the input tells them apart.
		_, err := source.Read(ctx, 1, func() archive.Visitor { return archive.Visitor{Span: func(*span.Span) {}, Log: s.add} })
		return err
	})
	for key, entries := range s.entries {
		if entries = withoutResent(entries); len(entries) == 0 {
			delete(s.entries, key)
			continue
		}
		slices.SortStableFunc(entries, func(a, b logEntry) int { return cmp.Compare(a.time, b.time) })
		s.entries[key], records = entries, records+int64(len(entries))
	}
	return records, err
}

func (s *logSpool) add(key span.Key, event *span.Event) {
	if entries, wanted := s.entries[key]; wanted && genai.HoldsContent(event) && s.err == nil {
		var encoded []byte
		encoded, s.err = json.Marshal(event)
		s.entries[key] = append(entries, logEntry{s.write(encoded), event.Time, xxhash.Sum64(encoded)})
	}
}

// withoutResent drops each run of records that repeats, times included, the
// run just before it. A message that merely occurs twice in a history stays.
func withoutResent(entries []logEntry) []logEntry {
	var kept []logEntry
	firstAt := map[uint64]int{}
	for len(entries) > 0 {
		at, seen := firstAt[entries[0].hash]
		if run := len(kept) - at; seen && run <= len(entries) &&
			slices.EqualFunc(kept[at:], entries[:run], func(a, b logEntry) bool { return a.hash == b.hash }) {
			entries = entries[run:]
			continue
		}
		if !seen {
			firstAt[entries[0].hash] = len(kept)
		}
		kept, entries = append(kept, entries[0]), entries[1:]
	}
	return kept
}

// has reports whether log records are joined to a span.
func (s *logSpool) has(key span.Key) bool { return len(s.entries[key]) > 0 }

// join returns the span with its log records among its events. If one cannot be read back, it sets s.err.
func (s *logSpool) join(original *span.Span) *span.Span {
	if !s.has(original.Key) {
		return original
	}
	joined := *original
	joined.Events = slices.Clone(original.Events)
	for _, entry := range s.entries[original.Key] {
		var event span.Event
		encoded, err := s.read(entry.extent)
		if err = cmp.Or(err, json.Unmarshal(encoded, &event)); err != nil {
			s.mutex.Lock()
			s.err = cmp.Or(s.err, fmt.Errorf("joining log records: %w", err))
			s.mutex.Unlock()
		}
		joined.Events = append(joined.Events, event)
	}
	return &joined
}
