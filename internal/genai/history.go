package genai

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/spanmend/spanmend/internal/rawjson"
	"github.com/spanmend/spanmend/internal/span"
)

// limitMessages is the most messages that a JSON history may have.
const limitMessages = 100_000

// A parsedMessage is one recorded message of a history, split in two: some providers put tool results
// in one message with what the user said next.
type parsedMessage struct {
	// toolResults has the parts that are tool results, and rest the others. Either may be nil.
	toolResults, rest *Message
	loss              Loss
	continuesReply    bool
	partSummary
}

// A partSummary says which kinds of part some messages have.
type partSummary struct {
	calls, results          int
	hasSignature, compacted bool
	foundTools              []*ToolSet
}

func (s *partSummary) include(other *partSummary) {
	s.calls, s.results = s.calls+other.calls, s.results+other.results
	s.hasSignature = s.hasSignature || other.hasSignature
	s.compacted = s.compacted || other.compacted
	s.foundTools = append(s.foundTools, other.foundTools...)
}

func parseMessage(r *Reader, v rawjson.Value) parsedMessage {
	d := draft{role: RoleUser}
	if d.addMessage(v); v.Kind() < rawjson.String {
		d.noteLoss(Unreadable)
	}
	p := r.finishMessage(&d)
	p.foundTools = foundTools(r, v)
	return p
}

// finishMessage checks a draft for redaction, splits off its tool results and hashes it.
func (r *Reader) finishMessage(d *draft) parsedMessage {
	if r.anyRedacted(d.parts) {
		d.noteLoss(Redacted)
	}
	p := parsedMessage{loss: d.loss, continuesReply: d.continuesReply, partSummary: partSummary{compacted: d.compacted}}
	for _, part := range d.parts {
		p.hasSignature = p.hasSignature || hasSignature(part)
		switch part.Type {
		case PartToolCall:
			p.calls++
		case PartToolResult:
			p.results++
		}
	}
	answers, rest := []Part(nil), d.parts
	if p.results == len(d.parts) {
		answers, rest = d.parts, nil
	} else if p.results > 0 {
		answers = slices.DeleteFunc(slices.Clone(d.parts), func(part Part) bool { return part.Type != PartToolResult })
		rest = slices.DeleteFunc(slices.Clone(d.parts), func(part Part) bool { return part.Type == PartToolResult })
	}
	if len(answers) > 0 {
		p.toolResults = new(r.newMessage(RoleTool, answers))
	}
	if len(rest) > 0 || p.toolResults == nil {
		p.rest = new(r.newMessage(d.role, rest))
	}
	return p
}

// A history is the messages of a request as they are read.
type history struct {
	messages []*Message
	// replyPieces counts the assistant messages at the end that are pieces of one reply, which joinReply will make one.
	replyPieces int
	loss        Loss
	partSummary
	// last is the cache entry of the last message that came from JSON. It predicts the next.
	last *cacheEntry[parsedMessage]
}

// noteLoss keeps the first Loss.
func (h *history) noteLoss(loss Loss) { h.loss = cmp.Or(h.loss, loss) }

func (h *history) add(r *Reader, p *parsedMessage) {
	h.noteLoss(p.loss)
	h.include(&p.partSummary)
	if p.toolResults != nil {
		h.joinReply(r)
		h.messages = append(h.messages, p.toolResults)
	}
	if p.rest == nil {
		return
	}
	if p.rest.Role != RoleAssistant || h.replyPieces > 0 && !p.continuesReply && !replyGoesOn(h.messages[len(h.messages)-1]) {
		h.joinReply(r)
	}
	if p.rest.Role == RoleAssistant {
		h.replyPieces++
	}
	h.messages = append(h.messages, p.rest)
}

// replyGoesOn reports whether another assistant message right after m must belong to the same reply.
func replyGoesOn(m *Message) bool {
	return len(m.Parts) > 0 && (m.Parts[len(m.Parts)-1].Type == PartReasoning || m.Parts[len(m.Parts)-1].Type == PartToolCall)
}

// joinReply makes one message of a reply that the Responses API lists as several items.
func (h *history) joinReply(r *Reader) {
	if h.replyPieces > 1 {
		first := len(h.messages) - h.replyPieces
		var parts []Part
		for _, m := range h.messages[first:] {
			parts = append(parts, m.Parts...)
		}
		h.messages = append(h.messages[:first], new(r.newMessage(RoleAssistant, parts)))
	}
	h.replyPieces = 0
}

// addList adds the JSON list of messages at the start of text, and returns what follows it.
// Only messages that are not in the Reader's cache are parsed.
func (h *history) addList(r *Reader, text string) (rest string, err error) {
	h.messages = slices.Grow(h.messages, min(len(text)/256+2, 128))
	return eachChild(text, "[]", func(text string) (string, error) { return h.addNext(r, text, false) })
}

