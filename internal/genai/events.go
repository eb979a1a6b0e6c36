package genai

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/internal/span"
)

// eventRoles gives the role of the message in each of the older conventions' events.
var eventRoles = map[string]Role{
	"gen_ai.system.message": RoleSystem, "gen_ai.user.message": RoleUser,
	"gen_ai.assistant.message": RoleAssistant, "gen_ai.tool.message": RoleTool,
}

const eventChoice = "gen_ai.choice"

// EventContentKey is the attribute in which a span event has what a log record has as its body.
const EventContentKey = "gen_ai.event.content"

// HoldsContent reports whether a log record may have content that a dialect reads once the record is among its span's events.
func HoldsContent(record *span.Event) bool {
	return strings.HasPrefix(record.Name, "gen_ai.") && record.Name != EventEvaluation || len(adotSide(record.Body, "input"))+len(adotSide(record.Body, "output")) > 0
}

// readEvents reads content that was recorded as one span event or log record for each message.
func (r *Reader) readEvents() {
	var h history
	replyRead := false
	for i := range r.span.Events {
		switch event := &r.span.Events[i]; {
		case eventRoles[event.Name] != "":
			d := r.eventMessage(event, eventRoles[event.Name])
			h.add(r, new(r.finishMessage(&d)))
		case event.Name == eventChoice && !replyRead:
			if index, _ := eventField(event, "index").Integer(); index == 0 {
				replyRead = true
				r.setReply(new(r.eventMessage(event, RoleAssistant)))
			}
		case event.Name == "gen_ai.content.prompt":
			r.readHistory(event.Attributes.Get("gen_ai.prompt").Text())
		case event.Name == "gen_ai.content.completion":
			r.readReply(event.Attributes.Get("gen_ai.completion").Text())
		}
	}
	if len(h.messages) == 0 && !replyRead {
		return
	}
	// Most SDKs drop the oldest events, which are the history, and Java's drops the newest, which is the reply.
	if r.span.DroppedEvents > 0 {
		h.noteLoss(AttributesDropped)
		r.setReply(&draft{loss: AttributesDropped})
	}
	r.setHistory(&h)
}

// readStreamedItems reads a reply that was logged in several records, one for each item as it arrived.
func (r *Reader) readStreamedItems() {
	var texts []string
	for i := range r.span.Events {
		if event := &r.span.Events[i]; event.Name == eventDetails {
			if text := event.Attributes.Get("gen_ai.output.messages").Text(); text != "" {
				texts = append(texts, text)
			}
		}
	}
	if texts = slices.Compact(texts); len(texts) < 2 {
		return
	}
	var reply draft
	for _, text := range texts {
		v, loss := r.parse(text)
		item := draft{loss: loss}
		item.addChoices(v)
		item.continuesReply = true
		reply.extend(&item)
	}
	r.setReply(&reply)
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
	if body := cmp.Or(event.Body.Text(), event.Attributes.Get(EventContentKey).Text()); body != "" {
		v, loss := r.parse(body)
		if d.noteLoss(loss); loss == "" {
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
		d.noteLoss(loss)
		d.addMessage(v)
	case content.Type != span.Empty:
		r.addFlatContent(&d, content.Text(), event.Attributes.Get("id").Text())
	case calls == "":
		d.noteLoss(NotRecorded)
	}
	if calls != "" {
		v, loss := r.parse(calls)
		d.noteLoss(loss)
		d.addContent(v)
	}
	return d
}
