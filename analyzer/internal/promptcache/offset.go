package promptcache

import (
	"strings"

	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
)

// A Difference is the item in which two requests first differ, as each has it: a tool's
// definition as recorded, the system prompt, or a message's parts laid end to end.
type Difference struct {
	Before, After string
	// Offset is the first byte that differs, counted from 0. An item that only one request has differs at 0.
	// It is unknown if the later request extends the earlier, or if content is missing.
	Offset count.Count
}

// FirstDifference compares two requests in the item that Predecessors names.
func FirstDifference(previous, current *genai.Request) Difference {
	between := func(before, after string) Difference {
		return Difference{before, after, count.Of(SharedBytes(before, after))}
	}
	p, c := definitions(previous), definitions(current)
	for i := range max(len(p), len(c)) {
		if before, after := itemAt(p, i).Definition, itemAt(c, i).Definition; before.Hash != after.Hash {
			return between(before.Value, after.Value)
		}
	}
	if previous.System.Value != current.System.Value {
		return between(previous.System.Value, current.System.Value)
	}
	if previous.MessagesLoss != "" || current.MessagesLoss != "" {
		return Difference{}
	}
	for i, before := range previous.Messages {
		switch after := itemAt(current.Messages, i); {
		case after == nil:
			return between(textOf(before), "")
		case before.Hash != after.Hash:
			return Difference{textOf(before), textOf(after), count.Of(messageOffset(before, after))}
		}
	}
	return Difference{}
}

// itemAt returns the zero value past the end of the list.
func itemAt[T any](list []T, i int) (item T) {
	if i < len(list) {
		item = list[i]
	}
	return item
}

func textOf(message *genai.Message) string {
	var text strings.Builder
	for i := range message.Parts {
		text.WriteString(message.Parts[i].Text)
	}
	return text.String()
}

func definitions(request *genai.Request) []genai.Tool {
	if request.Tools == nil {
		return nil
	}
	return request.Tools.Tools
}

// messageOffset counts only the parts' text. A part whose type, name or id changed differs at its start.
func messageOffset(p, c *genai.Message) (offset int64) {
	if p.Role != c.Role {
		return 0
	}
	for i := range min(len(p.Parts), len(c.Parts)) {
		a, b := p.Parts[i], c.Parts[i]
		if a.Text = b.Text; a != b {
			break
		}
		offset += SharedBytes(p.Parts[i].Text, b.Text)
		if p.Parts[i].Text != b.Text {
			break
		}
	}
	return offset
}

// SharedBytes returns the length of the longest beginning that two texts share.
func SharedBytes(a, b string) int64 {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return int64(n)
}
