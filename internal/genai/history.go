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

// parsed is one recorded message of a history.
type parsed struct {
	// answers holds the tool results, which providers put in one message with what the user said next.
	answers, rest *Message
	loss          Loss
	item          bool
	tally
}

// A tally says what is among some messages.
type tally struct {
	calls, results              int
	signed, reasoned, compacted bool
}

func (t *tally) include(other *tally) {
	t.calls, t.results = t.calls+other.calls, t.results+other.results
	t.signed, t.reasoned, t.compacted = t.signed || other.signed, t.reasoned || other.reasoned, t.compacted || other.compacted
}

func parseMessage(r *Reader, v rawjson.Value) parsed {
	d := draft{role: RoleUser}
	if d.addMessage(v); v.Kind() < rawjson.String {
		d.lose(Unreadable)
	}
	return r.finishMessage(&d)
}

func (r *Reader) finishMessage(d *draft) parsed {
	if r.masked(d.parts) {
		d.lose(Redacted)
	}
	p := parsed{loss: d.loss, item: d.item, tally: tally{compacted: d.compacted}}
	for _, part := range d.parts {
		p.signed, p.reasoned = p.signed || signed(part), p.reasoned || part.Type == PartReasoning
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
		p.answers = new(r.message(RoleTool, answers))
	}
	if len(rest) > 0 || p.answers == nil {
		p.rest = new(r.message(d.role, rest))
	}
	return p
}

// A history is the messages of a request as they are read.
type history struct {
	messages []*Message
	// joined counts the messages at the end that are pieces of one reply.
	joined int
	loss   Loss
	tally
	// last is the entry of the last message that came from JSON.
	last *entry[parsed]
}

func (h *history) lose(loss Loss) { h.loss = cmp.Or(h.loss, loss) }

func (h *history) add(r *Reader, p *parsed) {
	h.lose(p.loss)
	h.include(&p.tally)
	if p.answers != nil {
		h.join(r)
		h.messages = append(h.messages, p.answers)
	}
	if p.rest == nil {
		return
	}
	if p.rest.Role != RoleAssistant || h.joined > 0 && !p.item && !unfinished(h.messages[len(h.messages)-1]) {
		h.join(r)
	}
	if p.rest.Role == RoleAssistant {
		h.joined++
	}
	h.messages = append(h.messages, p.rest)
}

// unfinished reports whether another assistant message right after m must belong to the same reply.
func unfinished(m *Message) bool {
	return len(m.Parts) > 0 && (m.Parts[len(m.Parts)-1].Type == PartReasoning || m.Parts[len(m.Parts)-1].Type == PartToolCall)
}

// join makes one message of a reply that the Responses API lists as several items.
func (h *history) join(r *Reader) {
	if h.joined > 1 {
		first := len(h.messages) - h.joined
		var parts []Part
		for _, m := range h.messages[first:] {
			parts = append(parts, m.Parts...)
		}
		h.messages = append(h.messages[:first], new(r.message(RoleAssistant, parts)))
	}
	h.joined = 0
}

// addList adds the JSON list of messages at the start of text, and returns what follows it.
// Only messages that the Reader has not met are parsed.
func (h *history) addList(r *Reader, text string) (rest string, err error) {
	h.messages = slices.Grow(h.messages, min(len(text)/256+2, 128))
	return eachChild(text, "[]", func(text string) (string, error) { return h.addNext(r, text) })
}

// addNext adds the JSON message at the start of text, and returns what follows it.
func (h *history) addNext(r *Reader, text string) (rest string, err error) {
	if len(h.messages) >= limitMessages {
		return "", rawjson.ErrLimit
	}
	if h.last, rest, err = r.messages.prefix(r, text, h.last, parseMessage); err == nil {
		h.add(r, &h.last.value)
	}
	return rest, err
}

// eachChild walks the JSON array or object at the start of text without parsing it, and returns what follows it.
// read is given the text from each child on, and returns what follows that child and any white space.
func eachChild(text, brackets string, read func(string) (string, error)) (rest string, err error) {
	if text, err = expect(text, brackets[0]); err != nil {
		return "", err
	}
	if text != "" && text[0] == brackets[1] {
		return expect(text, brackets[1])
	}
	for {
		if text, err = read(text); err != nil {
			return "", err
		}
		if text == "" || text[0] != ',' {
			return expect(text, brackets[1])
		}
		text = rawjson.SkipSpace(text[1:])
	}
}

