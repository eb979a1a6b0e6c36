package totals

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/usd"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/span"
)

// Stated compares what spans say that a call used or cost with what was computed. Each part is nil if no call differs.
type Stated struct {
	// Tokens has the calls whose total is not the sum of their counts under any convention.
	Tokens *Difference `json:"total_tokens,omitempty"`
	// Unexplained has those whose total exceeds their counts by tokens that were then counted, though their kind is not known.
	Unexplained *Difference `json:"unexplained_tokens,omitempty"`
	Dollars     *Difference `json:"cost_usd,omitempty"`
}

// A Difference sums the calls on which a figure differs.
type Difference struct {
	Calls int64 `json:"calls"`
	Figures
	// Example is the call that differs most.
	Example struct {
		Trace span.TraceID `json:"trace_id"`
		Span  span.ID      `json:"span_id"`
		Figures
	} `json:"example"`
}

// Figures are a figure as spans state it, and as it follows from their counts.
type Figures struct {
	Stated   float64 `json:"stated"`
	Computed float64 `json:"computed"`
}

func (f Figures) gap() float64 { return math.Abs(f.Stated - f.Computed) }

// add compares one call. key is asked only if it becomes an example.
func (s *Stated) add(u *genai.Usage, cost tables.Cost, key func() span.Key) {
	total := float64(u.StatedTotal.Value())
	if !u.MatchesStatedTotal() {
		s.Tokens = s.Tokens.with(Figures{total, float64(u.Total())}, key)
	} else if u.Unexplained.Value() > 0 {
		s.Unexplained = s.Unexplained.with(Figures{float64(u.Total()), float64(u.Total() - u.Unexplained.Value())}, key)
	}
	if dollars := (Figures{u.StatedUSD, cost.USD.Value()}); dollars.Stated > 0 && cost.Priced() && dollars.gap() > rounding(dollars.Stated) {
		s.Dollars = s.Dollars.with(dollars, key)
	}
}

// rounding returns how far a cost may be from the exact one: a unit of its last decimal place, which is
// at most half a cent, and a thousandth of it for prices that were themselves rounded.
func rounding(dollars float64) float64 {
	_, decimals, _ := strings.Cut(strconv.FormatFloat(dollars, 'f', -1, 64), ".")
	return math.Pow10(-max(len(decimals), 2))/2 + dollars/1000
}

func (d *Difference) with(call Figures, key func() span.Key) *Difference {
	if d == nil {
		d = new(Difference)
	}
	d.Calls++
	d.Stated, d.Computed = usd.Round(d.Stated+call.Stated), usd.Round(d.Computed+call.Computed)
	if call.gap() > d.Example.gap() {
		at := key()
		d.Example.Trace, d.Example.Span, d.Example.Figures = at.Trace, at.Span, Figures{usd.Round(call.Stated), usd.Round(call.Computed)}
	}
	return d
}

// Warnings returns a sentence for each figure that differs.
func (s Stated) Warnings() (warnings []string) {
	tokens := func(n float64) string { return report.Number(int64(n)) }
	// Reports round dollars, which could make two figures that differ look the same.
	dollars := func(n float64) string { return "$" + strconv.FormatFloat(n, 'f', 6, 64) }
	add := func(d *Difference, show func(float64) string, format, advice string) {
		if d != nil {
			warnings = append(warnings, fmt.Sprintf(format+" The largest difference is on span %s of trace %s: %s against %s. %s",
				report.Plural(d.Calls, "call"), show(d.Stated), show(d.Computed),
				d.Example.Span, d.Example.Trace, show(d.Example.Stated), show(d.Example.Computed), advice))
		}
	}
	add(s.Tokens, tokens, "The spans of %s state a total of %s tokens, but their counts add up to %s.",
		"The report uses the counts: one may be wrong, or under a key that is not read.")
	add(s.Unexplained, tokens, "The spans of %s state a total of %s tokens, but their counts add up to %s.",
		"The report takes the rest as unreported reasoning or input, which may have another price.")
	add(s.Dollars, dollars, "The spans of %s state a cost of %s, but their tokens come to %s.",
		"The report uses its own prices, without discounts or markups; set yours under prices in the config.")
	return warnings
}
