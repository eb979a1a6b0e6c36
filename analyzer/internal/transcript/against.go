package transcript

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/spanmend/spanmend/analyzer/internal/divergence"
	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/internal/span"
)

// A Pair is a run with another set against it.
type Pair struct {
	Against *Transcript `json:"against"`
	// Differences has the likeliest lead first. It is nil if the runs' actions cannot be compared, and Unavailable then says why.
	Differences []Difference `json:"differences"`
	Unavailable string       `json:"differences_unavailable,omitempty"`

	run *Transcript
}

// A Difference is an action in which the run departs from the other, with the number of its step in each. A run that lacks it has none.
type Difference struct {
	Kind        divergence.Kind `json:"kind"`
	Tool        string          `json:"tool"`
	Paths       []string        `json:"paths,omitempty"`
	Step        int             `json:"step,omitempty"`
	AgainstStep int             `json:"against_step,omitempty"`
}

// Whole makes the pick that of all its conversation's steps.
func (p *Pick) Whole() *Pick {
	p.around, p.trace = false, ""
	return p
}

// Compare sets one whole transcript against another, and marks the steps at which their actions differ.
func Compare(run, against *Transcript, config divergence.Config) *Pair {
	found, unavailable := divergence.Between(run.rows, against.rows, config)
	p := &Pair{Against: against, Unavailable: unavailable, run: run}
	if unavailable == "" {
		p.Differences = []Difference{}
	}
	for _, d := range found {
		own, other, shown := run.stepAt(d.Span), against.stepAt(d.PeerSpan), Difference{Kind: d.Kind, Tool: d.Tool, Paths: d.Paths}
		if own != nil {
			shown.Step, own.lead = own.Number, strings.TrimSpace(own.lead+" "+shown.sentence())
		}
		if other != nil {
			shown.AgainstStep, other.lead = other.Number, strings.TrimSpace(other.lead+" "+shown.sentence())
		}
		if a, b := own.callOf(d.Tool), other.callOf(d.Tool); a != nil && b != nil {
			a.markOthers(b.Text, d.Paths)
			b.markOthers(a.Text, d.Paths)
		}
		p.Differences = append(p.Differences, shown)
	}
	return p
}

func (d Difference) sentence() string {
	switch d.Kind {
	case divergence.Extra:
		return fmt.Sprintf("Extra: only the left run did this %s.", d.Tool)
	case divergence.Missing:
		return fmt.Sprintf("Missing: only the right run did this %s.", d.Tool)
	}
	return fmt.Sprintf("Different: the runs gave %s other values for %s.", d.Tool, report.Join(d.Paths))
}

func (t *Transcript) stepAt(key span.Key) *Step {
	if at := slices.IndexFunc(t.Steps, func(s *Step) bool { return s.rows.Key() == key }); at >= 0 {
		return t.Steps[at]
	}
	return nil
}

// callOf returns the step's only call of a tool, or nil. The Step may be nil.
func (s *Step) callOf(tool string) (call *Part) {
	if s == nil {
		return nil
	}
	for _, part := range slices.Concat(s.Sent, s.Reply) {
		if part.Type == partCall && part.Tool == tool && !part.Earlier {
			if call != nil {
				return nil
			}
			call = part
		}
	}
	return call
}

// Sections lists the differences, and shows the runs side by side.
func (p *Pair) Sections(full bool) []report.Section {
	verdict := report.Paragraph{Text: "No action differs. Look-ups, failed calls, repeats of one action and free text are not compared."}
	switch {
	case p.Unavailable != "":
		verdict = report.Paragraph{Text: "Their actions cannot be compared: " + p.Unavailable + ".", Tone: report.Warn}
	case len(p.Differences) > 0:
		verdict.Text = "The runs differ in " + report.Plural(len(p.Differences), "action") + ", the likeliest lead first. A lead is not proof: runs can differ without harm."
	}
	step := func(number int) report.Cell {
		if number == 0 {
			return report.Cell{}
		}
		return report.Int(number)
	}
	table := report.Listed(p.Differences, len(p.Differences), report.Columns("Action", "Tool", "Arguments", ">Left step", ">Right step"), func(d Difference) []report.Cell {
		return []report.Cell{report.Text(string(d.Kind)), report.Text(d.Tool), report.Text(strings.Join(d.Paths, ", ")), step(d.Step), step(d.AgainstStep)}
	})
	both := report.Transcript{Titles: []string{p.run.title(), p.Against.title()}, Rows: p.align(), Full: full}
	return []report.Section{
		{Title: "Divergence", Blocks: append([]report.Block{verdict}, table...)},
		{Title: "Left: " + p.run.title(), Blocks: p.run.summary()},
		{Title: "Right: " + p.Against.title(), Blocks: p.Against.summary()},
		report.NewSection("Side by side", both),
	}
}

// align puts like steps in one row: those that call the same tools, and above all the two sides of a Different action.
func (p *Pair) align() (rows [][]*report.Entry) {
	sides := [2][]entry{p.run.entries(), p.Against.entries()}
	var keys [2][]string
	for side, entries := range sides {
		for _, e := range entries {
			key := e.step.Type
			for _, part := range slices.Concat(e.step.Sent, e.step.Reply) {
				if part.Type == partCall && !part.Earlier {
					key += " " + part.Tool
				}
			}
			if e.step.rows.Call == nil {
				key = e.step.Type + " " + e.step.Name
			}
			if at := slices.IndexFunc(p.Differences, func(d Difference) bool { return [2]int{d.Step, d.AgainstStep}[side] == e.step.Number }); at >= 0 {
				key = fmt.Sprint(at)
			}
			keys[side] = append(keys[side], key)
		}
	}
	var done [2]int
	upTo := func(left, right int) {
		for done[0] < left || done[1] < right {
			row := make([]*report.Entry, 2)
			for side, end := range [2]int{left, right} {
				if done[side] < end {
					row[side] = sides[side][done[side]].Entry
					done[side]++
				}
			}
			rows = append(rows, row)
		}
	}
	for _, d := range lcs.DiffLines(keys[0], keys[1]) {
		upTo(d.Start, d.ReplStart)
		upTo(d.End, d.ReplEnd)
	}
	upTo(len(keys[0]), len(keys[1]))
	return rows
}
