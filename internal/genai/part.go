package genai

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/spanmend/spanmend/internal/rawjson"
)

// A draft is a message being read. Its methods take the JSON shapes of every provider and framework, because
// the same attribute holds different ones under different instrumentations.
type draft struct {
	role  Role
	parts []Part
	loss  Loss
	// finish is the finish reason as it was recorded.
	finish string
	// continuesReply marks an item, such as a tool call, that the Responses API lists apart from the rest of its reply.
	continuesReply bool
	compacted      bool
	// hasUnknownPart is true if a block or a list was not understood, which another copy of the message may simply lack.
	hasUnknownPart bool
	// lastCallParsed is true if the last call's arguments are known only as LangChain parsed them.
	lastCallParsed bool
}

// noteLoss keeps the first Loss.
func (d *draft) noteLoss(loss Loss) { d.loss = cmp.Or(d.loss, loss) }

func (d *draft) addText(text string) {
	if text != "" {
		d.parts = append(d.parts, Part{Type: PartText, Text: text})
	}
}

// addContent adds a string, a block or a list of blocks.
func (d *draft) addContent(v rawjson.Value) {
	switch v.Kind() {
	case rawjson.Array:
		for block := range v.Elements() {
			d.addContent(block)
		}
	case rawjson.Object:
		d.addBlock(v)
	default:
		d.addText(v.Text())
	}
}

// partTypes gives the meaning of each block's "type".
var partTypes = map[string]PartType{
	"text": PartText, "input_text": PartText, "output_text": PartText, "summary_text": PartText,
	"reasoning_text": PartText, "text_delta": PartText,

	"reasoning": PartReasoning, "thinking": PartReasoning, "redacted_thinking": PartReasoning,
	"redacted-reasoning": PartReasoning, "reasoning.text": PartReasoning, "reasoning.summary": PartReasoning,
	"reasoning.encrypted": PartReasoning, "reasoning_content": PartReasoning,

	"tool_call": PartToolCall, "tool_use": PartToolCall, "tool-call": PartToolCall, "function_call": PartToolCall,
	"function": PartToolCall, "invalid_tool_call": PartToolCall,

	"tool_call_response": PartToolResult, "tool_result": PartToolResult, "tool-result": PartToolResult,
	"function_call_output": PartToolResult, "custom_tool_call_output": PartToolResult,
}

func (d *draft) addBlock(v rawjson.Value) {
	name := v.Get("type").Str()
	if name == "non_standard" { // LangChain's wrapper for a provider's own block
		v = unwrap(v, "value")
		name = v.Get("type").Str()
	}
	switch name { // Strands gives Bedrock's blocks their key as the type.
	case "reasoningContent":
		d.addReasoning(unwrap(v.Get("content"), "reasoningText"))
		return
	case "cachePoint":
		return
	}
	switch partTypes[name] {
	case PartText:
		text := v.Any("content", "text")
		if !text.Set() && v.Get("content").Kind() == rawjson.Missing {
			d.noteLoss(lossOfAbsent(v))
		}
		d.addText(text.Text())
	case PartReasoning:
		d.addReasoning(unwrap(v, "reasoning_content"))
	case PartToolCall:
		d.addCall(v)
	case PartToolResult:
		d.addResult(v, v.Any("response", "result", "content", "output"))
	default:
		if name != "" || !d.addKeyedBlock(v) {
			d.addOther(v, strings.TrimPrefix(name, "anthropic_")) // Anthropic's own tracing adds the prefix.
		}
	}
}

// addOther adds a block that is neither text, reasoning nor a function's call or result. name is its type, if it has one.
func (d *draft) addOther(v rawjson.Value, name string) {
	signatureOnly := v.Any("thoughtSignature", "thought_signature").Set() && !hasUnknownMember(v, mayHoldText)
	geminiTool := v.Any("toolCall", "tool_call", "toolResponse", "tool_response").Any("toolType", "tool_type").Set()
	known := isOtherBlock(name) || name == "" && (signatureOnly || geminiTool || !mayHoldText(v))
	for key, member := range v.Members() {
		known = known || name == "" && member.Set() && isOtherBlock(key)
	}
	if !known {
		d.noteUnknown()
	}
	d.compacted = d.compacted || name == "compaction"
	d.parts = append(d.parts, Part{Type: PartOther, Text: withoutCacheMarker(v)})
}

