// Package oldcounts says whether counts that an earlier version stored, in an export or in repair.*
// attributes, may differ from what this version would count. The spans are gone, so it asks of
// each correction to the usage rules whether the rows could have been touched by it.
package oldcounts

import (
	"regexp"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/lazy"
)

// correctedIn is the version of the rules that made the corrections.
const correctedIn = 2

// A row is a stored call with its surroundings. For a conversation without calls it has the zero Call.
type row struct {
	*tables.Call
	hasToolRuns bool
	leftOut     *tables.LeftOut
}

func (r row) in(dialects ...string) bool { return slices.Contains(dialects, r.Dialect) }

func (r row) of(models *regexp.Regexp) bool {
	return models.MatchString(r.Model) || r.RequestModel != r.Model && models.MatchString(r.RequestModel)
}

var (
	claude = lazy.Regexp(`(?i)claude`)
	gemini = lazy.Regexp(`(?i)gemini`)
	// openAI matches the names that OpenAI's own responses give.
	openAI = lazy.Regexp(`^(gpt-[345]|o[134]\b|chatgpt-)`)
	// audio matches the models that have rates of their own for audio.
	audio = lazy.Regexp(`(?i)audio|realtime|transcribe|sonic|voxtral|gemini.*(flash|live)`)
)

// LongContext is the size of prompt above which models with server tools have a dearer tier.
const LongContext = 200_000

var corrections = []struct {
	tables.Correction
	couldTouch func(row) bool
}{
	// The span of one pass of a request has usage and no response id.
	{tables.Correction{Of: "the Claude API's own spans"}, func(r row) bool {
		return r.in("otel") && r.ResponseID == "" && r.Usage.Input.Known() && !r.Aggregate && r.of(claude())
	}},
	// OpenAI's own responses had nothing that went unread but audio.
	{tables.Correction{Of: "usage in recorded responses"}, func(r row) bool {
		return r.in("openinference", "vercel-legacy") && !openAI().MatchString(r.Model) || r.in("google-adk") && r.of(gemini())
	}},
	{tables.Correction{Of: "totals that exceed input and output"}, func(r row) bool { return r.Usage.Basis == genai.BasisTotal }},
	{tables.Correction{Of: "LiteLLM's counts on an application's span"}, func(r row) bool {
		return r.in("openllmetry", "openllmetry-flat") && !r.Usage.CacheRead.Known()
	}},
	{tables.Correction{Of: "model calls under another span kind"}, func(r row) bool {
		return r.leftOut.OtherOperations > 0 || r.hasToolRuns && r.in("", "openinference", "openllmetry", "openllmetry-flat")
	}},
	{tables.Correction{Of: "requests of several passes", DollarsOnly: true}, func(r row) bool {
		return r.Flags&digest.Compacted != 0 && r.of(claude()) || r.Usage.Input.Value()/r.Weight.Times() > LongContext
	}},
	{tables.Correction{Of: "audio tokens", DollarsOnly: true}, func(r row) bool { return r.of(audio()) }},
}

// Corrections returns those that could touch the set's counts. It returns none if the present rules made them.
func Corrections(set *tables.Set) (found []tables.Correction) {
	if !slices.ContainsFunc(set.Input.RulesNames(), func(name string) bool { return judge.RulesVersion(name) < correctedIn }) {
		return nil
	}
	touched := make([]bool, len(corrections))
	for c := range set.Scan(tables.Selection{tables.Calls: tables.Calls.AllColumns(), tables.ToolRuns: {tables.ToolColumn}}) {
		calls := c.Calls
		if len(calls) == 0 {
			calls = []tables.Call{{}}
		}
		for at := range calls {
			for i, correction := range corrections {
				touched[i] = touched[i] || correction.couldTouch(row{&calls[at], len(c.ToolRuns) > 0, &set.Input.LeftOut})
			}
		}
	}
	for i, correction := range corrections {
		if touched[i] {
			found = append(found, correction.Correction)
		}
	}
	return found
}
