package code

import (
	"strings"
	"testing"
)

const (
	total   = "def total(items):\n    if items:\n        return sum(items)\n    return 0\n"
	method  = "class A:\n    def f(self):\n        a()\n        b()\n\n    def g(self):\n        c()\n"
	goBlock = "package a\n\nfunc f() {\n\tif x {\n\t\ta()\n\t}\n\tb()\n}\n"
)

// Each case gives the whole lines that the edit changes, as they are before and after.
var shallowReplacements = []struct{ name, file, search, replace, before, after string }{
	{"half the indentation", total, "    return sum(items)\n", "    n = sum(items)\n    return n\n", "        return sum(items)\n", "        n = sum(items)\n        return n\n"},
	{"no line end", total, "    return sum(items)", "    n = sum(items)\n    return n", "        return sum(items)\n", "        n = sum(items)\n        return n\n"},
	{"one space short", total, "       return sum(items)\n", "       n = 1\n       return n\n", "        return sum(items)\n", "        n = 1\n        return n\n"},
	{"no indentation", method, "c()\n", "c()\nd()\n", "        c()\n", "        c()\n        d()\n"},
	{"a fragment in mid-block", method, "a()", "a()\nd()", "        a()\n", "        a()\n        d()\n"},
	{"a fragment that returns at the margin", "def f():\n    return x\n", "return x", "y = x\nreturn y", "    return x\n", "    y = x\n    return y\n"},
	{"a fragment that falls out of its function", method, "c()", "c()\nd()", "        c()\n", "        c()\n        d()\n"},
	{"a fragment that falls out of its loop", "for x in y:\n    a()\n", "a()", "# Why.\na()", "    a()\n", "    # Why.\n    a()\n"},
	{"only comments", method, "    a()\n", "    # a\n    # b\n", "        a()\n", "        # a\n        # b\n"},
	{"the start of a line", total, "    return sum", "    log()\n    return max", "        return sum(items)\n", "        log()\n        return max(items)\n"},
	{"a body at the file's depth", method, "    a()\n", "    if x:  # why\n        a()\n", "        a()\n", "        if x:  # why\n            a()\n"},
	{"below a signature of several lines", "def f(a,\n      b):\n    c()\n", "c()\n", "if x:\n    c()\n", "    c()\n", "    if x:\n        c()\n"},
	{"blank lines stay blank", method, "    a()\n", "    a()\n\n    d()\n", "        a()\n", "        a()\n\n        d()\n"},
	{"a blank line first", method, "    a()\n", "\n    d()\n", "        a()\n", "\n        d()\n"},
	{"a comment first", method, "    c()\n", "    # Why:\n    c()\n", "        c()\n", "        # Why:\n        c()\n"},
	{"a shallower line", total, "    return sum(items)\n", "    return 1\nelse:\n    log()\n", "        return sum(items)\n", "        return 1\n    else:\n        log()\n"},
	{"brackets", method, "    a()\n", "    a(\n        1,\n    )\n", "        a()\n", "        a(\n            1,\n        )\n"},
	{"a decorator", method, "def g(self):\n", "@cache\ndef g(self):\n", "    def g(self):\n", "    @cache\n    def g(self):\n"},
	{"a nested function", method, "    a()\n", "    a()\n    def h():\n        pass\n", "        a()\n", "        a()\n        def h():\n            pass\n"},
	{"a docstring", method, "    c()\n", "    \"\"\"Do.\n    It.\"\"\"\n    c()\n", "        c()\n", "        \"\"\"Do.\n        It.\"\"\"\n        c()\n"},
	{"later lines of the search keep their depth", method, "    a()\n        b()\n", "    a()\n    d()\n        b()\n", "        a()\n", "        a()\n        d()\n"},
	{"a deletion", method, "    a()\n", "", "        a()\n", ""},
	{"tabs", goBlock, "\ta()\n", "\ta()\n\tc()\n", "\t\ta()\n", "\t\ta()\n\t\tc()\n"},
	{"spaces for tabs", goBlock, "b()\n", "if y {\n    b()\n}\n", "\tb()\n", "\tif y {\n\t\tb()\n\t}\n"},
	{"YAML", "a:\n  b:\n    c: 1\n", "  c: 1\n", "  c: 1\n  d: 2\n", "    c: 1\n", "    c: 1\n    d: 2\n"},
	{"markup", "<a>\n    <b/>\n</a>\n", "<b/>\n", "<b>\n  <c/>\n</b>\n", "    <b/>\n", "    <b>\n      <c/>\n    </b>\n"},
}

