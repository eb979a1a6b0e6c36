package code

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func read(result string) Run {
	return Run{Tool: "Read", Arguments: `{"file_path":"/r/a.py"}`, Result: result}
}

func edit(search, replace, result string) Run {
	arguments, _ := json.Marshal(map[string]string{"file_path": "/r/a.py", "old_string": search, "new_string": replace})
	return Run{Tool: "Edit", Arguments: string(arguments), Result: result}
}

const (
	plain = "one\n\n  two\n"
	// The verdicts on an edit that fits plain and on one that does not, by how well the file is known.
	sure     = "ok / rejected no-match"
	partly   = "ok whole-file / unchecked file-partly-shown"
	outdated = "ok whole-file / unchecked file-may-have-changed"
	unseen   = "unchecked file-not-shown / unchecked file-not-shown"
)

func verdicts(w *Workspace) string {
	check := func(search string) string {
		return summary(w.Check([]Edit{{"/r/a.py", []Hunk{{Search: search, Replace: "new"}}}}))
	}
	return check("one\n\n  two\n") + " / " + check("absent")
}

var readResults = map[string]string{
	plain:                                  sure,
	"one\n":                                "rejected no-match closest_first_line=1 closest_last_line=1 / rejected no-match",
	"one\n\n  two":                         sure,
	"     1\tone\n     2\t\n     3\t  two": sure,
	"     1→one\n     2→\n     3→  two\n\n<system-reminder>Be careful.</system-reminder>": sure,
	"Here's the result of running `cat -n` on /r/a.py:\n1\tone\n2\n3\t  two\n":            sure,
	"<file>\n00001| one\n00002| \n00003|   two\n</file>":                                  sure,
	"1: one\n2:\n3:   two\n":                                            sure,
	`{"content":"one\n\n  two\n"}`:                                      sure,
	`[{"type":"text","text":"1 | one\n2 | \n3 |   two"}]`:               sure,
	"7\tone\n8\t\n9\t  two\n":                                           partly,
	"1\tone\n2\t\n3\t  two\n...\n90\tend\n":                             partly,
	"1\tone\n2\t\n3\t  two\n(40 more lines)":                            partly,
	plain + "[output truncated]\n" + strings.Repeat("x\n", noticeBytes): partly,
	plain + strings.Repeat("x\n", silentCutLines-3):                     partly,
	`{"content":"one\n\n  two\n","truncated":true}`:                     "unchecked file-partly-shown / unchecked file-partly-shown",
	"[Old tool result content cleared]":                                 "unchecked file-partly-shown / unchecked file-partly-shown",
	"Error: no such file\nTry another path.":                            unseen,
	"<tool_use_error>File does not exist.</tool_use_error>":             unseen,
}

func TestReads(t *testing.T) {
	for result, want := range readResults {
		w := NewWorkspace(Config{})
		w.Run(read(result))
		if got := verdicts(w); got != want {
			t.Errorf("%.80q: got %q, want %q", result, got, want)
		}
	}
}

