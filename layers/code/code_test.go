package code

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/spanmend/spanmend/layers"
)

const python = "def area(r):\n    if r < 0:\n        raise ValueError(r)\n    return 3 * r * r\n\ndef twice(r):\n    return r + r\n"

// summary is a result's verdict, reason, operators, evidence and skipped checks. It leaves out content and the skipped syntax, which have their own tests.
func summary(r Result) string {
	parts := append([]string{string(r.Verdict), r.Reason}, r.Operators...)
	for _, fact := range r.Evidence {
		if fact.Content {
			continue
		}
		value := fact.Text + strings.Join(fact.List, ",")
		if value == "" {
			value = fmt.Sprint(fact.Count)
		}
		parts = append(parts, fact.Name+"="+value)
	}
	skipped := slices.DeleteFunc(slices.Clone(r.Skipped), func(check string) bool { return check == skippedSyntax })
	return strings.Join(strings.Fields(strings.Join(append(parts, skipped...), " ")), " ")
}

var replacements = []struct{ name, file, search, replace, want, after string }{
	{"exact", "a\nb\n", "b\n", "c\n", "ok", "a\nc\n"},
	{"within a line", "x = f(1)\n", "f(1)", "g(2)", "ok", "x = g(2)\n"},
	{"deletion", "a\nb\n", "a\n", "", "ok", "b\n"},
	{"new file", "", "", "a\n", "ok", "a\n"},
	{"exact beats loose", "a b\n  a b \n", "a b\n", "c\n", "ok", "c\n  a b \n"},
	{"an addition", "import os\n", "import os\n", "import os\nimport re\n", "ok", "import os\nimport re\n"},
	{"indentation lost", "f:\n    if a:\n        b\n", "if a:\n    b\n", "if c:\n    for d:\n        b\n\n", "repaired reindent", "f:\n    if c:\n        for d:\n            b\n\n"},
	{"indentation added", "if a:\n  b\n", "    if a:\n      b\n", "    if c:\n      b\n", "repaired reindent", "if c:\n  b\n"},
	{"spaces for tabs", "f {\n\tif a {\n\t\tb\n", "    if a {\n        b\n", "    if a {\n        c {\n            b\n", "repaired reindent", "f {\n\tif a {\n\t\tc {\n\t\t\tb\n"},
	{"spaces for one tab", "f {\n\tb\n", "    b\n", "    if a {\n        b\n    }\n", "repaired reindent", "f {\n\tif a {\n\t\tb\n\t}\n"},
	{"no indentation for tabs", "f {\n\ta\n\tb\n", "a\nb\n", "if a {\n  b\n}\n", "repaired reindent", "f {\n\tif a {\n\t\tb\n\t}\n"},
	{"two spaces for four", "if a:\n    b\n", "if a:\n  b\n", "if a:\n  if c:\n    b\n", "repaired reindent", "if a:\n    if c:\n        b\n"},
	{"a shallower new line", "f():\n    a\n", "      a\n", "      a\n  g\n", "repaired reindent", "f():\n    a\ng\n"},
	{"flat, line for line", "  if a:\n    b\n", "if a:\nb\n", "if c:\nd\n", "repaired reindent", "  if c:\n    d\n"},
	{"from after the indentation", "f:\n  a\n  b\n", "a \n  b\n", "c\n  d\n  b\n", "repaired reindent trailing_space", "f:\n  c\n  d\n  b\n"},
	{"trailing space", "a  \nb\nc\n", "a\nb\n", "a\nd\n", "repaired trailing_space", "a  \nd\nc\n"},
	{"trailing space, open end", "a\nb\nc\n", "a \nb", "d\ne", "repaired trailing_space", "d\ne\nc\n"},
	{"space on a blank line", "a\n  \nb\n", "a\n\nb\n", "a\n\nc\n", "repaired trailing_space", "a\n  \nc\n"},
	{"CRLF file", "x(a,\r\nb)\r\n", "a,\nb", "a,\nc,\nb", "repaired line_ends", "x(a,\r\nc,\r\nb)\r\n"},
	{"CRLF edit", "a\nb\n", "a\r\nb\r\n", "c\r\n", "repaired line_ends", "c\n"},
	{"CRLF and indentation", " a\r\n b\r\n", "a\nb\n", "c\nd\n", "repaired reindent line_ends", " c\r\n d\r\n"},
	{"no last line end", "a\nb", "b\n", "c\n", "repaired line_ends", "a\nc"},
	{"twice", "x = 1\ny\nx = 1\n", "x = 1\n", "x = 2\n", "rejected ambiguous lines=1,3", ""},
	{"overlapping", "a\na\na\n", "a\na\n", "b\n", "rejected ambiguous lines=1,2", ""},
	{"twice, loosely", " a\nb\n  a\n", "a \n", "c\n", "rejected ambiguous lines=1,3", ""},
	{"nothing to search for", "a\n", "", "b\n", "rejected ambiguous", ""},
	{"nesting unknown", "  if a:\n    b\n  c\n", "if a:\nb\nc\n", "if a:\nb\nd\nc\n", "rejected ambiguous lines=1", ""},
	{"left of the margin", "a\n", "    a\n", "    a\nb\n", "rejected ambiguous lines=1", ""},
	{"replacement indented already", "  a\n  b\n", "a\nb\n", "  c\n", "rejected ambiguous lines=1", ""},
	{"applied", python, "    return 2 * r\n", "    return r + r\n", "rejected already-applied", ""},
	{"applied within a line", "x = g(2)\n", "f(1)", "g(2)", "rejected already-applied", ""},
	{"applied, indented otherwise", python, "if r < 1:\n  pass\n", "if r < 0:\n  raise ValueError(r)\n", "rejected already-applied", ""},
	{"an addition, applied", "import os\nimport re\n", "import os\n", "import os\nimport re\n", "rejected already-applied", ""},
	{"changes nothing", "a\n", "a", "a", "rejected already-applied", ""},
	{"takes out a space that is gone", "a\nb\n", "b \n", "b\n", "rejected already-applied", ""},
	{"changes only the space that it got wrong", "  a\n  b\n", "a\nb\n", "a\nb\n", "rejected already-applied", ""},
	{"changes only indentation, which the file has", "if a:\n    b\n", "if a:\n  b\n", "if a:\n    b\n", "rejected already-applied", ""},
	{"an addition, applied and indented", "  a()\n  b()\n", "a() \n", "a() \nb()\n", "rejected already-applied", ""},
	{"a bracket shows nothing", "{\n}\n", "zz\n", "}\n", "rejected no-match", ""},
	{"absent", python, "class Box:\n", "class Bag:\n", "rejected no-match", ""},
	{"near", python, "    if r < 1:\n        raise ValueError(r)\n", "    pass\n", "rejected no-match closest_first_line=2 closest_last_line=3", ""},
	{"space within a line counts", "s = 'a b'\n", "s = 'a  b'\n", "t\n", "rejected no-match closest_first_line=1 closest_last_line=1", ""},
	{"breaks Go", "package a\n\nfunc f() {}\n", "{}", "{", "rejected breaks-syntax language=go", ""},
	{"breaks JSON", `{"a": 1}`, "1", "1,", "rejected breaks-syntax language=json", ""},
	{"breaks YAML", "a: 1\nb:\n  - 2\n", "1", "[1", "rejected breaks-syntax language=yaml", ""},
	{"was broken", `{"a": 1`, "1", "2", "ok", `{"a": 2`},
	{"Python is no YAML", "def f():\n  return 1\n", "1", "{1: 2}", "ok", "def f():\n  return {1: 2}\n"},
}

