package passes

import (
	"strings"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/pass"
	"github.com/spanmend/spanmend/internal/judge/timeline"
	"github.com/spanmend/spanmend/layers"
)

// A coding agent's log has no tool schemas and seldom shows a whole file, but it has the agent's own
// word on each call. This file reads that word for the tool and code layers, and puts it on the call.

// Reasons of the code layer that only an agent's word gives.
const (
	reasonFileNotRead    = "file-not-read"
	reasonFileChanged    = "file-changed"
	reasonNoSuchFile     = "no-such-file"
	reasonMalformedPatch = "malformed-patch"
	// reasonNotApplied is that of an edit with no result, or one that failed for a cause outside it.
	reasonNotApplied = "not-applied"
)

// A reason and a skipped check, as package code names them.
const codeNoMatch, codeSyntax = "no-match", "syntax"

// A refusal is the note of a tool run that the agent would not carry out, with the layer and the reason of the fault.
type refusal struct {
	digest.IsNote
	layer  digest.Layer
	reason string
}

// refusals has the words with which Claude Code's and Codex's errors begin.
var refusals = []struct {
	layer   digest.Layer
	reason  string
	openers []string
}{
	{Tool, "schema", []string{"InputValidationError", "failed to parse function arguments"}},
	{Tool, "unknown-tool", []string{"No such tool available", "unsupported call", "unsupported custom tool call"}},
	{Code, codeNoMatch, []string{"String to replace not found", "String not found", "Failed to find"}},
	{Code, "ambiguous", []string{"Found "}},
	{Code, "already-applied", []string{"No changes to make"}},
	{Code, reasonFileNotRead, []string{"File has not been read yet"}},
	{Code, reasonFileChanged, []string{"File has been modified since read", "File has been unexpectedly modified", "File content has changed"}},
	{Code, reasonNoSuchFile, []string{"File does not exist", "Failed to read"}},
	{Code, reasonMalformedPatch, []string{"invalid hunk", "invalid patch", "Invalid patch"}},
}

// noteRefusal notes why a tool run of a session log failed, if that was a fault of the layer.
func noteRefusal(s *pass.Span, layer digest.Layer) {
	if !s.Digest.FromLog() || !s.Record.Failed {
		return
	}
	text := s.Record.Run.Result
	if words, isClaudes := strings.CutPrefix(text, "<tool_use_error>"); isClaudes {
		text = words
	} else if _, words, isPatch := strings.Cut(text, genai.PatchRefused); isPatch {
		text = words
	}
	text = strings.TrimPrefix(text, "Error: ")
	for _, known := range refusals {
		for _, opener := range known.openers {
			if known.layer == layer && strings.HasPrefix(text, opener) {
				s.Digest.AddNote(refusal{layer: layer, reason: known.reason})
				return
			}
		}
	}
}

// refusalOf returns the layer's verdict on a tool run that was refused, and no verdict for any other.
func refusalOf(d *digest.Digest, layer digest.Layer) layers.Result {
	if note, _ := digest.NoteOf[refusal](d); note.layer == layer {
		return layers.Result{Verdict: layers.Rejected, Reason: note.reason}
	}
	return layers.Result{}
}

// A loggedEdit is the note of a tool run for which editsInLog holds.
type loggedEdit struct{ digest.IsNote }

// editsInLog reports whether the agent says of a tool call whether it changed a file. It does so for more than the edit tools.
func (c *codePass) editsInLog(tool, arguments string) bool {
	return c.config.EditsFiles(tool) || tool == "Write" || tool == "NotebookEdit" || genai.HoldsPatch(arguments)
}

// settleEdit takes the agent's word on whether an edit applied. The verdict against the files as they were shown only says more of a failed match.
func (c *codePass) settleEdit(e *timeline.Event, againstFiles layers.Result) digest.Finding {
	d := e.Digest
	result := refusalOf(d, Code)
	_, isEdit := digest.NoteOf[loggedEdit](d)
	switch {
	case result.Reason == codeNoMatch && againstFiles.Verdict.Faulty():
		result = againstFiles
	case !d.Failed && !d.Cancelled && isEdit:
		result = layers.Result{Verdict: layers.OK, Skipped: []string{codeSyntax}}
	}
	return settleCall(e, Code, result)
}

// settleCall gives the verdict on a tool run to the call that asked for it, unless that has a fault already.
// Where that call is not at hand, as in a collector, it returns the verdict for the run itself.
func settleCall(e *timeline.Event, layer digest.Layer, result layers.Result) digest.Finding {
	finding := digest.Finding{Tool: e.Digest.Tool, Result: result}
	if result.Verdict == "" || e.Relation != timeline.Follows || e.Thread.LastCall == nil || e.Thread.LastCall.Finding(layer) == nil {
		return finding
	}
	call := e.Thread.LastCall
	if own := call.Finding(layer); !own.Verdict.Judged() || result.Verdict.Worse(own.Verdict) && (layer == Code || !own.Verdict.Faulty()) {
		finding.LayerInfo = own.LayerInfo
		call.Put(new(finding))
	}
	return digest.Finding{}
}
