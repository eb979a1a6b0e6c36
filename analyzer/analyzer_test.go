package analyzer

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanmend/spanmend/internal/synth"
)

// scripted returns OTLP/JSON lines, one for each of the demo's first tasks, which start five minutes apart.
func scripted(t *testing.T, release synth.Release, tasks int) string {
	t.Helper()
	var lines strings.Builder
	for task := range tasks {
		line, err := (&ptrace.JSONMarshaler{}).MarshalTraces(release.Conversation(task))
		if err != nil {
			t.Fatal(err)
		}
		lines.Write(append(line, '\n'))
	}
	return lines.String()
}

func saved(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func written(t *testing.T, format Format) func(*Report, error) string {
	return func(report *Report, err error) string {
		t.Helper()
		var out strings.Builder
		if err == nil {
			err = report.Write(&out, format)
		}
		if err != nil {
			t.Fatal(err)
		}
		return out.String()
	}
}

// analyzed returns the top-level fields of an analysis as compact JSON, and its warnings.
func analyzed(t *testing.T, options AnalyzeOptions, paths ...string) (fields map[string]string, warnings string) {
	t.Helper()
	options.Warn = func(warning string) { warnings += warning + "\n" }
	var raw map[string]json.RawMessage
	if err := json.Unmarshal([]byte(written(t, JSON)(Analyze(t.Context(), paths, options))), &raw); err != nil {
		t.Fatal(err)
	}
	fields = map[string]string{}
	for key, value := range raw {
		compact, _ := json.Marshal(value)
		fields[key] = string(compact)
	}
	return fields, warnings
}

func wantSameFigures(t *testing.T, got, want map[string]string) {
	t.Helper()
	for _, key := range []string{"totals", "layers", "ledgers"} {
		if got[key] != want[key] || want[key] == "" {
			t.Errorf("%s differ:\ngot  %s\nwant %s", key, got[key], want[key])
		}
	}
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func TestCopiesOrderAndWorkersChangeNoFigure(t *testing.T) {
	archive := scripted(t, synth.Before, 8)
	want, warnings := analyzed(t, AnalyzeOptions{Options: Options{Workers: 1}}, saved(t, "a.jsonl", archive))
	if warnings != "" {
		t.Errorf("a clean archive gave warnings: %s", warnings)
	}
	wantText(t, want["totals"], `"conversations":8`)
	got, _ := analyzed(t, AnalyzeOptions{Options: Options{Workers: 5, Stdin: strings.NewReader(archive)}},
		saved(t, "resent.jsonl", scripted(t, synth.Before, 3)), "-")
	wantSameFigures(t, got, want)
}

func TestRecordedVerdictsSurviveRedaction(t *testing.T) {
	path := saved(t, "a.jsonl", scripted(t, synth.Before, 8))
	var annotated bytes.Buffer
	if err := Annotate(t.Context(), &annotated, []string{path}, Options{}); err != nil {
		t.Fatal(err)
	}
	redacted := saved(t, "redacted.jsonl", strings.NewReplacer(
		"gen_ai.input.", "gone.a.", "gen_ai.output.", "gone.b.", "gen_ai.tool.call.", "gone.c.", "gen_ai.system_", "gone.d.",
	).Replace(annotated.String()))

	want, _ := analyzed(t, AnalyzeOptions{}, path)
	got, warnings := analyzed(t, AnalyzeOptions{Options: Options{Recorded: true}}, redacted)
	wantSameFigures(t, got, want)
	if warnings != "" {
		t.Errorf("recorded verdicts gave warnings: %s", warnings)
	}
	_, warnings = analyzed(t, AnalyzeOptions{}, redacted)
	wantText(t, warnings, "--verdicts recorded")
	_, warnings = analyzed(t, AnalyzeOptions{Options: Options{Recorded: true}}, redacted, saved(t, "raw.jsonl", scripted(t, synth.After, 1)))
	wantText(t, warnings, "never passed the processor")
}

func TestAnExportGivesTheSameReport(t *testing.T) {
	paths := []string{saved(t, "a.jsonl", scripted(t, synth.Before, 8))}
	options := AnalyzeOptions{By: []string{"task.id", "model", "tool", "agent", "version", "hour"}, Options: Options{Since: synth.Before.Start.Add(10 * time.Minute)}}
	want := written(t, JSON)(Analyze(t.Context(), paths, options))
	wantText(t, want, `"conversations": 6`)
	for _, encoding := range []string{"", "arrow"} {
		dir := t.TempDir()
		if err := Export(t.Context(), dir, paths, ExportOptions{Encoding: encoding, Attributes: options.By[:1]}); err != nil {
			t.Fatal(err)
		}
		if got := written(t, JSON)(Analyze(t.Context(), []string{dir}, options)); got != want {
			t.Errorf("the %q export gave\n%s\nwant\n%s", encoding, got, want)
		}
		_, err := Analyze(t.Context(), []string{dir}, AnalyzeOptions{By: []string{"region"}})
		wantError(t, err, "--attribute region")
		_, err = Analyze(t.Context(), append(paths, dir), AnalyzeOptions{})
		wantError(t, err, "must be the only input")
	}
}

// The figures are those that the release which wrote the export gave for it.
func TestAVersion1ExportStillOpens(t *testing.T) {
	const dir = "../testdata/export-v1"
	got, _ := analyzed(t, AnalyzeOptions{By: []string{"task.id"}}, dir)
	wantText(t, got["totals"], `"conversations":80,"llm_calls":830,"input_tokens":2007814,`, `"cache_read_tokens":1754678,`, `"output_tokens":22338,`)
	wantText(t, got["layers"], `"tool":{"ok":483,"repaired":17,"rejected":8,"unchecked":0,`)
	wantText(t, got["groups"], `"task.id":"80"`)
	wantText(t, written(t, JSON)(Cost(t.Context(), []string{dir}, CostOptions{})), `"cache_state": "working"`)
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %v, want one with %q", err, part)
	}
}

func TestFiltersNarrowTheReport(t *testing.T) {
	path := saved(t, "a.jsonl", scripted(t, synth.Before, 4))
	start := synth.Before.Start
	for _, c := range []struct {
		options       Options
		conversations string
	}{
		{Options{Until: start.Add(5 * time.Minute)}, "1"},
		{Options{Since: start.Add(5 * time.Minute), Until: start.Add(15 * time.Minute)}, "2"},
		{Options{Where: map[string]string{"task.id": "3", "service.name": "patchbot"}}, "1"},
		{Options{Where: map[string]string{"task.id": "3", "service.name": "other"}}, "0"},
	} {
		got, warnings := analyzed(t, AnalyzeOptions{Options: c.options}, path)
		wantText(t, got["totals"], `"conversations":`+c.conversations+",")
		if empty := c.conversations == "0"; strings.Contains(warnings, "no GenAI span is left") != empty {
			t.Errorf("%+v gave the warnings %q", c.options, warnings)
		}
	}
	_, err := Analyze(t.Context(), []string{path}, AnalyzeOptions{Options: Options{Since: start, Until: start}})
	wantError(t, err, "--since must be before --until")
}

func TestBadInputIsNeverASilentReport(t *testing.T) {
	damaged := saved(t, "cut.jsonl", scripted(t, synth.Before, 1)+"{\"resourceSpans\": [{]}\n"+scripted(t, synth.After, 1))
	got, warnings := analyzed(t, AnalyzeOptions{}, damaged)
	wantText(t, warnings, "cut.jsonl:2: ")
	wantText(t, got["totals"], `"conversations":2`)
	wantText(t, got["not_verified"], "damaged in 1 place")
	_, err := Analyze(t.Context(), []string{damaged}, AnalyzeOptions{Options: Options{Strict: true}})
	wantError(t, err, "--strict")

	const plain = `{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"0123456789abcdef0123456789abcdef","spanId":"0123456789abcdef"}]}]}]}`
	_, warnings = analyzed(t, AnalyzeOptions{}, saved(t, "plain.jsonl", plain))
	wantText(t, warnings, "GenAI span in a known dialect")
	_, err = Analyze(t.Context(), []string{saved(t, "empty.jsonl", `{"resourceSpans":[]}`)}, AnalyzeOptions{})
	wantError(t, err, "no spans")

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err = Analyze(cancelled, []string{damaged}, AnalyzeOptions{}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled analysis gave %v", err)
	}
}

func TestSkippedMembersThatMayHoldSpansFailStrictAndTheGate(t *testing.T) {
	traces := scripted(t, synth.After, 1)
	config := saved(t, "gate.yaml", "gate: {min_conversations: 1, rules: [{metric: usability.tool, at_least: 0.1}]}")
	for content, mayHoldSpans := range map[string]bool{
		"# Notes": false, "print(row.parent_observation_id)": false, "PAR1": false,
		"BZh9": true, "PK\x07\x08": true, `[{"traceId":"1","localEndpoint":{}}]`: true,
	} {
		folder := filepath.Dir(saved(t, "other", content))
		var packed strings.Builder
		w := zip.NewWriter(&packed)
		if err := errors.Join(w.AddFS(os.DirFS(folder)), w.Close()); err != nil {
			t.Fatal(err)
		}
		for path, want := range map[string]bool{folder: false, saved(t, "b.zip", packed.String()): mayHoldSpans} {
			paths := []string{saved(t, "a.jsonl", traces), path}
			got, warnings := analyzed(t, AnalyzeOptions{Options: Options{ConfigFile: config}}, paths...)
			wantText(t, warnings, "other was skipped")
			_, err := Analyze(t.Context(), paths, AnalyzeOptions{Options: Options{Strict: true}})
			if noticed := [...]bool{err != nil, strings.Contains(got["gate"], "damaged-input")}; noticed != [...]bool{want, want} {
				t.Errorf("%q in %s: --strict and the gate noticed it: %v", content, path, noticed)
			}
		}
	}
}

func TestConfigurationAsUsersWriteIt(t *testing.T) {
	t.Setenv("RATE", "0.5")
	path := saved(t, "a.jsonl", scripted(t, synth.After, 1))
	for _, c := range []struct{ config, want, refusal string }{
		{config: "", want: `"sampled":false`},
		{config: "sampling: {rate: 0.5}", want: `"sampled":true`},
		{config: "\ufeffrepair:\r\n  batch_deadline: 1s\r\n  sampling:\r\n    rate: ${env:RATE}\r\n", want: `"sampled":true`},
		{config: "receivers: {otlp: }\nprocessors:\n  batch:\n  repair/agents: {state: {timeout: 1h}}", want: `"sampled":false`},
		{config: "processors:\n  repair:\n", want: `"sampled":false`},
		{config: "processors: {batch: }", refusal: "no repair"},
		{config: "processors: {repair/a: , repair/b: }", refusal: "repair/a, repair/b"},
		{config: "repair: {evidence: content}\nsampling: {rate: 0.5}", refusal: "under and beside"},
		{config: "sampling: {rate: 10}", refusal: "sampling.rate is 10"},
		{config: "samplng: {rate: 0.5}", refusal: "the top level has invalid keys: samplng"},
		{config: "evidence: all", refusal: "evidence"},
	} {
		options := AnalyzeOptions{Options: Options{ConfigFile: saved(t, "spanmend.yaml", c.config)}}
		if c.refusal != "" {
			_, err := Analyze(t.Context(), []string{path}, options)
			wantError(t, err, c.refusal)
			continue
		}
		got, _ := analyzed(t, options, path)
		wantText(t, got["totals"], c.want)
	}
}

func TestAReportSaysWhatChangedAndHowToReproduceIt(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("needs git")
	}
	path := saved(t, "my traces.jsonl", scripted(t, synth.After, 1))
	t.Chdir(t.TempDir())
	commit := []string{"-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--allow-empty", "--no-gpg-sign", "-m"}
	for _, args := range [][]string{{"init"}, append(commit, "Start"), append(commit, "List the labels")} {
		if out, err := exec.Command("git", args...).CombinedOutput(); err != nil {
			t.Fatalf("git %v: %v: %s", args, err, out)
		}
	}
	options := AnalyzeOptions{Options: Options{GitRange: "HEAD~1..HEAD", Command: []string{"spanmend", "analyze", "it's here"}}}
	wantText(t, written(t, Markdown)(Analyze(t.Context(), []string{path}, options)),
		"1 commit in", "List the labels", `spanmend analyze 'it'\''s here'`, "xxh3:", "What was not verified")
	options.GitRange = "--output=stolen"
	_, err := Analyze(t.Context(), []string{path}, options)
	wantError(t, err, "--git-range")
}
