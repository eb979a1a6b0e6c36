package judge

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/pass"
	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/internal/judge/timeline"
	"github.com/spanmend/spanmend/internal/span"
)

func (a *agent) readsFile() *agent {
	return a.asks("Read", `{"file_path":"a.py"}`)("     1\tdef f():\n     2\t    a = 1\n     3\t    return a")
}

func editArguments(search, replace string) string {
	return fmt.Sprintf(`{"file_path":"a.py","old_string":%q,"new_string":%q}`, search, replace)
}

func (a *agent) edits(search, replace, result string) *agent {
	return a.asks("Edit", editArguments(search, replace))(result)
}

func coder() *agent {
	return start().with(func(a *agent) { a.tools = []string{"Read", "Edit", "Bash"} })
}

// foldWithRuns folds as the analyzer does, and returns how many spans it had to read again.
func foldWithRuns(j *Judge, options timeline.Options, spans []*span.Span) (digests []*digest.Digest, reread int) {
	digester, history := j.NewDigester(), j.NewHistory(options)
	for _, s := range spans {
		digests = append(digests, digester.Digest(s))
	}
	wanted := j.RunsToReread(digests)
	for i, d := range digests {
		if slices.Contains(wanted, d) {
			history.FoldRun(d, &j.NewReader().Read(spans[i]).Run)
		} else {
			history.Fold(d)
		}
	}
	return digests, len(wanted)
}

func TestCode(t *testing.T) {
	const changed, unseen = "unchecked:file-may-have-changed", "unchecked:file-not-shown"
	session := func() *agent {
		return coder().readsFile().edits("a = 1", "a = 2", "Done").edits("a = 2\nreturn a", "return 2", "Error: not found").edits("b = 7", "b = 8", "Error: not found")
	}
	const sessionVerdicts = "ok repaired rejected:no-match"
	shell := func() *agent {
		return coder().readsFile().asks("Bash", `{}`)("").edits("b = 7", "b = 8", "Error: not found")
	}
	const shown, block = "a.py\n```\nx = 1\nx = 1\n```", "a.py\n```\n<<<<<<< SEARCH\nx = 1\n=======\nx = 2\n>>>>>>> REPLACE\n```"
	tests := []struct {
		name   string
		agent  *agent
		want   string
		reread int
	}{
		{"no edits", coder().readsFile().says("It returns 1."), "", 0},
		{"reads alone", coder().readsFile().runsOnly(), "", 0},
		{"calls and runs, each edit once", session(), sessionVerdicts, 0},
		{"calls alone", session().callsOnly(), sessionVerdicts, 0},
		{"runs alone", session().runsOnly(), sessionVerdicts, 4},
		{"calls without content", session().without(keyInput, keyOutput), sessionVerdicts, 4},
		{"runs without content", coder().readsFile().edits("a", "b", "Done").runsOnly().without("gen_ai.tool.call.arguments", keyResult), "unchecked:content-not-recorded", 0},
		{"never shown", coder().edits("a", "b", "Done"), unseen, 0},
		{"a shell in the history", shell(), changed, 0},
		{"a shell among the runs", shell().runsOnly(), changed, 3},
		{"a shell that only looks", coder().readsFile().asks("Bash", `{"command":"ls"}`)("").edits("b = 7", "b = 8", "Error: not found").runsOnly(), "rejected:no-match", 3},
		{"a shell in the same reply", coder().readsFile().replies(assistant(callPart("1", "Bash", "{}"), callPart("2", "Edit", editArguments("b", "c")))), changed, 0},
		{"two edits in one reply", coder().readsFile().replies(assistant(
			callPart("1", "Edit", editArguments("a = 1", "a = 5")), callPart("2", "Edit", editArguments("a = 5", "a = 6")))), "ok", 0},
		{"a block", newAgent().hears(shown).says(block), "rejected:ambiguous", 0},
		{"a block after a block", newAgent().hears(shown).says(block).hears("Again.").says(block), "rejected:ambiguous " + changed, 0},
		{"a block without history", newAgent().hears(shown).says(block).without(keyInput), "unchecked:content-not-recorded", 0},
	}
	j := mustJudge(t, Config{})
	for _, test := range tests {
		offline, reread := foldWithRuns(j.Offline(1<<20), timeline.Options{}, test.agent.spans)
		inline := foldAll(j, timeline.Options{Inline: true, MaxBytes: 1 << 20}, test.agent.spans)
		if briefs(offline, passes.Code) != test.want || briefs(inline, passes.Code) != test.want || reread != test.reread {
			t.Errorf("%s: offline %q after %d reads, in-line %q, want %q after %d", test.name, briefs(offline, passes.Code), reread, briefs(inline, passes.Code), test.want, test.reread)
		}
		for _, d := range slices.Concat(offline, inline) {
			if pass.KeptRun(d) != nil {
				t.Errorf("%s: a digest keeps a file", test.name)
			}
		}
	}
}

