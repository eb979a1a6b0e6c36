package genai

import "strings"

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

// isBedrockID reports whether a model is named as only Bedrock names it, as in "us.anthropic.claude-sonnet-4-6".
func isBedrockID(model string) bool {
	return strings.HasPrefix(model, "arn:aws:bedrock:") ||
		!strings.Contains(model, "/") && (strings.Contains(model, "anthropic.") || strings.Contains(model, "amazon."))
}

// SameModel reports whether two names are those of one model, with or without its date, or either is missing.
func SameModel(a, b string) bool { return a == "" || b == "" || BareModel(a) == BareModel(b) }

// BareModel returns a model's name without the route before it and the date after it, which not every instrumentation records.
func BareModel(name string) string {
	name = name[strings.LastIndexByte(name, '/')+1:]
	if at := strings.LastIndex(name, "-20"); at > 0 && strings.Trim(name[at:], "-0123456789") == "" {
		return name[:at]
	}
	return name
}
