package passes_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/processor/processortest"

	"github.com/spanmend/spanmend/analyzer"
	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/internal/synth"
	"github.com/spanmend/spanmend/processor/repairprocessor"
)

// The one line that the tenth layer needs outside its own file.
func init() { passes.Table = append(passes.Table, temperatureLayer) }

// wantVerdicts is what the tenth layer makes of changingTemperatures.
const wantVerdicts = "ok, ok, rejected changed 0.2, unchecked gap, ok"

// changingTemperatures returns a conversation of six calls, of which the fourth was lost.
func changingTemperatures() ptrace.Traces {
	c := synth.Shop("c1")
	c.Tools = `[{"type":"function","name":"get_order"}]`
	c.User("Where are my orders?")
	var spans []synth.Span
	for i, temperature := range []string{"0.2", "0.2", "0.9", "0.5", "0.1", "0.1"} {
		call, run := c.Use("get_order", `{"id":"`+strings.Repeat("7", i+1)+`"}`, "shipped")
		call.Attributes().PutStr("gen_ai.request.temperature", temperature)
		if i != 3 {
			spans = append(spans, call, run)
		}
	}
	return synth.Batch(spans...)
}

func verdictsIn(batches ...ptrace.Traces) string {
	var all []string
	for s := range synth.All(batches...) {
		var words []string
		for _, key := range []string{"verdict", "reason", "previous"} {
			if value, found := s.Attributes().Get("repair.temperature." + key); found {
				words = append(words, value.AsString())
			}
		}
		all = append(all, strings.Join(words, " "))
	}
	return strings.Join(slices.DeleteFunc(all, func(words string) bool { return words == "" }), ", ")
}

func save(t *testing.T, archive []byte) []string {
	path := filepath.Join(t.TempDir(), "traces.jsonl")
	require.NoError(t, os.WriteFile(path, archive, 0o600))
	return []string{path}
}

func archive(t *testing.T) []string {
	var lines bytes.Buffer
	require.NoError(t, synth.Write(&lines, changingTemperatures(), false))
	return save(t, lines.Bytes())
}

func written(t *testing.T, report *analyzer.Report, format analyzer.Format) string {
	var out strings.Builder
	require.NoError(t, report.Write(&out, format))
	return out.String()
}

func TestATenthLayerAnnotatesInLine(t *testing.T) {
	factory, sink := repairprocessor.NewFactory(), new(consumertest.TracesSink)
	p, err := factory.CreateTraces(t.Context(), processortest.NewNopSettings(factory.Type()), factory.CreateDefaultConfig(), sink)
	require.NoError(t, err)
	for s := range synth.All(changingTemperatures()) {
		require.NoError(t, p.ConsumeTraces(t.Context(), synth.Batch(s)))
	}
	require.Equal(t, wantVerdicts, verdictsIn(sink.AllTraces()...))
}

func TestATenthLayerReachesAttributesTablesAndReports(t *testing.T) {
	paths, export := archive(t), filepath.Join(t.TempDir(), "export")
	var annotated bytes.Buffer
	require.NoError(t, analyzer.Annotate(t.Context(), &annotated, paths, analyzer.Options{}))
	batches, err := synth.Read(annotated.Bytes())
	require.NoError(t, err)
	require.Equal(t, wantVerdicts, verdictsIn(batches...))
	require.NoError(t, analyzer.Export(t.Context(), export, paths, analyzer.ExportOptions{}))

	for name, paths := range map[string][]string{"archive": paths, "export": {export}, "recorded": save(t, annotated.Bytes())} {
		report, err := analyzer.Analyze(t.Context(), paths, analyzer.AnalyzeOptions{Options: analyzer.Options{Recorded: name == "recorded"}})
		require.NoError(t, err, name)
		type tally struct{ OK, Rejected, Unchecked int }
		var got struct{ Layers map[string]tally }
		require.NoError(t, json.Unmarshal([]byte(written(t, report, analyzer.JSON)), &got), name)
		require.Equal(t, tally{3, 1, 1}, got.Layers["temperature"], name)
		require.Regexp(t, regexp.MustCompile(`(?m)^temperature +4 +75\.0%`), written(t, report, analyzer.Table), name)
	}
}

func TestATenthLayerIsACauseAndAMetric(t *testing.T) {
	paths := archive(t)
	report, err := analyzer.Diagnose(t.Context(), paths, analyzer.DiagnoseOptions{})
	require.NoError(t, err)
	require.Regexp(t, `(?s)"causes": \[\s+\{\s+"cause": "temperature-fault",.*?"suggestion": "Open the example span`, written(t, report, analyzer.JSON))

	report, err = analyzer.Compare(t.Context(), slices.Concat(paths, archive(t)), analyzer.CompareOptions{})
	require.NoError(t, err)
	require.Contains(t, written(t, report, analyzer.JSON), `"usability.temperature"`)
}
