package passes

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/extract"
	"github.com/spanmend/spanmend/internal/judge/pass"
	"github.com/spanmend/spanmend/internal/judge/timeline"
	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/layers/contextbudget"
)

// Context is the name of the context layer.
const Context digest.Layer = "context"

var contextLayer = Layer{Name: Context, New: newContextPass, SetDefaults: func(c *Config) { c.Context.Settings = c.Context.Settings.WithDefaults() }}

const (
	reasonNoTokens = "tokens-not-reported"
	reasonNoLimit  = "limit-not-stated"
	reasonSummed   = "tokens-summed-over-passes"

	factBudgetFrom = "budget_from"
	factSplit      = "split"
	factKept       = "kept"

	// smallestWindow is less than any model's context window, so a smaller request needs no look at it.
	smallestWindow = 2000
)

var segmentNames = [...]contextbudget.Name{
	inSystem: contextbudget.System, inAnchor: contextbudget.Anchor, inHistory: contextbudget.History,
	inFacts: contextbudget.Facts, inRetrieved: contextbudget.Retrieved, inReference: contextbudget.Reference,
}

// The places in a request's measurements: the bytes of each segment, then its input tokens.
const (
	inSystem = iota
	inAnchor
	inHistory
	inFacts
	inRetrieved
	inReference
	allTokens
)

// contextPass judges a request's size against the configured budget, the limit in an error, or the model's window.
type contextPass struct {
	config contextbudget.Config
	// segments has the segment of each tool whose results are not plain history.
	segments map[string]int
}

// requestSize is the note of an unanswered call that may be larger than its model's window.
type requestSize struct {
	digest.IsNote
	measured []int64
}

func newContextPass(c *Config) (pass.Pass, error) {
	settings := c.Context.Settings
	built := &contextPass{settings, map[string]int{}}
	for i, tools := range [][]string{c.Memory.Settings.Tools, c.Retrieval.Settings.Tools, settings.ReferenceTools} {
		for _, name := range tools {
			built.segments[name] = inFacts + i
		}
	}
	return ifOn(c.Context, built)
}

func (c *contextPass) Check(s *pass.Span) digest.Finding {
	record := s.Record
	if record.Kind != genai.ModelCall {
		return digest.Finding{}
	}
	var overflow contextbudget.Overflow
	overflowed := false
	if record.Failed {
		overflow, overflowed = contextbudget.ReadOverflow(record.ErrorType + " " + record.ErrorText)
	}
	sent := record.Usage.Sent().Input
	tokens := cmp.Or(overflow.Input, sent.Or(record.Usage.Input).Value())
	budget, from := c.config.Budget, "config"
	if stated := overflow.Limit - overflow.Reserved; overflow.Limit > 0 && (budget == 0 || stated < budget) {
		budget, from = stated, "error"
	}
	if atLeast := record.Usage.InputAtLeast.Value(); tokens == 0 && atLeast > budget {
		tokens = atLeast
	}
	switch {
	case budget == 0 && from == "config":
		// A call that was answered did fit: its input is a sum over passes, or the window is larger than the table says.
		if s.Offline && tokens > smallestWindow && s.Unanswered() {
			s.Digest.AddNote(requestSize{measured: c.measure(s, tokens)})
		}
		if overflowed {
			return digest.Finding{Result: digest.Unchecked(reasonNoLimit)}
		}
		return digest.Finding{}
	case tokens == 0 && record.Failed && !overflowed:
		return digest.Finding{}
	case tokens == 0, overflow.Input == 0 && record.Usage.Estimated():
		return digest.Finding{Result: digest.Unchecked(reasonNoTokens)}
	case tokens <= budget && overflowed:
		return digest.Finding{Result: digest.Unchecked(reasonNoLimit)}
	case tokens <= budget:
		return digest.Finding{Result: layers.Result{Verdict: layers.OK}}
	case overflow.Input == 0 && !sent.Known() && record.Usage.Input.Known():
		return digest.Finding{Result: digest.Unchecked(reasonSummed)}
	}
	return digest.Finding{Result: c.fit(c.measure(s, tokens), budget, from, cmp.Or(record.Request.MessagesLoss, genai.NotRecorded))}
}

// measure sorts a request's bytes into segments, which are all 0 if its content is not known.
func (c *contextPass) measure(s *pass.Span, tokens int64) []int64 {
	measured, prompt, messages := []int64{allTokens: tokens}, s.Digest.Call.Prompt, s.History()
	if prompt == nil || s.Record.Request.HistoryOnServer {
		return measured
	}
	measured[inSystem] = prompt.System.Size
	if prompt.Tools != nil {
		measured[inSystem] += prompt.Tools.Size
	}
	for i, message := range messages {
		segment, size := inHistory, message.Size
		switch {
		case i == s.Human, s.Human < 0 && i == len(messages)-1:
			segment = inAnchor
		case message.Role == genai.RoleSystem:
			segment = inSystem
		case message.Role == genai.RoleTool && len(c.segments) > 0:
			for p := range message.Parts {
				if own, named := c.segments[extract.ToolOf(messages[:i], &message.Parts[p])]; named {
					measured[own] += int64(len(message.Parts[p].Text))
					size -= len(message.Parts[p].Text)
				}
			}
		}
		measured[segment] += int64(max(0, size))
	}
	return measured
}

// fit judges a request that is over its budget. The loss says why its content is unknown, if it is.
func (c *contextPass) fit(measured []int64, budget int64, from string, loss genai.Loss) layers.Result {
	if slices.Max(measured[:allTokens]) == 0 {
		return digest.Unchecked(loss)
	}
	sizes := make([]contextbudget.Segment, len(segmentNames))
	for i, name := range segmentNames {
		sizes[i] = contextbudget.Segment{Name: name, Tokens: measured[i]}
	}
	result := contextbudget.Fit(contextbudget.Apportion(sizes, measured[allTokens]), budget, c.config)
	result.Evidence = append(result.Evidence, layers.Fact{Name: factBudgetFrom, Text: from}, layers.Fact{Name: factSplit, Text: "estimate"})
	if result.Segments != nil {
		kept := layers.Fact{Name: factKept}
		for _, segment := range result.Segments {
			kept.List = append(kept.List, fmt.Sprintf("%s=%d", segment.Name, segment.Tokens))
		}
		result.Evidence = append(result.Evidence, kept)
	}
	return result.Result
}

// Fold judges an unanswered call that no budget applies to, if it is larger than its model's window.
func (c *contextPass) Fold(e *timeline.Event) digest.Finding {
	d, lookUp := e.Digest, e.Window
	size, noted := digest.NoteOf[requestSize](d)
	if !noted || lookUp == nil {
		return digest.Finding{}
	}
	window := lookUp(d.Provider, d.Model())
	if window == 0 || size.measured[allTokens] <= window {
		return digest.Finding{}
	}
	return digest.Finding{Result: c.fit(size.measured, window, "window", genai.NotRecorded)}
}
