package contextbudget

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"unicode/utf8"

	"github.com/spanmend/spanmend/layers"
)

// SummaryRatio is a summary's usual size, as a share of the history that it replaces.
const SummaryRatio = 0.1

// A Text is one part of a request. Give each turn of the history as a Text of its own, oldest first.
type Text struct {
	Name Name
	Text string
}

// TextOptions say how FitText counts and shortens text. The zero TextOptions are the defaults.
type TextOptions struct {
	// Count returns a text's tokens. The default estimates four ASCII characters, or one other, to a token.
	Count func(text string) int64
	// Summarize, if set, is asked to put the older turns into about so many tokens
	// before any history is cut. A summary changes the prompt's bytes, and so its cache key.
	Summarize func(turns []string, tokens int64) (string, error)
	// KeepTurns is how many of the latest turns are never summarized. The default is 1.
	KeepTurns int
	// Ratio is the summary's target size as a share of what it replaces. The default is SummaryRatio.
	Ratio float64
}

// A TextResult is a verdict and what is left of each text.
type TextResult struct {
	layers.Result
	// Texts has every text in its order, emptied ones too. It is nil under Rejected.
	Texts []Text
}

// FitText is Fit for text. History loses its beginning, and facts and reference
// their end. A request that fits comes back as it is. The only error is the summarizer's.
func FitText(texts []Text, budget int64, config Config, options TextOptions) (TextResult, error) {
	if options.Count == nil {
		options.Count = estimateTokens
	}
	segments := options.measure(texts)
	before := total(segments, "")
	if before <= budget {
		return TextResult{layers.Result{Verdict: layers.OK}, texts}, nil
	}
	texts = slices.Clone(texts)
	var operators []string
	if options.Summarize != nil && before-total(segments, Retrieved) > budget {
		summarized, err := options.summarize(texts)
		if err != nil {
			return TextResult{}, fmt.Errorf("summarizing the history: %w", err)
		}
		if summarized {
			operators, segments = []string{operatorSummarize}, options.measure(texts)
		}
	}
	fit := Fit(segments, budget, config)
	if fit.Verdict == layers.Rejected {
		least, _ := fit.Fact(factLeast)
		return TextResult{Result: verdictAfterCut(budget, before, least.Count, nil)}, nil
	}
	for i, kept := range fit.Segments {
		if kept.Tokens < segments[i].Tokens {
			texts[i].Text = options.shorten(texts[i], kept.Tokens)
		}
	}
	result := verdictAfterCut(budget, before, total(options.measure(texts), ""), append(operators, fit.Operators...))
	if result.Verdict == layers.Rejected {
		texts = nil
	}
	return TextResult{result, texts}, nil
}

func (o TextOptions) measure(texts []Text) []Segment {
	segments := make([]Segment, len(texts))
	for i, text := range texts {
		segments[i] = Segment{text.Name, o.Count(text.Text)}
	}
	return segments
}

// summarize puts a summary in place of the first of the older turns and empties
// the rest of them. A summary that is empty or saves nothing is not used.
func (o TextOptions) summarize(texts []Text) (bool, error) {
	var older []*Text
	for i := range texts {
		if texts[i].Name == History && texts[i].Text != "" {
			older = append(older, &texts[i])
		}
	}
	older = older[:max(0, len(older)-max(1, o.KeepTurns))]
	if len(older) == 0 {
		return false, nil
	}
	turns, tokens := make([]string, len(older)), int64(0)
	for i, turn := range older {
		turns[i] = turn.Text
		tokens += o.Count(turn.Text)
	}
	summary, err := o.Summarize(turns, max(1, int64(float64(tokens)*cmp.Or(o.Ratio, SummaryRatio))))
	if err != nil || summary == "" || o.Count(summary) >= tokens {
		return false, err
	}
	for _, turn := range older {
		turn.Text, summary = summary, ""
	}
	return true, nil
}

// shorten returns the most of a text that fits in so many tokens, cut between characters.
func (o TextOptions) shorten(text Text, tokens int64) string {
	whole := text.Text
	keep := func(bytes int) string {
		if text.Name == History {
			start := len(whole) - bytes
			for start < len(whole) && !utf8.RuneStart(whole[start]) {
				start++
			}
			return whole[start:]
		}
		for bytes > 0 && bytes < len(whole) && !utf8.RuneStart(whole[bytes]) {
			bytes--
		}
		return whole[:bytes]
	}
	if tokens == 0 {
		return ""
	}
	return keep(sort.Search(len(whole), func(bytes int) bool { return o.Count(keep(bytes+1)) > tokens }))
}

func estimateTokens(text string) int64 {
	var quarters int64
	for _, r := range text {
		quarters++
		if r >= utf8.RuneSelf {
			quarters += 3
		}
	}
	return (quarters + 3) / 4
}
