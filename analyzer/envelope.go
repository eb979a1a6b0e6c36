package analyzer

import (
	"context"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/archive"
	"github.com/spanmend/spanmend/analyzer/internal/gate"
	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/lazy"
	"github.com/spanmend/spanmend/internal/release"
)

// schemaVersion rises only if a JSON field changes its meaning.
const schemaVersion = 1

// An envelope holds the parts that all reports share. A command's JSON
// result embeds one; the command fills in the unexported fields and
// NotVerified, and command.finish does the rest.
type envelope struct {
	SchemaVersion int           `json:"schema_version"`
	Version       string        `json:"spanmend_version"`
	Config        *archive.File `json:"config"`
	Commits       []commit      `json:"commits,omitempty"`
	NotVerified   []string      `json:"not_verified"`

	title, subject string
	// opening is the conclusion and the gate.
	opening []report.Section
	// body returns all that follows them, for the terminal or for a page. JSON never calls it.
	body func(terminal bool) []report.Section
	// files lists every input, for reproducing the report.
	files  []archive.File
	failed bool
	// streamed has the lists that were detached from the result.
	streamed []streamedList
}

// newEnvelope starts a report over one input.
func newEnvelope(title string, input tables.Input) envelope {
	return envelope{title: title, subject: describeInput(input), files: input.Files, NotVerified: inputCaveats(input)}
}

// addGate puts the gate's answer, if there are rules, into the conclusion and after it.
func (f *envelope) addGate(result *gate.Result) {
	if result != nil {
		f.opening[0].Blocks = append([]report.Block{result.Headline()}, f.opening[0].Blocks...)
		f.opening = append(f.opening, result.Section())
		f.NotVerified, f.failed = append(f.NotVerified, result.NotVerified()...), !result.Passed()
	}
}

// finish completes f, which result embeds, and returns the report.
func (r *command) finish(ctx context.Context, f *envelope, result any) (*Report, error) {
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	r.store.StopWith(nil) // A Report outlives its context.
	f.SchemaVersion, f.Version, f.Config = schemaVersion, release.Version(), r.configFile
	f.NotVerified = append([]string{}, f.NotVerified...)
	var err error
	if f.Commits, err = commitsIn(ctx, r.GitRange); err != nil {
		return nil, err
	}
	notVerified := report.Section{Title: "What was not verified", Caveats: true, Blocks: []report.Block{report.List(f.NotVerified)}}
	commits, closing := []report.Section{commitSection(r.GitRange, f.Commits)}, []report.Section{notVerified, r.reproduction(f)}
	document := func(terminal bool) report.Document {
		sections := slices.Concat(f.opening, commits, f.body(terminal), closing)
		return report.Document{Title: f.title, Subject: f.subject, Sections: sections, Opener: r.opener}
	}
	return &Report{result: result, streamed: f.streamed, failed: f.failed, document: document}, nil
}

// inEveryFormat returns a body that is the same in the terminal and on a page.
func inEveryFormat(sections []report.Section) func(bool) []report.Section {
	return func(bool) []report.Section { return sections }
}

// shownFiles is how many inputs a report lists.
const shownFiles = 50

func (r *command) reproduction(f *envelope) report.Section {
	section := report.Section{Title: "How to reproduce it", Long: true}
	if len(r.Command) > 0 {
		section.Blocks = append(section.Blocks, report.Command(shellLine(r.Command)))
	}
	files, settings := f.files, "the default settings"
	prices := r.prices.List()
	if prices.File != nil {
		files = append([]archive.File{*prices.File}, files...)
	}
	if r.configFile != nil {
		files, settings = append([]archive.File{*r.configFile}, files...), "the settings in "+r.configFile.Name
	}
	table := report.Listed(files, shownFiles, report.Columns("File", ">Bytes", "Hash"), func(file archive.File) []report.Cell {
		return []report.Cell{report.Text(file.Name), report.Int(file.Bytes), report.ID(file.Hash)}
	})
	text := "Made by spanmend " + f.Version + " with " + settings + " (rules " + r.judge.Rules() + ") and the prices of " + prices.Name() + "."
	section.Blocks = slices.Concat(section.Blocks, []report.Block{report.Paragraph{Text: text}}, table)
	return section
}

var plainWord = lazy.Regexp(`^[\w@%+=:,./-]+$`)

// shellLine quotes words for a POSIX shell.
func shellLine(words []string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if !plainWord().MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
