package genai

import (
	"slices"
	"strings"

	"github.com/spanmend/spanmend/internal/span"
)

// A dropping says which keys an SDK gives up when a span is at its limit of attributes.
type dropping struct{ oldest, newest, unordered bool }

// droppings is by telemetry.sdk.language. Java drops the newest keys, but exports the rest in the order of their hashes.
var droppings = map[string]dropping{
	"python": {oldest: true},
	"nodejs": {newest: true}, "webjs": {newest: true}, "go": {newest: true},
	"java": {newest: true, unordered: true},
}

// mayLackKeys reports whether a list in flat keys under prefix may have lost some to the SDK's limit.
// A list's keys are written together, so it has if it reaches the end of the span's keys at which the SDK drops them.
func (r *Reader) mayLackKeys(prefix string) bool {
	drops, known := droppings[r.span.Resource.Get("telemetry.sdk.language").Str]
	if !known {
		drops = dropping{oldest: true, newest: true}
	}
	recorded := r.recordedBySDK()
	return len(recorded) == 0 || drops.unordered || r.keysWereSorted() ||
		drops.oldest && strings.HasPrefix(recorded[0].Key, prefix) || drops.newest && strings.HasPrefix(recorded[len(recorded)-1].Key, prefix)
}

// keysWereSorted reports whether the keys are in alphabetical order, as some stores return them, and so in no order of time.
func (r *Reader) keysWereSorted() bool {
	return slices.IsSortedFunc(r.recordedBySDK(), func(a, b span.Attribute) int { return strings.Compare(a.Key, b.Key) })
}

func (r *Reader) recordedBySDK() span.Attributes {
	return slices.DeleteFunc(slices.Clone(r.span.Attributes), func(a span.Attribute) bool { return addedByCollector(a.Key) })
}

// addedByCollector reports whether a collector wrote the attribute, so that the SDK's limits did not apply to it.
func addedByCollector(key string) bool {
	return strings.HasPrefix(key, "repair.") || strings.HasPrefix(key, "redaction.")
}
