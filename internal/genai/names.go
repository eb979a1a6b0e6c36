package genai

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spanmend/spanmend/internal/span"
)

// ProviderAnthropic is a Record's Provider for Anthropic's own API.
const ProviderAnthropic = "anthropic"

const providerBedrock = "aws.bedrock"

// providers gives the conventions' name for each other name of a provider. A framework's name is no provider.
var providers = map[string]string{
	"openai": "openai", "anthropic": ProviderAnthropic, "deepseek": "deepseek", "groq": "groq", "cohere": "cohere",
	"perplexity": "perplexity", "openrouter": "openrouter", "ollama": "ollama",

	"aws.bedrock": providerBedrock, "aws": providerBedrock, "bedrock": providerBedrock, "amazon-bedrock": providerBedrock,
	"amazon_bedrock": providerBedrock, "aws_bedrock": providerBedrock, "bedrock_converse": providerBedrock,

	"azure.ai.openai": "azure.ai.openai", "az.ai.openai": "azure.ai.openai",
	"azure_openai": "azure.ai.openai", "azure-openai": "azure.ai.openai",
	"azure.ai.inference": "azure.ai.inference", "az.ai.inference": "azure.ai.inference", "azure_ai": "azure.ai.inference",

	"gcp.gemini": "gcp.gemini", "gemini": "gcp.gemini", "google": "gcp.gemini", "google-gla": "gcp.gemini",
	"google_genai": "gcp.gemini", "google.generative-ai": "gcp.gemini",
	"gcp.vertex_ai": "gcp.vertex_ai", "vertex_ai": "gcp.vertex_ai", "vertexai": "gcp.vertex_ai", "vertex": "gcp.vertex_ai",
	"google-vertex": "gcp.vertex_ai", "google.vertex": "gcp.vertex_ai", "google_vertexai": "gcp.vertex_ai",

	"mistral_ai": "mistral_ai", "mistral": "mistral_ai", "mistralai": "mistral_ai",
	"x_ai": "x_ai", "xai": "x_ai", "watsonx": "ibm.watsonx.ai",

	"gcp.vertex.agent": "", "strands-agents": "", "langchain": "",
}

// providerName returns a provider's name in the conventions, or else in lower case. It drops the name of an API
// after that of a known provider, as in "anthropic.messages".
func providerName(recorded string) string {
	const longest = 64
	lower := strings.ToLower(recorded)
	for name := lower; name != "" && len(name) <= longest; name = name[:max(0, strings.LastIndexByte(name, '.'))] {
		if known, ok := providers[name]; ok {
			return known
		}
	}
	return lower
}

var finishes = map[string]Finish{
	"": "", "unknown": "", "null": "", "none": "", "finish_reason_unspecified": "",

	"stop": FinishStop, "end_turn": FinishStop, "stop_sequence": FinishStop, "completed": FinishStop,
	"complete": FinishStop, "eos": FinishStop, "eos_token": FinishStop,

	"tool_calls": FinishToolCalls, "tool_call": FinishToolCalls, "tool_use": FinishToolCalls, "function_call": FinishToolCalls,

	"length": FinishLength, "max_tokens": FinishLength, "max_output_tokens": FinishLength, "model_length": FinishLength,
	"model_context_window_exceeded": FinishLength,

	"content_filter": FinishFiltered, "content_filtered": FinishFiltered, "refusal": FinishFiltered, "safety": FinishFiltered,
	"recitation": FinishFiltered, "blocklist": FinishFiltered, "prohibited_content": FinishFiltered, "spii": FinishFiltered,
	"guardrail_intervened": FinishFiltered,

	"cancelled": FinishCancelled, "canceled": FinishCancelled, "abort": FinishCancelled, "aborted": FinishCancelled,

	"error": FinishError, "failed": FinishError, "malformed_function_call": FinishError,
}

// FinishOf normalises a finish reason in any provider's words.
func FinishOf(recorded string) Finish {
	finish, ok := finishes[recorded]
	if !ok {
		name := strings.ReplaceAll(strings.ToLower(recorded), "-", "_")
		if finish, ok = finishes[strings.TrimPrefix(name, "finishreason.")]; !ok {
			return FinishOther
		}
	}
	return finish
}

