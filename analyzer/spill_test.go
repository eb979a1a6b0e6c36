package analyzer

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spanmend/spanmend/internal/duplicatecases"
	"github.com/spanmend/spanmend/internal/synth"
)

// readWithin returns what the commands that differ in how they read give for a path.
func readWithin(t *testing.T, path string, options Options) map[string]string {
	ctx, paths, dir := t.Context(), []string{path}, t.TempDir()
	var annotated strings.Builder
	require.NoError(t, Annotate(ctx, &annotated, paths, options))
	recorded := options
	recorded.Recorded, recorded.Stdin = true, strings.NewReader(annotated.String())
	answers := map[string]string{
		"annotate":      annotated.String(),
		"cost":          written(t, JSON)(Cost(ctx, paths, CostOptions{Options: options})),
		"recorded cost": written(t, JSON)(Cost(ctx, []string{"-"}, CostOptions{Options: recorded})),
	}
	require.NoError(t, Export(ctx, dir, paths, ExportOptions{Options: options, Encoding: "arrow", Attributes: []string{"service.name"}}))
	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	for _, file := range files {
		data, err := os.ReadFile(filepath.Join(dir, file.Name()))
		require.NoError(t, err)
		answers[file.Name()] = string(data)
	}
	return answers
}

func TestSpilledSpansGiveTheSameBytes(t *testing.T) {
	var traffic, duplicates bytes.Buffer
	require.NoError(t, synth.WriteTraffic(&traffic, 1200))
	cases, err := duplicatecases.All()
	require.NoError(t, err)
	for _, c := range cases {
		for _, batch := range c.Batches() {
			require.NoError(t, synth.Write(&duplicates, batch, false))
		}
	}
	for name, path := range map[string]string{
		"demo":       "../testdata/demo/before.jsonl.zst",
		"litellm":    "../testdata/litellm",
		"traffic":    saved(t, "traffic.jsonl", traffic.String()),
		"duplicates": saved(t, "duplicates.jsonl", duplicates.String()),
	} {
		t.Run(name, func(t *testing.T) {
			want := readWithin(t, path, Options{Memory: 1 << 40, Workers: 1})
			for file, got := range readWithin(t, path, Options{Memory: 32 << 10, Workers: 3}) {
				require.True(t, got == want[file], "%s differs", file)
			}
		})
	}
}
