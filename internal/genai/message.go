package genai

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/internal/rawjson"
)

var roles = map[string]Role{
	"system": RoleSystem, "developer": RoleSystem,
	"user": RoleUser, "human": RoleUser,
	"assistant": RoleAssistant, "ai": RoleAssistant, "model": RoleAssistant, "agent": RoleAssistant,
	"chatbot": RoleAssistant, "tool-call": RoleAssistant,
	"tool": RoleTool, "function": RoleTool, "tool-response": RoleTool, "ipython": RoleTool,
}

// roleOf returns the role that name stands for, or "". LangChain's class names, such as AIMessageChunk, count too.
func roleOf(name string) Role {
	if role, ok := roles[name]; ok {
		return role
	}
	name = strings.ToLower(strings.TrimPrefix(name, "MessageRole."))
	return roles[strings.TrimSuffix(strings.TrimSuffix(name, "chunk"), "message")]
}

// addMessage adds what one message, or one item of the Responses API, holds. A role that it names replaces the draft's.
func (d *draft) addMessage(v rawjson.Value) {
	if v.Kind() != rawjson.Object {
		content, role := langChainPair(v)
		d.role = cmp.Or(role, d.role)
		d.addContent(content)
		return
	}
	role := roleOf(v.Get("role").Str())
	if parts := v.Get("parts"); parts.Set() {
		d.role, d.finish = cmp.Or(role, d.role), cmp.Or(d.finish, v.Get("finish_reason").Str())
		start := len(d.parts)
		if d.role == RoleTool && v.Get("tool_call_id").Set() && !holdsResults(parts) {
			d.addResult(v, parts) // LiteLLM keeps the chat API's id beside the parts.
			return
		}
		d.addContent(parts)
		d.addSeparateCalls(v, v, start)
		d.checkMembers(v, start)
		return
	}
	if role == "" {
		v, role = langChainMessage(v)
	}
	if name := v.Get("type").Str(); role == "" && name != "" && name != "message" {
		d.role = RoleAssistant // A result's role follows from its part.
		d.addBlock(v)
		return
	}
	d.role, d.finish = cmp.Or(role, d.role), cmp.Or(d.finish, v.Any("finish_reason", "stop_reason").Str())
	d.addChatMessage(v)
}

func (d *draft) addChatMessage(v rawjson.Value) {
	content := v.Get("content")
	if d.role == RoleTool && !holdsResults(content) {
		if content.Kind() == rawjson.Missing {
			d.noteLoss(lossOfAbsent(v))
		}
		d.addResult(v, content)
		return
	}
	start := len(d.parts)
	extra := unwrap(v, "additional_kwargs")
	d.addSeparateReasoning(extra)
	d.addContent(content)
	if refusal := v.Get("refusal").Str(); refusal != "" {
		d.parts = append(d.parts, Part{Type: PartOther, Text: refusal})
	}
	if media := v.Any("audio", "images"); mayHoldText(media) {
		d.parts = append(d.parts, Part{Type: PartOther, Text: media.Raw()})
	}
	d.addSeparateCalls(v, extra, start)
	d.checkMembers(v, start)
	if len(d.parts) == start && content.Kind() == rawjson.Missing && !v.Get("role").Set() {
		d.noteLoss(NotRecorded)
	}
}

func holdsResults(content rawjson.Value) bool {
	first := content.Head()
	return partTypes[first.Get("type").Str()] == PartToolResult || first.Any("toolResult", "toolCallId").Set()
}

// addSeparateReasoning adds reasoning that chat APIs put beside the content.
func (d *draft) addSeparateReasoning(v rawjson.Value) {
	for _, key := range []string{"thinking_blocks", "reasoning_details", "reasoning_content", "reasoning", "thinking"} {
		if reasoning := v.Get(key); reasoning.Kind() == rawjson.Object || reasoning.Head().Set() {
			d.addContent(reasoning)
			return
		} else if text := reasoning.Str(); text != "" {
			d.parts = append(d.parts, Part{Type: PartReasoning, Text: text})
			return
		}
	}
}

// addSeparateCalls adds the calls that are listed beside the content, in place of any that were in it.
// LangChain lists them several times, and the copies that it has not parsed are as the model wrote them.
func (d *draft) addSeparateCalls(v, extra rawjson.Value, start int) {
	calls := slices.Collect(v.Get("additional_kwargs").Get("tool_calls").Elements())
	if len(calls) == 0 {
		calls = slices.Collect(v.Get("tool_call_chunks").Elements())
	}
	if len(calls) == 0 {
		calls = slices.AppendSeq(slices.Collect(v.Any("tool_calls", "toolCalls").Elements()), v.Get("invalid_tool_calls").Elements())
	}
	if call := extra.Get("function_call"); len(calls) == 0 && call.Set() {
		calls = append(calls, call)
	}
	if len(calls) == 0 {
		return
	}
	kept := slices.DeleteFunc(d.parts[start:], func(p Part) bool { return p.Type == PartToolCall })
	d.parts = d.parts[:start+len(kept)]
	for _, call := range calls {
		d.addCall(call)
		d.restoreCall(call, v)
	}
}

