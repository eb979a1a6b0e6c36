package analyzer

import (
	"strings"
	"testing"
)

// printedSpan is a call as Python's console exporter prints it, with VALUE for one attribute's value.
const printedSpan = `{"name": "chat", "context": {"trace_id": "0x1", "span_id": "0x2"}, "start_time": "2026-01-01T00:00:00Z", "end_time": "2026-01-01T00:00:01Z",
"attributes": {"score": VALUE, "gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": 7, "gen_ai.usage.output_tokens": 1}}`

const langSmithRun = `{"error": VALUE, "id": "a", "trace_id": "a", "run_type": "llm", "start_time": "2026-01-01T00:00:00", "end_time": "2026-01-01T00:00:01", "prompt_tokens": 7}`

func TestPythonsNaNIsAMissingValue(t *testing.T) {
	const phoenixRow = `{"parent_id": VALUE, "name": "NaN", "span_kind": "LLM", "context.trace_id": "1", "context.span_id": "2", "start_time": 1780000000000, ` +
		`"end_time": 1780000001000, "attributes.llm.token_count.prompt": 7.0, "attributes.llm.token_count.completion": VALUE}`
	for _, file := range []string{phoenixRow + "\n", "[" + phoenixRow + "]", "Starting\n" + printedSpan, langSmithRun} {
		want, _ := analyzed(t, AnalyzeOptions{}, saved(t, "null", strings.ReplaceAll(file, "VALUE", "null")))
		for _, value := range []string{"NaN", "Infinity", "-Infinity"} {
			got, warnings := analyzed(t, AnalyzeOptions{}, saved(t, "a", strings.ReplaceAll(file, "VALUE", value)))
			if got["totals"] != want["totals"] || usageTotalsOf(t, got).Input != 7 || warnings != "" {
				t.Errorf("%s in %s gives %s with the warnings %q", value, file, got["totals"], warnings)
			}
		}
	}
}

func TestRunsAmongConsoleOutputAreNotPassedOver(t *testing.T) {
	for line, want := range map[string]bool{langSmithRun: true, `{"run_type": "nightly", "inputs": []}`: false} {
		_, warnings := analyzed(t, AnalyzeOptions{}, saved(t, "a", strings.ReplaceAll(printedSpan+"\n"+line+"\n", "VALUE", "null")))
		if strings.Contains(warnings, "LangSmith runs cannot share a file") != want {
			t.Errorf("%s gives the warnings %q", line, warnings)
		}
	}
}

func TestAnObservationListedAsItStartedAndAsItEnded(t *testing.T) {
	const started = `{"id": "a", "traceId": "t", "type": "GENERATION", "model": "gpt-4.1", "startTime": "2026-01-01T00:00:00Z"`
	const ended = started + `, "endTime": "2026-01-01T00:00:01Z", "usageDetails": {"input": 7, "output": 1}`
	for _, rows := range []string{started + "}," + ended + "}", ended + "}," + started + "}"} {
		fields, warnings := analyzed(t, AnalyzeOptions{}, saved(t, "a", `{"data": [`+rows+"]}"))
		if got := usageTotalsOf(t, fields); got.Calls != 1 || got.Input != 7 || warnings != "" {
			t.Errorf("%s gives %+v with the warnings %q", rows, got, warnings)
		}
	}
}

func TestRunsThatMayBeBlocksOfOneReplyAreWarnedOf(t *testing.T) {
	for attributes, want := range map[string]bool{`"langsmith.span.kind":"llm"`: true, callWith(5, estimateMark): true, callWith(5, ""): false} {
		_, warnings := analyzed(t, AnalyzeOptions{}, saved(t, "a", traceOf(t, "1 0 claude.assistant.turn "+attributes)))
		if strings.Contains(warnings, "number of calls may be too high") != want {
			t.Errorf("%s gives the warnings %q", attributes, warnings)
		}
	}
}

func TestStrandsAroundTheAWSSDKIsOneCallThoughOnlyItCountsTheCache(t *testing.T) {
	const cache = `,"gen_ai.event.start_time":"t","gen_ai.usage.cache_read_input_tokens":1000,"gen_ai.usage.total_tokens":1730`
	for inner, want := range map[int][2]int64{720: {1, 1720}, 721: {2, 2441}} {
		fields, _ := analyzed(t, AnalyzeOptions{}, saved(t, "a", traceOf(t, "1 0 chat "+callWith(720, cache), "2 1 converse "+callWith(inner, ""))))
		if got := usageTotalsOf(t, fields); [2]int64{got.Calls, got.Input} != want {
			t.Errorf("with %d tokens inside, got %+v", inner, got)
		}
	}
}
