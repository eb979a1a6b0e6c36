package analyzer_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"math"
	"testing"

	"github.com/spanmend/spanmend/analyzer"
)

// The files here were written by the first release, and the expected figures are those that it gave for them.
const (
	released       = "../testdata/released/"
	releasedConfig = released + "config.yaml"
	releasedRules  = "1-d7bf4bacceb9"
)

type releasedTotals struct {
	Conversations int `json:"conversations"`
	Calls         int `json:"llm_calls"`
	Input         int `json:"input_tokens"`
	CacheRead     int `json:"cache_read_tokens"`
	CacheWrite    int `json:"cache_write_tokens"`
	Output        int `json:"output_tokens"`
}

type releasedVerdicts struct{ OK, Repaired, Rejected, Unchecked int }

type releasedAnalysis struct {
	Input  struct{ Rules map[string]int }
	Totals struct {
		releasedTotals
		Dollars float64 `json:"cost_usd"`
	}
	Layers map[string]releasedVerdicts
}

func analyzeReleased(t *testing.T, name string, options analyzer.Options) (got releasedAnalysis) {
	t.Helper()
	var out bytes.Buffer
	report, err := analyzer.Analyze(t.Context(), []string{released + name}, analyzer.AnalyzeOptions{Options: options})
	if err == nil {
		err = report.Write(&out, analyzer.JSON)
	}
	if err == nil {
		err = json.Unmarshal(out.Bytes(), &got)
	}
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return got
}

func TestWhatTheFirstReleaseStoredOpensWhole(t *testing.T) {
	totals := releasedTotals{Conversations: 8, Calls: 84, Input: 212_990, CacheRead: 65_784, CacheWrite: 146_660, Output: 2317}
	verdicts := map[string]releasedVerdicts{
		"tool": {OK: 51, Repaired: 1}, "output": {OK: 6, Repaired: 2}, "retrieval": {OK: 8}, "memory": {OK: 8}, "plan": {OK: 52},
		"code": {OK: 16, Repaired: 3}, "context": {OK: 53, Repaired: 31}, "approval": {OK: 8},
	}
	for name, recorded := range map[string]bool{"parquet": false, "arrow": false, "annotated.jsonl.zst": true} {
		// The config overrides the built-in prices, so the two figures show that calls are priced on loading.
		for config, dollars := range map[string]float64{"": 0.6061032, releasedConfig: 0.57885075} {
			got := analyzeReleased(t, name, analyzer.Options{ConfigFile: config, Recorded: recorded})
			if got.Totals.releasedTotals != totals || math.Abs(got.Totals.Dollars-dollars) > 1e-12 {
				t.Errorf("%s with the config %q: the totals are %+v, want %+v and $%v", name, config, got.Totals, totals, dollars)
			}
			maps.DeleteFunc(got.Layers, func(_ string, counts releasedVerdicts) bool { return counts == releasedVerdicts{} })
			if !maps.Equal(got.Layers, verdicts) || !maps.Equal(got.Input.Rules, map[string]int{releasedRules: 183}) {
				t.Errorf("%s with the config %q: the verdicts are %+v, by the rules %v", name, config, got.Layers, got.Input.Rules)
			}
		}
	}
}

// Within a version of the rules, compare refuses verdicts whose hashes differ, so a hash changes only with the settings.
func TestTheFirstReleasesConfigsKeepTheirHashes(t *testing.T) {
	for config, want := range map[string]string{"": "2-d802d74fb350", releasedConfig: "2-d7bf4bacceb9"} {
		got := analyzeReleased(t, "annotated.jsonl.zst", analyzer.Options{ConfigFile: config}).Input.Rules
		if got[want] != 183 {
			t.Errorf("the config %q judges by the rules %v, want %s", config, got, want)
		}
	}
}