func TestWorkspace(t *testing.T) {
	whole := read(plain)
	tests := []struct {
		name string
		runs []Run
		want string
	}{
		{"another file", []Run{{Tool: "read_file", Arguments: `{"path":"/r/b.py"}`, Result: plain}}, unseen},
		{"perhaps the same file", []Run{{Tool: "read_file", Arguments: `{"path":"./a.py"}`, Result: plain}}, "ok whole-file / unchecked file-not-shown"},
		{"a range", []Run{{Tool: "Read", Arguments: `{"file_path":"/r/a.py","limit":3}`, Result: plain}}, partly},
		{"a range of a known file", []Run{whole, {Tool: "Read", Arguments: `{"file_path":"/r/a.py","limit":1}`, Result: "1\tone"}}, sure},
		{"a write", []Run{{Tool: "mcp__fs__write_file", Arguments: `{"path":"/r/a.py","content":"one\n\n  two\n"}`}}, sure},
		{"a failed write", []Run{whole, {Tool: "Write", Arguments: `{"path":"/r/a.py","content":"x"}`, Failed: true}}, outdated},
		{"an append", []Run{whole, {Tool: "Write", Arguments: `{"path":"/r/a.py","content":"x","mode":"append"}`}}, outdated},
		{"the editor's view", []Run{{Tool: "str_replace_editor", Arguments: `{"command":"view","path":"/r/a.py"}`, Result: plain}}, sure},
		{"the editor's insert", []Run{whole, {Tool: "str_replace_editor", Arguments: `{"command":"insert","path":"/r/a.py"}`}}, outdated},
		{"an earlier edit", []Run{read("one\n\n  2\n"), edit("2", "two", "Done")}, sure},
		{"an edit that rightly failed", []Run{whole, edit("zero", "absent", "Error: not found")}, sure},
		{"an edit that was refused", []Run{whole, edit("two", "2", "The user doesn't want to proceed")}, outdated},
		{"an edit that worked against the odds", []Run{whole, edit("zero", "absent", "Done")}, outdated},
		{"a shell", []Run{whole, {Tool: "bash", Arguments: `{"command":"black ."}`}}, outdated},
		{"a shell that only looks", []Run{whole, {Tool: "Bash", Arguments: `{"command":"git status"}`}}, sure},
		{"a patch", []Run{read("one\n\n  2\n"), {Tool: "apply_patch", Arguments: "*** Begin Patch\n*** Update File: /r/a.py\n-  2\n+  two\n*** End Patch"}}, sure},
		{"a shell, then a read", []Run{whole, {Tool: "bash"}, whole}, sure},
		{"tools that only look", []Run{whole, {Tool: "Grep"}, {Tool: "list_files"}, {Tool: "lint"}}, sure},
		{"a configured reader", []Run{{Tool: "peek", Arguments: `{"path":"/r/a.py"}`, Result: plain}}, sure},
		{"a read without its result", []Run{whole, {Tool: "Read", Arguments: whole.Arguments, NoResult: true}}, outdated},
	}
	for _, test := range tests {
		w := NewWorkspace(Config{ReadTools: []string{"peek"}, HarmlessTools: []string{"lint"}})
		for _, run := range test.runs {
			w.Run(run)
		}
		if got := verdicts(w); got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func TestRunJudgesEdits(t *testing.T) {
	unanswered := edit("zero", "0", "")
	unanswered.NoResult = true
	for run, want := range map[Run]string{
		edit("two", "2", "Done"):            "ok",
		edit("zero", "0", "Error: no text"): "rejected no-match",
		edit("zero", "0", "Done"):           "unchecked file-may-have-changed",
		unanswered:                          "rejected no-match",
		read(plain):                         "",
	} {
		w := NewWorkspace(Config{})
		w.Run(read(plain))
		if got := summary(w.Run(run)); got != want {
			t.Errorf("%+v: got %q, want %q", run, got, want)
		}
	}
}

func TestMessages(t *testing.T) {
	const shows = "Fix it.\n\n/r/a.py\n```python\n" + plain + "```\n"
	tests := []struct{ heard, proposed, heardNext, want string }{
		{shows, "", "Thanks, now rename it.", sure},
		{"Here is `/r/a.py`:\n````\n" + plain + "```\n````", "", "", sure},
		{"A snippet of /r/a.py:\n```\n" + plain + "```", "", "", partly},
		{"/r/a.py\n```\n" + plain + "# ...\n```", "", "", partly},
		{"```\n" + plain + "```", "", "", unseen},
		{shows, "", "It now reads\n```\nabsent\n```", outdated},
		{shows, "/r/a.py\n<<<<<<< SEARCH\none\n=======\nabsent\n>>>>>>> REPLACE", "", outdated},
		{shows, "/r/a.py\n```\nabsent\n```", "", outdated},
	}
	for _, test := range tests {
		w := NewWorkspace(Config{})
		w.Hear(test.heard)
		w.Propose(test.proposed)
		w.Hear(test.heardNext)
		if got := verdicts(w); got != test.want {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}

func TestEdits(t *testing.T) {
	tests := []struct{ tool, arguments, want string }{
		{"Edit", `{"file_path":"f","old_string":"a","new_string":"b","replace_all":true}`, "[{f [{a b true false 0 false false }]}]"},
		{"fs.edit_file", `{"path":"f","edits":[{"oldText":"a","newText":"b"},{"oldText":"c","newText":""}]}`, "[{f [{a b false false 0 false false } {c  false false 0 false false }]}]"},
		{"str_replace_editor", `{"command":"str_replace","path":"f","old_str":"a"}`, "[{f [{a  false false 0 false false }]}]"},
		{"apply_diff", `{"path":"f","diff":"@@ -1 +1 @@\n-a\n+b"}`, "[{f [{a\n b\n false true 1 false false }]}]"},
		{"mend", `{"path":"f","search":"a","replace":"b"}`, "[{f [{a b false false 0 false false }]}]"},
		{"search_and_replace", `{"path":"f","search":"a.*","replace":"b","use_regex":true}`, "[]"},
		{"Edit", `{"old_string":"a","new_string":"b"}`, "[]"},
		{"Edit", `{"file_path":"f","old_string":"a"`, "[]"},
		{"rename_user", `{"path":"f","old":"a","new":"b"}`, "[]"},
	}
	for _, test := range tests {
		if got := fmt.Sprint(Config{EditTools: []string{"mend"}}.Edits(test.tool, test.arguments)); got != test.want {
			t.Errorf("%s %s: got %q, want %q", test.tool, test.arguments, got, test.want)
		}
	}
}

func TestRecallKeepsOnlyTheFilesOfComingEdits(t *testing.T) {
	for path, want := range map[string]string{"/r/a.py": sure, "a.py": sure, "": sure, "/r/b.py": unseen} {
		w := NewWorkspace(Config{})
		w.Recall(read(plain), []Edit{{Path: path}})
		if got := verdicts(w); got != want {
			t.Errorf("before an edit of %q: got %q, want %q", path, got, want)
		}
	}
}

func TestAnEditThatRanIsParsed(t *testing.T) {
	w := NewWorkspace(Config{})
	w.Run(Run{Tool: "Write", Arguments: `{"path":"a.json","content":"[1]"}`})
	got := summary(w.Run(Run{Tool: "Edit", Arguments: `{"path":"a.json","old_string":"]","new_string":","}`}))
	if want := "rejected breaks-syntax language=json"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAVerdictSaysThatAnotherFileWasNotChecked(t *testing.T) {
	w := NewWorkspace(Config{})
	w.Run(read(plain))
	hunks := []Hunk{{Search: "one", Replace: "new"}}
	if got := summary(w.Check([]Edit{{"/r/a.py", hunks}, {"/r/b.py", hunks}})); got != "ok files" {
		t.Errorf("got %q", got)
	}
}

func TestWorkspaceIsBounded(t *testing.T) {
	w := NewWorkspace(Config{})
	for n := range 2 * limitFiles {
		w.Run(Run{Tool: "Write", Arguments: fmt.Sprintf(`{"path":"%04d","content":"123456"}`, n)})
	}
	if w.Size() != 10*limitFiles {
		t.Errorf("size is %d", w.Size())
	}
	w.Run(read(plain))
	if w.Shrink(20); w.Size() != len("/r/a.py"+plain) || verdicts(w) != sure {
		t.Errorf("size is %d, verdicts %q", w.Size(), verdicts(w))
	}
}

func TestValidate(t *testing.T) {
	if err := (Config{EditTools: []string{"a"}, ReadTools: []string{"a"}}).Validate(); err == nil || !strings.HasPrefix(err.Error(), "read_tools") {
		t.Errorf("got %v", err)
	}
	if err := (Config{EditTools: []string{"a", "a"}}).Validate(); err != nil {
		t.Error(err)
	}
}

func FuzzWorkspace(f *testing.F) {
	for result := range readResults {
		f.Add(result[:min(len(result), 200)], edit("one", "1", "").Arguments)
	}
	f.Fuzz(func(t *testing.T, result, arguments string) {
		w := NewWorkspace(Config{})
		w.Hear(result)
		w.Run(read(result))
		w.Run(Run{Tool: "Edit", Arguments: arguments})
		if w.Shrink(0); w.Size() != 0 {
			t.Errorf("%d bytes are unaccounted for", w.Size())
		}
	})
}

func TestIsReadOnly(t *testing.T) {
	for want, commands := range map[bool][]string{
		true:  {"ls", "cd /r && go  test ./... 2>&1 | tail -5", "git diff; git log -3", "find . -name '*.go' 2>/dev/null"},
		false: {"", "lsof", "git checkout .", "ls && rm a", "ls & rm a", "ls\nrm a", "echo x > a", "echo $(rm a)", "echo `rm a`", "find . -delete", "go test -update"},
	} {
		for _, command := range commands {
			if isReadOnly(command) != want {
				t.Errorf("%q: want %t", command, want)
			}
		}
	}
}

func TestAToolIsKnownInAnyCaseAndNamespace(t *testing.T) {
	long := strings.Repeat("Server", 10)
	for want, names := range map[bool][]string{
		true:  {"edit_file", "EditFile", "edit-file", "mcp__fs__edit_file", "fs.edit_file", "fs/Edit", "fs:edit", long + "__edit", "a___edit"},
		false: {"", "edit.", "edit__list", "fs_edit", "edit" + long, "édit"},
	} {
		for _, name := range names {
			if (Config{}).EditsFiles(name) != want {
				t.Errorf("%q: want %t", name, want)
			}
		}
	}
}
