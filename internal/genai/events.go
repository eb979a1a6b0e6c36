package genai

import (
	"cmp"
	"strings"

	"github.com/spanmend/spanmend/internal/rawjson"
	"github.com/spanmend/spanmend/internal/span"
)

// eventRoles gives the role of the message in each of the older conventions' events.
var eventRoles = map[string]Role{
	"gen_ai.system.message": RoleSystem, "gen_ai.user.message": RoleUser,
	"gen_ai.assistant.message": RoleAssistant, "gen_ai.tool.message": RoleTool,
}

const eventChoice = "gen_ai.choice"

// readEvents reads content that was recorded as one span event or log record for each message.
func (r *Reader) readEvents() {
	if len(r.span.Events) == 0 {
		return
	}
	var h history
	chosen := false
	for i := range r.span.Events {
		switch event := &r.span.Events[i]; {
		case eventRoles[event.Name] != "":
			d := r.eventMessage(event, eventRoles[event.Name])
			h.add(r, new(r.finishMessage(&d)))
		case event.Name == eventChoice && !chosen:
			if index, _ := eventField(event, "index").Integer(); index == 0 {
				chosen = true
				r.setReply(new(r.eventMessage(event, RoleAssistant)))
			}
		case event.Name == "gen_ai.content.prompt":
			r.readHistory(event.Attributes.Get("gen_ai.prompt").Text())
		case event.Name == "gen_ai.content.completion":
			r.readReply(event.Attributes.Get("gen_ai.completion").Text())
		}
	}
	if len(h.messages) > 0 {
		if r.span.DroppedEvents > 0 {
			h.lose(AttributesDropped)
		}
		r.setHistory(&h)
	}
}

func eventField(event *span.Event, key string) span.Value {
	if event.Body.Type == span.Map {
		return event.Body.Items.Get(key)
	}
	return event.Attributes.Get(key)
}

// eventMessage reads the message in an event's body or, where it has none, in its attributes.
func (r *Reader) eventMessage(event *span.Event, role Role) draft {
	d := draft{role: role}
	if body := cmp.Or(event.Body.Text(), event.Attributes.Get("gen_ai.event.content").Text()); body != "" {
		v, loss := r.parse(body)
		if d.lose(loss); loss == "" {
			d.addChoice(v)
		}
		return d
	}
	d.finish = event.Attributes.Get("finish_reason").Str
	content := event.Attributes.Get("content")
	if content.Type == span.Empty {
		content = event.Attributes.Get("message")
	}
	calls := event.Attributes.Get("tool_calls").Text()
	switch {
	case content.Type == span.Map && event.Name == eventChoice:
		v, loss := r.parse(content.Text())
		d.lose(loss)
		d.addMessage(v)
	case content.Type != span.Empty:
		r.addFlatContent(&d, content.Text(), event.Attributes.Get("id").Text())
	case calls == "":
		d.lose(NotRecorded)
	}
	if calls != "" {
		v, loss := r.parse(calls)
		d.lose(loss)
		d.addContent(v)
	}
	return d
}

// blockOpenings are how the JSON of a provider's content blocks begins, without its white space.
var blockOpenings = []string{
	`[{"type":"`, `[{"text":`, `[{"toolUse":`, `[{"toolResult":`, `[{"reasoningContent":`, `[{"id":"toolu_`,
	`[{"citations":`, `[{"signature":`, `[{"thinking":`, `[{"tool_use_id":`, `[{"cache_control":`,
}

func startsBlocks(text string) bool {
	if !strings.HasPrefix(text, "[{") {
		return false
	}
	head := strings.ReplaceAll(text[:min(len(text), 32)], " ", "")
	for _, opening := range blockOpenings {
		if strings.HasPrefix(head, opening) {
			return true
		}
	}
	return false
}

// parseBlocks returns no parts if v is a list of something else, such as a model's own JSON.
func parseBlocks(_ *Reader, v rawjson.Value) draft {
	var d draft
	d.addContent(v)
	known := len(d.parts) == 0
	for _, part := range d.parts {
		known = known || part.Type != PartOther
	}
	if !known || d.loss != "" {
		return draft{loss: Unreadable}
	}
	return d
}

// addFlatContent adds a message's content from one string, which is plain text or the JSON of content blocks.
// callID is for a tool's message.
func (r *Reader) addFlatContent(d *draft, text, callID string) {
	if startsBlocks(text) {
		blocks, err := r.blocks.whole(r, text, parseBlocks)
		switch {
		case err != nil && (d.role != RoleTool && r.lossOf(text, err) != Unreadable):
			d.lose(r.lossOf(text, err))
			return
		case err == nil && blocks.loss == "" && (d.role != RoleTool || has(blocks.parts, PartToolResult)):
			d.parts, d.compacted = append(d.parts, blocks.parts...), d.compacted || blocks.compacted
			return
		}
	}
	r.addPlainContent(d, text, callID)
}

func (r *Reader) addPlainContent(d *draft, text, callID string) {
	d.lose(r.plainLoss(text))
	if d.role != RoleTool && callID == "" || d.role == RoleAssistant {
		d.addText(text)
		return
	}
	result := Part{Type: PartToolResult, ID: callID, Text: text}
	if startsBlocks(text) {
		if v, err := r.json.Parse(text); err == nil {
			result.Text, result.Failed = resultText(v)
		}
	}
	d.parts = append(d.parts, result)
}