func expect(text string, c byte) (rest string, err error) {
	switch text = rawjson.SkipSpace(text); {
	case text == "":
		return "", rawjson.ErrCut
	case text[0] != c:
		return "", rawjson.ErrSyntax
	}
	return rawjson.SkipSpace(text[1:]), nil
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
	h.loss = cmp.Or(r.lossOf(text, err), h.loss)
	r.setHistory(&h)
}

// readHistoryValue is readHistory for an attribute's value.
func (r *Reader) readHistoryValue(v *span.Value) {
	if v.Type != span.OpenList || r.record.Request.MessagesLoss == "" || !r.readOpenList(v.Str) {
		r.readHistory(v.Text())
	}
}

// A listed history is one with the JSON list that it was read from, up to the closing bracket.
type listed struct {
	open string
	history
}

// readOpenList reads a list of messages that lacks only its closing bracket, going on from
// the latest if it extends that. For any other text it returns false and sets nothing.
func (r *Reader) readOpenList(open string) bool {
	h, before := r.latest.history, byte(',')
	text, extends := strings.CutPrefix(open, r.latest.open)
	if !extends || r.latest.open == "" || text != "" && text[0] != ',' {
		h, before, text = history{messages: make([]*Message, 0, min(len(open)/256+2, 128))}, '[', open
	}
	r.latest = listed{}
	for ; text != "" || before == '['; before = ',' {
		var err error
		if text, err = expect(text, before); err == nil {
			text, err = h.addNext(r, text)
		}
		if err != nil {
			return false
		}
	}
	// Joining a reply's pieces would overwrite messages that this span's Record holds.
	if h.joined == 0 && len(open) <= memoBytes/2 {
		r.latest = listed{open, h}
	}
	r.setHistory(&h)
	return true
}

// setHistory takes h as the request's messages, unless those so far are whole. Its leading system messages
// become the system prompt, so any separate system prompt must have been read.
func (r *Reader) setHistory(h *history) {
	request := &r.record.Request
	if len(h.messages) == 0 && request.System.Value == "" { // With a system prompt, the model may speak first.
		h.lose(r.absent())
	}
	if !improves(request.MessagesLoss, h.loss) {
		return
	}
	h.join(r)
	leading := 0
	for leading < len(h.messages) && h.messages[leading].Role == RoleSystem {
		leading++
	}
	request.Messages, request.MessagesLoss = slices.Clip(h.messages[leading:]), h.loss
	request.Compacted = request.Compacted || h.compacted
	if h.loss != "" {
		request.Messages = nil
	}
	// An instrumentation that shows one would have shown the others.
	r.record.Shows.HistorySignatures, r.record.Shows.HistoryReasoning = h.signed, h.reasoned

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
		r.setSystem(system{textOf(inline), h.loss})
	}
}

func joinText(parts []Part) string {
	if len(parts) == 1 {
		return parts[0].Text
	}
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

// A system is one copy of a system prompt.
type system struct {
	text Text
	loss Loss
}

func parseSystem(r *Reader, v rawjson.Value) system {
	var d draft
	if v.Get("parts").Set() || v.Head().Get("role").Set() {
		for message := range v.Elements() {
			d.addMessage(message)
		}
		d.addContent(v.Get("parts"))
	} else {
		d.addContent(v)
	}
	if r.masked(d.parts) {
		d.lose(Redacted)
	}
	return system{textOf(joinText(d.parts)), d.loss}
}

// readSystem reads a system prompt that is either a JSON list of blocks or plain text.
func (r *Reader) readSystem(text string) {
	switch {
	case text == "":
	case startsList(text) || text == "[]":
		prompt, err := r.systems.whole(r, text, parseSystem)
		prompt.loss = cmp.Or(r.lossOf(text, err), prompt.loss)
		r.setSystem(prompt)
	default:
		r.setSystem(system{textOf(text), r.plainLoss(text)})
	}
}

// startsList reports whether text begins as a JSON list of objects or strings does.
func startsList(text string) bool {
	rest, err := expect(text, '[')
	return err == nil && rest != "" && (rest[0] == '{' || rest[0] == '"')
}

func (r *Reader) setSystem(prompt system) {
	if request := &r.record.Request; improves(request.SystemLoss, prompt.loss) {
		request.System, request.SystemLoss = prompt.text, prompt.loss
		if prompt.loss != "" {
			request.System = Text{}
		}
	}
}