func TestCheck(t *testing.T) {
	for _, test := range replacements {
		got := Check(test.file, Edit{Hunks: []Hunk{{Search: test.search, Replace: test.replace}}})
		if summary(got) != test.want || got.File != test.after || (got.Verdict == layers.Repaired) != (got.Kind == layers.Exact) {
			t.Errorf("%s: got %q and %q, want %q and %q", test.name, summary(got), got.File, test.want, test.after)
		}
	}
}

func TestCheckEdits(t *testing.T) {
	big := strings.Repeat("a", limitFile)
	tests := []struct {
		name, file string
		edit       Edit
		want       string
	}{
		{"all", "a a", Edit{Hunks: []Hunk{{Search: "a", Replace: "b", All: true}}}, "ok"},
		{"the path decides", `{"a": 1}`, Edit{"a.txt", []Hunk{{Search: "}"}}}, "ok"},
		{"YAML by path", "- a\n---\nb: c\n", Edit{"a.YML", []Hunk{{Search: "c", Replace: "c: d"}}}, "rejected breaks-syntax language=yaml"},
		{"broken between hunks", "[1]", Edit{"a.json", []Hunk{{Search: "[", Replace: "[["}, {Search: "]", Replace: "]]"}}}, "ok"},
		{"second hunk", "a", Edit{Hunks: []Hunk{{Search: "a", Replace: "b"}, {Search: "a"}}}, "rejected no-match hunk=2"},
		{"large file", big + "b", Edit{Hunks: []Hunk{{Search: "b"}}}, "unchecked too-large"},
		{"large result", big, Edit{Hunks: []Hunk{{Search: "a", Replace: big, All: true}}}, "unchecked too-large"},
		{"large search", "a", Edit{Hunks: []Hunk{{Search: big + "b"}}}, "unchecked too-large"},
		{"large replacement", "a", Edit{Hunks: []Hunk{{Search: "b", Replace: big + "b"}}}, "unchecked too-large"},
		{"large if all matches were meant", "a a", Edit{Hunks: []Hunk{{Search: "a", Replace: big}}}, "rejected ambiguous lines=1"},
		{"large by one replacement", big[1:] + "b", Edit{Hunks: []Hunk{{Search: "b", Replace: "cc"}}}, "unchecked too-large"},
		{"many hunks", "a", Edit{Hunks: make([]Hunk, limitHunks+1)}, "unchecked too-large"},
		{"many hunks in a large file", big, Edit{Hunks: make([]Hunk, limitWork/limitFile+1)}, "unchecked too-large"},
	}
	for _, test := range tests {
		if got := summary(Check(test.file, test.edit)); got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func TestSkippedSyntax(t *testing.T) {
	for _, test := range []struct {
		path, file string
		skipped    bool
	}{
		{"a.py", "x = 1\n", true}, {"", "def f():\n  return 1\n", true}, {"", "    return 1\n", true}, {"a.txt", "[1]", true}, {"a.json", "[1", true},
		{"a.json", "[1]", false}, {"", "[1]", false}, {"a.go", "package a\n\nvar x = 1\n", false}, {"", "# a\nb:\n  - 1\n", false},
	} {
		got := Check(test.file, Edit{test.path, []Hunk{{Search: "1", Replace: "2"}}})
		if got.Verdict != layers.OK || slices.Contains(got.Skipped, skippedSyntax) != test.skipped {
			t.Errorf("%s %q: got %+v", test.path, test.file, got.Result)
		}
	}
	w := NewWorkspace(Config{})
	w.Hear("a.json\n```\n[1]\n```\nb.py\n```\nx = 1\n```\n")
	hunks := []Hunk{{Search: "1", Replace: "2"}}
	if got := w.Check([]Edit{{"a.json", hunks}, {"c.py", hunks}, {"b.py", hunks}}); !slices.Equal(got.Skipped, []string{skippedFiles, skippedSyntax}) {
		t.Errorf("several files: got %+v", got.Result)
	}
}

func envelope(hunks string) string {
	return "*** Begin Patch\n*** Update File: f.txt\n" + hunks + "*** End Patch\n"
}

const header = "--- a/f.txt\n+++ b/f.txt\n"

var texts = []struct{ name, file, text, want, after string }{
	{"diff", "a\nb\nc\n", "```diff\n" + header + "@@ -1,3 +1,3 @@\n a\n-b\n+x\n c\n```\n", "ok", "a\nx\nc\n"},
	{"two hunks", "a\nb\na\n", header + "@@ -1 +1,2 @@\n-a\n+x\n+y\n@@ -3 +4 @@\n-a\n+z\n", "ok", "x\ny\nb\nz\n"},
	{"wrong line", "a\nb\nc\n", header + "@@ -7,2 +7,2 @@\n b\n-c\n+x\n", "repaired renumber_hunk", "a\nb\nx\n"},
	{"wrong old count", "a\nb\n", header + "@@ -1,5 +1,2 @@\n a\n-b\n+x\n", "repaired recount_hunk", "a\nx\n"},
	{"wrong new count", "a\nb\n", header + "@@ -1,2 +1,1 @@\n a\n-b\n+x", "repaired recount_hunk", "a\nx\n"},
	{"wrong line, two places", "a\nb\na\n", header + "@@ -2 +2 @@\n-a\n+x\n", "rejected ambiguous lines=1,3", ""},
	{"right line, indentation lost", " a\nb\n a\n", header + "@@ -3 +3 @@\n-a\n+x\n", "repaired reindent", " a\nb\n x\n"},
	{"no numbers", "max\nx\n", header + "@@ ... @@\n-x\n+y\n", "ok", "max\ny\n"},
	{"insertion", "a\nb\n", header + "@@ -1,0 +2 @@\n+x\n", "ok", "a\nx\nb\n"},
	{"blank context", "a\n\nb\n\n", header + "@@ -1,4 +1,4 @@\n a\n\n-b\n+x\n\n\nDone.\n", "ok", "a\n\nx\n\n"},
	{"a list after the diff", "a\n", header + "@@ -1 +1 @@\n-a\n+x\n\n- renamed it\n", "ok", "x\n"},
	{"no last line end", "a\nb", header + "@@ -2 +2 @@\n-b\n\\ No newline at end of file\n+x\n", "ok", "a\nx\n"},
	{"no line end, so the last line", "a\na", header + "@@ -1 +1 @@\n-a\n\\ No newline at end of file\n+x\n", "repaired renumber_hunk", "a\nx\n"},
	{"block", "a\nb", "f.txt\n```\n<<<<<<< SEARCH\nb\n=======\nx\n>>>>>>> REPLACE\n```\n", "ok", "a\nx"},
	{"an envelope takes the first match", "a\nb\na\n", envelope("@@\n-a\n+x\n"), "ok", "x\nb\na\n"},
	{"an envelope's anchor", "a\nb\na\n", envelope("@@ b\n-a\n+x\n"), "ok", "a\nb\nx\n"},
	{"an envelope's hunks are in order", "a\nb\na\n", envelope("@@\n b\n@@\n-a\n+x\n"), "ok", "a\nb\nx\n"},
	{"an envelope's hunks out of order", "a\nb\n", envelope("@@\n-b\n+x\n@@\n-a\n+y\n"), "rejected no-match hunk=2", ""},
	{"an envelope's hunk matches twice, too early", "a\na\nb\n", envelope("@@\n-b\n+x\n@@\n-a\n+y\n"), "rejected no-match hunk=2", ""},
	{"an envelope that was applied", "x\n", envelope("@@\n-a\n+x\n"), "rejected already-applied", ""},
	{"an envelope past the last line", "a\nb", envelope("-b\n+x\n@@\n-a\n+y\n"), "rejected no-match hunk=2", ""},
	{"an envelope lost indentation", "b\n a\n", envelope("@@\n-a\n+x\n"), "repaired reindent", "b\n x\n"},
	{"an envelope that misses", "a\n", envelope("@@\n-q\n+x\n"), "rejected no-match", ""},
	{"two blocks", "a\nb\n", "**f.txt**\n<<<<<<< SEARCH\na\n=======\nx\n>>>>>>> REPLACE\nAnd:\n------- SEARCH\nb\n=======\n+++++++ REPLACE", "ok", "x\n"},
	{"an underline in a block", "Title\n=====\n", "File: f.txt\n<<<<<<< SEARCH\nTitle\n=====\n=======\nName\n====\n>>>>>>> REPLACE\n", "ok", "Name\n====\n"},
}

func TestParseText(t *testing.T) {
	for _, test := range texts {
		edits := ParseText(test.text)
		if len(edits) != 1 || edits[0].Path != "f.txt" {
			t.Errorf("%s: got %+v", test.name, edits)
			continue
		}
		if got := Check(test.file, edits[0]); summary(got) != test.want || got.File != test.after {
			t.Errorf("%s: got %q and %q, want %q and %q", test.name, summary(got), got.File, test.want, test.after)
		}
	}
	for _, text := range []string{"Title\n=====\n", "@@ hello\n- a\n", "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> main\n", "<<<<<<< SEARCH\na\n=======\nb",
		envelope("@@\n+x\n"), envelope("-a\n*** Delete File: g\n"), applyPatchStart + "\n*** Update File: f\n-a\n", applyPatchStart + "\n-a\n*** End Patch",
	} {
		if edits := ParseText(text); edits != nil {
			t.Errorf("%q: got %+v", text, edits)
		}
	}
}

func withoutSpace(text string) string { return strings.Join(strings.Fields(text), "") }

// A repair may differ from the edit as written only in space.
func FuzzCheck(f *testing.F) {
	for _, test := range shallowReplacements {
		f.Add(test.file, test.search, test.replace)
	}
	for _, test := range replacements {
		f.Add(test.file, test.search, test.replace)
	}
	f.Fuzz(func(t *testing.T, file, search, replace string) {
		got := Check(file, Edit{Hunks: []Hunk{{Search: search, Replace: replace}}})
		ascii := !strings.ContainsFunc(file+search+replace, func(r rune) bool { return r > '~' })
		before, after := withoutSpace(file), withoutSpace(got.File)
		if got.applied() && ascii && (len(after) != len(before)-len(withoutSpace(search))+len(withoutSpace(replace)) || !strings.Contains(after, withoutSpace(replace))) {
			t.Errorf("got %q", got.File)
		}
		if got.Verdict == layers.OK && got.File != strings.Replace(file, search, replace, 1) {
			t.Errorf("ok, but got %q", got.File)
		}
	})
}

func FuzzParseText(f *testing.F) {
	for _, test := range texts {
		f.Add(test.file, test.text)
	}
	f.Fuzz(func(t *testing.T, file, text string) {
		for _, edit := range ParseText(text) {
			if got := Check(file, edit); len(edit.Hunks) == 0 || got.applied() == (got.Reason != "") {
				t.Errorf("%+v: got %+v", edit, got)
			}
		}
	})
}

func TestAFaultQuotesTheEditAndTheFile(t *testing.T) {
	for _, c := range []struct{ name, search, replace, want string }{
		{"as it is", "    return r + r\n", "    return 2 * r\n", ""},
		{"indentation lost", "if r < 0:\n    raise ValueError(r)\n", "pass\n",
			"search=if r < 0:\n    raise ValueError(r)\n|replace=pass\n|file_text=    if r < 0:\n        raise ValueError(r)\n|value=    pass\n"},
		{"near", "    return 3 * r * q\n", "    return 0\n", "search=    return 3 * r * q\n|replace=    return 0\n|file_text=    return 3 * r * r\n"},
	} {
		var quoted []string
		for _, fact := range Check(python, Edit{Hunks: []Hunk{{Search: c.search, Replace: c.replace}}}).Evidence {
			if fact.Content {
				quoted = append(quoted, fact.Name+"="+fact.Text)
			}
		}
		if got := strings.Join(quoted, "|"); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
