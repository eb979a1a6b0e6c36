package analyzer

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// answersWithin returns what each command writes for the demo, and for its export, within a budget of memory.
func answersWithin(t *testing.T, memory int64, dir string) map[string]string {
	const demo = "../testdata/demo"
	ctx, options, paths := t.Context(), Options{Memory: memory}, []string{demo}
	narrowed := Options{Memory: memory, Where: map[string]string{"gen_ai.operation.name": "chat"}}
	answers := map[string]string{}
	add := func(name string) func(*Report, error) {
		return func(report *Report, err error) {
			for _, format := range []Format{JSON, Table, CSV} {
				answers[name+" as "+string(format)] = written(t, format)(report, err)
			}
		}
	}
	add("analyze")(Analyze(ctx, paths, AnalyzeOptions{Options: options, By: []string{"model"}}))
	add("cost")(Cost(ctx, paths, CostOptions{Options: options, WhatIf: []string{"stable-prefix"}}))
	add("narrowed cost")(Cost(ctx, paths, CostOptions{Options: narrowed}))
	add("diagnose")(Diagnose(ctx, paths, DiagnoseOptions{Options: options}))
	paired := Options{Memory: memory, ConfigFile: demo + ".yaml"}
	add("paired diagnose")(Diagnose(ctx, paths, DiagnoseOptions{Options: paired, PairBy: "task.id"}))
	add("compare")(Compare(ctx, paths, CompareOptions{Options: paired, SplitBy: "service.version", PairBy: "task.id"}))
	add("show")(Show(ctx, paths, ShowOptions{Options: options, Layer: "tool"}))
	require.NoError(t, Export(ctx, dir, paths, ExportOptions{Options: options}))
	manifest, err := os.ReadFile(filepath.Join(dir, "spanmend-export.json"))
	require.NoError(t, err)
	answers["export"] = string(manifest)
	add("cost of the export")(Cost(ctx, []string{dir}, CostOptions{Options: options}))
	return answers
}

func TestTheBudgetChangesNoAnswer(t *testing.T) {
	if testing.Short() {
		t.Skip("takes a minute under the race detector")
	}
	dir := t.TempDir()
	want := answersWithin(t, 1<<40, dir)
	for name, got := range answersWithin(t, 16<<10, dir) {
		require.Equal(t, want[name], got, name)
	}
}

func TestOnlyWhatPassesTheBudgetNeedsTheTemporaryFolder(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, Export(t.Context(), dir, []string{"../testdata/demo"}, ExportOptions{}))
	missing := filepath.Join(t.TempDir(), "missing")
	t.Setenv("TMPDIR", missing)
	t.Setenv("TMP", missing)
	for _, path := range []string{"../testdata/demo", dir} {
		require.True(t, strings.HasPrefix(written(t, JSON)(Cost(t.Context(), []string{path}, CostOptions{})), "{"))
		_, err := Cost(t.Context(), []string{path}, CostOptions{Options: Options{Memory: 64 << 10}})
		require.ErrorContains(t, err, "cannot write to the temporary folder "+missing)
	}
}

func TestAContextEndsACommandThatHasReadItsInputButNotItsReport(t *testing.T) {
	exported := t.TempDir()
	require.NoError(t, Export(t.Context(), exported, []string{"../testdata/demo"}, ExportOptions{}))
	ctx, cancel := context.WithCancel(t.Context())
	report, err := Cost(ctx, []string{exported}, CostOptions{})
	cancel()
	require.Contains(t, written(t, JSON)(report, err), `"turns"`)

	// The warning of a key that no span has comes after the input is read.
	ctx, cancel = context.WithCancel(t.Context())
	defer cancel()
	_, err = Cost(ctx, []string{"../testdata/demo"}, CostOptions{Options: Options{Warn: func(string) { cancel() }}, By: []string{"unseen"}})
	require.ErrorIs(t, err, context.Canceled)
}
