// Package pass is the contract between the judge and a layer.
//
// A layer's own package, under layers/, is pure functions over plain values. Its
// Pass is the glue that feeds those functions from spans: Check gets one Span with
// its content, and a pass that needs history is also a HistoryPass, which gets each span
// again at its place in the conversation. Between the two it can leave itself a
// digest.Note, and between spans a timeline.State. Package passes has all of them.
//
// A Span also offers the schemas from the configuration (schemas.go) and evidence about
// enums (enumevidence.go), and keeps content and signatures out of evidence (redact.go).
package pass

import (
	"strings"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/extract"
	"github.com/spanmend/spanmend/internal/judge/timeline"
	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/layers/tool"
)

// Reasons of unchecked verdicts that several layers give.
const (
	ReasonErrored = "errored"
	ReasonGap     = "gap"

	reasonCancelled = "cancelled"
)

// limitRunBytes is the most bytes of a tool run's arguments and result that KeepRun keeps.
const limitRunBytes = 4 << 20

// A Pass is one layer as the judge runs it. All goroutines share it, so it holds only settings.
// A zero finding means that the layer does not apply. The judge fills in a finding's layer.
type Pass interface {
	// Check judges a span by itself. The finding may quote the span, since the judge copies it.
	Check(*Span) digest.Finding
}

// A HistoryPass is a Pass that also needs what came before.
type HistoryPass interface {
	// Fold returns a finding to take the place of the one from Check.
	Fold(*timeline.Event) digest.Finding
}

// A RunReader is a HistoryPass that calls Span.KeepRun.
type RunReader interface {
	// NeedsRuns reports, offline, whether the input is worth reading again for the conversation's tool runs.
	NeedsRuns(conversation []*digest.Digest) bool
}

// Settings is what every pass may know of the judge.
type Settings struct {
	Schemas []Schemas
	// WithContent is true if evidence may quote content.
	WithContent bool
	// Offline is true if all digests are kept and folded later, so that a note for an offline rule is worth its memory.
	Offline bool
}

// A Span is one GenAI span while the layers check it, in the order of their table.
type Span struct {
	extract.Span
	*Settings
	// Layer is the layer that is checking.
	Layer digest.LayerInfo
	// Repaired is Calls as they should be run, once the tool layer has passed them.
	Repaired []tool.Call
	// Caches holds what passes keep from span to span, for one goroutine, to save work. It may be emptied between any two spans.
	Caches *timeline.States
}

// Add gives the digest the checking layer's finding.
func (s *Span) Add(finding *digest.Finding) {
	finding.LayerInfo, finding.Evidence = s.Layer, s.redact(finding.Evidence)
	s.Interner.AddFinding(s.Digest, finding)
}

// Copy returns a finding of the checking layer that is safe to keep in a note.
func (s *Span) Copy(finding digest.Finding) *digest.Finding {
	finding.LayerInfo, finding.Evidence = s.Layer, s.redact(finding.Evidence)
	return s.Interner.CopyFinding(&finding)
}

// Supplied returns the first of the configured schemas that has what is wanted and matches the span, or nil.
func (s *Span) Supplied(has func(*Schemas) bool) *Schemas {
	for i := range s.Schemas {
		if schemas := &s.Schemas[i]; has(schemas) && schemas.matches(&s.Span) {
			return schemas
		}
	}
	return nil
}

// Interrupted gives the result for a reply that the caller or an error cut short, since its faults are not the model's.
func (s *Span) Interrupted(result layers.Result) (layers.Result, bool) {
	switch {
	case result.Verdict == "" || result.Verdict == layers.OK:
	case s.Digest.Cancelled:
		return digest.Unchecked(reasonCancelled), true
	case s.EndedInError():
		return digest.Unchecked(ReasonErrored), true
	}
	return result, false
}

// KeepRun makes a tool run's arguments and result available to Fold, through KeptRun.
// Offline they are not held, but read again if a RunReader needs them.
func (s *Span) KeepRun() {
	if _, kept := digest.NoteOf[*digest.RunContent](s.Digest); kept {
		return
	}
	content := new(digest.RunContent)
	switch run := Bounded(&s.Record.Run); {
	case s.Offline && s.Record.Run.ArgumentsLoss == "":
	case run.ArgumentsLoss != "":
		content.Run = &genai.Run{ArgumentsLoss: run.ArgumentsLoss}
	default:
		content.Run = &genai.Run{Arguments: strings.Clone(run.Arguments), Result: strings.Clone(run.Result), ResultLoss: run.ResultLoss}
	}
	s.Digest.AddNote(content)
}

// KeptRun returns what KeepRun kept of the span that is being folded, or nil.
func KeptRun(d *digest.Digest) *genai.Run {
	if content, kept := digest.NoteOf[*digest.RunContent](d); kept {
		return content.Run
	}
	return nil
}

// Bounded returns the run, or one without content if it is too large to keep.
func Bounded(run *genai.Run) *genai.Run {
	if len(run.Arguments)+len(run.Result) > limitRunBytes {
		return &genai.Run{ArgumentsLoss: genai.TooLarge}
	}
	return run
}
