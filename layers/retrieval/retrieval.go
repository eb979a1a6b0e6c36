// Package retrieval notices a search that found too little or too much, and rewrites its query, in English or
// Chinese. The search is not run again, so a rewrite is advice and its evidence says that it is untested.
//
// Make a Checker with New and give it each Search. It splits the query into terms (query.go), classes them by
// lists of stopwords and common words (lexicon.go), and relaxes or tightens the query (rewrite.go).
package retrieval

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/layers"
)

const (
	operatorRelax   = "relax"
	operatorTighten = "tighten"

	reasonTooFew    = "too-few-results"
	reasonLowScores = "low-scores"
	reasonTooMany   = "too-many-results"
	reasonStopwords = "only-stopwords"
	reasonNoRewrite = "no-rewrite"
	reasonNoQuery   = "query-not-recorded"
	reasonTooLarge  = "too-large"

	factResults = "results"
	factRewrite = "rewrite"
	factDropped = "dropped_terms"
	factQuery   = "query"

	defaultMinResults = 2
	defaultTooMany    = 50
	defaultKeepTerms  = 3

	limitQuery = 16 << 10
)

// Config holds the layer's settings. The zero Config is the defaults.
type Config struct {
	// Tools names the tools whose runs are searches. Retrieval spans need no setting.
	Tools []string `mapstructure:"tools"`
	// MinResults is the fewest results that are enough. The default is 2.
	MinResults int `mapstructure:"min_results"`
	// TooMany is the fewest results that are too many. The default is 50.
	TooMany int `mapstructure:"too_many"`
	// ScoreFloor, if not zero, is the score that at least one result must reach.
	ScoreFloor float64 `mapstructure:"score_floor"`
	// KeepTerms is the most terms that a relaxed query keeps. The default is 3.
	KeepTerms int `mapstructure:"keep_terms"`
	// Stopwords adds words that never help a search.
	Stopwords []string `mapstructure:"stopwords"`
	// CommonTerms adds words that hardly narrow a search in this corpus, and so are dropped first.
	CommonTerms []string `mapstructure:"common_terms"`
	// Synonyms lists, for a term, the others that a relaxed query accepts in its place.
	Synonyms map[string][]string `mapstructure:"synonyms"`
}

// Validate returns an error that names the first bad setting.
func (c Config) Validate() error {
	c = c.WithDefaults()
	switch {
	case c.MinResults < 0:
		return errors.New("min_results must not be negative")
	case c.TooMany <= c.MinResults:
		return errors.New("too_many must be greater than min_results")
	case c.KeepTerms < 0:
		return errors.New("keep_terms must not be negative")
	case math.IsNaN(c.ScoreFloor):
		return errors.New("score_floor must be a number")
	}
	for _, term := range slices.Sorted(maps.Keys(c.Synonyms)) {
		if len(strings.Fields(term)) != 1 {
			return fmt.Errorf("synonyms: the key %q must be one word", term)
		}
	}
	return nil
}

// WithDefaults returns the config with each setting that is zero at its default.
func (c Config) WithDefaults() Config {
	c.MinResults = cmp.Or(c.MinResults, defaultMinResults)
	c.TooMany = cmp.Or(c.TooMany, defaultTooMany)
	c.KeepTerms = cmp.Or(c.KeepTerms, defaultKeepTerms)
	return c
}

// A Search is one query and what it found.
type Search struct {
	// Query may be empty if it is not known. That matters only if the results call for a rewrite.
	Query   string
	Results int
	// Asked is how many results were asked for, or 0 if that is not known.
	Asked int
	// Scores has every result's score, higher for better, or is nil.
	Scores []float64
}

// A Result is a verdict and the query to use.
type Result struct {
	layers.Result
	// Query is the rewrite under Repaired, the query as it was under OK, and otherwise empty.
	Query string
}

// A Checker judges searches. It is safe for concurrent use.
type Checker struct {
	config   Config
	words    lexicon
	synonyms map[string][]string
}

// New returns a Checker. The config must be valid.
func New(config Config) *Checker {
	c := &Checker{config: config.WithDefaults(), words: newLexicon(), synonyms: map[string][]string{}}
	for _, term := range slices.Sorted(maps.Keys(config.Synonyms)) {
		key := strings.ToLower(term)
		c.synonyms[key] = append(c.synonyms[key], config.Synonyms[term]...)
		c.words.add(distinctive, term)
	}
	c.words.add(common, config.CommonTerms...)
	c.words.add(stopword, config.Stopwords...)
	return c
}

// Check judges one search.
func (c *Checker) Check(search Search) Result {
	reason := c.detect(search)
	if reason == "" {
		result := Result{Result: layers.Result{Verdict: layers.OK}, Query: search.Query}
		if c.config.ScoreFloor != 0 && len(search.Scores) == 0 {
			result.Skipped = []string{"scores"}
		}
		return result
	}
	evidence := []layers.Fact{{Name: factResults, Count: int64(search.Results)}}
	refuse := func(verdict layers.Verdict, reason string) Result {
		return Result{Result: layers.Result{Verdict: verdict, Reason: reason, Evidence: evidence}}
	}
	switch {
	case search.Query == "":
		return refuse(layers.Unchecked, reasonNoQuery)
	case len(search.Query) > limitQuery:
		return refuse(layers.Unchecked, reasonTooLarge)
	}
	terms := c.words.parse(search.Query)
	if !slices.ContainsFunc(terms, term.isKeyword) {
		return refuse(layers.Rejected, reasonStopwords)
	}
	operator, rewrite := operatorRelax, c.relax
	if reason == reasonTooMany {
		operator, rewrite = operatorTighten, tighten
	}
	kept := rewrite(terms)
	query := render(kept)
	// The rewrite is read again as a search engine would get it: it must still look for something, and for something else.
	if again := c.words.parse(query); !slices.ContainsFunc(again, term.isKeyword) || strings.EqualFold(render(again), render(withoutRepeats(terms))) {
		return refuse(layers.Rejected, reasonNoRewrite)
	}
	return Result{Query: query, Result: layers.Result{
		Verdict: layers.Repaired, Kind: layers.Advice, Reason: reason, Operators: []string{operator},
		Evidence: append(evidence,
			layers.Fact{Name: factRewrite, Text: "untested"},
			layers.Fact{Name: factDropped, Count: int64(max(0, len(terms)-len(kept)))},
			layers.Fact{Name: factQuery, Text: query, Content: true}),
	}}
}

// detect names what is wrong with the results, if anything.
func (c *Checker) detect(search Search) string {
	enough := c.config.MinResults
	if search.Asked > 0 {
		enough = min(enough, search.Asked)
	}
	switch {
	case search.Results < enough:
		return reasonTooFew
	case c.config.ScoreFloor != 0 && len(search.Scores) > 0 && slices.Max(search.Scores) < c.config.ScoreFloor:
		return reasonLowScores
	case search.Results >= c.config.TooMany:
		return reasonTooMany
	}
	return ""
}
