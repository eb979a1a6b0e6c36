package code

import (
	"path"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/layers"
)

// limitFiles is how many files a Workspace remembers.
const limitFiles = 256

// A Workspace knows files as a conversation last showed them. It finds no fault
// against a file that was shown in part, or that may have changed since.
type Workspace struct {
	config Config
	// files are in the order in which they were last shown.
	files []file
	size  int
}

type file struct {
	path, text string
	// uncheckedReason is why the text may not be the whole file as it is now, or "".
	uncheckedReason string
}

// NewWorkspace returns a Workspace that has seen no file.
func NewWorkspace(config Config) *Workspace { return &Workspace{config: config} }

// A Run is one tool call and its outcome.
type Run struct {
	Tool, Arguments, Result string
	// Failed says that the run is flagged as an error. A result that reads as one counts too.
	Failed bool
	// NoResult says that the result is not known.
	NoResult bool
}

// Run takes note of what a tool did. If that was an edit, it returns the verdict on it.
func (w *Workspace) Run(run Run) Result { return w.observe(run, nil) }

// Recall is Run for a caller that will only ask about the files of the given edits. It
// passes over other files and parses none, so a long history is quick to go through.
func (w *Workspace) Recall(run Run, coming []Edit) { w.observe(run, coming) }

// observe is Run or, if coming is not nil, Recall.
func (w *Workspace) observe(run Run, coming []Edit) Result {
	kind := w.config.roleOf(run.Tool)
	if kind == harmlessTool {
		return Result{}
	}
	var args arguments
	if kind != unknownTool {
		args = parseArguments(run.Arguments)
	}
	if kind == shellTool {
		if command, _ := args.text("command", "cmd"); !isReadOnly(command) {
			w.Doubt()
		}
		return Result{}
	}
	concerns := func(edit Edit) bool {
		return edit.Path == "" || mayBeSameFile(cleanPath(edit.Path), cleanPath(args.path()))
	}
	if coming != nil && args.path() != "" && !slices.ContainsFunc(coming, concerns) {
		return Result{}
	}
	if kind == editorTool {
		command, _ := args.text("command")
		kind = editorCommands[command]
	}
	failed := run.Failed || looksFailed(run.Result)
	content, hasContent := args.text(contentKeys...)
	switch {
	case kind == readTool && (failed || run.NoResult):
		w.markOutdated(args.path())
	case kind == readTool:
		text, whole := fileInResult(args.path(), run.Result)
		w.remember(args.path(), text, whole && !args.hasAny(rangeKeys...))
	case kind == writeTool && hasContent && args.path() != "" && !failed && !args.hasAny("append") && args.get("mode").Str() != "append":
		w.remember(args.path(), content, true)
	case kind == editTool:
		run.Failed = failed
		return w.observeEdit(args, run, coming == nil)
	default:
		w.markOutdated(args.path())
	}
	return Result{}
}

var editorCommands = map[string]role{"view": readTool, "create": writeTool, "str_replace": editTool}

// observeEdit judges an edit that was run, and keeps its effect only where the tool's outcome agrees with the verdict.
func (w *Workspace) observeEdit(args arguments, run Run, withSyntax bool) Result {
	all, failed := args.edits(), run.Failed
	if len(all) == 0 {
		w.markOutdated(args.path())
		return Result{}
	}
	var worst Result
	for _, edit := range all {
		result, known := w.check(edit, withSyntax)
		absent := result.Reason == reasonNoMatch || result.Reason == reasonAlreadyApplied && !strings.Contains(known.text, edit.Hunks[0].Search)
		if absent && !failed && !run.NoResult {
			// The tool found the text, so it saw another file than the one that was shown.
			result = notApplied(layers.Unchecked, reasonOutdated)
		}
		switch {
		case failed && result.Verdict.Faulty():
		case !failed && result.Verdict == layers.OK && known != nil && !args.hasAny("dryrun"):
			w.markAliasesOutdated(known)
			w.size += len(result.File) - len(known.text)
			known.text = result.File
		default:
			w.markOutdated(edit.Path)
		}
		worst = worse(worst, result)
	}
	return worst
}

// Hear takes note of a message to the model, which shows a file by naming it above a fenced block.
func (w *Workspace) Hear(message string) {
	if !strings.Contains(message, "```") {
		return
	}
	// Any other block may be a file's new text, too.
	unnamed := false
	eachFencedBlock(message, func(name, _ string, _ bool) { unnamed = unnamed || name == "" })
	if unnamed {
		w.Doubt()
	}
	eachFencedBlock(message, w.remember)
}

// Propose takes note of a message from the model. Its edit blocks may or may not have been applied.
func (w *Workspace) Propose(message string) {
	for _, edit := range ParseText(message) {
		w.markOutdated(edit.Path)
	}
	if strings.Contains(message, "```") {
		eachFencedBlock(message, func(name, _ string, _ bool) {
			if name != "" {
				w.markOutdated(name)
			}
		})
	}
}

