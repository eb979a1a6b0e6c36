package transcript

import (
	"github.com/spanmend/spanmend/analyzer/internal/promptcache"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
)

// How many bytes are shown on each side of a change, and of the change itself.
const (
	bytesAround  = 40
	bytesChanged = 200
)

// A Change is where a call's prompt first differs from that of the previous call in its thread.
type Change struct {
	// In is "tools", "system" or "messages". Item names the tool or the message, and Offset is the byte in it.
	In     tables.Change `json:"in"`
	Item   string        `json:"item,omitempty"`
	Offset count.Count   `json:"offset"`
	Before Quote         `json:"before"`
	After  Quote         `json:"after"`

	// small is true if most of the text is as it was.
	small bool
}

// explainsSystem reports whether the change shows enough of a new system prompt. The Change may be nil.
func (c *Change) explainsSystem() bool { return c != nil && c.In == tables.SystemChanged && c.small }

// change returns the change in a call's tools or system prompt, or one in its messages that made it miss the cache. It may be nil.
func (b *builder) change(s *Step, request *genai.Request) (*Change, error) {
	prefix, miss := s.rows.Call.Prefix, s.rows.Miss
	changed := prefix.Change == tables.ToolsChanged || prefix.Change == tables.SystemChanged || miss != nil && miss.Cause.PrefixChanged()
	if !changed || !prefix.Previous.Known() || s.rows.Call.FromLog() {
		return nil, nil
	}
	previous, err := b.record(&b.rows.Calls[prefix.Previous.Value()].Place)
	difference := promptcache.FirstDifference(&previous.Request, request)
	if err != nil || !difference.Offset.Known() {
		return nil, err
	}
	// Signatures are hidden first, so that no cut leaves a piece of one.
	before, after := b.hide(difference.Before), b.hide(difference.After)
	start, end := int(promptcache.SharedBytes(before, after)), 0
	for end < min(len(before), len(after))-start && before[len(before)-1-end] == after[len(after)-1-end] {
		end++
	}
	change := &Change{In: prefix.Change, Item: prefix.Item, Offset: difference.Offset, small: 2*(start+end) > len(after)}
	if before != after {
		change.Before, change.After = b.around(before, start, len(before)-end), b.around(after, start, len(after)-end)
	}
	return change, nil
}

// around returns the text on both sides of a byte, marked from there up to another.
func (b *builder) around(text string, from, to int) Quote {
	start, end := runeStart(text, from-bytesAround), runeStart(text, min(to+bytesAround, from+bytesChanged))
	from, to = runeStart(text, from), min(runeStart(text, to), end)
	before, after := text[start:from], text[to:end]
	if start > 0 {
		before = "…" + before
	}
	if end < len(text) {
		after += "…"
	}
	head, marked := b.label(before).Text, b.label(text[from:to]).Text
	q := Quote{Text: head + marked + b.label(after).Text}
	q.mark(len(head), len(head)+len(marked))
	return q
}
