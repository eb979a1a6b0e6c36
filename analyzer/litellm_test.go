package analyzer

import (
	"encoding/json"
	"strings"
	"testing"
)

type verdictCounts struct{ OK, Repaired, Rejected, Unchecked int }

func layerCounts(t *testing.T, fields map[string]string) (layers map[string]verdictCounts) {
	if err := json.Unmarshal([]byte(fields["layers"]), &layers); err != nil {
		t.Fatal(err)
	}
	return layers
}

func TestLiteLLMCaptures(t *testing.T) {
	for name, plan := range map[string]verdictCounts{"parent": {5, 1, 2, 0}, "phoenix": {0, 1, 0, 5}, "responses": {Unchecked: 8}, "30tools": {0, 1, 0, 5}} {
		t.Run(name, func(t *testing.T) {
			path := "../testdata/litellm/" + name + ".jsonl.gz"
			fields, warnings := analyzed(t, AnalyzeOptions{}, path)
			if got := usageTotalsOf(t, fields); got.Calls != 17 || got.Input != 35445 || got.Output != 1139 || warnings != "" {
				t.Errorf("got %+v with the warnings %q", got, warnings)
			}
			got := layerCounts(t, fields)
			if got["tool"] != (verdictCounts{5, 3, 1, 0}) || got["output"] != (verdictCounts{1, 1, 0, 0}) || got["plan"] != plan {
				t.Errorf("the verdicts are %v", got)
			}
			var annotated strings.Builder
			if err := Annotate(t.Context(), &annotated, []string{path}, Options{}); err != nil {
				t.Fatal(err)
			}
			if again, warnings := analyzed(t, AnalyzeOptions{}, saved(t, "annotated.jsonl", annotated.String())); again["layers"] != fields["layers"] || warnings != "" {
				t.Errorf("after annotate, the verdicts are %s with the warnings %q", again["layers"], warnings)
			}
			for how, totals := range storedTotals(t, path) {
				if totals != fields["totals"] {
					t.Errorf("%s:\ngot  %s\nwant %s", how, totals, fields["totals"])
				}
			}
		})
	}
}

func TestALiteLLMStreamTakesItsSchemaFromTheRawSpan(t *testing.T) {
	fields, _ := analyzed(t, AnalyzeOptions{}, usageArchive(t,
		counted("openai", "gpt-4.1", 10, 3).with("scope", "litellm", outputKey, `[{"role":"assistant","parts":[{"type":"text","content":"{}"}]}]`),
		usageSpan{
			"name": "raw_gen_ai_request", "parent": 1, "llm.openai.messages": "[{'role': 'user', 'content': 'Hi'}]",
			"llm.openai.response_format": "{'type': 'json_schema', 'json_schema': {'schema': {'required': ['a']}}}",
		}))
	if got := layerCounts(t, fields)["output"]; got != (verdictCounts{Rejected: 1}) {
		t.Errorf("the output's verdicts are %+v", got)
	}
}

func TestCallsThatLiteLLMOverwroteAreWarnedOf(t *testing.T) {
	_, warnings := analyzed(t, AnalyzeOptions{}, usageArchive(t, counted("openai", "gpt-4.1", 10, 3).with("metadata.usage_object", "{}")))
	wantText(t, warnings, "only the last is known", "USE_OTEL_LITELLM_REQUEST_SPAN=true")
}
