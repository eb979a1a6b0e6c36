package genai

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spanmend/spanmend/internal/span"
)

// dialectProbes has the least that makes a span one of each dialect, as scope, span name and attributes.
var dialectProbes = []string{
	"-", "com.anthropic.sdk", "com.anthropic.claude-platform", "@opentelemetry/instrumentation-openai", "litellm", "gen_ai", "pydantic-ai", "gcp.vertex.agent",
	"- claude_code.llm_request input_tokens=1", "- claude_code.tool", "- - gen_ai.event.start_time=1",
	"- - openinference.span.kind=LLM llm.token_count.prompt=1 llm.token_count.completion=1", "- - openinference.span.kind=TOOL",
	"- - ai.operationId=ai.generateText.doGenerate", "- - ai.operationId=ai.toolCall",
	"- - langsmith.span.kind=llm", "- - mlflow.spanType=LLM", `- - mlflow.spanType=LLM mlflow.chat.tokenUsage={"input_tokens":1}`,
	"- raw_gen_ai_request llm.openai.choices=[]", "- - metadata.usage_object={}",
	"- - openinference.span.kind=LLM llm.request.type=completion", "litellm - openinference.span.kind=LLM",
	"- - langfuse.observation.type=generation gen_ai.usage.input_tokens=- gen_ai.usage.output_tokens=-",
	LogScope, "- - llm.request.type=chat", "- - traceloop.span.kind=agent", "- - traceloop.span.kind=tool",
}

// probeSpans returns the dialectProbes, each as it is and with each kind of operation.
func probeSpans() (spans []span.Span) {
	for _, probe := range dialectProbes {
		for _, operation := range []string{"", "chat", "execute_tool", "invoke_agent"} {
			fields := strings.Fields(probe + " gen_ai.usage.input_tokens=1 gen_ai.usage.output_tokens=1")
			s := span.Span{ScopeName: fields[0], Name: fields[1]}
			if operation != "" {
				fields = append(fields, "gen_ai.operation.name="+operation)
			}
			for _, field := range fields {
				if key, value, isAttribute := strings.Cut(field, "="); isAttribute {
					s.Attributes = append(s.Attributes, span.Attribute{Key: key, Value: span.StringValue(value)})
				}
			}
			spans = append(spans, s)
		}
	}
	return spans
}

// quotedKeys returns every string in the package's source that could be an attribute's key.
func quotedKeys(t *testing.T) []string {
	paths, _ := filepath.Glob("*.go")
	keys := map[string]bool{}
	for _, path := range paths {
		source, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range regexp.MustCompile(`"([a-z][\w.]*)"`).FindAllSubmatch(source, -1) {
			if !strings.HasSuffix(path, "_test.go") {
				keys[string(match[1])] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(keys))
}

// Each key is added to each probe, to see whether the reader takes a fact or content from it.
func TestFactKeysAreWhatTheDialectsRead(t *testing.T) {
	const planted = "98765"
	r, probed := NewReader(Config{}), map[string]bool{}
	read := func(s span.Span, key, value string) (facts [12]any, hasContent bool) {
		s.Attributes = append(span.Attributes{{Key: key, Value: span.StringValue(value)}}, s.Attributes...)
		rec := r.Read(&s)
		if rec == nil {
			return facts, false
		}
		probed[rec.Dialect] = true
		facts = [...]any{rec.Kind, rec.Agent, rec.Provider, rec.Server, rec.RequestModel, rec.ResponseModel, rec.ResponseID,
			rec.Run.Name, rec.Usage, rec.MaxTokens, rec.Finish, rec.Failed}
		content := rec.Request.System.Value + rec.Run.Arguments + rec.Run.Result + rec.ErrorText
		for _, message := range append([]*Message{&rec.Reply}, rec.Request.Messages...) {
			for _, part := range message.Parts {
				content += part.Text
			}
		}
		return facts, strings.Contains(content, planted)
	}
	// These hold content as JSON, which no planted value is, and tell the dialect by being there.
	contentAsJSON := []string{"gcp.vertex.agent.llm_request", "model_request_parameters", "pydantic_ai.all_messages"}
	probes, used := probeSpans(), map[string]bool{}
	for _, key := range quotedKeys(t) {
		givesFact, givesContent := false, slices.Contains(contentAsJSON, key)
		for _, s := range probes {
			without, _ := read(s, "unknown", planted)
			for _, value := range []string{planted, "true", "false", "error", "https://host", "openai", `{"input_tokens":5,"total_cost":1,"total":1}`} {
				facts, hasContent := read(s, key, value)
				givesFact, givesContent = givesFact || facts != without, givesContent || hasContent
			}
		}
		at := slices.IndexFunc(FactKeys, func(listed string) bool {
			return key == listed || strings.HasSuffix(listed, ".") && strings.HasPrefix(key, listed)
		})
		switch {
		case at >= 0 && givesContent:
			t.Errorf("%s holds content, but is among FactKeys", key)
		case at >= 0 && givesFact:
			used[FactKeys[at]] = true
		case givesFact && !givesContent:
			t.Errorf("a dialect reads %s: add it to FactKeys", key)
		}
	}
	for _, listed := range FactKeys {
		if !used[listed] && !slices.Contains(Markers, listed) {
			t.Errorf("no dialect reads a fact from %s", listed)
		}
	}
	for _, d := range dialects {
		if !probed[d.name] {
			t.Errorf("add a span of the dialect %s to dialectProbes", d.name)
		}
	}
}
