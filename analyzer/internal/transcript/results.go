package transcript

import (
	"slices"
	"strings"
	"unicode"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/extract"
	"github.com/spanmend/spanmend/internal/lazy"
	"github.com/spanmend/spanmend/layers/tool"
)

// This file matches the tool results in a request to the tool runs that gave them, so that each is shown once.

const (
	// awaitedRuns is how many tool runs are remembered until a request has their results.
	awaitedRuns = 256
	// comparedBytes is the size up to which two results may differ in form and still be the same. Larger ones must be equal.
	comparedBytes = 64 << 10
	// wrapperLetters is how many letters the object around a result may have after it.
	wrapperLetters = 16
)

// An awaitedRun is a tool run whose result a later request will repeat.
type awaitedRun struct {
	step   *Step
	callID string
	// arguments is 0, and result nil, if that was not recorded.
	arguments uint64
	result    *resultText
}

// A resultText is what it takes to know a result again.
type resultText struct {
	value   uint64
	letters string
}

func resultOf(text string) *resultText {
	r := &resultText{value: tool.Fingerprint(strings.TrimSpace(text))}
	if len(text) <= comparedBytes {
		r.letters = strings.Clone(strings.Map(func(c rune) rune {
			if unicode.IsLetter(c) || unicode.IsDigit(c) {
				return c
			}
			return -1
		}, strings.NewReplacer(`\n`, "", `\t`, "", `\r`, "").Replace(text)))
	}
	return r
}

// isSentAs reports whether the model got this result: as it is, put into an object, or taken out of the object that the span recorded.
func (r *resultText) isSentAs(sent *resultText) bool {
	if r.value == sent.value || r.letters == "" || sent.letters == "" {
		return r.value == sent.value
	}
	if before, _, within := strings.Cut(r.letters, sent.letters); within && wrapperKey().MatchString(before) {
		return true
	}
	before, after, within := strings.Cut(sent.letters, r.letters)
	return within && len(after) <= wrapperLetters && (before == "" || wrapperKey().MatchString(before))
}

// wrapperKey is how an object names the result that it holds.
var wrapperKey = lazy.Regexp(`(?i)(content|text|result|output|response|value)$`)

func (h *history) await(s *Step, run *genai.Run) {
	awaited := awaitedRun{step: s, callID: strings.Clone(run.CallID)}
	if run.Arguments != "" {
		awaited.arguments = tool.Fingerprint(run.Arguments)
	}
	if run.Result != "" {
		awaited.result = resultOf(run.Result)
	}
	h.awaited = append(h.awaited[max(len(h.awaited)-awaitedRuns+1, 0):], awaited)
}

// An answer is a result in a request, with the call that it answers if that is certain.
type answer struct {
	*genai.Part
	tool string
	call *genai.Part
	// amongSeveral is true if the reply called that tool more than once.
	amongSeveral bool
}

// answerAt reads one result. Calls that share their id, or have none, are answered in their order.
func answerAt(messages []*genai.Message, at, part int) answer {
	result := &messages[at].Parts[part]
	a, reply, earlier := answer{Part: result, tool: extract.ToolOf(messages[:at], result)}, at, 0
	like := func(p *genai.Part, kind genai.PartType) bool {
		return p.Type == kind && p.ID == result.ID && (result.Name == "" || p.Name == "" || p.Name == result.Name)
	}
	for ; reply >= 0 && messages[reply].Role != genai.RoleAssistant; reply-- {
		for i := range messages[reply].Parts {
			if like(&messages[reply].Parts[i], genai.PartToolResult) && (reply < at || i < part) {
				earlier++
			}
		}
	}
	if reply < 0 {
		return a
	}
	calls := messages[reply].Parts
	for i := range calls {
		if like(&calls[i], genai.PartToolCall) {
			if earlier--; earlier == -1 {
				a.call, a.tool = &calls[i], calls[i].Name
			}
		}
	}
	for i := range calls {
		a.amongSeveral = a.amongSeveral || calls[i].Type == genai.PartToolCall && calls[i].Name == a.tool && &calls[i] != a.call
	}
	return a
}

// runOf takes the awaited run that gave an answer. It returns false if there is none, or if several could have.
func (h *history) runOf(a answer, sent *resultText) (awaitedRun, bool) {
	var arguments uint64
	if a.call != nil {
		arguments = tool.Fingerprint(a.call.Text)
	}
	sameID := func(r awaitedRun) bool { return a.ID != "" && r.callID == a.ID }
	named := func(r awaitedRun) bool { return r.step.Name == a.tool && (sameID(r) || a.ID == "" || r.callID == "") }
	agrees := func(r awaitedRun) bool { return r.result != nil && r.result.isSentAs(sent) }
	for i, fits := range []func(awaitedRun) bool{
		func(r awaitedRun) bool { return agrees(r) && (sameID(r) || r.step.Name == a.tool || a.tool == "") },
		func(r awaitedRun) bool { return named(r) && arguments != 0 && r.arguments == arguments },
		sameID,
		func(r awaitedRun) bool { return named(r) && (r.arguments == 0 || arguments == 0) && !a.amongSeveral },
	} {
		at := slices.IndexFunc(h.awaited, fits)
		if at >= 0 && (i == 0 || !slices.ContainsFunc(h.awaited[at+1:], fits)) {
			run := h.awaited[at]
			h.awaited = slices.Delete(h.awaited, at, at+1)
			return run, true
		}
	}
	return awaitedRun{}, false
}

// resultPart returns the part for a result in a request, or nil if its tool run's step shows it.
// It gives the result to a run that recorded none.
func (b *builder) resultPart(a answer) *Part {
	sent := resultOf(a.Text)
	run, found := b.history.runOf(a, sent)
	switch {
	case found && run.result != nil && run.result.isSentAs(sent):
		return nil
	case found && run.result == nil:
		defer func(skip bool) { b.skip = skip }(b.skip)
		b.skip = !run.step.shown
		run.step.Reply, run.step.Lost = append(run.step.Reply, b.part(partResult, a.tool, a.Text, a.Failed)), ""
		return nil
	}
	part := b.part(partResult, a.tool, a.Text, a.Failed)
	if part.Differs = found; a.amongSeveral && a.call != nil {
		part.Answers = b.label(a.call.Text).Text
	}
	return part
}
