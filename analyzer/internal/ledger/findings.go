package ledger

import (
	"fmt"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/replay"
	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/totals"
)

var headingTexts = map[Heading]string{
	Replayed: "replayed after the same failure", Storm: "storm of one tool call", NeedlessRetry: "retry that a repair would have spared",
	RejectedOutput: "rejected by layer", UnreadWrite: "cache write never read",
}

func (w *Waste) text() string {
	return strings.TrimSpace(headingTexts[w.Heading] + " " + string(w.Layer))
}

func (v view) waste() []report.Block {
	blocks := report.Listed(v.Waste, len(v.Waste), report.Columns("Heading", ">Calls", ">Tokens", ">Cost", "First trace"), func(w *Waste) []report.Cell {
		return []report.Cell{report.Text(w.text()), report.Int(w.Calls), report.Count(w.Tokens), w.CostCell(), report.ID(w.Example.TraceID)}
	})
	columns := report.Columns("Replayed after", "Model", ">Replays", ">Traces", ">Over", "First trace")
	return append(blocks, report.Listed(v.Replays, v.rows, columns, func(s *replay.Series) []report.Cell {
		return []report.Cell{
			report.Text(s.Failure), report.Text(s.Model), report.Int(s.Replays), report.Int(s.Traces), report.Seconds(s.Last.Sub(s.First).Seconds()), report.ID(s.TraceID),
		}
	})...)
}

func (v view) compactions() []report.Block {
	columns := report.Columns("Trace", ">Turn", ">Tokens saved", ">Rewritten", ">Rewrite cost", ">Savings", "Paid back")
	return report.Listed(v.Compactions, v.rows, columns, func(c Compaction) []report.Cell {
		paid := report.Unknown
		switch {
		case c.CallsShort.Known():
			paid = report.Text("no: " + report.Plural(c.CallsShort.Value(), "call") + " short")
		case c.PaidBackTurns.Value() > 0:
			paid = report.Text("after " + report.Plural(c.PaidBackTurns.Value(), "turn"))
		case c.PaidBackTurns.Known():
			paid = report.Text("in the same turn")
		}
		return []report.Cell{report.ID(c.TraceID), report.Int(c.Turn), report.Int(c.Saved), report.Count(c.Rewritten), c.RewriteCost.Cell(), c.Savings.Cell(), paid}
	})
}

func (v view) reconcile() []report.Block {
	columns := report.Columns("Parent span", "Counter", ">Reported", ">Its calls", ">Ratio", "Likely cause", "Trace")
	blocks := report.Listed(v.Mismatches, v.rows, columns, func(m Mismatch) []report.Cell {
		ratio := report.Unknown
		if m.Ratio != nil {
			ratio = report.Text(fmt.Sprintf("%.2f", *m.Ratio))
		}
		return []report.Cell{
			report.ID(m.SpanID), report.Text(m.Counter), report.Int(m.Reported), report.Int(m.Actual), ratio, report.Text(m.Cause), report.ID(m.TraceID),
		}
	})
	columns = report.Columns("Span", "Impossible count, left as reported", ">Value", ">Bound", "Trace")
	return append(blocks, report.Listed(v.Impossible, v.rows, columns, func(i Impossible) []report.Cell {
		return []report.Cell{report.ID(i.SpanID), report.Text(i.Problem), report.Int(i.Value), report.Int(i.Bound), report.ID(i.TraceID)}
	})...)
}

// CostCell shows the dollars, with a "+" if some calls are left out of them.
func (l Loss) CostCell() report.Cell {
	return (&totals.Sum{Cost: l.Cost, Unpriced: l.Unpriced}).CostCell()
}

func quiet(text string) report.Paragraph { return report.Paragraph{Text: text, Tone: report.Quiet} }

func number(n int64) string { return report.Int(n).Text }
