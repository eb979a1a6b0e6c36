package attrs

import (
	"encoding/json"
	"fmt"

	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/span"
	"github.com/spanmend/spanmend/layers"
)

// An attributeList leaves out what is empty or unknown.
type attributeList struct{ span.Attributes }

func (a *attributeList) list(key string, values []string) {
	if len(values) > 0 {
		a.Add(key, span.StringsValue(values))
	}
}

func (a *attributeList) count(key string, value count.Count) {
	if value.Known() {
		v := a.Next(key)
		v.Type, v.Num = span.Int, value.Value()
	}
}

// Unchecked returns the attributes of a GenAI span that no layer could look at, for the given reason.
func Unchecked(reason, rules string) span.Attributes {
	return span.Attributes{
		{Key: attributeVerdict, Value: span.StringValue(string(layers.Unchecked))},
		{Key: attributeReason, Value: span.StringValue(reason)},
		{Key: attributeRules, Value: span.StringValue(rules)},
	}
}

// Append appends every repair.* attribute of a span: its verdicts, then its facts.
func (c *Codec) Append(to span.Attributes, d *digest.Digest) span.Attributes {
	a := attributeList{to}
	a.AddText(attributeVerdict, string(d.Verdict()))
	for _, finding := range d.Findings {
		a.finding(&c.layers[finding.Order], finding)
	}
	a.AddText(attributeKind, kindNames[d.Kind])
	for _, field := range originFields {
		a.AddText(field.key, *field.in(d.Origin))
	}
	a.AddText(attributeConversation, d.Conversation)
	if d.Failed {
		a.AddText(attributeFailure, fmt.Sprintf("%016x", d.Failure))
	}
	a.AddFlag(attributeCancelled, d.Cancelled)
	if d.Call != nil {
		a.call(d.Call)
	}
	a.AddText(attributeThread, encodeThread(d))
	return a.Attributes
}

func (a *attributeList) finding(keys *layerKeys, f *digest.Finding) {
	a.AddText(keys.verdict, string(f.Verdict))
	a.AddText(keys.kind, string(f.Kind))
	a.AddText(keys.reason, f.Reason)
	a.list(keys.operators, f.Operators)
	a.list(keys.skipped, f.Skipped)
	a.AddText(keys.tool, f.Tool)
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
		a.Add(keys.prefix+fact.Name, value)
		index = append(index, fact.Name+kind)
	}
	a.list(keys.evidence, index)
}

func (a *attributeList) call(c *digest.Call) {
	a.AddText(attributeResponseID, c.ResponseID)
	a.AddText(attributeFinish, string(c.Finish))
	a.count(attributeMaxTokens, c.MaxTokens)
	a.AddText(attributeReplyLoss, string(c.ReplyLoss))
	if c.ToolCalls > 0 {
		a.count(attributeToolCalls, count.Of(int64(c.ToolCalls)))
	}
	flags := make([]string, 0, len(flagNames))
	for _, known := range flagNames {
		if c.Flags&known.flag != 0 {
			flags = append(flags, known.name)
		}
	}
	a.list(attributeFlags, flags)
	for _, field := range usageFields {
		a.count(field.key, *field.in(&c.Usage))
	}
	a.AddText(attributeBasis, string(c.Usage.Basis))
	if c.Usage.StatedUSD > 0 {
		a.Add(attributeStatedUSD, span.DoubleValue(c.Usage.StatedUSD))
	}
	if c.Usage.Passes != nil {
		text, _ := json.Marshal(c.Usage.Passes) // Strings and counts always encode.
		a.AddText(attributePasses, string(text))
	}
	if c.Usage.Extras != nil {
		text, _ := json.Marshal(c.Usage.Extras) // So do these.
		a.AddText(attributeExtras, string(text))
	}
	if p := c.Prompt; p != nil {
		if p.Tools != nil {
			a.AddText(attributePromptTools, p.Tools.Text)
		}
		a.AddText(attributePromptSystem, string(p.System.AppendText(make([]byte, 0, 32))))
		a.AddText(attributePromptMessages, encodeChain(p.Last))
	}
}
