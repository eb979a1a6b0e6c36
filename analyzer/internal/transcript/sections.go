package transcript

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/spanmend/spanmend/analyzer/internal/diagnose"
	"github.com/spanmend/spanmend/analyzer/internal/report"
)

// Section shows the transcript. repeat numbers it among several, from 1.
func (t *Transcript) Section(repeat int, full bool) report.Section {
	block := report.Transcript{Full: full}
	for _, e := range t.entries() {
		block.Rows = append(block.Rows, []*report.Entry{e.Entry})
	}
	blocks := t.summary()
	if len(t.Steps) == t.AllSteps {
		return report.Section{Title: t.title(), Repeat: repeat, Blocks: append(blocks, t.growth(), block)}
	}
	return report.Section{Title: t.title(), Repeat: repeat, Blocks: append(blocks, block,
		report.Note(fmt.Sprintf("Shown: %s of its %s. This shows all:", report.Number(len(t.Steps)), report.Plural(t.AllSteps, "step"))),
		report.LinkTo("--conversation", t.ID))}
}

func (t *Transcript) title() string {
	if t.Service == "" {
		return "Conversation " + t.ID
	}
	return "Conversation " + t.ID + " of " + t.Service
}

func (t *Transcript) summary() []report.Block {
	sum := &t.Totals
	text := fmt.Sprintf("%s and %s; %s tokens in and %s out; cost %s.", report.Plural(sum.Calls, "call"), report.Plural(len(t.rows.ToolRuns), "tool run"),
		report.Count(sum.Input).Text, sum.OutputCell().Text, sum.CostCell().Text)
	if f := t.first; f != nil {
		text += fmt.Sprintf(" The first fault that stands is at step %d: %s.", f.Step, f.Cause)
	}
	blocks := []report.Block{report.Paragraph{Text: text}}
	for _, m := range t.mismatches {
		blocks = append(blocks, report.Paragraph{Tone: report.Warn, Text: fmt.Sprintf("▶ Span %s, a parent in the trace below, reports %s %s. Its %s report %s.",
			m.Span, report.Number(m.Reported), m.Counter, report.Plural(m.Calls, "call"), report.Number(m.Actual))})
	}
	if t.NoContent != "" {
		blocks = append(blocks, report.Paragraph{Text: t.NoContent, Tone: report.Warn})
	}
	if t.Incomplete {
		blocks = append(blocks, report.Paragraph{Text: "It may have steps that were not seen.", Tone: report.Warn})
	}
	return blocks
}

// growth charts the context of the main agent's calls. It is empty if there are fewer than two with a known size.
func (t *Transcript) growth() report.Chart {
	chart := report.Chart{Title: "Context of each call", XTitle: "Step", YTitle: "Input tokens", Stacked: true}
	bands := []report.Series{{Name: "read from the cache"}, {Name: "written to the cache"}, {Name: "other input"}}
	for _, s := range t.Steps {
		if s.rows.Call == nil || s.Depth > 0 || !s.rows.Call.Context().Input.Known() {
			continue
		}
		pass := s.rows.Call.Context()
		read, written := pass.CacheRead.Value(), pass.CacheWrite.Value()
		for i, tokens := range []int64{read, written, pass.Input.Value() - read - written} {
			bands[i].Values = append(bands[i].Values, float64(tokens))
		}
		chart.Labels = append(chart.Labels, strconv.Itoa(s.Number))
	}
	if len(chart.Labels) > 1 {
		chart.Series = slices.DeleteFunc(bands, func(band report.Series) bool { return slices.Max(band.Values) <= 0 })
	}
	if len(chart.Series) == 1 && chart.Series[0].Name == "other input" {
		chart.Series[0].Name = "input"
	}
	return chart
}

// An entry is what is shown of a step. A tool run that has a sub-agent's steps below it has a second, for its result.
type entry struct {
	*report.Entry
	step *Step
}

func (t *Transcript) entries() (entries []entry) {
	w := &writer{Transcript: t, explained: map[diagnose.Kind]bool{}}
	var open []*Step
	closeTo := func(depth int) {
		for len(open) > 0 && open[len(open)-1].Depth >= depth {
			s := open[len(open)-1]
			open, entries = open[:len(open)-1], append(entries, entry{w.returned(s), s})
		}
	}
	turn := 0
	for i, s := range t.Steps {
		closeTo(s.Depth)
		delegates := s.rows.Run != nil && i+1 < len(t.Steps) && t.Steps[i+1].Depth > s.Depth
		if delegates {
			open = append(open, s)
		}
		e := w.entry(s, !delegates)
		skipped := len(t.Steps) < t.AllSteps && i > 0 && !slices.ContainsFunc(t.Steps, func(other *Step) bool { return other.Number == s.Number-1 })
		switch {
		case s.Turn != turn && (s.Depth == 0 || i == 0):
			turn, e.Heading = s.Turn, fmt.Sprintf("Turn %d", s.Turn)
		case skipped:
			e.Heading = "Later in that turn"
		}
		entries = append(entries, entry{e, s})
	}
	closeTo(0)
	return entries
}
