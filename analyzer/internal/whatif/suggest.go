package whatif

import (
	"slices"
	"strconv"

	"github.com/spanmend/spanmend/analyzer/internal/ledger"
	"github.com/spanmend/spanmend/analyzer/internal/sources"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/count"
)

const (
	// suggestedCap is the size in tokens to which results are cut unasked.
	suggestedCap = 10_000
	// leastConversations is how many must do without a tool before dropping it is suggested.
	leastConversations = 10
)

// A cause counts the calls in which one part of the prompt differs from the call before's.
type cause struct {
	calls int64
	// example is the first such call or, if any is known to the byte, the first of those. item and offset say where it differs.
	example ledger.Example
	item    string
	offset  count.Count
}

// suggest returns the asked changes, and after them those that the input suggests. A cache is always among them, before any stable prefix.
func suggest(set *tables.Set, asked []Change, found *sources.Report) ([]Change, map[tables.Change]cause) {
	changes, causes := slices.Clone(asked), causesIn(set)
	add := func(text string, applies bool) {
		if change, err := Parse(text); err == nil && applies && !slices.ContainsFunc(asked, func(c Change) bool { return c.settings == change.settings }) {
			changes = append(changes, change)
		}
	}
	add(nameCache, true)
	for _, part := range promptParts {
		add(nameStable+"="+string(part), causes[part].calls > 0)
	}
	add(nameDrop+"="+strconv.Itoa(leastConversations), len(found.Unused) > 0)
	add(nameCap+"="+strconv.Itoa(suggestedCap), len(found.Largest) > 0 && found.Largest[0].Tokens > suggestedCap)
	return changes, causes
}

func causesIn(set *tables.Set) map[tables.Change]cause {
	causes := map[tables.Change]cause{}
	for c := range set.Scan(tables.Selection{
		tables.Conversations: {tables.ConversationIDColumn},
		tables.Calls:         append([]tables.AnyColumn{tables.TraceColumn, tables.SpanColumn, tables.TurnColumn, tables.InputColumn}, tables.PrefixColumns...),
	}) {
		for i := range c.Calls {
			call := &c.Calls[i]
			part := call.Prefix.Change
			if !slices.Contains(promptParts[:], part) || part == tables.MessagesChanged && !editsInPlace(call, &c.Calls[call.Prefix.Previous.Value()]) {
				continue
			}
			found := causes[part]
			if found.calls++; found.calls == 1 || !found.offset.Known() && call.Prefix.Offset.Known() {
				found.example, found.item, found.offset = ledger.ExampleOf(c, &call.Place), call.Prefix.Item, call.Prefix.Offset
			}
			causes[part] = found
		}
	}
	return causes
}
