package judge

import (
	"fmt"

	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/span"
	"github.com/spanmend/spanmend/layers"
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
	attributeSigns      = "repair.call.signs"

	attributeInput        = "repair.usage.input_tokens"
	attributeInputAtLeast = "repair.usage.input_tokens_at_least"
	attributeOutput       = "repair.usage.output_tokens"
	attributeCacheRead    = "repair.usage.cache_read_tokens"
	attributeCacheWrite   = "repair.usage.cache_write_tokens"
	attributeCacheWrite1h = "repair.usage.cache_write_1h_tokens"
	attributeReasoning    = "repair.usage.reasoning_tokens"
	attributeBasis        = "repair.usage.basis"

	attributePromptTools    = "repair.prompt.tools"
	attributePromptSystem   = "repair.prompt.system"
	attributePromptMessages = "repair.prompt.messages"
)

// usageAttributes is in the order of counters.
var usageAttributes = [...]string{
	attributeInput, attributeInputAtLeast, attributeOutput, attributeCacheRead, attributeCacheWrite, attributeCacheWrite1h, attributeReasoning,
}

// originAttributes is in the order of Origin.fields. The service and its version are on the resource.
var originAttributes = [...]string{
	"", "", attributeDialect, attributeOperation, attributeAgent, attributeProvider,
	attributeServer, attributeRequestModel, attributeResponseModel, attributeTool, attributeRules,
}

var kindNames = [...]string{
	genai.ModelCall: "model_call", genai.ToolRun: "tool_run", genai.Container: "container",
	genai.Retrieval: "retrieval", genai.Memory: "memory", genai.Other: "other",
}

// signNames is in the order of the signs' bits. HasRecorded is left out, so that judging a span twice changes nothing.
var signNames = [...]string{"empty_reply", "announced_step", "reasoned", "carries_history", "compacted", "history_on_server"}

// layerKeys has the keys of one layer's attributes.
type layerKeys struct{ prefix, verdict, kind, reason, operators, skipped, tool, evidence string }

var keysOf = func() map[Layer]*layerKeys {
	all := map[Layer]*layerKeys{}
	for _, layer := range Layers {
		p := Prefix + string(layer) + "."
		all[layer] = &layerKeys{p, p + "verdict", p + "kind", p + "reason", p + "operators", p + "skipped", p + "tool_name", p + "evidence"}
	}
	return all
}()

// How the evidence attribute gives each fact's type, after its name.
const (
	typeCount   = ":count"
	typeText    = ":text"
	typeList    = ":list"
	typeContent = ":content"
)

// An attributeList leaves out what is empty or unknown.
type attributeList span.Attributes

func (a *attributeList) add(key string, value span.Value) {
	*a = append(*a, span.Attribute{Key: key, Value: value})
}

func (a *attributeList) text(key, value string) {
	if key != "" && value != "" {
		a.add(key, span.StringValue(value))
	}
}

func (a *attributeList) list(key string, values []string) {
	if len(values) > 0 {
		a.add(key, span.StringsValue(values))
	}
}

func (a *attributeList) count(key string, value count.Count) {
	if value.Known() {
		a.add(key, span.IntValue(value.Value()))
	}
}

// Overloaded returns the attributes of a GenAI span that there was no time to judge.
func (j *Judge) Overloaded() span.Attributes { return j.Unchecked(ReasonOverload) }

// Unchecked returns the attributes of a GenAI span that no layer could look at, for the given reason.
func (j *Judge) Unchecked(reason string) span.Attributes {
	return span.Attributes{
		{Key: attributeVerdict, Value: span.StringValue(string(layers.Unchecked))},
		{Key: attributeReason, Value: span.StringValue(reason)},
		{Key: attributeRules, Value: span.StringValue(j.rules)},
	}
}

// Attributes returns every repair.* attribute of the span: its verdicts, then its facts.
func (d *Digest) Attributes() span.Attributes {
	size := 12
	if d.Call != nil {
		size = 22
	}
	return d.AppendAttributes(make(span.Attributes, 0, size))
}

// AppendAttributes appends what Attributes returns.
func (d *Digest) AppendAttributes(to span.Attributes) span.Attributes {
	a := attributeList(to)
	a.text(attributeVerdict, string(d.Verdict()))
	for _, finding := range d.Findings {
		a.finding(finding)
	}
	a.text(attributeKind, kindNames[d.Kind])
	for i, field := range d.fields() {
		a.text(originAttributes[i], *field)
	}
	a.text(attributeConversation, d.Conversation)
	if d.Failed {
		a.text(attributeFailure, fmt.Sprintf("%016x", d.Failure))
	}
	if d.Cancelled {
		a.add(attributeCancelled, span.BoolValue(true))
	}
	if d.Call != nil {
		a.call(d.Call)
	}
	a.text(attributeThread, d.encodeThread())
	return span.Attributes(a)
}

func (a *attributeList) finding(f *Finding) {
	keys := keysOf[f.Layer]
	a.text(keys.verdict, string(f.Verdict))
	a.text(keys.kind, string(f.Kind))
	a.text(keys.reason, f.Reason)
	a.list(keys.operators, f.Operators)
	a.list(keys.skipped, f.Skipped)
	a.text(keys.tool, f.Tool)
	var index []string
	for _, fact := range f.Evidence {
		value, kind := span.IntValue(fact.Count), typeCount
		if fact.List != nil {
			value, kind = span.StringsValue(fact.List), typeList
		} else if fact.Text != "" {
			value, kind = span.StringValue(fact.Text), typeText
		}
		if fact.Content {
			kind += typeContent
		}
		a.add(keys.prefix+fact.Name, value)
		index = append(index, fact.Name+kind)
	}
	a.list(keys.evidence, index)
}

func (a *attributeList) call(c *Call) {
	a.text(attributeResponseID, c.ResponseID)
	a.text(attributeFinish, string(c.Finish))
	a.count(attributeMaxTokens, c.MaxTokens)
	a.text(attributeReplyLoss, string(c.ReplyLoss))
	if c.ToolCalls > 0 {
		a.add(attributeToolCalls, span.IntValue(int64(c.ToolCalls)))
	}
	signs := make([]string, 0, len(signNames))
	for bit, name := range signNames {
		if c.Signs&(1<<bit) != 0 {
			signs = append(signs, name)
		}
	}
	a.list(attributeSigns, signs)
	for i, counter := range counters(&c.Usage) {
		a.count(usageAttributes[i], *counter)
	}
	a.text(attributeBasis, string(c.Usage.Basis))
	if p := c.Prompt; p != nil {
		if p.Tools != nil {
			a.text(attributePromptTools, p.Tools.text)
		}
		a.text(attributePromptSystem, string(p.System.appendText(nil)))
		a.text(attributePromptMessages, encodeChain(p.Last))
	}
}
