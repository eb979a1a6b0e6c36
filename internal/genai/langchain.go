package genai

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/internal/rawjson"
)

// This file reads LangChain's messages and results, which several instrumentations record as they are.

// langChainMessage returns the fields and the role of a message in one of LangChain's serialisations, else v and "".
func langChainMessage(v rawjson.Value) (rawjson.Value, Role) {
	name, fields := v.Get("type").Str(), unwrap(v, "kwargs", "data")
	if name == "constructor" {
		for element := range v.Get("id").Elements() {
			name = element.Str()
		}
	}
	role := roleOf(name)
	if name == "chat" || strings.HasPrefix(name, "ChatMessage") {
		role = roleOf(fields.Get("role").Str())
	}
	// "function" is also the type of a tool call, which has no content.
	if role != "" && (partTypes[name] == 0 || fields.Get("content").Set()) {
		return fields, role
	}
	return v, ""
}

// langChainPair returns the content and the role of a message that is written as ["user", "Hi"], else v and "".
func langChainPair(v rawjson.Value) (rawjson.Value, Role) {
	if role := roleOf(v.Head().Str()); role != "" {
		if pair := slices.Collect(v.Elements()); len(pair) == 2 {
			return pair[1], role
		}
	}
	return v, ""
}

// contentCall returns the block of a message's content that repeats the call with this id.
func contentCall(message rawjson.Value, id string) rawjson.Value {
	for block := range message.Get("content").Elements() {
		if id != "" && block.Any(callIDKeys...).Str() == id {
			return block
		}
	}
	return rawjson.Value{}
}

// restoreCall gives the draft's last part, which is the call that LangChain lists, what only the rest of its message has:
// the arguments as the model wrote them, and Gemini's signature.
func (d *draft) restoreCall(call, message rawjson.Value) {
	p := &d.parts[len(d.parts)-1]
	if p.Type != PartToolCall {
		return
	}
	p.Signature = cmp.Or(p.Signature, message.Get("additional_kwargs").Get("__gemini_function_call_thought_signatures__").Get(p.ID).Str())
	block, parsed := contentCall(message, p.ID), call.Get("args").Kind() == rawjson.Object
	d.lastCallParsed = parsed && block.Get("input").Kind() != rawjson.Object
	if written := block.Any("partial_json", "arguments", "input", "args").Str(); parsed && written != "" {
		p.Text, d.lastCallParsed = written, false
	} else if p.Text == "" && block.Get("type").Str() == "tool_use" {
		p.Text = "{}" // Anthropic streams nothing for a call without arguments.
	}
}

// firstGeneration returns the first reply in a result, which lists replies for one prompt or for each of several.
func firstGeneration(result rawjson.Value) rawjson.Value {
	first := result.Get("generations").Head()
	if first.Kind() == rawjson.Array {
		first = first.Head()
	}
	return unwrap(first, "kwargs")
}

// readGeneration reads LangChain's result.
func (r *Reader) readGeneration(d *draft, result rawjson.Value) {
	generation := firstGeneration(result)
	info := generation.Any("generationInfo", "generation_info")
	d.finish = once(info.Any("finish_reason", "done_reason").Str())
	if generation.Get("message").Set() {
		r.readLangChainReply(d, generation.Get("message"))
	} else {
		if !generation.Get("text").Set() {
			d.noteLoss(lossOfAbsent(generation))
		}
		d.addText(generation.Get("text").Str())
	}
	r.readResponseMetadata(result.Any("llmOutput", "llm_output"))
}

// readLangChainReply reads a message from the model, which holds the provider's id, model and usage in its metadata.
func (r *Reader) readLangChainReply(d *draft, v rawjson.Value) {
	d.role = RoleAssistant
	d.addMessage(v)
	message, _ := langChainMessage(v)
	usage := message.Get("usage_metadata")
	if usage.Get("input_token_details").Set() {
		r.readResponseUsage(usage) // A streamed reply has its final counts only here.
	}
	r.noteFinish(FinishOf(d.finish))
	r.readResponseMetadata(message.Get("response_metadata"))
	r.readResponseUsage(usage)
	// Where the provider gave no id, LangChain makes one from its run's.
	if id := message.Get("id").Str(); !strings.HasPrefix(id, "run-") && !strings.HasPrefix(id, "lc_") {
		r.setResponseID(id)
	}
	if d.lastCallParsed && r.record.Finish == FinishLength {
		d.noteLoss(InstrumentationFault) // LangChain closes a stream's cut arguments into valid JSON.
	}
}

// once undoes what LangChain does to a name that two chunks of a stream both carry: it joins them, as in "stopstop".
func once(name string) string {
	if half := name[:len(name)/2]; len(half) > 3 && half == name[len(half):] {
		return half
	}
	return name
}

// conversationIn returns the conversation's id in the metadata of a LangChain run.
func (r *Reader) conversationIn(metadata rawjson.Value) string {
	if id := metadata.Any("conversation_id", "session_id", "thread_id").Text(); !r.masks.isPlaceholder(id) {
		return id
	}
	return ""
}
