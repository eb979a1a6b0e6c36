package sources

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/usd"
)

const (
	// output stands among the sources for all that a call costs beside its input, fees included.
	output tables.Source = "output"
	// input stands for all sources where two releases differ by more than unknownGap in the share of input that is unknown.
	// They were then recorded differently, and tokens would seem to move between sources.
	input      tables.Source = "input"
	unknownGap               = 0.25
)

// A Mean is one source's tokens and dollars in a conversation, on average.
type Mean struct {
	Tokens float64 `json:"tokens"`
	Cost   float64 `json:"cost_usd"`
}

// Means has the Mean of each source, and of output.
type Means map[Key]Mean

// MeansOf returns the Means of a set whose calls are priced. weights has one for each conversation, and they add up to 1.
func MeansOf(set *tables.Set, weights []float64) Means {
	means := Means{}
	var chains Chains
	for c := range set.Scan(tables.SpendColumns, tables.SegmentColumns, tables.Selection{tables.Calls: {tables.OutputColumn}}) {
		weight, own := weights[0], sums{}
		if weights = weights[1:]; weight == 0 {
			continue
		}
		own.add(c, &chains)
		var rest Amount
		for i := range c.Calls {
			call := &c.Calls[i]
			rest.add(Amount{Input: call.Usage.Output.Value(), Cost: usd.Of(call.Cost.USD.Value() - call.Cost.Input)})
		}
		own[Key{Source: output}] = rest
		for key, amount := range own {
			means[key] = Mean{means[key].Tokens + weight*float64(amount.Input), means[key].Cost + weight*amount.Cost.Value()}
		}
	}
	return means
}

// unsplit returns the means with all input as one source, and the share of that which was unknown.
func (m Means) unsplit() (merged Means, unknown float64) {
	var all Mean
	for _, key := range slices.SortedFunc(maps.Keys(m), byKey) {
		if key.Source != output {
			all = Mean{all.Tokens + m[key].Tokens, all.Cost + m[key].Cost}
		}
	}
	return Means{{Source: input}: all, {Source: output}: m[Key{Source: output}]}, m[Key{Source: tables.FromUnknown}].Tokens / max(all.Tokens, 1)
}

// A Shift is how one source differs between two releases.
type Shift struct {
	Key
	Baseline  Mean    `json:"baseline"`
	Candidate Mean    `json:"candidate"`
	Change    float64 `json:"change_usd"`
}

// Shifts add up to the change in cost per conversation. The largest is first.
type Shifts []Shift

// Compare returns the Shifts from a baseline to a candidate.
func Compare(baseline, candidate Means) Shifts {
	before, unknownBefore := baseline.unsplit()
	if after, unknownAfter := candidate.unsplit(); math.Abs(unknownAfter-unknownBefore) > unknownGap {
		baseline, candidate = before, after
	}
	shifts, keys := Shifts{}, maps.Clone(baseline)
	maps.Copy(keys, candidate)
	rounded := func(m Mean) Mean { return Mean{math.Round(10*m.Tokens) / 10, usd.Round(m.Cost)} }
	for key := range keys {
		shifts = append(shifts, Shift{key, rounded(baseline[key]), rounded(candidate[key]), usd.Round(candidate[key].Cost - baseline[key].Cost)})
	}
	slices.SortFunc(shifts, func(a, b Shift) int {
		return cmp.Or(cmp.Compare(math.Abs(b.Change), math.Abs(a.Change)), byKey(a.Key, b.Key))
	})
	return shifts
}

func (s Shifts) total() (change float64) {
	for _, shift := range s {
		change += shift.Change
	}
	return change
}

func signed(dollars float64) report.Cell {
	cell := report.Dollars(&dollars)
	if dollars > 0 {
		cell.Text = "+" + cell.Text
	}
	return cell
}

// Sentence names the source that did most to move the cost the way it went, and says whether its tokens or their price moved. It is empty if nothing changed.
func (s Shifts) Sentence() string {
	total := s.total()
	at := slices.IndexFunc(s, func(shift Shift) bool { return shift.Change*total > 0 })
	if at < 0 {
		return ""
	}
	top, name := s[at], s[at].String()
	if top.Source == tables.FromUnknown {
		name = "input of unknown source"
	}
	how := fmt.Sprintf("from %s to %s tokens", tokens(top.Baseline).Text, tokens(top.Candidate).Text)
	// What the candidate's tokens would have cost at the baseline's price tells the two apart.
	if b := top.Baseline; b.Tokens > 0 && ((top.Candidate.Tokens/b.Tokens-1)*b.Cost)/top.Change < 0.5 {
		how += ". That comes mostly from the price of a token, as with another model or cache hit rate"
	}
	return fmt.Sprintf("Of the change in cost per conversation (%s), the largest part is %s (%s): %s.", signed(total).Text, name, signed(top.Change).Text, how)
}

func tokens(m Mean) report.Cell { return report.Int(int64(math.Round(m.Tokens))) }

// Section shows the shifts, if cost per conversation changed at all.
func (s Shifts) Section() report.Section {
	section := report.Section{Title: "Cost per conversation by source"}
	if len(s) == 0 || s[0].Change == 0 {
		return section
	}
	note := "The rows add up to the change in cost per conversation. No row is tested by itself."
	if slices.ContainsFunc(s, func(shift Shift) bool { return shift.Source == input }) {
		note += " Input is not split, since one arm shows much more of its sources than the other."
	}
	columns := report.Columns("Source", ">Baseline tokens", ">Candidate tokens", ">Baseline", ">Candidate", ">Change")
	section.Blocks = append(report.Listed(s, briefSources, columns, func(shift Shift) []report.Cell {
		return []report.Cell{
			report.Text(shift.String()), tokens(shift.Baseline), tokens(shift.Candidate),
			report.Dollars(&shift.Baseline.Cost), report.Dollars(&shift.Candidate.Cost), signed(shift.Change),
		}
	}), report.Note(note))
	return section
}
