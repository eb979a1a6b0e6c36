package langsmith

import (
	"cmp"
	"errors"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/rawjson"
	"github.com/spanmend/spanmend/internal/span"
)

// scope differs from the exporter's, whose counts on a chain are not a sum.
const scope = "langsmith.runs"

// A converter makes spans of runs.
type converter struct {
	json       rawjson.Parser
	attributes span.Attributes
	keys       map[string]bool
}

func (c *converter) convert(r *run) (span.Span, error) {
	if r.Type == "" {
		return span.Span{}, errors.New("a LangSmith run has no run_type; if it is a patch, its post must be in the same file")
	}
	start, startErr := format.ParseTime(cmp.Or(string(r.StartTime), r.startInDottedOrder()))
	end, endErr := format.ParseTime(string(r.EndTime))
	s := span.Span{
		Key:    span.Key{Trace: format.TraceIDOf(string(cmp.Or(r.TraceID, r.ParentID, r.ID))), Span: format.SpanIDOf(string(r.ID))},
		Parent: format.SpanIDOf(string(r.ParentID)), Name: string(r.Name), Start: start, End: cmp.Or(end, start),
		Failed: r.Error != "" || strings.EqualFold(string(r.Status), "error"), ScopeName: scope,
	}
	if r.Error != "" {
		s.Events = []span.Event{{Name: "exception", Time: s.End, Attributes: span.Attributes{{Key: "exception.message", Value: span.StringValue(string(r.Error))}}}}
	}
	c.json.Reset()
	c.attributes, c.keys = nil, map[string]bool{}
	c.setText("langsmith.span.kind", r.Type)
	c.setText("langsmith.trace.session_name", r.Project)
	c.setText("gen_ai.prompt", r.Inputs)
	c.setText("gen_ai.completion", r.Outputs)
	for _, extra := range []rawjson.Value{c.parse(r.Extra), c.parse(r.earlierExtra)} {
		c.setMetadata(extra.Get("metadata"))
		c.set("langsmith.metadata.invocation_params", extra.Get("invocation_params"))
		c.set("gen_ai.tool.call.id", extra.Get("tool_call_id"))
	}
	c.setMetadata(c.parse(r.Metadata))
	c.setText("langsmith.metadata.thread_id", r.Thread)
	c.setCounts(r)
	s.Attributes = c.attributes
	return s, cmp.Or(startErr, endErr)
}

func (c *converter) parse(t text) rawjson.Value {
	v, _ := c.json.Parse(string(t))
	return v
}

// add adds an attribute, unless the span has one under that key.
func (c *converter) add(key string, value span.Value) {
	if !c.keys[key] {
		c.attributes, c.keys[key] = append(c.attributes, span.Attribute{Key: key, Value: value}), true
	}
}

func (c *converter) setText(key string, t text) {
	if t != "" {
		c.add(key, span.StringValue(string(t)))
	}
}

// set adds a JSON value as the exporter does: a list or an object as its text.
func (c *converter) set(key string, v rawjson.Value) {
	if v.Kind() == rawjson.Array || v.Kind() == rawjson.Object {
		c.setText(key, text(v.Raw()))
	} else if v.Set() {
		c.add(key, format.ValueOf(v))
	}
}

func (c *converter) setMetadata(metadata rawjson.Value) {
	for key, v := range metadata.Members() {
		c.set("langsmith.metadata."+key, v)
	}
}

// setCounts adds the server's counts, in which 0 stands for none.
func (c *converter) setCounts(r *run) {
	input, output := c.parse(r.PromptTokens), c.parse(r.CompletionTokens)
	isCall, isSum := strings.EqualFold(string(r.Type), "llm"), strings.EqualFold(string(r.Type), "chain")
	// Without a trace id the runs below a chain may not be found, and would count twice.
	if !isPositive(input) && !isPositive(output) || !isCall && (!isSum || r.TraceID == "") {
		return
	}
	c.set("gen_ai.usage.input_tokens", input)
	c.set("gen_ai.usage.output_tokens", output)
	c.set("gen_ai.usage.cache_read.input_tokens", c.parse(r.PromptDetails).Get("cache_read"))
	c.set("gen_ai.usage.cache_write.input_tokens", c.parse(r.PromptDetails).Get("cache_creation"))
	c.set("gen_ai.usage.reasoning.output_tokens", c.parse(r.CompletionDetails).Get("reasoning"))
	c.set("gen_ai.usage.cost", c.parse(r.Cost))
	// The server counts tokens itself where the run gave it none. Outputs that were hidden or not exported may have had some.
	if showsAll := len(r.Outputs) > len("{}") || r.Error != ""; isCall && showsAll && !c.keys["langsmith.metadata.usage_metadata"] && !holdsUsage(c.parse(r.Outputs)) {
		c.add(genai.EstimatedKey, span.BoolValue(true))
	}
}

func isPositive(v rawjson.Value) bool { return format.IntegerOf(v) > 0 }

// holdsUsage reports whether there is a provider's count of tokens anywhere in v.
func holdsUsage(v rawjson.Value) bool {
	for key, member := range v.Members() {
		if key != "estimatedTokenUsage" && (strings.Contains(strings.ToLower(key), "token") && isPositive(member) || holdsUsage(member)) {
			return true
		}
	}
	for element := range v.Elements() {
		if holdsUsage(element) {
			return true
		}
	}
	return false
}