// newMessage returns the parts as a Message, with its hash and size.
func (r *Reader) newMessage(role Role, parts []Part) Message {
	m := Message{Role: role, Parts: parts}
	r.hash.Reset()
	_, _ = r.hash.WriteString(string(role))
	for i := range parts {
		p := &parts[i]
		header := [18]byte{byte(p.Type)}
		if p.Failed {
			header[1] = 1
		}
		fields := [...]string{p.Text, p.Name, p.ID, p.Signature}
		for j, field := range fields {
			binary.LittleEndian.PutUint32(header[2+4*j:], uint32(len(field)))
		}
		_, _ = r.hash.Write(header[:])
		for _, field := range fields {
			if field != "" {
				_, _ = r.hash.WriteString(field)
			}
		}
		m.Size += len(p.Text) + len(p.Name)
	}
	m.Hash = r.hash.Sum64()
	return m
}

// anyRedacted reports whether redaction may have changed what a layer would find in the parts.
// A mask within prose or within a tool's result, such as a card number's, does not count.
func (r *Reader) anyRedacted(parts []Part) bool {
	for i := range parts {
		p := &parts[i]
		if r.masks.isPlaceholder(p.Text) || p.Signature != "" && r.masks.foundIn(p.Signature) ||
			p.Type == PartToolCall && (r.masks.foundIn(p.Text) || isHexHash(p.Text) || r.masks.isPlaceholder(p.Name)) {
			return true
		}
	}
	return false
}

// setReply takes d as the reply, unless a copy at least as good was read.
func (r *Reader) setReply(d *draft) {
	rec := &r.record
	r.noteFinish(FinishOf(d.finish))
	if r.anyRedacted(d.parts) || slices.ContainsFunc(d.parts, r.isRedactedJSON) {
		d.noteLoss(Redacted)
	}
	r.unknownInReply = r.unknownInReply || d.hasUnknownPart
	if isBetterCopy(rec.ReplyLoss, d.loss) {
		rec.Reply, rec.ReplyLoss = r.newMessage(RoleAssistant, d.parts), d.loss
		rec.Request.Compacted = rec.Request.Compacted || d.compacted
		rec.Shows.ReplySignatures = slices.ContainsFunc(d.parts, hasSignature)
	}
}

// isRedactedJSON reports whether a mask is in text that may hold structured output or a call.
func (r *Reader) isRedactedJSON(p Part) bool {
	if p.Type != PartText {
		return false
	}
	opening := strings.IndexByte(p.Text, '{') >= 0 || strings.HasPrefix(p.Text, "[") || r.record.Request.WantsJSON
	return opening && r.masks.foundIn(p.Text) || isHexHash(p.Text) && r.record.Request.WantsJSON
}

// lossRanks orders the losses by how much they tell the user, the most specific first.
var lossRanks = map[Loss]int{
	CutBySDK: 1, Redacted: 1, InstrumentationFault: 1, TooLarge: 1, Unreadable: 2, AttributesDropped: 3, NotRecorded: 4,
}

// isBetterCopy chooses between two copies of the same content on one span. It reports whether the copy with
// the loss next should replace the one with the loss current.
func isBetterCopy(current, next Loss) bool {
	return current != "" && (next == "" || lossRanks[next] < lossRanks[current])
}

// readReply reads a reply from the JSON of a message or a list of messages.
func (r *Reader) readReply(text string) {
	if text == "" || r.record.ReplyLoss == "" {
		return
	}
	d, usual := r.usual.readSingle(text)
	if !usual {
		d = r.parseReply(text)
	}
	r.readPrintedItems(&d)
	r.setReply(&d)
}

func (r *Reader) parseReply(text string) draft {
	v, loss := r.parse(text)
	d := draft{loss: loss}
	switch v.Kind() {
	case rawjson.Object:
		d.addChoice(v)
	case rawjson.Array:
		d.addChoices(v)
	case rawjson.String:
		d.addText(v.Str())
	default:
		d.noteLoss(Unreadable)
	}
	return d
}

// addChoices adds the first choice of a list. Some instrumentations list each item of one reply as a message, and
// those are told from further choices in that only the last has a finish reason, or that one is only reasoning.
func (d *draft) addChoices(list rawjson.Value) {
	if !list.Head().Set() {
		d.noteLoss(NotRecorded)
	}
	for v := range list.Elements() {
		var next draft
		if next.addChoice(v); !d.extend(&next) {
			return
		}
	}
}

// extend adds next to the reply in d and returns true, unless next is another choice.
func (d *draft) extend(next *draft) bool {
	switch n := len(d.parts); {
	case n == 0:
		d.parts = next.parts
	case next.continuesReply, d.finish == "" && next.finish != "", d.parts[n-1].Type == PartReasoning && FinishOf(d.finish) != FinishLength:
		d.parts = append(d.parts, next.parts...)
	default:
		return false
	}
	d.finish, d.compacted = cmp.Or(next.finish, d.finish), d.compacted || next.compacted
	d.hasUnknownPart = d.hasUnknownPart || next.hasUnknownPart
	d.noteLoss(next.loss)
	return true
}

func (d *draft) addChoice(v rawjson.Value) {
	if v.Kind() != rawjson.Object && v.Kind() != rawjson.String {
		d.noteLoss(Unreadable)
		return
	}
	d.finish = v.Any("finish_reason", "finishReason").Str()
	if native := unwrap(v, "provider_specific_fields").Get("native_finish_reason").Str(); FinishOf(native) == FinishMalformedCall {
		d.finish = native // OpenRouter and LiteLLM keep the provider's own word here.
	}
	message := unwrap(v, "message")
	if content := v.Get("content"); content.Get("parts").Set() || content.Get("role").Str() == "model" {
		message = content // A Gemini candidate, which has no parts if it is empty.
	}
	d.addMessage(message)
}
