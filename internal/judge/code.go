package judge

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/layers/code"
	"github.com/spanmend/spanmend/layers/tool"
)

const (
	// limitFileRun is the most bytes of a tool run's arguments and result that are kept for the code layer.
	limitFileRun = 4 << 20
	// limitWorkspace is the most bytes of files that are remembered of a conversation whose history has no cap.
	limitWorkspace = 64 << 20
)

// codeCheck judges an edit on the call that asks for it, against that call's own
// history. Where no such history shows the tools' work, it follows the tools' spans.
type codeCheck struct{ config code.Config }

// A fileRun carries a tool run's content from Digest to Fold, which lets go of it.
// Offline it is empty, and FoldRun brings the content instead.
type fileRun struct{ run *genai.Run }

func newCodeCheck(c *Config) (check, error) {
	if err := c.Code.Settings.Validate(); err != nil || !c.Code.On() {
		return nil, err
	}
	return &codeCheck{c.Code.Settings}, nil
}

func (c *codeCheck) digest(r *reading) Finding {
	run := r.record.Run
	switch {
	case r.record.Kind == genai.ModelCall:
		return c.judgeReply(r)
	case r.record.Kind != genai.ToolRun || !c.config.TouchesFiles(run.Name):
	case r.judge.links != nil && run.ArgumentsLoss == "":
		addNote(r.digest, new(fileRun))
	default:
		if len(run.Arguments)+len(run.Result) > limitFileRun {
			run = genai.Run{ArgumentsLoss: genai.TooLarge}
		} else if run.ArgumentsLoss != "" {
			run = genai.Run{ArgumentsLoss: run.ArgumentsLoss}
		}
		addNote(r.digest, &fileRun{&genai.Run{
			Arguments: strings.Clone(run.Arguments), Result: strings.Clone(run.Result), ArgumentsLoss: run.ArgumentsLoss, ResultLoss: run.ResultLoss,
		}})
	}
	return Finding{}
}

func (c *codeCheck) judgeReply(r *reading) Finding {
	var edits []code.Edit
	var finding Finding
	disturbed := false
	for i, call := range r.calls {
		if len(r.repaired) == len(r.calls) && changes(r.repaired[i], call) && c.config.EditsFiles(r.repaired[i].Name) {
			call.Name = r.repaired[i].Name
			if arguments := r.repaired[i].Arguments; arguments[0] == '{' { // Free text is read as written.
				call.Arguments = string(arguments)
			}
		}
		if asked := c.config.Edits(call.Name, call.Arguments); asked != nil {
			edits, finding.Tool = append(edits, asked...), call.Name
			// An earlier call of the same reply may change the file before the edit runs.
			disturbed = disturbed || slices.ContainsFunc(r.calls[:min(i, limitSteps)], func(earlier tool.RawCall) bool { return c.config.MayRewrite(earlier.Name) })
		}
	}
	if len(r.calls) == 0 {
		edits = code.ParseText(r.reply.Text)
	}
	if edits == nil {
		return finding
	}
	if loss := r.record.Request.MessagesLoss; loss != "" {
		finding.Result = unchecked(loss)
		return finding
	}
	workspace, key := c.recall(r, edits)
	if p := &r.digest.Call.place; disturbed || p.is(holdsSteps) && !r.record.Shows.HistoryCalls {
		workspace.Doubt()
	} else {
		r.shared.recalled.put(key, workspace)
	}
	finding.Result, _ = r.interrupted(workspace.Check(edits).Result)
	return finding
}

func changes(repaired tool.Call, call tool.RawCall) bool {
	return repaired.Name != call.Name || string(repaired.Arguments) != call.Arguments
}

// recall returns the files that some edits are about, as the call's history last showed them, and a hash of
// all that they depend on. It goes on from an earlier edit of the same files, if that one's workspace was kept.
func (c *codeCheck) recall(r *reading, edits []code.Edit) (workspace *code.Workspace, key uint64) {
	messages, known := r.history(), 0
	key = r.record.Request.System.Hash
	for _, edit := range edits {
		key = mix(key, hashOf(edit.Path))
	}
	for start, end := 0, 0; start < len(messages); start = end {
		end = exchangeAt(messages, start)
		for _, message := range messages[start:end] {
			key = mix(key, message.Hash)
		}
		if kept := r.shared.recalled.take(key); kept != nil {
			workspace, known = kept, end
		}
	}
	if workspace == nil {
		workspace = code.NewWorkspace(c.config)
		workspace.Hear(r.record.Request.System.Value)
	}
	for start, end := known, 0; start < len(messages); start = end {
		end = exchangeAt(messages, start)
		for _, message := range messages[start:end] {
			if message.Role == genai.RoleAssistant {
				workspace.Propose(textOf(message, genai.PartText))
			}
		}
		for _, use := range usesIn(messages[start:end]) {
			workspace.Recall(codeRun(use.Name, &use.Run, use.failed), edits)
		}
		for _, message := range messages[start:end] {
			if message.Role != genai.RoleAssistant {
				workspace.Hear(textOf(message, genai.PartText))
			}
		}
	}
	return workspace, key
}