func TestShallowReplacementsAreReindented(t *testing.T) {
	for _, test := range shallowReplacements {
		want := strings.Replace(test.file, test.before, test.after, 1)
		for _, ends := range []struct{ file, edit string }{{"\n", "\n"}, {"\r\n", "\r\n"}, {"\r\n", "\n"}} {
			for _, all := range []bool{false, true} {
				hunk := Hunk{Search: endLines(test.search, ends.edit), Replace: endLines(test.replace, ends.edit), All: all}
				got := Check(endLines(test.file, ends.file), Edit{Hunks: []Hunk{hunk}})
				operators := map[bool]string{true: "repaired reindent", false: "repaired reindent line_ends"}[ends.file == ends.edit]
				if summary(got) != operators || got.File != endLines(want, ends.file) {
					t.Errorf("%s, %q: got %q and %q", test.name, ends, summary(got), got.File)
				}
			}
		}
	}
}

func TestExactEditsFromInsideIndentationStand(t *testing.T) {
	for _, test := range []struct{ name, file, search, replace string }{
		{"one line", total, "    return sum(items)\n", "    return 1\n"},
		{"one line, indented further", total, "    return 0\n", "        return 0\n"},
		{"from inside a line", total, "sum(items)", "sum(\nitems)"},
		{"full indentation", method, "    a()\n", "    a()\n        d()\n"},
		{"full indentation after a fragment", method, "a()", "if x:\n            a()\n        d()"},
		{"brackets", method, "a()", "a(\n            1,\n        )"},
		{"several lines", method, "    b()\n\n    def g(self):\n", "    d()\n\n    def h(self):\n"},
		{"several lines, a level up", total, "    return sum(items)\n    return 0\n", "    log()\n    return 1\n"},
		{"a body, then a level up", total, "    return sum(items)\n", "    if x:\n            return 1\n    log()\n"},
		{"a long condition", "if a &&\n\tb {\n\tc()\n}\n", "b {", "d {\n\te()"},
		{"a comment after the function", total, "return 0", "return 0\n\n# Next."},
		{"an else", total, "    return sum(items)\n", "    log()\n    else:\n        pass\n"},
		{"after a return", total, "    return sum(items)\n", "    return sum(items)\n    log()\n"},
		{"a new method", method, "    b()\n", "    b()\n\n    def h(self):\n        pass\n"},
		{"a new method after a fragment", method, "b()", "b()\n\n    def h(self):\n        pass"},
		{"a new function", method, "c()\n", "c()\n\n\ndef h():\n    pass\n"},
		{"a block is split", goBlock, "b()", "b()\n}\n\nfunc g() {\n\tc()"},
		{"a string", method, "    a()\n", "    a('''\nx\n''')\n"},
		{"a key at the margin", "a:\n  b: 1\n", "b: 1", "b: 1\nc: 2"},
		{"a key with no value", "on:\n  push:\n", "push:", "release:\n  push:"},
		{"a deletion up to the next line's text", method, "a()\n        ", ""},
		{"a deletion before a blank line", method, "    b()\n", ""},
		{"a file that does not indent blocks", "a {\n  b {\n  c\n  }\n}\n", "b {", "b {\n  d"},
	} {
		got := Check(test.file, Edit{Hunks: []Hunk{{Search: test.search, Replace: test.replace}}})
		if summary(got) != "ok" || got.File != strings.Replace(test.file, test.search, test.replace, 1) {
			t.Errorf("%s: got %q and %q", test.name, summary(got), got.File)
		}
	}
}

func TestOtherMatchesInsideIndentation(t *testing.T) {
	for _, test := range []struct {
		name, file  string
		hunk        Hunk
		want, after string
	}{
		{"applied", method, Hunk{Search: "    a()\n", Replace: "    a()\n    b()\n"}, "rejected already-applied", ""},
		{"a body that cannot be told from what follows", method, Hunk{Search: "    a()\n        b()\n", Replace: "    if x:\n        a()\n        b()\n"}, "rejected ambiguous lines=3", ""},
		{"indented already, or meant to move", method, Hunk{Search: "    a()\n", Replace: "        if x:\n            a()\n"}, "rejected ambiguous lines=3", ""},
		{"each match at its own depth", "if a:\n  x\n  if b:\n    x\n", Hunk{Search: "  x\n", Replace: "  y\n  z\n", All: true},
			"repaired reindent", "if a:\n  y\n  z\n  if b:\n    y\n    z\n"},
	} {
		if got := Check(test.file, Edit{Hunks: []Hunk{test.hunk}}); summary(got) != test.want || got.File != test.after {
			t.Errorf("%s: got %q and %q", test.name, summary(got), got.File)
		}
	}
}
