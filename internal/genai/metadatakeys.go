package genai

// FactKeys lists the keys under which the dialects find a span's kind, names, counts and ending.
// None holds content, so a database can return these alone. One that ends in a dot is a prefix.
var FactKeys = []string{
	// The conventions
	"gen_ai.usage.", "gen_ai.operation.name", "gen_ai.provider.name", "gen_ai.system", "gen_ai.agent.name", "gen_ai.tool.name",
	"gen_ai.request.model", "gen_ai.request.max_tokens", "gen_ai.request.max_output_tokens", "gen_ai.request.stream", "server.address", "error.type",
	"gen_ai.response.model", "gen_ai.response.id", "gen_ai.response.finish_reasons", "gen_ai.response.finish_reason",
	// Set by a file format
	EstimatedKey, LogUsageKey, LogStreamStartKey, LogCancelledKey,
	// The service tier
	"openai.response.service_tier", "gen_ai.openai.response.service_tier", "anthropic.response.service_tier", "gen_ai.response.service_tier",
	"openai.request.service_tier", "gen_ai.openai.request.service_tier", "anthropic.request.service_tier", "gen_ai.request.service_tier",
	// A call's own cost
	"gen_ai.cost.total_cost", "llm.cost.total", "operation.cost",
	// OpenInference
	"llm.token_count.", "openinference.span.kind", "llm.provider", "llm.system", "llm.finish_reason", "llm.output_messages.0.message.role",
	"llm.model_name", "llm.request.model_name", "llm.response.model_name", "embedding.model_name", "agent.name", "graph.node.id", "tool.name",
	// OpenLLMetry
	"llm.usage.", "llm.request.type", "traceloop.span.kind", "traceloop.entity.name", "gen_ai.openai.api_base", "gen_ai.completion.0.finish_reason",
	"gen_ai.prompt.0.role", "gen_ai.completion.0.role",
	// Vercel
	"ai.usage.", "ai.operationId", "ai.model.id", "ai.model.provider", "ai.telemetry.functionId", "ai.toolCall.name",
	"ai.response.id", "ai.response.model", "ai.response.finishReason", "ai.settings.maxOutputTokens", "ai.settings.maxTokens",
	// Anthropic's SDK and Claude Code
	"anthropic.usage.", "anthropic.message.stop_reason", "span.type", "model", "agent_id", "tool_name", "request_id", "stop_reason", "success",
	"input_tokens", "output_tokens", "cache_read_tokens", "cache_creation_tokens",
	// Langfuse
	LangfuseType, LangfuseModel, LangfuseUsage, LangfuseCost, "langfuse.observation.metadata.ls_provider", "langfuse.observation.level",
	// LiteLLM
	"metadata.usage_object", "llm.response.id", "llm.response.model", "llm.is_streaming",
	// LangSmith
	"langsmith.span.kind", "langsmith.metadata.ls_provider", "langsmith.metadata.ls_model_name", "langsmith.metadata.ls_max_tokens",
	"langsmith.metadata.lc_agent_name", "langsmith.metadata.usage_metadata",
	// MLflow
	"mlflow.spanType", "mlflow.llm.model", "mlflow.llm.provider", "mlflow.llm.cost", "mlflow.chat.tokenUsage", "mlflow.message.format", "handoffs", "usage",
	// Pydantic AI and Strands
	"gen_ai.aggregated_usage.", "agent_name", "model_name", "gen_ai.event.start_time", "gen_ai.tool.status", "tool.status", "strands.cancellation.type",
}

// ResponseKeys lists the keys that may hold a provider's whole response or its metadata. Some spans have their counts and model nowhere else.
var ResponseKeys = []string{"output.value", "output.mime_type", "ai.response.providerMetadata"}
