package ledger

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/replay"
	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/totals"
)

var headingTexts = map[Heading]string{
	Replayed: "replayed after the same failure", Storm: "storm of one tool call", NeedlessRetry: "retry that a repair would have spared",
	RejectedOutput: "rejected by layer", UnreadWrite: "cache write never read",
}

func (v view) waste() []report.Block {
	blocks := listed(v.Waste, len(v.Waste), report.Columns("Heading", ">Calls", ">Tokens", ">Cost", "First trace"), func(w *Waste) []report.Cell {
		heading := strings.TrimSpace(headingTexts[w.Heading] + " " + string(w.Layer))
		return []report.Cell{report.Text(heading), report.Int(w.Calls), report.Count(w.Tokens), w.costCell(), report.ID(w.Example.TraceID)}
	})
	columns := report.Columns("Replayed after", "Model", ">Replays", ">Traces", ">Over", "First trace")
	return append(blocks, listed(v.Replays, v.rows, columns, func(s *replay.Series) []report.Cell {
		return []report.Cell{
			report.Text(s.Failure), report.Text(s.Model), report.Int(s.Replays), report.Int(s.Traces), seconds(s.Last.Sub(s.First).Seconds()), report.ID(s.TraceID),
		}
	})...)
}

func (v view) compactions() []report.Block {
	columns := report.Columns("Trace", ">Turn", ">Tokens saved", ">Rewritten", ">Rewrite cost", ">Savings", "Paid back")
	return listed(v.Compactions, v.rows, columns, func(c Compaction) []report.Cell {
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
	blocks := listed(v.Mismatches, v.rows, columns, func(m Mismatch) []report.Cell {
		ratio := report.Unknown
		if m.Ratio != nil {
			ratio = report.Text(fmt.Sprintf("%.2f", *m.Ratio))
		}
		return []report.Cell{
			report.ID(m.SpanID), report.Text(m.Counter), report.Int(m.Reported), report.Int(m.Actual), ratio, report.Text(m.Cause), report.ID(m.TraceID),
		}
	})
	columns = report.Columns("Span", "Impossible count, left as reported", ">Value", ">Bound", "Trace")
	return append(blocks, listed(v.Impossible, v.rows, columns, func(i Impossible) []report.Cell {
		return []report.Cell{report.ID(i.SpanID), report.Text(i.Problem), report.Int(i.Value), report.Int(i.Bound), report.ID(i.TraceID)}
	})...)
}

func (l Loss) costCell() report.Cell {
	return (&totals.Sum{Cost: l.Cost, Unpriced: l.Unpriced}).CostCell()
}

func quiet(text string) report.Paragraph { return report.Paragraph{Text: text, Tone: report.Quiet} }

func number(n int64) string { return report.Int(n).Text }

func seconds(s float64) report.Cell {
	return report.Cell{Text: duration(time.Duration(s * float64(time.Second))), Raw: strconv.FormatFloat(s, 'f', 3, 64)}
}

// duration writes a time in at most two units: 1.5s, 5m, 2h1m.
func duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < time.Minute:
		d = d.Round(100 * time.Millisecond)
	case d < time.Hour:
		d = d.Round(time.Second)
	default:
		d = d.Round(time.Minute)
	}
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}
