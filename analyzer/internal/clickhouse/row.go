package clickhouse

import (
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/spanmend/spanmend/internal/span"
)

// A row is one span, as both queries return it.
type row struct {
	trace, id, parent string
	start             int64
	duration          uint64
	// stored is how many times the table has it.
	stored uint64

	name, traceState        string
	failed                  bool
	statusMessage           string
	scopeName, scopeVersion string
	resource, attributes    map[string]string
	eventTimes              []int64
	eventNames              []string
	eventAttributes         []map[string]string
}

func (r *row) fields() []any {
	return []any{
		&r.trace, &r.id, &r.parent, &r.start, &r.duration, &r.stored,
		&r.name, &r.traceState, &r.failed, &r.statusMessage, &r.scopeName, &r.scopeVersion,
		&r.resource, &r.attributes, &r.eventTimes, &r.eventNames, &r.eventAttributes,
	}
}

func (r *row) span() (*span.Span, error) {
	s := &span.Span{
		Name: r.name, Start: r.start, End: r.start + int64(r.duration), TraceState: r.traceState, Failed: r.failed, StatusMessage: r.statusMessage,
		ScopeName: r.scopeName, ScopeVersion: r.scopeVersion, Resource: attributesOf(r.resource), Attributes: attributesOf(r.attributes),
	}
	for i, name := range r.eventNames {
		s.Events = append(s.Events, span.Event{Name: name, Time: r.eventTimes[i], Attributes: attributesOf(r.eventAttributes[i])})
	}
	if !decodeID(s.Trace[:], r.trace) || !decodeID(s.Span[:], r.id) || !decodeID(s.Parent[:], r.parent) {
		return nil, fmt.Errorf("span %q of trace %q has an id that is not hex of the right length", r.id, r.trace)
	}
	return s, nil
}

// decodeID reads an id as the exporter writes it, which is "" for none.
func decodeID(into []byte, text string) bool {
	id, err := hex.DecodeString(text)
	return err == nil && (text == "" || len(id) == len(into)) && copy(into, id) == len(id)
}

func attributesOf(stored map[string]string) span.Attributes {
	attributes := make(span.Attributes, 0, len(stored))
	for _, key := range slices.Sorted(maps.Keys(stored)) {
		attributes = append(attributes, span.Attribute{Key: key, Value: span.StringValue(stored[key])})
	}
	return attributes
}

// A fingerprint is the size and a hash of the spans that were received, whatever their order.
type fingerprint struct {
	bytes int64
	hash  uint64
}

func (f *fingerprint) add(s *span.Span) {
	digest := xxhash.New()
	write := func(texts ...string) {
		for _, text := range texts {
			n, _ := digest.WriteString(text) // Writing to a hash cannot fail.
			f.bytes += int64(n)
		}
	}
	write(string(s.Trace[:]), string(s.Span[:]), string(s.Parent[:]), s.Name, s.StatusMessage)
	lists := []span.Attributes{s.Resource, s.Attributes}
	for _, event := range s.Events {
		lists = append(lists, event.Attributes)
	}
	for _, attributes := range lists {
		for _, a := range attributes {
			write(a.Key, a.Value.Str)
		}
	}
	f.hash += digest.Sum64() ^ uint64(s.End)
}