// firstFinish reads the first of a list of finish reasons, which some instrumentations record as JSON text or as one word.
func firstFinish(v *span.Value) Finish {
	if len(v.Items) > 0 {
		return FinishOf(v.Items[0].Value.Str)
	}
	first, _, _ := strings.Cut(v.Str, ",")
	return FinishOf(strings.Trim(first, `[]()"' `))
}

// conversationKeys are the keys that name a conversation, the most telling first.
var conversationKeys = map[string]int{
	"gen_ai.conversation.id": 1, "session.id": 2, "gen_ai.session.id": 3, "langfuse.session.id": 3,
	"gcp.vertex.agent.session_id": 3, "conversation.id": 3,
}

// Applications choose their own keys after these prefixes, and these are the usual choices.
func init() {
	for _, prefix := range []string{"traceloop.association.properties.", "ai.telemetry.metadata.", "ai.settings.context."} {
		for rank, key := range []string{
			"conversation_id", "conversationId", "session_id", "sessionId", "thread_id", "threadId", "chat_id", "chatId",
		} {
			conversationKeys[prefix+key] = 4 + rank
		}
	}
}

// ConversationKeys lists the keys that ConversationID reads.
func ConversationKeys() []string { return slices.Sorted(maps.Keys(conversationKeys)) }

// NamesConversation reports whether ConversationID reads the attribute with this key. It does not allocate.
func NamesConversation(key string) bool { return conversationRank(key) > 0 }

func conversationRank(key string) int {
	if !strings.HasSuffix(key, "id") && !strings.HasSuffix(key, "Id") {
		return 0
	}
	return conversationKeys[key]
}

// ConversationID returns the conversation or session id on any span, GenAI or not, or "".
func ConversationID(s *span.Span) string { return ConversationValue(s.Attributes).Text() }

// ConversationValue returns the value whose text is the conversation id. It is Empty if there is none.
func ConversationValue(attributes span.Attributes) (id span.Value) {
	best := math.MaxInt
	for i := 0; i < len(attributes) && best > 1; i++ {
		a := &attributes[i]
		if rank := conversationRank(a.Key); rank > 0 && rank < best {
			// A placeholder would join every user's conversation into one.
			if v := a.Value; v.Type != span.Empty && (v.Type != span.String || v.Str != "" && !masks(nil).replace(v.Str)) {
				id, best = v, rank
			}
		}
	}
	return id
}

// SampleRate returns the share of traces that the sampler kept, from the "ot" entry of a W3C trace state.
// It is 0 if the state does not say.
func SampleRate(traceState string) float64 {
	for member := range strings.SplitSeq(traceState, ",") {
		fields, ok := strings.CutPrefix(strings.TrimSpace(member), "ot=")
		if !ok {
			continue
		}
		rate := 0.0
		for field := range strings.SplitSeq(fields, ";") {
			key, value, _ := strings.Cut(field, ":")
			// The threshold is the share rejected, as up to 14 hexadecimal places.
			if threshold, err := strconv.ParseUint(value, 16, 56); key == "th" && err == nil && len(value) <= 14 {
				return math.Ldexp(float64(1<<56-threshold<<(4*(14-len(value)))), -56)
			}
			// The older p-value is the number of halvings; 63 means that the rate is not known.
			if halvings, err := strconv.ParseUint(value, 10, 6); key == "p" && err == nil && halvings < 63 {
				rate = math.Ldexp(1, -int(halvings))
			}
		}
		return rate
	}
	return 0
}

// A version is a major, a minor and a patch number.
type version [3]int

func versionOf(text string) (v version) {
	for i, number := range strings.SplitN(text, ".", len(v)) {
		v[i], _ = strconv.Atoi(strings.TrimSuffix(number, strings.TrimLeft(number, "0123456789")))
	}
	return v
}

func (v version) atLeast(other version) bool { return slices.Compare(v[:], other[:]) >= 0 }