// Doubt takes note that any file may have changed, so that no edit is found at fault until its file is shown again.
func (w *Workspace) Doubt() { w.markOutdated("") }

// Check judges edits that have not been run. Those of one file count as one, so
// its syntax may be broken between them. The result is the worst, and has no verdict for no edits.
func (w *Workspace) Check(all []Edit) Result {
	var worst Result
	for _, edit := range mergeByPath(all) {
		result, _ := w.check(edit, true)
		worst = worse(worst, result)
	}
	return worst
}

// worse keeps the worse verdict, and notes what could not be checked of either.
func worse(a, b Result) Result {
	if b.Verdict.Worse(a.Verdict) {
		a, b = b, a
	}
	if b.Verdict == layers.Unchecked {
		b.Skipped = []string{skippedFiles}
	}
	for _, skipped := range b.Skipped {
		if a.Verdict.Judged() && !slices.Contains(a.Skipped, skipped) {
			a.Skipped = append(a.Skipped, skipped)
		}
	}
	return a
}

func (w *Workspace) check(edit Edit, withSyntax bool) (Result, *file) {
	known, reason := w.find(edit.Path)
	switch {
	case known == nil:
		return notApplied(layers.Unchecked, reasonNotShown), nil
	case reason == "" && withSyntax:
		return Check(known.text, edit), known
	case reason == "":
		return apply(known.text, edit.Hunks), known
	}
	// Line numbers say nothing about a part of a file.
	hunks := slices.Clone(edit.Hunks)
	for i := range hunks {
		hunks[i].Line = 0
	}
	result := apply(known.text, hunks)
	if result.Verdict != layers.OK {
		return notApplied(layers.Unchecked, reason), known
	}
	result.Skipped = []string{skippedWholeFile, skippedSyntax}
	return result, known
}

// find returns the file that a path names, and why it cannot be relied on.
func (w *Workspace) find(name string) (found *file, uncheckedReason string) {
	name = cleanPath(name)
	aliases := 0
	for i := range w.files {
		switch candidate := &w.files[i]; {
		case candidate.path == name:
			return candidate, candidate.uncheckedReason
		case name == "" || mayBeSameFile(candidate.path, name):
			found = candidate
			aliases++
		}
	}
	if aliases != 1 {
		return nil, ""
	}
	return found, reasonNotShown
}

// mayBeSameFile reports whether two paths may name one file, because one ends with the other.
func mayBeSameFile(a, b string) bool {
	if len(a) < len(b) {
		a, b = b, a
	}
	rest, ok := strings.CutSuffix(a, b)
	return ok && (rest == "" || strings.HasSuffix(rest, "/"))
}

func cleanPath(name string) string {
	if name == "" {
		return ""
	}
	return path.Clean(strings.ReplaceAll(name, `\`, "/"))
}

// markOutdated takes note that the named file, or with no name any file, may have changed.
func (w *Workspace) markOutdated(name string) {
	name = cleanPath(name)
	for i := range w.files {
		if name == "" || mayBeSameFile(w.files[i].path, name) {
			w.files[i].uncheckedReason = reasonOutdated
		}
	}
}

// markAliasesOutdated marks the other paths that may name the changed file.
func (w *Workspace) markAliasesOutdated(changed *file) {
	reason := changed.uncheckedReason
	w.markOutdated(changed.path)
	changed.uncheckedReason = reason
}

// remember stores the text that a file was shown or written with.
func (w *Workspace) remember(name, text string, whole bool) {
	if name = cleanPath(name); name == "" {
		return
	}
	next := file{path: name, text: text}
	if !whole {
		next.uncheckedReason = reasonPartlyShown
	}
	if i := slices.IndexFunc(w.files, func(f file) bool { return f.path == name }); i >= 0 {
		if !whole && strings.Contains(w.files[i].text, text) {
			// A part that agrees with what is known adds nothing.
			return
		}
		w.forget(i)
	}
	w.markOutdated(name)
	if len(w.files) == limitFiles {
		w.forget(0)
	}
	w.files = append(w.files, next)
	w.size += len(name) + len(text)
}

func (w *Workspace) forget(i int) {
	w.size -= len(w.files[i].path) + len(w.files[i].text)
	w.files = slices.Delete(w.files, i, i+1)
}

// Size returns the bytes of the files that are remembered.
func (w *Workspace) Size() int { return w.size }

// Shrink forgets the files that were shown longest ago, until Size is at most the given bytes.
func (w *Workspace) Shrink(bytes int) {
	for w.size > bytes && len(w.files) > 0 {
		w.forget(0)
	}
}
