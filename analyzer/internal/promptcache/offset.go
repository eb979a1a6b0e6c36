package promptcache

import (
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
)

// Offset returns the byte, counted from 0, at which two requests first differ
// within the item that Predecessors names: a tool's definition as recorded, the system
// prompt, or a message's parts laid end to end. An item that only one of them has
// differs at 0. It is unknown if current extends previous, or if content is missing.
func Offset(previous, current *genai.Request) count.Count {
	p, c := definitions(previous), definitions(current)
	for i := range max(len(p), len(c)) {
		switch {
		case i >= len(p) || i >= len(c):
			return count.Of(0)
		case p[i].Definition.Hash != c[i].Definition.Hash:
			return count.Of(sharedBytes(p[i].Definition.Value, c[i].Definition.Value))
		}
	}
	if previous.System.Value != current.System.Value {
		return count.Of(sharedBytes(previous.System.Value, current.System.Value))
	}
	if previous.MessagesLoss != "" || current.MessagesLoss != "" {
		return count.Count{}
	}
	for i, message := range previous.Messages {
		switch {
		case i >= len(current.Messages):
			return count.Of(0)
		case message.Hash != current.Messages[i].Hash:
			return count.Of(messageOffset(message, current.Messages[i]))
		}
	}
	return count.Count{}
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
		offset += sharedBytes(p.Parts[i].Text, b.Text)
		if p.Parts[i].Text != b.Text {
			break
		}
	}
	return offset
}

func sharedBytes(a, b string) int64 {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return int64(n)
}
