package judge

import (
	"slices"
	"strings"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/layers/tool"
)

type toolCheck struct{ config tool.Config }

func newToolCheck(c *Config) (check, error) {
	if err := c.Tool.Settings.Validate(); err != nil || !c.Tool.On() {
		return nil, err
	}
	return &toolCheck{c.Tool.Settings}, nil
}

func (c *toolCheck) digest(r *reading) Finding {
	if r.record.Kind != genai.ModelCall {
		return Finding{}
	}
	if r.replyLoss != "" {
		if r.mayCallTools() {
			return Finding{Result: unchecked(r.replyLoss)}
		}
		return Finding{}
	}
	result := c.check(r)
	if result.Verdict == "" {
		if r.record.Finish == genai.FinishToolCalls {
			return Finding{Result: unchecked(genai.InstrumentationFault)} // The provider saw a call that the span lacks.
		}
		return Finding{}
	}
	if len(r.calls) == 0 {
		recovered := make([]tool.RawCall, len(result.Calls))
		for i, call := range result.Calls {
			recovered[i] = tool.RawCall{Name: call.Name, Arguments: string(call.Arguments)}
		}
		r.ask(recovered)
	}
	r.repaired, r.digest.Call.ToolCalls = result.Calls, max(r.digest.Call.ToolCalls, int32(result.Asked))
	if excused, yes := r.interrupted(result.Result); yes {
		return Finding{Tool: result.Tool, Result: excused}
	}
	finding := Finding{Tool: result.Tool, Result: result.Result}
	r.weighEnum(&finding.Result, result.Violations)
	if storm := c.stormInHistory(r.digest); storm != nil {
		return *storm.over(&finding)
	}
	return finding
}

// check judges the reply. Anthropic makes valid JSON of a call that the token limit cut off,
// so that call is judged open too: it is rejected if a property could still have followed.
func (c *toolCheck) check(r *reading) tool.Result {
	parts := r.record.Reply.Parts
	if r.record.Finish == genai.FinishLength && r.record.Provider == genai.ProviderAnthropic && len(parts) > 0 && parts[len(parts)-1].Type == genai.PartToolCall {
		open := r.reply
		open.Calls = slices.Clone(open.Calls)
		last := &open.Calls[len(open.Calls)-1]
		last.Arguments = strings.TrimSuffix(last.Arguments, "}")
		if result := tool.Check(open, r.toolSet(), c.config); result.Verdict == layers.Rejected {
			return result
		}
	}
	return tool.Check(r.reply, r.toolSet(), c.config)
}

// mayCallTools reports whether a reply that cannot be read holds, or may hold, a tool call.
func (r *reading) mayCallTools() bool {
	record := r.record
	switch {
	case record.Finish == genai.FinishToolCalls:
		return true
	case r.unanswered():
		return false
	case record.Request.Tools != nil:
		return r.offersTools()
	}
	// With no tool list, a reply that is known to have stopped by itself is prose, unless tools have been in use.
	return record.Finish != genai.FinishStop || r.replyLoss == genai.InstrumentationFault ||
		record.Request.ToolsLoss != genai.NotRecorded && record.Request.ToolsLoss != "" || r.digest.Call.place.is(holdsSteps)
}

// unanswered reports whether the call failed before the model wrote anything.
func (r *reading) unanswered() bool {
	return r.record.Failed && r.record.Usage.Output.Value() == 0 && len(r.record.Reply.Parts) == 0 &&
		(r.record.Finish == "" || r.record.Finish == genai.FinishError)
}

// toolSet returns the tools on offer, with the schemas that the configuration supplies. It is nil if neither names any.
func (r *reading) toolSet() *tool.Set {
	offered := r.record.Request.Tools
	at := r.supplied(func(s *supply) bool { return len(s.Tools) > 0 })
	if offered == nil && at < 0 {
		return nil
	}
	key := uint64(at + 1)
	var called []string
	if offered != nil {
		key = mix(key, offered.Hash)
	} else if s := &r.judge.schemas[at]; !s.AllTools {
		// The configuration may name only some tools, so any other that is called is taken as known.
		called = r.calledNames()
		for _, name := range called {
			key = mix(key, hashOf(name))
		}
	}
	if set := r.shared.sets[key]; set != nil {
		return set
	}
	var supplied []tool.Definition
	if at >= 0 {
		supplied = r.judge.schemas[at].Tools
	}
	definitions := define(offered, supplied, called)
	for i, d := range definitions {
		definitions[i] = tool.Definition{Name: strings.Clone(d.Name), Schema: strings.Clone(d.Schema)}
		r.shared.bytes += entryBytes + len(d.Name) + len(d.Schema)
	}
	r.shared.sets[key] = tool.NewSet(definitions)
	return r.shared.sets[key]
}

// calledNames returns the names of the reply's calls, those that were left in its text included.
func (r *reading) calledNames() (names []string) {
	for _, call := range r.calls {
		names = append(names, call.Name)
	}
	if len(names) > 0 {
		return names
	}
	leaked := tool.Check(r.reply, nil, tool.Config{})
	for _, call := range leaked.Calls {
		names = append(names, call.Name)
	}
	if leaked.Tool != "" {
		names = append(names, leaked.Tool)
	}
	return names
}

// define lists the tools that were offered or, if that is unknown, those that are supplied or called.
func define(offered *genai.ToolSet, supplied []tool.Definition, called []string) (definitions []tool.Definition) {
	schemaOf := func(name string) string {
		if at := slices.IndexFunc(supplied, func(d tool.Definition) bool { return d.Name == name }); at >= 0 {
			return supplied[at].Schema
		}
		return ""
	}
	if offered == nil {
		slices.Sort(called)
		for _, name := range slices.Compact(called) {
			if schemaOf(name) == "" {
				definitions = append(definitions, tool.Definition{Name: name})
			}
		}
		return append(definitions, supplied...)
	}
	for _, t := range offered.Tools {
		definition := tool.Definition{Name: t.Name, Schema: t.Schema}
		if t.Schema == "" {
			definition.Schema = schemaOf(t.Name)
		}
		definitions = append(definitions, definition)
	}
	return definitions
}

// over returns a storm in place of the call's own finding, unless that is a rejection already.
func (storm *Finding) over(own *Finding) *Finding {
	if own.Verdict == layers.Rejected {
		return own
	}
	storm.Layer, storm.Skipped = Tool, own.Skipped
	return storm
}
