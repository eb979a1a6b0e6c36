package analyzer

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

const estimateMark = `,"spanmend.usage.estimated":true`

func callWith(input int, more string) string {
	return fmt.Sprintf(`"gen_ai.operation.name":"chat","gen_ai.request.model":"gpt-4.1","gen_ai.usage.input_tokens":%d,"gen_ai.usage.output_tokens":10%s`, input, more)
}

func TestEstimatesAreMarkedHoweverTheyAreStored(t *testing.T) {
	for mark, want := range map[string]string{"": "pass", estimateMark: "inconclusive"} {
		path := saved(t, "a.jsonl", traceOf(t, "1 0 x "+callWith(100, mark), "2 0 y "+callWith(200, "")))
		var annotated strings.Builder
		export := filepath.Join(t.TempDir(), "export")
		if err := Export(t.Context(), export, []string{path}, ExportOptions{}); err != nil {
			t.Fatal(err)
		}
		if err := Annotate(t.Context(), &annotated, []string{path}, Options{}); err != nil {
			t.Fatal(err)
		}
		judged := saved(t, "b.jsonl", strings.ReplaceAll(annotated.String(), "spanmend.usage.estimated", "dropped"))
		for input, recorded := range map[string]bool{path: false, export: false, judged: true} {
			for metric, want := range map[string]string{"tokens_per_conversation": want, "cost_per_conversation": want, "calls_per_conversation": "pass"} {
				config := saved(t, "c.yaml", "gate: {min_conversations: 1, rules: [{metric: "+metric+", at_most: 1e9}]}")
				fields, warnings := analyzed(t, AnalyzeOptions{Options: Options{ConfigFile: config, Recorded: recorded}}, input)
				wantText(t, fields["gate"], `{"status":"`+want)
				wantText(t, fields["totals"], `"input_tokens":300`)
				for text, sign := range map[string]string{warnings: "estimates", fields["not_verified"]: "estimates", fields["totals"]: `"calls_with_estimated_usage":1`} {
					if strings.Contains(text, sign) != (mark != "") {
						t.Errorf("with the mark %q, %s gives %s", mark, input, text)
					}
				}
			}
		}
	}
}

func TestEstimatesShowNoMissAndNoMismatch(t *testing.T) {
	const agent = `"gen_ai.operation.name":"invoke_agent","gen_ai.usage.input_tokens":7`
	for _, mark := range []string{"", estimateMark} {
		path := saved(t, "a.jsonl", traceOf(t, "1 0 a "+agent, "2 1 x "+callWith(5000, mark), "3 1 y "+callWith(6000, `,"gen_ai.usage.cache_read.input_tokens":0`)))
		text := written(t, JSON)(Cost(t.Context(), []string{path}, CostOptions{}))
		for _, finding := range []string{`"previous_span_id"`, `"reported"`} {
			if strings.Contains(text, finding) != (mark == "") {
				t.Errorf("with the mark %q, %s is wrong in %s", mark, finding, text)
			}
		}
	}
}

func TestTheProvidersCountsReplaceEstimates(t *testing.T) {
	const id = `,"gen_ai.response.id":"r1"`
	const response = `,"openinference.span.kind":"LLM","output.value":"{\"usage\":{\"prompt_tokens\":90,\"completion_tokens\":8}}"`
	for name, spans := range map[string][]string{
		"in the response":    {"1 0 x " + callWith(100, estimateMark+response)},
		"on a second record": {"1 0 x " + callWith(100, estimateMark+id), "2 1 y " + callWith(90, id)},
	} {
		fields, warnings := analyzed(t, AnalyzeOptions{}, saved(t, "a.jsonl", traceOf(t, spans...)))
		if !strings.Contains(fields["totals"], `"llm_calls":1,"input_tokens":90,`) || warnings != "" {
			t.Errorf("%s: got %s and the warnings %q", name, fields["totals"], warnings)
		}
	}
}
