package analyzer

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// gradedCall is an OTLP/JSON line with one model call, which has the response id rN and is in the conversation cN.
func gradedCall(n, trace int, events string) string {
	return fmt.Sprintf(`{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"%032x","spanId":"%016x","startTimeUnixNano":"179000000%02d00000000","endTimeUnixNano":"1790000100000000000","attributes":[%s],"events":[%s]}]}]}]}`+"\n",
		trace, n, n, texts("gen_ai.operation.name", "chat", "gen_ai.response.id", fmt.Sprint("r", n), "gen_ai.conversation.id", fmt.Sprint("c", n), "task", fmt.Sprint("t", n)), events)
}

func texts(pairs ...string) string {
	var attributes []string
	for i := 0; i < len(pairs); i += 2 {
		attributes = append(attributes, fmt.Sprintf(`{"key":%q,"value":{"stringValue":%q}}`, pairs[i], pairs[i+1]))
	}
	return strings.Join(attributes, ",")
}

func grade(label string, more ...string) string {
	return `"attributes":[` + texts(append(more, "gen_ai.evaluation.name", "goal", "gen_ai.evaluation.score.label", label, "gen_ai.evaluation.explanation", "my diary")...) + `]`
}

func gradeLog(ids, attributes string) string {
	return `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"eventName":"gen_ai.evaluation.result",` + ids + attributes + "}]}]}]}\n"
}

// failedIn returns the ids of the runs that a diagnosis takes for failures, and its caveats.
func failedIn(t *testing.T, path string, options DiagnoseOptions) (ids []string, caveats string) {
	t.Helper()
	var result struct {
		Runs []struct {
			ID      string
			Outcome string
		} `json:"conversations"`
		NotVerified []string `json:"not_verified"`
	}
	require.NoError(t, json.Unmarshal([]byte(written(t, JSON)(Diagnose(t.Context(), []string{path}, options))), &result))
	for _, run := range result.Runs {
		if run.Outcome == "failure" {
			ids = append(ids, run.ID)
		}
	}
	return ids, strings.Join(result.NotVerified, "\n")
}

func TestEvaluationsFindTheirConversationsAndSurviveAnExport(t *testing.T) {
	ids := func(trace, span int) string { return fmt.Sprintf(`"traceId":"%032x","spanId":"%016x",`, trace, span) }
	archive := saved(t, "run.jsonl", gradedCall(1, 1, `{"name":"gen_ai.evaluation.result",`+grade("fail")+`}`)+
		gradedCall(2, 2, "")+gradeLog("", grade("fail", "gen_ai.response.id", "r2"))+
		gradedCall(3, 3, "")+gradeLog(ids(99, 99), grade("fail", "gen_ai.conversation.id", "c3"))+
		gradedCall(4, 4, "")+gradeLog(ids(4, 99), grade("fail"))+
		// Two conversations share a trace, so only the span tells them apart.
		gradedCall(5, 5, "")+gradedCall(6, 5, "")+gradeLog(ids(5, 5), grade("fail"))+gradeLog(ids(5, 6), grade("pass"))+gradeLog(ids(5, 99), grade("fail"))+
		gradeLog(ids(5, 6), `"attributes":[`+texts("gen_ai.evaluation.name", "style")+`,{"key":"gen_ai.evaluation.score.value","value":{"doubleValue":0.25}}]`))
	kept := filepath.Join(t.TempDir(), "kept")
	require.NoError(t, Export(t.Context(), kept, []string{archive}, ExportOptions{}))
	byScore := DiagnoseOptions{Options: Options{ConfigFile: saved(t, "c.yaml", "outcomes: {evaluations: [{name: style, at_least: 0.5}, {name: goal}]}")}}
	for _, path := range []string{archive, kept} {
		failed, caveats := failedIn(t, path, DiagnoseOptions{})
		assert.ElementsMatch(t, []string{"c1", "c2", "c3", "c4", "c5"}, failed)
		wantText(t, caveats, `(outcomes.evaluations chooses others): "goal".`, `says pass or fail: "style"`, "No one conversation was found for 1 evaluation result.")

		failed, caveats = failedIn(t, path, byScore)
		assert.Len(t, failed, 6)
		wantText(t, caveats, `must all pass: "style" at least 0.5 and "goal".`)

		fields, _ := analyzed(t, AnalyzeOptions{}, path)
		wantText(t, fields["input"], `"matched":7,"unmatched":1`)
	}
}

func TestTestsThatCrashedKeepAGateFromPassing(t *testing.T) {
	archive := saved(t, "run.jsonl", gradedCall(1, 1, "")+gradedCall(2, 2, ""))
	gate := Options{ConfigFile: saved(t, "c.yaml", "gate: {min_conversations: 2, rules: [{metric: success, at_least: 0.9}]}")}
	for crashed, want := range map[string]string{"": `"status":"pass"`, `<testcase name="t3"><error/></testcase>`: "1 test failed and left no trace"} {
		files := []string{saved(t, "junit.xml", `<testsuite><testcase name="t1"/><testcase name="t2"/>`+crashed+`</testsuite>`)}
		fields, _ := analyzed(t, AnalyzeOptions{Options: gate, OutcomesFiles: files, PairBy: "task"}, archive)
		assert.Contains(t, fields["gate"], want)

		kept := filepath.Join(t.TempDir(), "kept")
		require.NoError(t, Export(t.Context(), kept, []string{archive}, ExportOptions{OutcomesFiles: files, PairBy: "task"}))
		stored, _ := analyzed(t, AnalyzeOptions{Options: gate}, kept)
		assert.Equal(t, fields["gate"], stored["gate"])
	}
}