// recalled keeps workspaces from one edit to the next. When it is full it starts again.
type recalled struct {
	workspaces map[uint64]*code.Workspace
	bytes      int
}

func (r *recalled) put(key uint64, workspace *code.Workspace) {
	if r.workspaces == nil || r.bytes > limitSharedBytes/4 {
		*r = recalled{workspaces: map[uint64]*code.Workspace{}}
	}
	if workspace.Size() <= limitSharedBytes/4 {
		r.workspaces[key] = workspace
		r.bytes += 2*entryBytes + workspace.Size()
	}
}

// take hands over a workspace, or nil, for the caller to change.
func (r *recalled) take(key uint64) *code.Workspace {
	workspace := r.workspaces[key]
	if workspace != nil {
		delete(r.workspaces, key)
		r.bytes -= 2*entryBytes + workspace.Size()
	}
	return workspace
}

func codeRun(name string, run *genai.Run, failed bool) code.Run {
	if run.ArgumentsLoss != "" {
		return code.Run{Tool: name, NoResult: true}
	}
	return code.Run{Tool: name, Arguments: run.Arguments, Result: run.Result, Failed: failed, NoResult: run.ResultLoss != ""}
}

// files is what the code layer keeps of a conversation whose tool spans it follows.
type files struct{ *code.Workspace }

func (c *codeCheck) fold(f *folding) *Finding {
	d, h := f.digest, f.history
	f.noteEditing()
	if d.Kind != genai.ToolRun && !d.Gap {
		return nil
	}
	var run *genai.Run
	if note, noted := noteOf[*fileRun](d); noted {
		run, note.run = note.run, nil
	}
	if f.twin != nil || run == nil && !c.config.EditsFiles(d.Tool) && !slices.ContainsFunc(h.states, isFiles) {
		return nil
	}
	workspace := stateOf(h, func() files { return files{code.NewWorkspace(c.config)} })
	judgedOnCall := f.link == follows && f.thread.is(showsCalls)
	if d.Gap || h.options.Sampled || d.End < h.latest && h.options.Inline || judgedOnCall {
		workspace.Doubt()
	}
	if d.Kind != genai.ToolRun || judgedOnCall {
		return nil
	}
	run = cmp.Or(run, &genai.Run{ArgumentsLoss: genai.NotRecorded})
	result := workspace.Run(codeRun(d.Tool, run, d.Failed)).Result
	workspace.Shrink(cmp.Or(h.options.MaxBytes/2, limitWorkspace))
	if run.ArgumentsLoss != "" && c.config.EditsFiles(d.Tool) {
		result = unchecked(run.ArgumentsLoss)
	}
	if result.Verdict == "" {
		return nil
	}
	f.relieveCall()
	return &Finding{Tool: d.Tool, Result: result}
}

// noteEditing remembers, offline, a call that asked for an edit and could not check it.
func (f *folding) noteEditing() {
	if f.digest.Kind != genai.ModelCall || f.thread == nil || f.history.options.Inline {
		return
	}
	f.thread.editing = nil
	if own := f.digest.Finding(Code); own != nil && !own.Verdict.Judged() {
		f.thread.editing = f.digest
	}
}

// relieveCall takes the unchecked verdict off the call that asked for this run, so that the edit counts once.
func (f *folding) relieveCall() {
	if f.link == follows && f.thread.editing != nil {
		call := f.thread.editing
		call.Findings = slices.DeleteFunc(slices.Clone(call.Findings), func(own *Finding) bool { return own.Layer == Code })
	}
}

func isFiles(kept state) bool {
	_, is := kept.(files)
	return is
}

// MayBeReread reports whether the digest could be among the RunsToReread of its conversation.
func (d *Digest) MayBeReread() bool {
	note, noted := noteOf[*fileRun](d)
	return noted && note.run == nil
}

// RunsToReread returns the tool runs of one conversation whose content an
// offline History needs, through FoldRun. There are none unless it has an edit
// that no call's own history accounts for. The digests must be in the order of Order.
func (j *Judge) RunsToReread(conversation []*Digest) (runs []*Digest) {
	needed, judgedOnCall := false, false
	for _, d := range conversation {
		if d.Kind == genai.ModelCall {
			judgedOnCall = d.Call.place.is(showsCalls) && d.Call.ToolCalls > 0
		} else if d.MayBeReread() {
			runs = append(runs, d)
			needed = needed || !judgedOnCall && j.config.Code.Settings.EditsFiles(d.Tool)
		}
	}
	if !needed {
		return nil
	}
	return runs
}

// FoldRun is Fold for one of the RunsToReread, with what a Reader makes of its span.
func (h *History) FoldRun(d *Digest, run *genai.Run) {
	if note, noted := noteOf[*fileRun](d); noted {
		if note.run = run; len(run.Arguments)+len(run.Result) > limitFileRun {
			note.run = &genai.Run{ArgumentsLoss: genai.TooLarge}
		}
		defer func() { note.run = nil }()
	}
	h.Fold(d)
}