// addNext adds the JSON message at the start of text, and returns what follows it. With skipCache,
// a message that is quick to read is neither looked for in the cache nor put there.
func (h *history) addNext(r *Reader, text string, skipCache bool) (rest string, err error) {
	if len(h.messages) >= limitMessages {
		return "", rawjson.ErrLimit
	}
	if skipCache {
		if d, rest, ok := r.usual.read(text); ok {
			h.last = nil
			h.add(r, new(r.finishMessage(&d)))
			return rest, nil
		}
	}
	if h.last, rest, err = r.messages.parsePrefix(r, text, h.last, parseMessage); err == nil {
		h.add(r, &h.last.value)
	}
	return rest, err
}

// readHistory reads a request's messages from a JSON list.
func (r *Reader) readHistory(text string) {
	if text == "" || r.record.Request.MessagesLoss == "" {
		return
	}
	if open, closed := strings.CutSuffix(text, "]"); closed && r.readOpenList(open) {
		return
	}
	var h history
	rest, err := h.addList(r, text)
	if err == nil && rest != "" {
		err = rawjson.ErrSyntax
	}
	h.loss = cmp.Or(r.lossOfJSON(text, err), h.loss)
	r.setHistory(&h)
}

// readHistoryValue is readHistory for an attribute's value.
func (r *Reader) readHistoryValue(v *span.Value) {
	if v.Type != span.OpenList || r.record.Request.MessagesLoss == "" || !r.readOpenList(v.Str) {
		r.readHistory(v.Text())
	}
}

// setHistory takes h as the request's messages, unless a copy at least as good was read. Its leading system
// messages become the system prompt, so any separate system prompt must be read first.
func (r *Reader) setHistory(h *history) {
	request := &r.record.Request
	if len(h.messages) == 0 && request.System.Value == "" { // With a system prompt, the model may speak first.
		h.noteLoss(r.lossIfAbsent())
	}
	if !isBetterCopy(request.MessagesLoss, h.loss) {
		return
	}
	h.joinReply(r)
	leading := 0
	for request.Log == nil && leading < len(h.messages) && h.messages[leading].Role == RoleSystem {
		leading++
	}
	request.Messages, request.MessagesLoss = slices.Clip(h.messages[leading:]), h.loss
	request.Compacted, request.FoundTools = request.Compacted || h.compacted, h.foundTools
	if h.loss != "" {
		request.Messages = nil
	}
	// An instrumentation that recorded one signature would have recorded the others.
	r.record.Shows.HistorySignatures = h.hasSignature

	var parts []Part
	for _, m := range h.messages[:leading] {
		parts = append(parts, m.Parts...)
	}
	inline := joinText(parts)
	switch {
	case request.SystemLoss == "" && h.loss == "" && inline != "" && inline != request.System.Value:
		request.System = textOf(strings.TrimPrefix(request.System.Value+"\n"+inline, "\n"))
	case h.loss == "" && leading == 0 && request.SystemLoss != NotRecorded:
		// A separate system prompt was read, or may have been lost.
	default:
		r.setSystem(systemPrompt{textOf(inline), h.loss})
	}
}

func joinText(parts []Part) string {
	texts := make([]string, len(parts))
	for i := range parts {
		texts[i] = parts[i].Text
	}
	return strings.Join(texts, "\n")
}

// textOf gives the empty text the hash 0, as the zero Text has.
func textOf(value string) Text {
	if value == "" {
		return Text{}
	}
	return Text{value, xxhash.Sum64String(value)}
}

// A systemPrompt is one of the copies of the system prompt that a span may hold.
type systemPrompt struct {
	text Text
	loss Loss
}

func parseSystem(r *Reader, v rawjson.Value) systemPrompt {
	var d draft
	if v.Get("parts").Set() || v.Head().Get("role").Set() {
		for message := range v.Elements() {
			d.addMessage(message)
		}
		d.addContent(v.Get("parts"))
	} else {
		d.addContent(v)
	}
	if r.anyRedacted(d.parts) {
		d.noteLoss(Redacted)
	}
	return systemPrompt{textOf(joinText(d.parts)), d.loss}
}

// readSystem reads a system prompt that is either a JSON list of blocks or plain text.
func (r *Reader) readSystem(text string) {
	switch {
	case text == "":
	case startsList(text) || text == "[]":
		prompt, err := r.systems.parseAll(r, text, parseSystem)
		prompt.loss = cmp.Or(r.lossOfJSON(text, err), prompt.loss)
		r.setSystem(prompt)
	default:
		r.setSystem(systemPrompt{textOf(text), r.lossOfText(text)})
	}
}

// startsList reports whether text begins as a JSON list of objects or strings does.
func startsList(text string) bool {
	rest, err := expect(text, '[')
	return err == nil && rest != "" && (rest[0] == '{' || rest[0] == '"')
}

func (r *Reader) setSystem(prompt systemPrompt) {
	if request := &r.record.Request; isBetterCopy(request.SystemLoss, prompt.loss) {
		request.System, request.SystemLoss = prompt.text, prompt.loss
		if prompt.loss != "" {
			request.System = Text{}
		}
	}
}
