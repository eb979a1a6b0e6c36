package ingest

import (
	"os"
	"slices"
	"testing"
)

func TestEditsAreJudgedFromToolSpans(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	run := func(id byte, tool, arguments, result string) sketch {
		return sketch{operation: "execute_tool", id: id, start: int64(2 * id), end: int64(2*id + 1), with: map[string]string{
			"gen_ai.tool.name": tool, "gen_ai.tool.call.arguments": arguments, "gen_ai.tool.call.result": result,
		}}
	}
	const edit = `{"path":"a.txt","old_string":"two","new_string":"2"}`
	conversations, _ := load(t, spans(
		run(1, "read_file", `{"path":"a.txt"}`, "one\ntwo\n"), run(1, "read_file", `{"path":"a.txt"}`, ""),
		run(2, "edit_file", edit, "Done"), run(3, "edit_file", edit, "Error: no such text"),
	), Options{})
	var got []string
	for _, row := range conversations[0].Verdicts {
		if row.Layer == "code" {
			got = append(got, string(row.Verdict)+" "+row.Reason)
		}
	}
	if want := []string{"ok ", "rejected already-applied"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if left, _ := os.ReadDir(folder); len(left) > 0 {
		t.Errorf("%s is left behind", left[0].Name())
	}
}
