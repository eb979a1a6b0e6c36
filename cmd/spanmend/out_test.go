//go:build unix

package main

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var outInputs = map[string]string{
	"traces/one.json": oneCall, "gate.txt": "gate: {rules: [{metric: usability.tool, at_least: 0.9}]}",
	"results.csv": "trace_id,success\n0123456789abcdef0123456789abcdef,1\n", "old.md": "an earlier report",
}

func enterOutFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.Mkdir("traces", 0o700))
	for name, text := range outInputs {
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
}

func runLine(t *testing.T, line string) (status int, stdout, stderr string) {
	var out, warnings strings.Builder
	status = execute(t.Context(), strings.Fields(line), strings.NewReader(""), &out, &warnings)
	return status, out.String(), warnings.String()
}

func textOf(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func TestOutWritesWhatFormatPrints(t *testing.T) {
	enterOutFolder(t)
	files := map[string]string{"r.json": "json", "again.JSON": "json", "r.html": "html", "old.md": "markdown", "a=b.csv": "csv", "r.txt": "table", "summary": "markdown"}
	for line, want := range map[string]int{
		"analyze traces": exitDone, "analyze traces --config gate.txt": exitGate, "cost traces": exitDone, "diagnose traces": exitDone, "compare traces traces": exitDone,
	} {
		status, stdout, stderr := runLine(t, line+" --out r.json --out again.JSON --out r.html --out old.md --out a=b.csv --out r.txt --out markdown=summary")
		require.Equal(t, want, status, stderr)
		assert.Equal(t, textOf(t, "r.txt"), stdout, line)
		for name, format := range files {
			_, alone, _ := runLine(t, line+" --format "+format)
			assert.Equal(t, strings.ReplaceAll(alone, " --format="+format, ""), textOf(t, name), "%s: %s", line, name)
		}
	}
}

func TestOutIsRefusedBeforeAnythingChanges(t *testing.T) {
	enterOutFolder(t)
	require.NoError(t, os.Symlink("traces/one.json", "soft.json"))
	require.NoError(t, os.Link("traces/one.json", "hard.json"))
	require.NoError(t, os.Symlink("traces", "linked"))
	for line, want := range map[string]string{
		"missing --out summary":                                     "FORMAT=FILE",
		"missing --out markdown=":                                   "name is empty",
		"missing --out json=-":                                      "--format",
		"missing --out nowhere/r.html":                              "nowhere/r.html: cannot write it: no such file",
		"missing --out html=traces":                                 "is a directory",
		"missing --out html=./new.md":                               "named twice",
		"missing":                                                   "missing",
		"traces/one.json --out traces/one.json":                     "part of the input traces/one.json",
		"traces --out soft.json":                                    "part of the input traces",
		"linked --out hard.json":                                    "part of the input linked",
		"traces --out traces/new.md":                                "part of the input traces",
		"traces --config gate.txt --out gate.txt":                   "part of the input gate.txt",
		"traces --outcomes results.csv --out results.csv":           "part of the input results.csv",
		"traces --outcomes candidate=results.csv --out results.csv": "part of the input results.csv",
	} {
		status, stdout, stderr := runLine(t, "analyze --out old.md --out new.md "+line)
		assert.Equal(t, exitUnusable, status, line)
		assert.Empty(t, stdout, line)
		assert.Contains(t, stderr, want, line)
		assert.NoFileExists(t, "new.md", line)
		assert.NoFileExists(t, "traces/new.md", line)
		for name, text := range outInputs {
			assert.Equal(t, text, textOf(t, name), line)
		}
	}
}

func TestOutKeepsLinksAndPipes(t *testing.T) {
	enterOutFolder(t)
	require.NoError(t, os.Symlink("target", "soft.md"))
	require.NoError(t, os.Link("old.md", "hard.md"))
	require.NoError(t, syscall.Mkfifo("pipe.md", 0o600))
	piped := make(chan []byte)
	go func() {
		text, _ := os.ReadFile("pipe.md") // An error leaves the text short.
		piped <- text
	}()
	status, stdout, stderr := runLine(t, "analyze traces --format markdown --out soft.md --out hard.md --out pipe.md --out json=/dev/null")
	require.Equal(t, exitDone, status, stderr)
	assert.Equal(t, []string{stdout, stdout, stdout}, []string{textOf(t, "target"), textOf(t, "old.md"), string(<-piped)})
}

func TestOutLeavesNoPartOfAReport(t *testing.T) {
	enterOutFolder(t)
	output, err := exec.Command("sh", "-c", `ulimit -f 1; exec "$0" as-spanmend analyze traces --out html=old.md`, self).CombinedOutput()
	assert.EqualError(t, err, "exit status 2")
	assert.Contains(t, string(output), "--out old.md was not written")
	assert.NoFileExists(t, "old.md")
}
