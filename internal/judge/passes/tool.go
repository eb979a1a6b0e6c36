package passes

import (
	"slices"
	"strings"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/pass"
	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/layers/tool"
)

// Tool is the name of the tool layer.
const Tool digest.Layer = "tool"

var toolLayer = Layer{
	Name: Tool, New: newToolPass, JudgesReply: true, DependsOnReply: true,
	SetDefaults: func(c *Config) { c.Tool.Settings.Storm = c.Tool.Settings.Storm.WithDefaults() },
	PastSteps:   func(c *Config) int { return c.Tool.Settings.Storm.Lookback() },
}

// toolPass judges the tool calls in a reply, and recovers those that the model left in its text.
type toolPass struct{ config tool.Config }

func newToolPass(c *Config) (pass.Pass, error) {
	return ifOn(c.Tool, &toolPass{c.Tool.Settings})
}

func (c *toolPass) Check(s *pass.Span) digest.Finding {
	if s.Record.Kind != genai.ModelCall {
		noteRefusal(s, Tool)
		return digest.Finding{}
	}
	if s.Record.Finish == genai.FinishMalformedCall {
		// The finish reason is evidence enough, so this needs no content.
		return digest.Finding{Result: tool.Check(tool.Reply{Calls: s.Reply.Calls, Malformed: true}, nil, c.config).Result}
	}
	if s.ReplyLoss != "" {
		if mayCallTools(s) {
			return digest.Finding{Result: digest.Unchecked(s.ReplyLoss)}
		}
		return digest.Finding{}
	}
	result := c.checkReply(s)
	if result.Verdict == "" {
		if s.Record.Finish == genai.FinishToolCalls {
			return digest.Finding{Result: digest.Unchecked(genai.InstrumentationFault)} // The provider saw a call that the span lacks.
		}
		return digest.Finding{}
	}
	if len(s.Calls) == 0 {
		recovered := make([]tool.RawCall, len(result.Calls))
		for i, call := range result.Calls {
			recovered[i] = tool.RawCall{Name: call.Name, Arguments: string(call.Arguments)}
		}
		s.SetCalls(recovered)
	}
	s.Repaired, s.Digest.Call.ToolCalls = result.Calls, max(s.Digest.Call.ToolCalls, int32(result.Asked))
	if excused, yes := s.Interrupted(result.Result); yes {
		return digest.Finding{Tool: result.Tool, Result: excused}
	}
	finding := digest.Finding{Tool: result.Tool, Result: result.Result}
	s.AddEnumEvidence(&finding.Result, result.Violations)
	if storm := c.stormInHistory(s.Digest); storm != nil {
		return withStorm(&finding, storm)
	}
	return finding
}

// checkReply judges the reply. Anthropic makes valid JSON of a call that the token limit cut off,
// so that call is judged open too: it is rejected if a property could still have followed.
func (c *toolPass) checkReply(s *pass.Span) tool.Result {
	parts := s.Record.Reply.Parts
	if s.Record.Finish == genai.FinishLength && s.Record.Provider == genai.ProviderAnthropic && len(parts) > 0 && parts[len(parts)-1].Type == genai.PartToolCall {
		open := s.Reply
		open.Calls = slices.Clone(open.Calls)
		last := &open.Calls[len(open.Calls)-1]
		last.Arguments = strings.TrimSuffix(last.Arguments, "}")
		if result := tool.Check(open, toolSet(s), c.config); result.Verdict == layers.Rejected {
			return result
		}
	}
	return tool.Check(s.Reply, toolSet(s), c.config)
}

// mayCallTools reports whether a reply that cannot be read holds, or may hold, a tool call.
func mayCallTools(s *pass.Span) bool {
	record := s.Record
	switch {
	case record.Finish == genai.FinishToolCalls:
		return true
	case s.Unanswered():
		return false
	case record.Request.Tools != nil:
		return s.OffersTools()
	}
	// With no tool list, a reply that is known to have stopped by itself is prose, unless tools have been in use.
	return record.Finish != genai.FinishStop || s.ReplyLoss == genai.InstrumentationFault ||
		record.Request.ToolsLoss != genai.NotRecorded && record.Request.ToolsLoss != "" || s.Digest.Call.Position.Has(digest.HasSteps)
}
