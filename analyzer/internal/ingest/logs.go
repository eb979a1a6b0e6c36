package ingest

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/spanmend/spanmend/internal/span"
)

// A logSpool holds the log records that carry the content of GenAI spans. They
// wait in a temporary file, so that memory does not follow content.
type logSpool struct {
	file   *os.File
	writer *bufio.Writer
	size   int64
	err    error
	// entries has a key for every span whose logs are wanted.
	entries map[span.Key][]logEntry
}

type logEntry struct {
	time, offset int64
	size         int
	hash         uint64
}

func hasContent(event *span.Event) bool { return strings.HasPrefix(event.Name, "gen_ai.") }

// spoolLogs reads the source again for the log records of its GenAI spans.
func (l *loader) spoolLogs(ctx context.Context) error {
	file, err := os.CreateTemp("", "spanmend-logs-")
	if err != nil {
		return fmt.Errorf("joining log records: %w", err)
	}
	l.logs = &logSpool{file: file, writer: bufio.NewWriter(file), entries: map[span.Key][]logEntry{}}
	for r := range l.index.digested {
		l.logs.entries[r.Key] = nil
	}
	// Records of one span often share a time, so only their order in the input tells them apart.
	if _, err := l.source.ReadInOrder(ctx, l.logs); err != nil {
		return err
	}
	if err := errors.Join(l.logs.err, l.logs.writer.Flush()); err != nil {
		return fmt.Errorf("joining log records: %w", err)
	}
	for key, entries := range l.logs.entries {
		entries = withoutResent(entries)
		slices.SortStableFunc(entries, func(a, b logEntry) int { return cmp.Compare(a.time, b.time) })
		l.logs.entries[key] = entries
		l.input.JoinedLogRecords += int64(len(entries))
	}
	return nil
}

func (*logSpool) Span(*span.Span) {}

func (s *logSpool) Log(key span.Key, event *span.Event) {
	entries, wanted := s.entries[key]
	if !wanted || !hasContent(event) || s.err != nil {
		return
	}
	encoded, err := json.Marshal(event)
	if err == nil {
		_, err = s.writer.Write(encoded)
	}
	s.err = err
	s.entries[key] = append(entries, logEntry{event.Time, s.size, len(encoded), xxhash.Sum64(encoded)})
	s.size += int64(len(encoded))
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

// has reports whether log records are joined to a span. A nil spool has none.
func (s *logSpool) has(key span.Key) bool { return s != nil && len(s.entries[key]) > 0 }

// join returns the span with its log records among its events.
func (s *logSpool) join(original *span.Span) (*span.Span, error) {
	if !s.has(original.Key) {
		return original, nil
	}
	joined := *original
	joined.Events = slices.Clone(original.Events)
	for _, entry := range s.entries[original.Key] {
		encoded := make([]byte, entry.size)
		var event span.Event
		_, err := s.file.ReadAt(encoded, entry.offset)
		if err == nil {
			err = json.Unmarshal(encoded, &event)
		}
		if err != nil {
			return nil, fmt.Errorf("joining log records: %w", err)
		}
		joined.Events = append(joined.Events, event)
	}
	return &joined, nil
}

func (s *logSpool) close() error {
	if s == nil {
		return nil
	}
	return errors.Join(s.file.Close(), os.Remove(s.file.Name()))
}
