package langfuse

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/rawjson"
	"github.com/spanmend/spanmend/internal/span"
)

// This file undoes what Langfuse does to another instrumentation's span. It keeps attributes, resource and scope in
// the observation's metadata, and moves the content into input and output. Older versions leave the content's attributes too.

// metadata is a row's metadata, taken apart.
type metadata struct {
	attributes, resource, scope span.Attributes
	// own is what the application set.
	own span.Attributes
}

func (c *converter) readMetadata(r row) (m metadata) {
	parts := map[string]*span.Attributes{"attributes": &m.attributes, "resourceAttributes": &m.resource, "scope": &m.scope}
	object, _ := c.json.Parse(r.text("metadata"))
	for key, v := range object.Members() {
		name, inner, flattened := strings.Cut(key, ".")
		switch part := parts[name]; {
		case part == nil:
			c.addAttribute(&m.own, key, v)
		case flattened:
			c.addAttribute(part, inner, v)
		default:
			members, _ := c.json.Parse(v.Text())
			for key, v := range members.Members() {
				c.addAttribute(part, key, v)
			}
		}
	}
	return m
}

// addAttribute adds a value. A list or an object becomes its JSON, since some exports have parsed the strings that held JSON.
func (c *converter) addAttribute(to *span.Attributes, key string, v rawjson.Value) {
	value := span.StringValue(v.Text())
	switch {
	case !v.Set():
		return
	case strings.HasPrefix(value.Str, `{"intValue":`): // Langfuse leaves a 0 as OTLP wrote it.
		number, _ := c.json.Parse(value.Str)
		value.Str = cmp.Or(number.Get("intValue").Text(), value.Str)
	case v.Kind() < rawjson.String:
		value = format.ValueOf(v)
	}
	to.Add(key, value)
}

// homes lists where content came from, for the dialects that read more from it than its shape tells. The first row
// counts whose mark is the span's scope or one of its attributes, and whose kind, if it has one, is the observation's type or name.
var homes = []struct{ mark, kind, input, output string }{
	{"ai.toolCall.name", "", "ai.toolCall.args", "ai.toolCall.result"},
	{"openinference.span.kind", "retriever", "input.value", "output.value"},
	{"gcp.vertex.agent", "call_llm", "gcp.vertex.agent.llm_request", "gcp.vertex.agent.llm_response"},
	{"gcp.vertex.agent", "tool", "gcp.vertex.agent.tool_call_args", "gcp.vertex.agent.tool_response"},
	{"mlflow.spanType", "", "mlflow.spanInputs", "mlflow.spanOutputs"},
	{"traceloop.entity.name", "", "traceloop.entity.input", "traceloop.entity.output"},
	{"langsmith.span.kind", "", "gen_ai.prompt", "gen_ai.completion"},
}

// setContent puts input and output back where the span had them, or else under Langfuse's attributes.
func (c *converter) setContent(s *span.Span, kind, input, output string) {
	for _, home := range homes {
		if (s.ScopeName == home.mark || s.Attributes.Has(home.mark)) && (home.kind == "" || home.kind == kind || home.kind == s.Name) {
			set(s, home.input, input)
			set(s, home.output, output)
			return
		}
	}
	in, _ := c.json.Parse(input)
	out, _ := c.json.Parse(output)
	switch operation := s.Attributes.Get("ai.operationId").Str; {
	case strings.HasSuffix(operation, ".doGenerate") || strings.HasSuffix(operation, ".doStream"):
		set(s, "ai.prompt.messages", input)
		setVercelReply(s, out, output)
	case s.Attributes.Has("gen_ai.operation.name") && (in.Head().Get("parts").Set() || out.Head().Get("parts").Set()):
		set(s, "gen_ai.input.messages", input)
		set(s, "gen_ai.output.messages", output)
	case s.Attributes.Has("gen_ai.event.start_time") && in.Head().Get("role").Set(), wasEvent(in.Head()), wasEvent(out):
		addEvents(s, in, out)
	case s.Attributes.Has("openinference.span.kind") && (in.Head().Get("message").Set() || out.Head().Get("message").Set()):
		setFlatKeys(s, "llm.input_messages", in)
		setFlatKeys(s, "llm.output_messages", out)
	case s.Attributes.Has("llm.request.type") && !s.Attributes.Has("openinference.span.kind") && (in.Head().Set() || out.Head().Set()) && !in.Head().Get("parts").Set():
		setFlatKeys(s, "gen_ai.prompt", in)
		setFlatKeys(s, "gen_ai.completion", out)
	default:
		set(s, genai.LangfuseInput, input)
		set(s, genai.LangfuseOutput, output)
	}
}

// setVercelReply restores the AI SDK's text, object or calls. Where there were both text and calls, Langfuse made a message of them.
func setVercelReply(s *span.Span, v rawjson.Value, text string) {
	switch {
	case s.Attributes.Has("ai.response.text") || s.Attributes.Has("ai.response.toolCalls") || s.Attributes.Has("ai.response.object"):
	case v.Get("role").Str() == "assistant" && v.Get("tool_calls").Set():
		set(s, "ai.response.text", v.Get("content").Text())
		set(s, "ai.response.toolCalls", v.Get("tool_calls").Text())
	case v.Head().Get("toolCallId").Set():
		set(s, "ai.response.toolCalls", text)
	default:
		set(s, "ai.response.text", text)
	}
}

// wasEvent reports whether v is the attributes of a span event that held one message.
func wasEvent(v rawjson.Value) bool {
	return !v.Get("event.name").Set() && v.Any(genai.EventContentKey, "gen_ai.system").Set()
}

// addEvents restores the events that held the messages and the reply.
func addEvents(s *span.Span, input, output rawjson.Value) {
	add := func(name string, at int64, v rawjson.Value) {
		event := span.Event{Name: name, Time: at}
		for key, member := range v.Members() {
			if member.Set() {
				event.Attributes.Add(key, span.StringValue(member.Text()))
			}
		}
		s.Events = append(s.Events, event)
	}
	for message := range input.Elements() {
		add("gen_ai."+message.Get("role").Str()+".message", s.Start, message)
	}
	if output.Kind() == rawjson.Object {
		add("gen_ai.choice", s.End, output)
	}
	for choice := range output.Elements() {
		add("gen_ai.choice", s.End, choice)
	}
}

// setFlatKeys restores a list that Langfuse nested from keys such as PREFIX.0.role, unless the span still has those.
func setFlatKeys(s *span.Span, prefix string, list rawjson.Value) {
	if list.Head().Set() && !slices.ContainsFunc(s.Attributes, func(a span.Attribute) bool { return strings.HasPrefix(a.Key, prefix+".") }) {
		// They go first, since on a span that LiteLLM overwrote only the last keys are surely of the last call.
		var keys span.Attributes
		flatten(&keys, prefix, list)
		s.Attributes = append(keys, s.Attributes...)
	}
}

func flatten(to *span.Attributes, key string, v rawjson.Value) {
	// These keys held JSON in a string, which the export may have parsed.
	holdsJSON := strings.HasSuffix(key, ".content") || strings.HasSuffix(key, ".arguments") || strings.HasSuffix(key, ".text")
	if v.Set() && (holdsJSON || v.Kind() <= rawjson.String) {
		to.Add(key, span.StringValue(v.Text()))
		return
	}
	for name, member := range v.Members() {
		flatten(to, key+"."+name, member)
	}
	for i, element := range slices.Collect(v.Elements()) {
		flatten(to, key+"."+strconv.Itoa(i), element)
	}
}
