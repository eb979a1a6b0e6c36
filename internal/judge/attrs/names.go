// Package attrs owns the names and the encodings of the repair.* span attributes.
//
// A Codec writes a digest as attributes (write.go), and reads one back from a
// span that was judged earlier and may since have lost its content (read.go).
// All that it writes is promised to users: add names, and change none.
package attrs

import (
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
)

// Prefix begins the key of every attribute that spanmend writes.
const Prefix = "repair."

// The attributes that do not belong to a layer.
const (
	attributeVerdict = "repair.verdict"
	attributeReason  = "repair.reason"
	attributeRules   = "repair.rules"

	attributeKind          = "repair.span.kind"
	attributeOperation     = "repair.span.operation"
	attributeDialect       = "repair.span.dialect"
	attributeConversation  = "repair.span.conversation"
	attributeAgent         = "repair.span.agent"
	attributeProvider      = "repair.span.provider"
	attributeServer        = "repair.span.server"
	attributeRequestModel  = "repair.span.request_model"
	attributeResponseModel = "repair.span.response_model"
	attributeTool          = "repair.span.tool"
	attributeFailure       = "repair.span.failure"
	attributeCancelled     = "repair.span.cancelled"
	attributeThread        = "repair.span.thread"

	attributeResponseID = "repair.call.response_id"
	attributeFinish     = "repair.call.finish"
	attributeMaxTokens  = "repair.call.max_tokens"
	attributeReplyLoss  = "repair.call.reply_loss"
	attributeToolCalls  = "repair.call.tool_calls"
	attributeFlags      = "repair.call.signs"

	attributeInput          = "repair.usage.input_tokens"
	attributeInputAtLeast   = "repair.usage.input_tokens_at_least"
	attributeOutput         = "repair.usage.output_tokens"
	attributeCacheRead      = "repair.usage.cache_read_tokens"
	attributeCacheWrite     = "repair.usage.cache_write_tokens"
	attributeCacheWrite1h   = "repair.usage.cache_write_1h_tokens"
	attributeReasoning      = "repair.usage.reasoning_tokens"
	attributeAudioInput     = "repair.usage.audio_input_tokens"
	attributeAudioCacheRead = "repair.usage.audio_cache_read_tokens"
	attributeAudioOutput    = "repair.usage.audio_output_tokens"
	attributePrompt         = "repair.usage.prompt_tokens"
	attributePasses         = "repair.usage.passes"
	attributeExtras         = "repair.usage.extras"
	attributeBasis          = "repair.usage.basis"
	attributeStatedTotal    = "repair.usage.stated_total_tokens"
	attributeStatedUSD      = "repair.usage.stated_cost_usd"
	attributeUnexplained    = "repair.usage.unexplained_tokens"

	attributePromptTools    = "repair.prompt.tools"
	attributePromptSystem   = "repair.prompt.system"
	attributePromptMessages = "repair.prompt.messages"
)

// A field ties an attribute's key to the part of a T that it holds.
type field[T, V any] struct {
	key string
	in  func(*T) *V
}

var usageFields = [...]field[genai.Usage, count.Count]{
	{attributeInput, func(u *genai.Usage) *count.Count { return &u.Input }},
	{attributeInputAtLeast, func(u *genai.Usage) *count.Count { return &u.InputAtLeast }},
	{attributeOutput, func(u *genai.Usage) *count.Count { return &u.Output }},
	{attributeCacheRead, func(u *genai.Usage) *count.Count { return &u.CacheRead }},
	{attributeCacheWrite, func(u *genai.Usage) *count.Count { return &u.CacheWrite }},
	{attributeCacheWrite1h, func(u *genai.Usage) *count.Count { return &u.CacheWrite1h }},
	{attributeReasoning, func(u *genai.Usage) *count.Count { return &u.Reasoning }},
	{attributeAudioInput, func(u *genai.Usage) *count.Count { return &u.AudioInput }},
	{attributeAudioCacheRead, func(u *genai.Usage) *count.Count { return &u.AudioCacheRead }},
	{attributeAudioOutput, func(u *genai.Usage) *count.Count { return &u.AudioOutput }},
	{attributePrompt, func(u *genai.Usage) *count.Count { return &u.Prompt }},
	{attributeStatedTotal, func(u *genai.Usage) *count.Count { return &u.StatedTotal }},
	{attributeUnexplained, func(u *genai.Usage) *count.Count { return &u.Unexplained }},
}

// originFields leaves out the service and its version, which are on the resource.
var originFields = [...]field[digest.Origin, string]{
	{attributeDialect, func(o *digest.Origin) *string { return &o.Dialect }},
	{attributeOperation, func(o *digest.Origin) *string { return &o.Operation }},
	{attributeAgent, func(o *digest.Origin) *string { return &o.Agent }},
	{attributeProvider, func(o *digest.Origin) *string { return &o.Provider }},
	{attributeServer, func(o *digest.Origin) *string { return &o.Server }},
	{attributeRequestModel, func(o *digest.Origin) *string { return &o.RequestModel }},
	{attributeResponseModel, func(o *digest.Origin) *string { return &o.ResponseModel }},
	{attributeTool, func(o *digest.Origin) *string { return &o.Tool }},
	{attributeRules, func(o *digest.Origin) *string { return &o.Rules }},
}

var kindNames = [...]string{
	genai.ModelCall: "model_call", genai.ToolRun: "tool_run", genai.Container: "container",
	genai.Retrieval: "retrieval", genai.Memory: "memory", genai.Other: "other", genai.ModelPass: "model_pass",
}

// flagNames leaves out HasRecorded and LostReply, so that judging a span twice changes nothing.
var flagNames = [...]struct {
	flag digest.Flags
	name string
}{
	{digest.EmptyReply, "empty_reply"}, {digest.AnnouncedStep, "announced_step"}, {digest.Reasoned, "reasoned"},
	{digest.CarriesHistory, "carries_history"}, {digest.Compacted, "compacted"}, {digest.HistoryOnServer, "history_on_server"},
	{digest.HistoryUnreadable, "history_unreadable"}, {digest.SubAgent, "subagent"}, {digest.LoadedTools, "loaded_tools"},
	{digest.ToolsChanged, genai.ChangeTools}, {digest.SystemChanged, genai.ChangeSystem}, {digest.MessagesChanged, genai.ChangeMessages},
}

// How a layer's evidence attribute gives each fact's type, after its name.
const (
	typeCount   = ":count"
	typeText    = ":text"
	typeList    = ":list"
	typeContent = ":content"
)

// layerKeys has the keys of one layer's attributes.
type layerKeys struct {
	digest.LayerInfo
	prefix, verdict, kind, reason, operators, skipped, tool, evidence string
}

// A Codec writes and reads the attributes of a set of layers. It is safe for concurrent use.
type Codec struct {
	// layers is indexed by a layer's Order.
	layers []layerKeys
	// withContent is true if evidence that quotes content is read back.
	withContent bool
}

// NewCodec returns a Codec for all the layers, which must be in their order.
func NewCodec(layers []digest.LayerInfo, withContent bool) *Codec {
	c := &Codec{withContent: withContent}
	for _, info := range layers {
		p := Prefix + string(info.Layer) + "."
		c.layers = append(c.layers, layerKeys{info, p, p + "verdict", p + "kind", p + "reason", p + "operators", p + "skipped", p + "tool_name", p + "evidence"})
	}
	return c
}
