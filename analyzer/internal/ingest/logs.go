package ingest

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/spanmend/spanmend/analyzer/internal/archive"
	"github.com/spanmend/spanmend/analyzer/internal/spill"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/span"
)

// A logSpool holds the log records that carry the content of GenAI spans, each span's in the order of the input.
type logSpool struct{ spool[logEntry] }

type logEntry struct {
	spill.Extent
	time int64
	hash uint64
}

// fill reads the source again for the log records of the GenAI spans, and returns their number.
func (s logSpool) fill(source Source, spans spanStore) (records int64) {
	wanted := newSpanMap[struct{}](s.workspace)
	defer wanted.Close()
	for _, nodes := range spans.All {
		for _, n := range nodes {
			if n.digest != nil {
				wanted.Add(n.Key, struct{}{}, 0)
			}
		}
	}
	add := func(key span.Key, event *span.Event) {
		if genai.HoldsContent(event) && wanted.Has(key) {
			encoded, err := json.Marshal(event)
			s.Check(err)
			s.entries.Add(key, logEntry{s.content.Append(encoded), event.Time, xxhash.Sum64(encoded)}, 0)
		}
	}
	// Records of one span often share a time, so only their order in the input tells them apart.
	_, err := source.Read(s.Context(), 1, func() archive.Visitor { return archive.Visitor{Span: func(*span.Span) {}, Log: add} })
	s.Check(err)
	for _, entries := range s.entries.All {
		records += int64(len(withoutResent(entries)))
	}
	return records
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

// join returns the span with its log records among its events.
func (s logSpool) join(original *span.Span) *span.Span {
	entries := s.entries.Find(original.Key)
	if len(entries) == 0 {
		return original
	}
	entries = withoutResent(entries)
	slices.SortStableFunc(entries, func(a, b logEntry) int { return cmp.Compare(a.time, b.time) })
	joined := *original
	joined.Events = slices.Clone(original.Events)
	for _, entry := range entries {
		var event span.Event
		if encoded, ok := s.content.Read(entry.Extent); ok && s.CheckRead(json.Unmarshal(encoded, &event)) {
			joined.Events = append(joined.Events, event)
		}
	}
	return &joined
}