// addKeyedBlock adds a block of Gemini or Bedrock, which has no "type" and is known by its keys. It reports whether v was one.
func (d *draft) addKeyedBlock(v rawjson.Value) bool {
	signature := v.Any("thoughtSignature", "thought_signature").Str()
	if signature == "<not serializable>" {
		signature = ""
	}
	if call := v.Any("functionCall", "function_call"); call.Set() {
		if call.Get("name").Kind() == rawjson.Missing || !call.Any("args", "arguments").Set() && hasUnknownMember(call, rawjson.Value.Set) {
			d.noteLoss(Unreadable)
		}
		d.parts = append(d.parts, Part{
			Type: PartToolCall, Name: call.Get("name").Str(), ID: call.Get("id").Str(),
			Text: cmp.Or(call.Any("args", "arguments").Text(), "{}"), Signature: signature,
		})
	} else if call := v.Get("toolUse"); call.Set() {
		d.addCall(call)
	} else if result := v.Any("functionResponse", "function_response", "toolResult"); result.Set() {
		d.addResult(result, result.Any("response", "content"))
	} else if reasoning := v.Get("reasoningContent"); reasoning.Set() {
		d.addReasoning(unwrap(reasoning, "reasoningText"))
	} else if text := v.Get("text"); v.Get("thought").True() {
		d.parts = append(d.parts, Part{Type: PartReasoning, Text: text.Str(), Signature: signature})
	} else if text.Set() {
		d.addText(text.Text())
	} else {
		return v.Get("cachePoint").Set()
	}
	return true
}

// unwrap returns the object under one of the keys, or v itself if there is none.
func unwrap(v rawjson.Value, keys ...string) rawjson.Value {
	if inner := v.Any(keys...); inner.Kind() == rawjson.Object {
		return inner
	}
	return v
}

func (d *draft) addReasoning(v rawjson.Value) {
	var text string
	for _, key := range []string{"content", "thinking", "text", "reasoning", "summary"} {
		if text, _ = blocksText(v.Get(key)); text != "" {
			break
		}
	}
	if text == "" && (hasUnknownMember(v, mayHoldText) || hasUnknownMember(v.Any("summary", "content").Head(), mayHoldText)) {
		d.noteLoss(Unreadable)
	}
	d.parts = append(d.parts, Part{Type: PartReasoning, Text: text, Signature: signatureOf(v)})
}

var signatureKeys = []string{
	"signature", "encrypted_content", "data", "redactedContent", "redactedData", "reasoningEncryptedContent",
	"thoughtSignature", "thought_signature",
}

func signatureOf(v rawjson.Value) string {
	signature := cmp.Or(v.Any(signatureKeys...).Str(), v.Get("extras").Any(signatureKeys...).Str())
	for _, options := range v.Any("providerOptions", "providerMetadata", "extra_content").Members() {
		signature = cmp.Or(signature, options.Any(signatureKeys...).Str())
	}
	return signature
}

var (
	callIDKeys   = []string{"call_id", "tool_call_id", "toolCallId", "tool_use_id", "toolUseId", "id"}
	resultIDKeys = []string{"tool_call_id", "tool_use_id", "toolUseId", "call_id"}
	argumentKeys = []string{"arguments", "input", "args"}
)

// providerRan reports whether a call is of one of the provider's own tools, as Vercel, Pydantic AI and Anthropic mark it.
func providerRan(call rawjson.Value) bool {
	return call.Any("providerExecuted", "builtin").True() || call.Get("anthropic_mcp_server_name").Set() || isServerCallID(call.Get("id").Str())
}

func isServerCallID(id string) bool { return strings.HasPrefix(id, "srvtoolu_") }

