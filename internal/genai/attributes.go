package genai

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/span"
)

// eventDetails is the event or log record that carries content attributes on a span's behalf.
const eventDetails = "gen_ai.client.inference.operation.details"

// attributes finds a span's attributes by key. Most keys asked for are absent, and a filter answers for those.
type attributes struct {
	list span.Attributes
	// filter has, for each key length, a bit for each last letter.
	filter [64]uint32
}

func (a *attributes) load(s *span.Span) {
	a.list = slices.Clip(s.Attributes)
	for i := range s.Events {
		if event := &s.Events[i]; event.Name == eventDetails {
			a.list = append(append(a.list, event.Attributes...), event.Body.Items...)
		}
	}
	for i := range a.list {
		if key := a.list[i].Key; key != "" {
			a.filter[len(key)%64] |= 1 << (key[len(key)-1] % 32)
		}
	}
}

func (a *attributes) release() { *a = attributes{} }

var noValue span.Value

// get returns the value under the first of the keys that the span has, or an empty value. It must not be changed.
func (a *attributes) get(keys ...string) *span.Value {
	for _, key := range keys {
		if a.filter[len(key)%64]&(1<<(key[len(key)-1]%32)) == 0 {
			continue
		}
		for i := range a.list {
			if item := &a.list[i]; item.Key == key && item.Value.Type != span.Empty {
				return &item.Value
			}
		}
	}
	return &noValue
}

func (a *attributes) has(keys ...string) bool { return a.get(keys...).Type != span.Empty }

func (a *attributes) text(keys ...string) string { return a.get(keys...).Text() }

func (a *attributes) isTrue(keys ...string) bool { return strings.EqualFold(a.text(keys...), "true") }

// count returns a counter, which is unknown if it is malformed.
func (a *attributes) count(keys ...string) count.Count {
	if v := a.get(keys...); v.Type != span.Empty {
		if n, ok := v.Integer(); ok {
			return count.Of(n)
		}
	}
	return count.Count{}
}

func (a *attributes) hasPrefix(prefix string) bool {
	return slices.ContainsFunc(a.list, func(item span.Attribute) bool { return strings.HasPrefix(item.Key, prefix) })
}

// indexed gathers the flat keys prefix+"N."+rest by N, in numeric order, each
// under its rest. It also reports whether an N is missing.
func indexed(list span.Attributes, prefix string) (groups []span.Attributes, gap bool) {
	type place struct{ index, at, rest int }
	var places []place
	for at := range list {
		tail, ok := strings.CutPrefix(list[at].Key, prefix)
		if !ok {
			continue
		}
		digits, rest, _ := strings.Cut(tail, ".")
		if index, err := strconv.Atoi(digits); err == nil {
			places = append(places, place{index, at, len(list[at].Key) - len(rest)})
		}
	}
	slices.SortFunc(places, func(a, b place) int { return cmp.Or(cmp.Compare(a.index, b.index), a.at-b.at) })
	items := make(span.Attributes, len(places))
	start := 0
	for i, p := range places {
		items[i] = span.Attribute{Key: list[p.at].Key[p.rest:], Value: list[p.at].Value}
		if i+1 == len(places) || places[i+1].index != p.index {
			gap = gap || p.index != len(groups)
			groups = append(groups, items[start:i+1])
			start = i + 1
		}
	}
	return groups, gap
}

// flat returns the span's list of flat keys under prefix, and why it may not be whole.
func (r *Reader) flat(prefix string) ([]span.Attributes, Loss) {
	groups, gap := indexed(r.attributes.list, prefix)
	switch {
	case len(groups) == 0:
		return nil, r.absent()
	case r.span.DroppedAttributes == 0:
		return groups, ""
	}
	// An SDK at its limit drops either the newest keys or the oldest, so a list that reaches either end may go on.
	recorded := slices.DeleteFunc(slices.Clone(r.span.Attributes), addedLater)
	if gap || len(recorded) == 0 || strings.HasPrefix(recorded[0].Key, prefix) || strings.HasPrefix(recorded[len(recorded)-1].Key, prefix) {
		return groups, AttributesDropped
	}
	return groups, ""
}

// addedLater reports whether a collector wrote the attribute, so that the SDK's limits did not apply to it.
func addedLater(a span.Attribute) bool {
	return strings.HasPrefix(a.Key, "repair.") || strings.HasPrefix(a.Key, "redaction.")
}
