// Package code judges a model's edit against the file that it is meant for. It never runs code and never
// touches a disk.
//
// Edits come from ParseText, for the blocks, diffs and patches in a reply (parse.go, applypatch.go), and from
// Config.Edits, for a call to an edit tool (tools.go). Check applies one Edit to one file's text: each hunk as
// written or else ignoring the space around its lines (match.go, indent.go, lines.go). A match that begins inside a
// line's indentation must not leave later lines too shallow (midindent.go, nesting.go). The file must then still
// parse, if its language has a parser here (syntax.go).
//
// Where the file's text is not at hand, a Workspace (workspace.go) follows a conversation to know what each file
// last held: from read results and pasted blocks (filetext.go), until a tool or a command (shell.go) may have changed it.
package code

import (
	"slices"
	"strings"

	"github.com/spanmend/spanmend/layers"
)

const (
	operatorLineEnds      = "line_ends"
	operatorTrailingSpace = "trailing_space"
	operatorReindent      = "reindent"
	operatorRenumber      = "renumber_hunk"
	operatorRecount       = "recount_hunk"

	reasonAmbiguous      = "ambiguous"
	reasonAlreadyApplied = "already-applied"
	reasonNoMatch        = "no-match"
	reasonBreaksSyntax   = "breaks-syntax"
	reasonNotShown       = "file-not-shown"
	reasonPartlyShown    = "file-partly-shown"
	reasonOutdated       = "file-may-have-changed"
	reasonTooLarge       = "too-large"

	skippedSyntax    = "syntax"
	skippedWholeFile = "whole-file"
	skippedFiles     = "files"

	factHunk         = "hunk"
	factLines        = "lines"
	factClosestFirst = "closest_first_line"
	factClosestLast  = "closest_last_line"
	factLanguage     = "language"
	factSearch       = "search"
	factReplace      = "replace"
	factFileText     = "file_text"
	factValue        = "value"

	// limitFile is the most bytes of a file, before or after an edit, and of an edit's text.
	limitFile  = 1 << 20
	limitHunks = 100
	// limitWork caps the bytes of a file times the hunks that are sought in it.
	limitWork = 16 << 20
)

// An Edit is the changes to one file, applied in order.
type Edit struct {
	// Path may be empty. Its extension says which syntax to check, and without one the text does.
	Path  string
	Hunks []Hunk
}

// A Hunk replaces one piece of a file.
type Hunk struct {
	Search, Replace string
	// All replaces every match, and so allows more than one.
	All bool
	// Lines says that Search is whole lines, as in a diff or a block, and cannot match from the middle of one.
	Lines bool
	// Line is where a diff says that Search begins, counted from 1 in the file before the edit, or 0.
	Line int
	// miscounted says that a diff's header disagrees with the number of lines below it.
	miscounted bool
	// ordered marks a hunk of an apply_patch patch. It belongs at its first match after the hunk before it,
	// and after anchor, the text of its "@@" line, if that is set.
	ordered bool
	anchor  string
}

// A Result is a verdict and the edited file.
type Result struct {
	layers.Result
	// File is the text after the edit, under OK and Repaired.
	File string

	// inFile is a hunk in the file's own terms: the text that it matches or comes closest to, and what takes its place.
	inFile Hunk
}

// Check applies the edit to a file's whole text. Where the result's syntax cannot be checked, Skipped has "syntax".
func Check(file string, edit Edit) Result {
	result := apply(file, edit.Hunks)
	if !result.applied() {
		return result
	}
	switch language, parses := checkSyntax(edit.Path, file, result.File); {
	case language == "":
		result.Skipped = []string{skippedSyntax}
	case !parses:
		return notApplied(layers.Rejected, reasonBreaksSyntax, layers.Fact{Name: factLanguage, Text: language})
	}
	return result
}

// apply makes the changes without regard to syntax.
func apply(file string, hunks []Hunk) Result {
	if len(file) > limitFile || len(hunks) > limitHunks || len(file)*len(hunks) > limitWork {
		return notApplied(layers.Unchecked, reasonTooLarge)
	}
	result := Result{Result: layers.Result{Verdict: layers.OK}, File: file}
	moved, from := 0, 1
	for i, hunk := range hunks {
		if hunk.Line > 0 {
			hunk.Line = max(1, hunk.Line+moved)
		}
		step := hunk.applyFrom(result.File, &from)
		if !step.applied() {
			if step.Verdict == layers.Rejected {
				step.Evidence = append(step.Evidence, hunk.quoted(step.inFile)...)
			}
			if len(hunks) > 1 {
				step.Evidence = append(step.Evidence, layers.Fact{Name: factHunk, Count: int64(i + 1)})
			}
			return step
		}
		moved += lineCount(hunk.Replace) - lineCount(hunk.Search)
		result.File = step.File
		if step.Verdict == layers.Repaired && result.Evidence == nil {
			result.Evidence = hunk.quoted(step.inFile)
		}
		if hunk.miscounted {
			step.Operators = append(step.Operators, operatorRecount)
		}
		result.addOperators(step.Operators)
	}
	return result
}

// quoted returns, as evidence, a hunk as it was written and in the file's own terms.
func (h Hunk) quoted(inFile Hunk) (facts []layers.Fact) {
	for _, fact := range []layers.Fact{
		{Name: factSearch, Text: h.Search}, {Name: factReplace, Text: h.Replace}, {Name: factFileText, Text: inFile.Search}, {Name: factValue, Text: inFile.Replace},
	} {
		if fact.Text != "" {
			facts = append(facts, layers.Fact{Name: fact.Name, Text: strings.Clone(fact.Text), Content: true})
		}
	}
	return facts
}

// as notes the text of the file that a hunk matches or comes closest to, and what takes its place.
func (r Result) as(search, replace string) Result {
	r.inFile = Hunk{Search: search, Replace: replace}
	return r
}

// addOperators records the operators that are not recorded yet.
func (r *Result) addOperators(operators []string) {
	for _, operator := range operators {
		if !slices.Contains(r.Operators, operator) {
			r.Verdict, r.Kind, r.Operators = layers.Repaired, layers.Exact, append(r.Operators, operator)
		}
	}
}

func (r *Result) applied() bool { return r.Verdict == layers.OK || r.Verdict == layers.Repaired }

func edited(file string, operators ...string) Result {
	if len(file) > limitFile {
		return notApplied(layers.Unchecked, reasonTooLarge)
	}
	result := Result{Result: layers.Result{Verdict: layers.OK}, File: file}
	result.addOperators(operators)
	return result
}

func notApplied(verdict layers.Verdict, reason string, evidence ...layers.Fact) Result {
	return Result{Result: layers.Result{Verdict: verdict, Reason: reason, Evidence: evidence}}
}