func TestCodeCountsAnEditOnceOffline(t *testing.T) {
	spans := coder().readsFile().edits("a = 1", "a = 2", "Done").without(keyInput).spans
	if digests, _ := foldWithRuns(mustJudge(t, Config{}).Offline(1<<20), timeline.Options{}, spans); briefs(digests, passes.Code) != "ok" {
		t.Errorf("got %q", briefs(digests, passes.Code))
	}
}

func TestCodeNeedsEveryRun(t *testing.T) {
	j := mustJudge(t, Config{})
	runs := coder().readsFile().edits("b = 7", "b = 8", "Error: not found").runsOnly().spans
	sampled, _ := foldWithRuns(j.Offline(1<<20), timeline.Options{Sampled: true}, runs)
	if got := briefs(sampled, passes.Code); got != "unchecked:file-may-have-changed" {
		t.Errorf("sampled: got %q", got)
	}
	set(runs[0], keyResult, fmt.Sprintf("1\t%8000s\n2\tx", "y"))
	if got := briefs(foldAll(j, timeline.Options{Inline: true, MaxBytes: 8000}, runs), passes.Code); got != "unchecked:file-not-shown" {
		t.Errorf("past the cap: got %q", got)
	}
}

func TestACachedWorkspaceGoesOnOnlyFromTheSameFilesAndHistory(t *testing.T) {
	const other = `{"file_path":"b.py","old_string":"y = 1","new_string":"y = 2"}`
	opening := func() *agent {
		return coder().readsFile().asks("Read", `{"file_path":"b.py"}`)("x = 1\ny = 1\n").edits("a = 1", "a = 2", "Done")
	}
	digester := mustJudge(t, Config{}).NewDigester()
	for want, a := range map[string]*agent{
		"ok ok ok":             opening().asks("Edit", other)("Done").edits("a = 2", "a = 3", "Done"),
		"ok rejected:no-match": opening().edits("a = 7", "a = 8", "Error: not found"),
		"ok ok ok ok":          opening().edits("a = 2", "a = 7", "Done").edits("a = 7", "a = 8", "Done").edits("a = 8", "a = 9", "Done"),
	} {
		var digests []*digest.Digest
		for _, s := range a.callsOnly().spans {
			digests = append(digests, digester.Digest(s))
		}
		if got := briefs(digests, passes.Code); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	kept := 0
	for _, cache := range digester.caches {
		if workspaces := reflect.ValueOf(cache).Elem().FieldByName("workspaces"); workspaces.IsValid() {
			kept = workspaces.Len()
		}
	}
	if kept == 0 || kept > 4 {
		t.Errorf("%d workspaces are kept for 4 lines of edits", kept)
	}
}

func BenchmarkCodeInALongHistory(b *testing.B) {
	a := coder().readsFile()
	for n := range 100 {
		a.edits(fmt.Sprint("a = ", n+1, "\n"), fmt.Sprint("a = ", n+2, "\n"), "Done")
	}
	j := mustJudge(b, Config{})
	for b.Loop() {
		digester := j.NewDigester()
		for _, s := range a.spans {
			digester.Digest(s)
		}
	}
}