func (d *draft) addCall(v rawjson.Value) {
	if providerRan(v) || v.Get("custom").Set() {
		// The provider ran it, or it takes free text: either way it is no function call.
		d.parts = append(d.parts, Part{Type: PartOther, Text: v.Raw()})
		return
	}
	function := unwrap(v, "function")
	arguments := function.Any(argumentKeys...)
	text := cmp.Or(v.Get("partial_json").Str(), arguments.Text()) // LangChain keeps Anthropic's streamed input there.
	if !arguments.Set() {
		if slices.ContainsFunc(argumentKeys, func(key string) bool { return function.Get(key).Kind() == rawjson.Null }) {
			text = "{}"
		} else {
			d.noteLoss(lossOfAbsent(function))
		}
	}
	if function.Get("name").Kind() == rawjson.Missing && function.Get("toolName").Kind() == rawjson.Missing {
		d.noteLoss(Unreadable) // A name that is empty or null is the model's fault, but every API writes the key.
	}
	d.continuesReply = d.continuesReply || len(d.parts) == 0 && v.Get("call_id").Set()
	d.parts = append(d.parts, Part{
		Type: PartToolCall, Name: function.Any("name", "toolName").Str(), ID: v.Any(callIDKeys...).Text(),
		Text: text, Signature: signatureOf(v), Group: v.Any("namespace", "toolset_name", "anthropic_toolset_name").Str(),
	})
}

// addResult adds the result of the call that v names.
func (d *draft) addResult(v, result rawjson.Value) {
	text, failed := resultText(result)
	d.parts = append(d.parts, Part{
		Type: PartToolResult, Name: v.Any("name", "toolName").Str(), ID: v.Any(callIDKeys...).Text(),
		Text: text, Failed: failed || flagsError(v),
	})
}

func flagsError(v rawjson.Value) bool {
	return v.Any("is_error", "isError").True() || v.Get("status").Str() == "error"
}

// resultText takes a tool's result out of any wrapping message, since that holds ids which differ from call to call.
func resultText(v rawjson.Value) (text string, failed bool) {
	if v.Kind() != rawjson.Object {
		if text, ok := blocksText(v); ok {
			return text, false
		}
		return v.Text(), false
	}
	name := v.Get("type").Str()
	if value := v.Get("value"); value.Set() && slices.Contains([]string{"text", "json", "content", "error-text", "error-json"}, name) {
		text, _ = resultText(value)
		return text, strings.HasPrefix(name, "error")
	}
	if message, ok := resultMessage(v); ok {
		text, failed = resultText(message.Any("content", "output"))
		return text, failed || flagsError(message)
	}
	return v.Raw(), false
}

// resultMessage finds the message that wraps a result: LangChain's, a provider's or an MCP server's.
func resultMessage(v rawjson.Value) (rawjson.Value, bool) {
	message := unwrap(unwrap(v, "output"), "kwargs", "data")
	content := message.Any("content", "output")
	named := message.Any(resultIDKeys...).Set() &&
		(message.Get("content").Set() || message.Get("type").Str() == "function_call_output")
	return message, named || content.Head().Get("type").Str() == "text" && !message.Get("structuredContent").Set()
}

// blocksText returns the text of a string, or of a list that has only text blocks.
func blocksText(v rawjson.Value) (string, bool) {
	if !v.Head().Set() {
		return v.Str(), v.Kind() == rawjson.String
	}
	var texts []string
	for block := range v.Elements() {
		name, text := block.Get("type").Str(), block.Any("text", "json", "content")
		bare := name == "" && countMembers(block) == 1 && !block.Get("content").Set()
		if !text.Set() || partTypes[name] != PartText && !bare {
			return "", false
		}
		texts = append(texts, text.Text())
	}
	return strings.Join(texts, "\n"), true
}

func countMembers(v rawjson.Value) (n int) {
	for range v.Members() {
		n++
	}
	return n
}

// withoutCacheMarker returns an object's JSON without the marker of a cache breakpoint, which moves from call to call.
func withoutCacheMarker(v rawjson.Value) string {
	if !v.Get("cache_control").Set() && !v.Get("providerOptions").Set() {
		return v.Raw()
	}
	var kept []string
	for key, member := range v.Members() {
		if key != "cache_control" && key != "providerOptions" {
			kept = append(kept, strconv.Quote(key)+":"+member.Raw())
		}
	}
	return "{" + strings.Join(kept, ",") + "}"
}

func hasPart(parts []Part, t PartType) bool {
	return slices.ContainsFunc(parts, func(p Part) bool { return p.Type == t })
}

// hasAnswer reports whether a reply has anything but reasoning and calls.
func hasAnswer(parts []Part) bool { return hasPart(parts, PartText) || hasPart(parts, PartOther) }

func hasSignature(p Part) bool { return p.Signature != "" }
