package genai

import (
	"bytes"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/internal/jsonscan"
	"github.com/spanmend/spanmend/internal/rawjson"
)

// This file is the fast path for most messages: those in the conventions' own shape whose parts are text, calls
// and results, with no other member. It reads them in one pass, and leaves any other text to message.go and part.go.

// limitUsualBytes is the most that is read of one message. It bounds the buffer, and is too little for rawjson.LimitValues.
const limitUsualBytes = 128 << 10

// A usualReader holds what the fast path reuses from message to message.
type usualReader struct {
	jsonscan.Scanner
	// texts has the values of the part being read, one after the other.
	texts []byte
	// partsEnd is the position after the latest list of parts.
	partsEnd int
	// reply is the latest reply, which the next request's history most likely has, and replyText its JSON up to the end of its parts.
	reply     draft
	replyText []byte
}

// A usualValue is the place of a member's value in texts.
type usualValue struct {
	start, end int
	set        bool
}

func (v usualValue) in(texts string) string { return texts[v.start:v.end] }

// read returns the message at the start of text, which it does not point into, and what follows it and any white space.
func (u *usualReader) read(text string) (d draft, rest string, ok bool) {
	u.Reset(jsonscan.ReadOnly(text[:min(len(text), limitUsualBytes)]))
	ok = u.message(&d)
	_, err := u.Err()
	u.Data = nil
	return d, rawjson.SkipSpace(text[u.Pos:]), ok && err == nil
}

// readSingle returns the reply in a JSON list that holds just one message. As in addChoices, its role is not kept.
func (u *usualReader) readSingle(list string) (d draft, ok bool) {
	if !strings.HasPrefix(list, "[") {
		return d, false
	}
	d, rest, ok := u.read(list[1:])
	if ok {
		u.reply, u.replyText = draft{role: d.role, parts: slices.Clip(d.parts)}, append(u.replyText[:0], list[1:1+u.partsEnd]...)
	}
	d.role = ""
	return d, ok && rest == "]"
}

func (u *usualReader) message(d *draft) bool {
	if !u.Open('{', "a message") {
		return false
	}
	if len(u.replyText) > 0 && bytes.HasPrefix(u.Data, u.replyText) {
		*d, u.Pos = u.reply, len(u.replyText)
	} else if !u.roleAndParts(d) {
		return false
	}
	if u.partsEnd = u.Pos; !u.Next('}') {
		return true
	}
	if !u.takeKey(`"finish_reason":`) {
		return false
	}
	d.finish = string(u.Text())
	return !u.Next('}')
}

func (u *usualReader) roleAndParts(d *draft) bool {
	if !u.takeKey(`"role":`) {
		return false
	}
	d.role = roles[string(u.Text())]
	if d.role == "" || !u.Next('}') || !u.takeKey(`"parts":`) {
		return false
	}
	for more := u.Open('[', "a list"); more; more = u.Next(']') {
		if !u.part(d) {
			return false
		}
	}
	return true
}

func (u *usualReader) takeKey(key string) bool {
	u.Peek()
	return u.Take(key)
}

func (u *usualReader) part(d *draft) bool {
	var kind PartType
	var content, id, name, arguments, response usualValue
	u.texts = u.texts[:0]
	for more := u.Open('{', "a part"); more; more = u.Next('}') {
		var ok bool
		switch u.Peek(); {
		case kind == 0 && u.Take(`"type":`):
			kind = partTypes[string(u.Text())]
			ok = kind != 0
		case u.Take(`"content":`):
			ok = u.text(&content)
		case u.Take(`"id":`):
			ok = u.text(&id)
		case u.Take(`"name":`):
			ok = u.text(&name)
		case u.Take(`"arguments":`):
			ok = u.textOrObject(&arguments)
		case u.Take(`"response":`):
			ok = u.text(&response)
		}
		if !ok {
			return false
		}
	}
	switch texts := string(u.texts); {
	case kind == PartText && content.set:
		d.addText(content.in(texts))
	case kind == PartToolCall && name.set && arguments.set && !isServerCallID(id.in(texts)):
		d.parts = append(d.parts, Part{Type: kind, Name: name.in(texts), ID: id.in(texts), Text: arguments.in(texts)})
	case kind == PartToolResult && response.set:
		d.parts = append(d.parts, Part{Type: kind, Name: name.in(texts), ID: id.in(texts), Text: response.in(texts)})
	default:
		return false
	}
	return true
}

// text reads a string into a value that is not yet set.
func (u *usualReader) text(v *usualValue) bool {
	if v.set || !u.OpenText() {
		return false
	}
	start := len(u.texts)
	for done := false; !done; {
		u.texts, done = u.AppendText(u.texts, 4<<10)
	}
	*v = usualValue{start, len(u.texts), true}
	return true
}

// textOrObject also takes an object, as it is written, unless that could be nested near to rawjson.LimitDepth.
func (u *usualReader) textOrObject(v *usualValue) bool {
	if v.set || u.Peek() != '{' {
		return u.text(v)
	}
	from, start := u.Pos, len(u.texts)
	u.Skip()
	u.texts = append(u.texts, u.Data[from:u.Pos]...)
	*v = usualValue{start, len(u.texts), true}
	object := u.texts[start:]
	return bytes.Count(object, []byte("{"))+bytes.Count(object, []byte("[")) < rawjson.LimitDepth/2
}
