package genai

import (
	"strings"

	"github.com/spanmend/spanmend/internal/span"
)

// adk is Google's Agent Development Kit, which records Gemini's request and response whatever the model.
var adk = dialect{
	name: "google-adk",
	matches: func(r *Reader) bool {
		return r.span.ScopeName == "gcp.vertex.agent" || r.attributes.has("gcp.vertex.agent.llm_request") ||
			r.span.ScopeName == "" && r.attributes.has("gcp.vertex.agent.event_id")
	},
	read:     (*Reader).readADK,
	remedies: map[Loss]string{NotRecorded: "set ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS=true"},
}

// adkContent returns an attribute's value, or noValue if it is one of ADK's placeholders for content that it did not capture.
func (r *Reader) adkContent(key string) *span.Value {
	switch v := r.attributes.get(key); v.Str {
	case "{}", "N/A", "<not specified>", "<not serializable>", `{"result": "<not specified>"}`:
		return &noValue
	default:
		return v
	}
}

func (r *Reader) readADK() {
	a, rec := &r.attributes, &r.record
	operation := ""
	switch {
	case a.has("gcp.vertex.agent.tool_call_args"):
		operation = operationTool
	case r.span.Name == "call_llm":
		operation = "generate_content"
	}
	r.readMetadata(operation)
	switch {
	case rec.Kind == ToolRun && (rec.Run.Name == "(merged tools)" || rec.Run.Name == "(merged)"):
		r.setOperation("merged_tools") // This span sums up parallel calls, which have their own spans.
		rec.Run = Run{}
	case rec.Kind == ToolRun:
		arguments, result := r.adkContent("gcp.vertex.agent.tool_call_args"), r.adkContent("gcp.vertex.agent.tool_response")
		if arguments == &noValue && result != &noValue {
			arguments = a.get("gcp.vertex.agent.tool_call_args") // Content is on, so the tool had no arguments.
		}
		r.readRun(arguments, result)
	case rec.Kind == ModelCall:
		r.readADKCall()
	}
}

func (r *Reader) readADKCall() {
	a, rec, c := &r.attributes, &r.record, &r.counters
	gemini := strings.Contains(rec.RequestModel, "gem")
	if !gemini {
		rec.Provider = "" // ADK names Gemini whichever provider served the call.
	}
	c.cacheIs, c.reasoningIs = included, included
	if thoughts := a.count("gen_ai.usage.experimental.reasoning_tokens"); thoughts.Known() && !c.reasoning.Known() {
		c.reasoning, c.reasoningIs = thoughts, excluded
	}
	inner := r.span.Name != "call_llm" && !a.has("gcp.vertex.agent.llm_request")
	if inner && gemini && !c.reasoning.Known() && (versionOf(r.span.ScopeVersion)[0] == 1 || r.span.ScopeName == "") {
		// The call_llm span around it is the same call, and only that one counts the reasoning tokens.
		rec.Kind, r.counters = Container, counters{}
		return
	}
	if r.readRequest(r.adkContent("gcp.vertex.agent.llm_request").Text()) {
		r.setTools(&ToolSet{}, "")
	}
	r.readResponse(r.adkContent("gcp.vertex.agent.llm_response").Text())
	if !gemini {
		r.responseCounters.reasoningIs = included // The response has Gemini's shape but another provider's counts.
	}
	r.readContent()
}
