package genai

import (
	"slices"
	"strings"

	"github.com/spanmend/spanmend/internal/rawjson"
	"github.com/spanmend/spanmend/internal/span"
)

// This file tells content that was understood from content of an unknown shape. The latter
// may hide text or a tool call, so it is Unreadable, and never passes for an empty or a plain reply.

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// otherBlocks are the types of block, or for Gemini and Bedrock their keys, that are
// known to be neither text nor a function call: media, citations, and a provider's own tools.
var otherBlocks = setOf(`
	image image_url image-url input_image output_image audio audio_url audio-url input_audio output_audio
	video video_url video-url input_video file input_file document document_url document-url text-plain
	blob uri binary media inlineData inline_data fileData file_data resource resource_link container_upload
	refusal source source-url source-document citation citationsContent reference search_result searchResult guardContent guard_content
	redacted_thinking compaction fallback program program_output item_reference step-start input_json_delta tool_call_chunk
	server_tool_use server_tool_call server_tool_call_chunk server_tool_call_response mcp_tool_use tool_reference
	web_search_call file_search_call code_interpreter_call image_generation_call computer_call local_shell_call
	shell_call apply_patch_call custom_tool_call tool_search_call tool_search_output additional_tools
	mcp_call mcp_list_tools mcp_approval_request mcp_approval_response tool-approval-request tool-approval-response interrupt_response interruptResponse
	executableCode executable_code codeExecutionResult code_execution_result`)

func isOtherBlock(name string) bool {
	return otherBlocks[name] || strings.HasSuffix(name, "_tool_result") || strings.HasSuffix(name, "_call_output")
}

// knownKeys are the members of messages, choices and blocks that are read, or are known to hold no part of the answer.
var knownKeys = setOf(`
	role type id name index status phase model object format event.name gen_ai.system gen_ai.message.index
	call_id tool_call_id toolCallId toolName tool_use_id toolUseId item_id
	content parts parsed refusal audio images tool_calls toolCalls tool_call_chunks invalid_tool_calls function_call
	reasoning reasoning_content reasoning_details thinking thinking_blocks summary
	signature encrypted_content data redactedContent redactedData thoughtSignature thought_signature
	finish_reason finishReason native_finish_reason finishMessage finish_message stop_reason stop_sequence stop_details
	usage usage_metadata metadata response_metadata additional_kwargs generationInfo generation_info
	providerOptions providerMetadata provider_specific_fields extra_content extras cache_control context_management container
	annotations context citations citationMetadata groundingMetadata logprobs executed_tools
	safetyRatings safety_ratings content_filter_results`)

// hasUnknownMember reports whether v has a member under an unknown key for which counts is true.
func hasUnknownMember(v rawjson.Value, counts func(rawjson.Value) bool) bool {
	for key, member := range v.Members() {
		if !knownKeys[key] && counts(member) {
			return true
		}
	}
	return false
}

// mayHoldText reports whether v is or holds a string that is not empty.
func mayHoldText(v rawjson.Value) bool {
	for _, member := range v.Members() {
		if mayHoldText(member) {
			return true
		}
	}
	for element := range v.Elements() {
		if mayHoldText(element) {
			return true
		}
	}
	return v.Kind() == rawjson.String && v.Raw() != `""`
}

// mayHoldCalls reports whether v is a list of objects, or an object with a name or arguments, or holds one.
func mayHoldCalls(v rawjson.Value) bool {
	for _, member := range v.Members() {
		if mayHoldCalls(member) {
			return true
		}
	}
	return v.Head().Kind() == rawjson.Object || v.Any("name", "toolName", "arguments", "args").Set()
}

// lossOfAbsent says why v lacks the content that it should have: it is under an unknown key, or was not recorded.
func lossOfAbsent(v rawjson.Value) Loss {
	if hasUnknownMember(v, mayHoldText) {
		return Unreadable
	}
	return NotRecorded
}

// noteUnknown marks the draft as having a part that was not understood.
func (d *draft) noteUnknown() {
	d.noteLoss(Unreadable)
	d.hasUnknownPart = true
}

// checkMembers looks for content under the unknown keys of a message whose parts begin at start.
func (d *draft) checkMembers(message rawjson.Value, start int) {
	onlyReasoning := !slices.ContainsFunc(d.parts[start:], func(p Part) bool { return p.Type != PartReasoning })
	fromModel := d.role == RoleAssistant || d.role == ""
	if onlyReasoning && hasUnknownMember(message, mayHoldText) {
		d.noteLoss(Unreadable)
	} else if fromModel && hasUnknownMember(message, mayHoldCalls) {
		d.noteUnknown()
	}
}

// checkFlatKeys is checkMembers for a message in flat keys, whose content is under contentKey. It is a Loss if that is absent too.
func (r *Reader) checkFlatKeys(d *draft, keys span.Attributes, contentKey string) {
	for _, key := range keys {
		name, inner, nested := strings.Cut(strings.TrimPrefix(key.Key, "message."), ".")
		switch {
		case knownKeys[name] || name == "contents" || strings.HasPrefix(name, "function_call_") || key.Value.Str == "":
		case nested && d.role == RoleAssistant && strings.HasPrefix(inner, "0."):
			d.noteUnknown()
		case len(d.parts) == 0:
			d.noteLoss(Unreadable)
		}
	}
	if len(d.parts) == 0 && keys.Get(contentKey).Type == span.Empty {
		d.noteLoss(r.lossIfAbsent())
	}
}

// replyUnderstood reports whether a reply with no Loss and no tool call can be taken for all that the model said.
func (r *Reader) replyUnderstood() bool {
	rec := &r.record
	// Flat keys leave out the blocks that their instrumentation does not know either.
	return !r.unknownInReply && !slices.ContainsFunc(rec.Reply.Parts, func(p Part) bool {
		return p.Type == PartText && isWrapper(p.Text, rec.Request.OutputSchema)
	})
}
