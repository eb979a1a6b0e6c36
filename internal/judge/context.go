package judge

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/layers/contextbudget"
)

const (
	reasonNoTokens = "tokens-not-reported"
	reasonNoLimit  = "limit-not-stated"

	factBudgetFrom = "budget_from"
	factSplit      = "split"
	factKept       = "kept"

	// smallestWindow is less than any model's context window, so a smaller request needs no look at it.
	smallestWindow = 2000
)

// segmentNames is in the order of a request's sizes.
var segmentNames = [...]contextbudget.Name{
	contextbudget.System, contextbudget.Anchor, contextbudget.History, contextbudget.Facts, contextbudget.Retrieved, contextbudget.Reference,
}

// The places in a request's sizes.
const (
	inSystem = iota
	inAnchor
	inHistory
	inFacts
	inRetrieved
	inReference
)

type contextCheck struct {
	config contextbudget.Config
	// segments has the segment of each tool whose results are not plain history.
	segments map[string]int
}

// A request is what the context layer needs of a call.
type request struct {
	tokens int64
	// sizes has the bytes of each segment, or zeros if the content is not known.
	sizes [len(segmentNames)]uint32
}

func newContextCheck(c *Config) (check, error) {
	settings := c.Context.Settings
	if err := settings.Validate(); err != nil || !c.Context.On() {
		return nil, err
	}
	built := &contextCheck{settings, map[string]int{}}
	for i, tools := range [][]string{c.Memory.Settings.Tools, c.Retrieval.Settings.Tools, settings.ReferenceTools} {
		for _, name := range tools {
			built.segments[name] = inFacts + i
		}
	}
	return built, nil
}

func (c *contextCheck) digest(r *reading) Finding {
	record := r.record
	if record.Kind != genai.ModelCall {
		return Finding{}
	}
	var overflow contextbudget.Overflow
	overflowed := false
	if record.Failed {
		overflow, overflowed = contextbudget.ReadOverflow(record.ErrorType + " " + record.ErrorText)
	}
	tokens := cmp.Or(overflow.Input, record.Usage.Input.Value())
	budget, from := c.config.Budget, "config"
	if stated := overflow.Limit - overflow.Reserved; overflow.Limit > 0 && (budget == 0 || stated < budget) {
		budget, from = stated, "error"
	}
	if atLeast := record.Usage.InputAtLeast.Value(); tokens == 0 && atLeast > budget {
		tokens = atLeast
	}
	switch {
	case budget == 0 && from == "config":
		if r.judge.links != nil && tokens > smallestWindow {
			addNote(r.digest, c.measure(r, tokens))
		}
		if overflowed {
			return Finding{Result: unchecked(reasonNoLimit)}
		}
		return Finding{}
	case tokens == 0 && record.Failed && !overflowed:
		return Finding{}
	case tokens == 0:
		return Finding{Result: unchecked(reasonNoTokens)}
	case tokens <= budget && overflowed:
		return Finding{Result: unchecked(reasonNoLimit)}
	case tokens <= budget:
		return Finding{Result: layers.Result{Verdict: layers.OK}}
	}
	return Finding{Result: c.fit(c.measure(r, tokens), budget, from, cmp.Or(record.Request.MessagesLoss, genai.NotRecorded))}
}

// measure sorts a request's bytes into segments.
func (c *contextCheck) measure(r *reading, tokens int64) *request {
	measured, prompt, messages := &request{tokens: tokens}, r.digest.Call.Prompt, r.history()
	if prompt == nil || r.record.Request.HistoryOnServer {
		return measured
	}
	measured.sizes[inSystem] = uint32(prompt.System.Size)
	if prompt.Tools != nil {
		measured.sizes[inSystem] += uint32(prompt.Tools.Size)
	}
	for i, message := range messages {
		segment, size := inHistory, message.Size
		switch {
		case i == r.human, r.human < 0 && i == len(messages)-1:
			segment = inAnchor
		case message.Role == genai.RoleSystem:
			segment = inSystem
		case message.Role == genai.RoleTool && len(c.segments) > 0:
			for p := range message.Parts {
				if own, named := c.segments[toolOf(messages[:i], &message.Parts[p])]; named {
					measured.sizes[own] += uint32(len(message.Parts[p].Text))
					size -= len(message.Parts[p].Text)
				}
			}
		}
		measured.sizes[segment] += uint32(max(0, size))
	}
	return measured
}

// fit judges a request that is over its budget. The loss says why its content is unknown, if it is.
func (c *contextCheck) fit(measured *request, budget int64, from string, loss genai.Loss) layers.Result {
	if slices.Max(measured.sizes[:]) == 0 {
		return unchecked(loss)
	}
	sizes := make([]contextbudget.Segment, len(segmentNames))
	for i, name := range segmentNames {
		sizes[i] = contextbudget.Segment{Name: name, Tokens: int64(measured.sizes[i])}
	}
	result := contextbudget.Fit(contextbudget.Apportion(sizes, measured.tokens), budget, c.config)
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

// fold judges a call that no budget applies to, if it is larger than its model's window.
func (c *contextCheck) fold(f *folding) *Finding {
	d, lookUp := f.digest, f.history.options.Window
	measured, noted := noteOf[*request](d)
	if !noted || lookUp == nil {
		return nil
	}
	window := lookUp(d.Provider, cmp.Or(d.ResponseModel, d.RequestModel))
	if window == 0 || measured.tokens <= window {
		return nil
	}
	return &Finding{Result: c.fit(measured, window, "window", genai.NotRecorded)}
}
