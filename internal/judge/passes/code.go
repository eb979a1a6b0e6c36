package passes

import (
	"cmp"
	"slices"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/pass"
	"github.com/spanmend/spanmend/internal/judge/timeline"
	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/layers/code"
	"github.com/spanmend/spanmend/layers/tool"
)

// Code is the name of the code layer.
const Code digest.Layer = "code"

var codeLayer = Layer{Name: Code, New: newCodePass, JudgesReply: true}

// limitWorkspace is the most bytes of files that are remembered of a conversation whose timeline has no cap.
const limitWorkspace = 64 << 20

// codePass judges an edit on the call that asks for it, against that call's own
// history. Where no such history shows the tools' work, it follows the tools' spans.
type codePass struct {
	config      code.Config
	withContent bool
}

func newCodePass(c *Config) (pass.Pass, error) {
	return ifOn(c.Code, &codePass{c.Code.Settings, c.Evidence == EvidenceContent})
}

func (c *codePass) Check(s *pass.Span) digest.Finding {
	switch {
	case s.Record.Request.Log != nil:
		// The runs of its edits settle this.
		if at := slices.IndexFunc(s.Calls, func(call tool.RawCall) bool { return c.editsInLog(call.Name, call.Arguments) }); at >= 0 {
			return digest.Finding{Tool: s.Calls[at].Name, Result: digest.Unchecked(reasonNotApplied)}
		}
	case s.Record.Kind == genai.ModelCall:
		return c.judgeReply(s)
	case s.Record.Kind == genai.ToolRun:
		run := &s.Record.Run
		if c.config.TouchesFiles(run.Name) {
			s.KeepRun()
		}
		if s.Digest.FromLog() && c.editsInLog(run.Name, run.Arguments) {
			s.Digest.AddNote(loggedEdit{})
			noteRefusal(s, Code)
		}
	}
	return digest.Finding{}
}

func (c *codePass) judgeReply(s *pass.Span) digest.Finding {
	var edits []code.Edit
	var finding digest.Finding
	disturbed := false
	for i, call := range s.Calls {
		if len(s.Repaired) == len(s.Calls) && changes(s.Repaired[i], call) && c.config.EditsFiles(s.Repaired[i].Name) {
			call.Name = s.Repaired[i].Name
			if arguments := s.Repaired[i].Arguments; arguments[0] == '{' { // Free text is read as written.
				call.Arguments = string(arguments)
			}
		}
		if asked := c.config.Edits(call.Name, call.Arguments); asked != nil {
			edits, finding.Tool = append(edits, asked...), call.Name
			// An earlier call of the same reply may change the file before the edit runs.
			disturbed = disturbed || slices.ContainsFunc(s.Calls[:min(i, digest.LimitSteps)], func(earlier tool.RawCall) bool { return c.config.MayRewrite(earlier.Name) })
		}
	}
	if len(s.Calls) == 0 {
		edits = code.ParseText(s.Reply.Text)
	}
	if edits == nil {
		return finding
	}
	if loss := s.Record.Request.MessagesLoss; loss != "" {
		finding.Result = digest.Unchecked(loss)
		return finding
	}
	workspace, key := c.workspaceFor(s, edits)
	if p := &s.Digest.Call.Position; disturbed || p.Has(digest.HasSteps) && !s.Record.Shows.HistoryCalls {
		workspace.Doubt()
	} else {
		workspacesOf(s).put(key, workspace)
	}
	finding.Result, _ = s.Interrupted(workspace.Check(edits).Result)
	return finding
}

func changes(repaired tool.Call, call tool.RawCall) bool {
	return repaired.Name != call.Name || string(repaired.Arguments) != call.Arguments
}

// files is what the code layer keeps of a conversation whose tool spans it follows.
type files struct{ *code.Workspace }

func (c *codePass) Fold(e *timeline.Event) digest.Finding {
	d := e.Digest
	if d.Kind != genai.ToolRun && !d.Gap || e.Duplicate {
		return digest.Finding{}
	}
	run := pass.KeptRun(d)
	if _, following := timeline.Find[files](e.States); run == nil && !following && !c.mayBeEdit(d) {
		if d.FromLog() {
			return c.settleEdit(e, layers.Result{})
		}
		return digest.Finding{}
	}
	workspace := timeline.Keep(&e.States, func() files { return files{code.NewWorkspace(c.config)} })
	judgedOnCall := e.Relation == timeline.Follows && e.Thread.Has(digest.ShowsCalls)
	if d.Gap || e.Sampled || e.Inline && (d.End < e.LatestEnd || e.Relation == timeline.Orphan) || judgedOnCall {
		workspace.Doubt()
	}
	if d.Kind != genai.ToolRun || judgedOnCall {
		return digest.Finding{}
	}
	run = cmp.Or(run, &genai.Run{ArgumentsLoss: genai.NotRecorded})
	result := workspace.Run(codeRun(d.Tool, run, d.Failed)).Result
	result.Evidence = pass.Redact(result.Evidence, c.withContent, &genai.Record{})
	workspace.Shrink(cmp.Or(e.MaxBytes/2, limitWorkspace))
	if d.FromLog() {
		return c.settleEdit(e, result)
	}
	if run.ArgumentsLoss != "" && c.config.EditsFiles(d.Tool) {
		result = digest.Unchecked(run.ArgumentsLoss)
	}
	if result.Verdict != "" && e.Relation == timeline.Follows && e.Thread.LastCall != nil {
		// The call that asked for this run loses its unchecked verdict, so that the edit counts once.
		if own := e.Thread.LastCall.Finding(Code); own != nil && !own.Verdict.Judged() {
			e.Thread.LastCall.Remove(Code)
		}
	}
	return digest.Finding{Tool: d.Tool, Result: result}
}

// mayBeEdit is true for a run of an edit tool whose content was not kept. Check has noted each of those, with KeepRun.
func (c *codePass) mayBeEdit(d *digest.Digest) bool {
	return d.MayBeReread() && c.config.EditsFiles(d.Tool)
}

// NeedsRuns is true if the conversation has an edit that no call's own history accounts for, or a refusal that the files may explain.
func (c *codePass) NeedsRuns(conversation []*digest.Digest) bool {
	judgedOnCall := false
	for _, d := range conversation {
		switch {
		case d.FromLog():
			if refusalOf(d, Code).Reason == codeNoMatch {
				return true
			}
		case d.Kind == genai.ModelCall:
			judgedOnCall = d.Call.Position.Has(digest.ShowsCalls) && d.Call.ToolCalls > 0
		case !judgedOnCall && c.mayBeEdit(d):
			return true
		}
	}
	return false
}
