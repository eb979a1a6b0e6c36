package genai

import (
	"slices"
	"strings"

	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/span"
)

// eventDetails is the event or log record that carries content attributes on a span's behalf.
const eventDetails = "gen_ai.client.inference.operation.details"

// attributes looks up a span's attributes by key, those on its eventDetails events included.
type attributes struct {
	list span.Attributes
	// Most keys that are asked for are absent, and filter answers for those without a search.
	filter keyFilter
}

// A keyFilter is a small Bloom filter over keys: for each length, a bit for each last letter.
type keyFilter [64]uint32

func (f *keyFilter) add(key string) {
	if key != "" {
		f[len(key)%64] |= 1 << (key[len(key)-1] % 32)
	}
}

func (f *keyFilter) mayHave(key string) bool {
	return key != "" && f[len(key)%64]&(1<<(key[len(key)-1]%32)) != 0
}

func (a *attributes) load(s *span.Span) {
	a.list = slices.Clip(s.Attributes)
	for i := range s.Events {
		if event := &s.Events[i]; event.Name == eventDetails {
			a.list = append(append(a.list, event.Attributes...), event.Body.Items...)
		}
	}
	for i := range a.list {
		a.filter.add(a.list[i].Key)
	}
}

// noValue is what get returns for an absent key. Callers compare with its address.
var noValue span.Value

// get returns the value under the first of the keys that the span has, or an empty value. It must not be changed.
func (a *attributes) get(keys ...string) *span.Value {
	for _, key := range keys {
		if !a.filter.mayHave(key) {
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

// firstSet returns v, or other if v is empty.
func firstSet(v, other *span.Value) *span.Value {
	if v.Type == span.Empty {
		return other
	}
	return v
}

func (a *attributes) has(keys ...string) bool { return a.get(keys...).Type != span.Empty }

func (a *attributes) text(keys ...string) string {
	v := a.get(keys...)
	if v.Type <= span.String {
		return v.Str // Text would copy the value first.
	}
	return v.Text()
}

func (a *attributes) isTrue(keys ...string) bool { return strings.EqualFold(a.text(keys...), "true") }

// count returns a token count, which is unknown if it is absent or malformed.
func (a *attributes) count(keys ...string) count.Count {
	if v := a.get(keys...); v.Type != span.Empty {
		if n, ok := v.Integer(); ok {
			return tokenCount(n)
		}
	}
	return count.Count{}
}

func (a *attributes) hasPrefix(prefix string) bool {
	return slices.ContainsFunc(a.list, func(item span.Attribute) bool { return strings.HasPrefix(item.Key, prefix) })
}
