package divergence

import (
	"fmt"

	"github.com/spanmend/spanmend/analyzer/internal/report"
)

// shownPaths is how many of the differing arguments a table names. JSON has them all.
const shownPaths = 2

// Sentence says how many failed runs have a lead, or that none could be compared.
func (r *Result) Sentence() string {
	switch s := r.Summary; {
	case s.Failed == 0:
		return "No run is known to have failed, so there is no divergence to look for."
	case s.Compared == 0:
		return "Divergence is not available: no failed run could be compared with a passing one."
	default:
		return fmt.Sprintf("Divergence: a lead for %s of the %s that could be compared with passing runs of their task.", report.Number(r.Leads.Len()), report.Plural(s.Compared, "failed run"))
	}
}

// Section shows the groups and the leads, with at most so many rows of each, and why some runs were not compared.
func (r *Result) Section(title string, rows int) report.Section {
	blocks := []report.Block{report.Paragraph{Text: r.Sentence()}}
	if r.Leads.Len() > 0 {
		// Groups of one would only repeat the leads.
		if len(r.Groups) < r.Leads.Len() {
			blocks = append(blocks, report.Listed(r.Groups, rows, report.Columns(">Failed runs", ">Tasks", "Tool", "Action"), func(g Group) []report.Cell {
				return []report.Cell{report.Int(g.Failed), report.Int(g.Tasks), report.Text(g.Tool), g.Example.kindCell()}
			})...)
		}
		blocks = append(blocks, report.Streamed(r.Leads, rows, report.Columns("Task", "Conversation", "Passing runs", "Tool", "Action"), func(l Lead) []report.Cell {
			return []report.Cell{report.Text(l.Task), report.ID(l.Conversation), report.Text(l.support()), report.Text(l.Tool), l.kindCell()}
		})...)
		blocks = append(blocks, report.Note("Each is a lead, not proof: runs can differ without harm, above all from a single passing run."))
	}
	var skipped report.List
	for _, u := range r.Summary.Unavailable {
		skipped = append(skipped, fmt.Sprintf("Not compared, %s: %s.", report.Plural(u.Runs, "failed run"), u.Explanation))
	}
	return report.Section{Title: title, Blocks: append(blocks, skipped)}
}

// kindCell names the kind of lead, in a row that opens its two runs side by side.
func (l Lead) kindCell() report.Cell {
	text := string(l.Kind)
	if l.Kind == Different {
		text += ": " + report.JoinFirst(l.Paths, shownPaths, func(path string) string { return path })
	}
	return report.Text(text).Linked(report.Link{Flags: []string{"--conversation", l.Conversation}, Against: l.PeerConversation, InBaseline: l.PeerInBaseline})
}

func (l Lead) support() string {
	did := map[Kind]string{Extra: "did not", Different: "did otherwise", Missing: "did this"}[l.Kind]
	return fmt.Sprintf("%s of %s %s", report.Number(l.Support), report.Number(l.Passing), did)
}
