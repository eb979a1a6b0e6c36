// Package contextbudget makes a request fit a budget of tokens, by cutting its least needed segments first
// and never the system prompt or the current request.
//
// Fit works on token counts, which Apportion can estimate from sizes. FitText (text.go) works on the text
// itself. ReadOverflow (overflow.go) finds the budget in a provider's error about a request that was too long.
package contextbudget

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/spanmend/spanmend/layers"
)

const (
	operatorSummarize = "summarize_history"
	operatorRetrieved = "drop_retrieved"
	operatorHistory   = "cut_history"
	operatorFacts     = "cut_facts"
	operatorReference = "cut_reference"

	reasonOverBudget = "over-budget"
	reasonCannotFit  = "cannot-fit"

	factBudget = "budget"
	factTokens = "tokens"
	factCut    = "tokens_cut"
	factLeast  = "tokens_at_least"

	defaultFloor = 400
)

// A Name says what a segment holds. A segment of any other name than these is never cut.
type Name string

// The segments. The last four are cut in this order.
const (
	System Name = "system"
	// Anchor is the current request.
	Anchor    Name = "anchor"
	Retrieved Name = "retrieved"
	History   Name = "history"
	Facts     Name = "facts"
	Reference Name = "reference"
)

// Config holds the layer's settings. The zero Config is the defaults.
type Config struct {
	// Budget is the most input tokens that a call in a trace may have. The default is none.
	Budget int64 `mapstructure:"budget"`
	// ReferenceFloor is the fewest tokens that Reference is cut to. The default is 400.
	ReferenceFloor int64 `mapstructure:"reference_floor"`
	// ReferenceTools names the tools whose results are Reference in a trace.
	ReferenceTools []string `mapstructure:"reference_tools"`
}

// Validate returns an error that names the first bad setting.
func (c Config) Validate() error {
	switch {
	case c.Budget < 0:
		return errors.New("budget must not be negative")
	case c.ReferenceFloor < 0:
		return errors.New("reference_floor must not be negative")
	}
	return nil
}

// WithDefaults returns the config with each setting that is zero at its default.
func (c Config) WithDefaults() Config {
	c.ReferenceFloor = cmp.Or(c.ReferenceFloor, defaultFloor)
	return c
}

// A Segment is one part of a request. Several may have the same name, and then the earlier is cut first.
type Segment struct {
	Name Name
	// Tokens must not be negative.
	Tokens int64
}

// A Result is a verdict and what is left of each segment.
type Result struct {
	layers.Result
	// Segments has every segment in its order, emptied ones too. It is nil under Rejected.
	Segments []Segment
}

// Fit cuts segments until their tokens are at most budget. It does not change its argument.
func Fit(segments []Segment, budget int64, config Config) Result {
	tokens := total(segments, "")
	if tokens <= budget {
		return Result{layers.Result{Verdict: layers.OK}, segments}
	}
	kept := slices.Clone(segments)
	var operators []string
	for _, step := range []struct {
		name     Name
		operator string
		whole    bool
		floor    int64
	}{
		{Retrieved, operatorRetrieved, true, 0},
		{History, operatorHistory, false, 0},
		{Facts, operatorFacts, false, 0},
		{Reference, operatorReference, false, config.WithDefaults().ReferenceFloor},
	} {
		excess, spare := total(kept, "")-budget, total(kept, step.name)-step.floor
		if excess <= 0 || spare <= 0 {
			continue
		}
		if !step.whole {
			spare = min(spare, excess)
		}
		cut(kept, step.name, spare)
		operators = append(operators, step.operator)
	}
	result := verdictAfterCut(budget, tokens, total(kept, ""), operators)
	if result.Verdict == layers.Rejected {
		kept = nil
	}
	return Result{result, kept}
}

// verdictAfterCut checks what is left against the budget.
func verdictAfterCut(budget, before, after int64, operators []string) layers.Result {
	evidence := []layers.Fact{{Name: factBudget, Count: budget}, {Name: factTokens, Count: before}}
	if after > budget {
		return layers.Result{Verdict: layers.Rejected, Reason: reasonCannotFit, Evidence: append(evidence, layers.Fact{Name: factLeast, Count: after})}
	}
	return layers.Result{
		Verdict: layers.Repaired, Kind: layers.Lossy, Reason: reasonOverBudget, Operators: operators,
		Evidence: append(evidence, layers.Fact{Name: factCut, Count: before - after}),
	}
}

// total sums the segments of one name, or all for no name. A sum too large to hold is the largest number.
func total(segments []Segment, name Name) int64 {
	var sum int64
	for _, segment := range segments {
		if name == "" || segment.Name == name {
			sum += min(segment.Tokens, math.MaxInt64-sum)
		}
	}
	return sum
}

func cut(segments []Segment, name Name, tokens int64) {
	for i := range segments {
		if segments[i].Name == name {
			taken := min(tokens, segments[i].Tokens)
			segments[i].Tokens -= taken
			tokens -= taken
		}
	}
}

// Apportion shares tokens out over segments whose Tokens hold their sizes in any
// one unit, such as bytes. The estimates sum to tokens unless all sizes are 0.
func Apportion(sizes []Segment, tokens int64) []Segment {
	shares, whole := slices.Clone(sizes), total(sizes, "")
	var size, given int64
	for i := 0; i < len(shares) && whole > 0; i++ {
		size += sizes[i].Tokens
		upTo := tokens
		if size < whole {
			upTo = int64(float64(tokens) * float64(size) / float64(whole))
		}
		shares[i].Tokens, given = upTo-given, upTo
	}
	return shares
}
