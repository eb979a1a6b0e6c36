package passes

import (
	"slices"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/extract"
	"github.com/spanmend/spanmend/internal/judge/pass"
	"github.com/spanmend/spanmend/internal/judge/timeline"
	"github.com/spanmend/spanmend/layers"
)

// A toolUse is one call to a tool and its result, from a span or from a history.
type toolUse struct {
	genai.Run
	failed bool
}

// usesIn pairs the tool calls in some messages with their results. A call with
// no result has lost it, and a result with no call its arguments.
func usesIn(messages []*genai.Message) (uses []toolUse) {
	for _, message := range messages {
		for i := range message.Parts {
			switch part := &message.Parts[i]; part.Type {
			case genai.PartToolCall:
				uses = append(uses, toolUse{Run: genai.Run{Name: part.Name, CallID: part.ID, Arguments: part.Text, ResultLoss: genai.NotRecorded}})
			case genai.PartToolResult:
				open := uses[max(0, len(uses)-digest.LimitSteps):]
				at := slices.IndexFunc(open, func(use toolUse) bool {
					return use.ResultLoss != "" && !digest.Differ(use.CallID, part.ID) && !digest.Differ(use.Name, part.Name)
				})
				if at < 0 {
					uses = append(uses, toolUse{Run: genai.Run{Name: part.Name, ArgumentsLoss: genai.NotRecorded}})
					open, at = uses, len(uses)-1
				}
				open[at].Result, open[at].ResultLoss, open[at].failed = part.Text, "", extract.IsError(part)
			}
		}
	}
	return uses
}

// A toolUsePass is the part of a layer's pass that judges the uses of the tools that
// the configuration names: on a tool's span or, where there is none, on the call
// whose history first shows the result.
type toolUsePass struct {
	layer digest.Layer
	tools []string
	judge func(*toolUse) layers.Result
}

// fromHistory is the note that has the findings on the latest tool results in a call's history.
type fromHistory struct {
	digest.IsNote
	findings []*digest.Finding
}

func (t *toolUsePass) Check(s *pass.Span) digest.Finding {
	switch record := s.Record; {
	case len(t.tools) == 0:
	case record.Kind == genai.ToolRun && slices.Contains(t.tools, record.Run.Name):
		return t.findingOn(&toolUse{record.Run, record.Failed})
	case record.Kind == genai.ModelCall && len(s.PreviousReply) > 0:
		messages := s.History()
		start := len(messages) - 1
		for messages[start].Role != genai.RoleAssistant {
			start--
		}
		uses := usesIn(messages[start+1-len(s.PreviousReply):])
		for i := range uses[:min(len(uses), digest.LimitSteps)] {
			if slices.Contains(t.tools, uses[i].Name) {
				t.keep(s, t.findingOn(&uses[i]))
			}
		}
	}
	return digest.Finding{}
}

func (t *toolUsePass) findingOn(use *toolUse) digest.Finding {
	if use.failed {
		return digest.Finding{Tool: use.Name, Result: digest.Unchecked(pass.ReasonErrored)}
	}
	return digest.Finding{Tool: use.Name, Result: t.judge(use)}
}

// keep notes a finding until Fold knows whether a tool's span has it already.
func (t *toolUsePass) keep(s *pass.Span, finding digest.Finding) {
	if finding.Verdict == "" {
		return
	}
	note, noted := digest.NoteOf[*fromHistory](s.Digest)
	if !noted {
		note = new(fromHistory)
		s.Digest.AddNote(note)
	}
	note.findings = append(note.findings, s.Copy(finding))
}

// Fold gives a call the worst finding on the results that only its history shows.
func (t *toolUsePass) Fold(e *timeline.Event) (worst digest.Finding) {
	if len(e.Steps) == 0 || len(t.tools) == 0 {
		return worst
	}
	note, noted := digest.NoteOf[*fromHistory](e.Digest)
	if !noted {
		return worst
	}
	for _, finding := range note.findings {
		unseen := slices.ContainsFunc(e.Steps, func(s digest.Step) bool { return s.Source == digest.Answered && s.Tool() == finding.Tool })
		if finding.Layer == t.layer && unseen && finding.Verdict.Worse(worst.Verdict) {
			worst = *finding
		}
	}
	return worst
}
