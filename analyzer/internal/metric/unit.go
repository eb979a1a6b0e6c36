package metric

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/stats"
)

// A Unit says what a metric counts.
type Unit string

// The units.
const (
	// Runs is a share of conversations, each of which counts as yes or no.
	Runs Unit = "share_of_conversations"
	// Share is a share of calls, results or tokens.
	Share   Unit = "share"
	Dollars Unit = "usd"
	Tokens  Unit = "tokens"
	Calls   Unit = "calls"
	Seconds Unit = "seconds"
)

// Kind says which values a conversation's reading can have.
func (u Unit) Kind() stats.Kind {
	switch u {
	case Runs:
		return stats.YesNo
	case Share:
		return stats.Share
	}
	return stats.Amount
}

// IsAmount reports whether changes are best stated relative to the baseline, and not in percentage points.
func (u Unit) IsAmount() bool { return u.Kind() == stats.Amount }

// Cell shows a value that may be unknown.
func (u Unit) Cell(value *float64) report.Cell {
	switch {
	case value == nil:
		return report.Unknown
	case !u.IsAmount():
		return report.Percent(value)
	case u == Dollars:
		return report.Dollars(value)
	}
	cell := report.Cell{Text: fmt.Sprintf("%.1f", *value), Raw: strconv.FormatFloat(*value, 'f', 3, 64)}
	if u == Tokens || math.Abs(*value) >= 1000 {
		cell.Text = report.Int(int64(math.Round(*value))).Text
	} else if math.Abs(*value) < 1 {
		cell.Text = cell.Raw
	}
	if u == Seconds {
		cell.Text += " s"
	}
	return cell
}

// Text shows a value within a sentence, without the zeros that line up a column.
func (u Unit) Text(value float64) string {
	text := u.Cell(&value).Text
	if u == Dollars && math.Abs(value) < 1 && value != 0 {
		return strings.TrimSuffix(strings.TrimSuffix(text, "0"), "0")
	}
	return strings.Replace(text, ".0%", "%", 1)
}

// Size shows how large a change is: in percentage points for a share, and in percent of the baseline for an amount.
func (u Unit) Size(change float64) string {
	digits := strings.TrimSuffix(fmt.Sprintf("%.1f", math.Abs(change)*100), ".0")
	if size := math.Abs(change) * 100; size >= 10 {
		digits = report.Int(int64(math.Round(size))).Text
	} else if digits == "0" && size > 1e-6 {
		digits = strconv.FormatFloat(size, 'f', int(math.Ceil(-math.Log10(size))), 64)
	}
	if u.IsAmount() {
		return digits + "%"
	}
	return digits + " pts"
}

// Change shows a Size with its sign.
func (u Unit) Change(change float64) string {
	size := u.Size(change)
	switch {
	case size == u.Size(0):
		return size
	case change < 0:
		return "-" + size
	}
	return "+" + size
}

// Range shows the bounds of a change.
func (u Unit) Range(i *stats.Interval) string {
	return strings.TrimSuffix(u.Change(i.Low), " pts") + " to " + u.Change(i.High)
}
