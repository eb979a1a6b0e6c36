package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestOnlyATestThatRanKills(t *testing.T) {
	const idle, ran = "0m0.000000s 0m0.000000s\n", "FAIL\texample/p\t0.004s\nFAIL\n"
	for _, c := range []struct {
		name, output string
		want         int
	}{
		{"a failed test", "--- FAIL: TestP (0.00s)\n    p_test.go:9: got 1\nFAIL\n" + idle + idle + ran, exitKilled},
		{"a panic", "panic: runtime error: index out of range\n" + idle + idle + ran, exitKilled},
		{"endless growth", "fatal error: runtime: out of memory\n" + idle + idle + ran, exitKilled},
		{"an endless loop", "Killed\n" + idle + "0m9.980000s 0m0.010000s\n" + ran, exitKilled},
		{"a type error", "# example/p\np/p.go:4:9: invalid operation\nFAIL\texample/p [build failed]\nFAIL\n", exitNotViable},
		{"a compiler out of memory", "# example/p\nfatal error: out of memory\nFAIL\texample/p [build failed]\nFAIL\n", exitUnclear},
		{"a full disk", "go: creating work dir: no space left on device\n", exitUnclear},
		{"a slow machine", "panic: test timed out after 10m0s\n" + idle + idle + ran, exitUnclear},
		{"killed from outside", "Killed\n" + idle + "0m0.300000s 0m0.010000s\n" + ran, exitUnclear},
	} {
		if got := classify([]byte(c.output)); got != c.want {
			t.Errorf("%s: got %d, want %d", c.name, got, c.want)
		}
	}
}

func TestANameOutlastsMovedLines(t *testing.T) {
	const source = "func (s *Sum) Add(n int) {\n\tif n >= 0 &&  s.n >= n {\n"
	const want = "conditionals-boundary in Add: if n >= 0 && s.n «>=» n {"
	for _, above := range []string{"", "package p\n\nfunc other() {}\n"} {
		m := mutant{Type: "CONDITIONALS_BOUNDARY", Line: 2 + strings.Count(above, "\n"), Column: 20}
		if got := nameOf(m, strings.Split(above+source, "\n")); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestWhatFailsARun(t *testing.T) {
	listed := map[string]string{"m": "a reason"}
	for _, c := range []struct {
		name, status string
		target       target
		want         string
	}{
		{"killed", "KILLED", target{}, ""},
		{"a survivor", "LIVED", target{}, "LIVED: m"},
		{"not covered", "NOT COVERED", target{}, "NOT COVERED: m"},
		{"timed out", "TIMED OUT", target{Equivalent: listed}, "TIMED OUT: m"},
		{"equivalent", "LIVED", target{Equivalent: listed}, ""},
		{"equivalent for no reason", "LIVED", target{Equivalent: map[string]string{"m": ""}}, "LIVED: m"},
		{"equivalent, yet killed", "KILLED", target{Equivalent: listed}, "killed or gone: m"},
		{"equivalent on a line that was not run", "KILLED", target{Equivalent: map[string]string{"n": "a reason"}, lines: []int{1}}, ""},
		{"nothing compiles", "NOT VIABLE", target{}, "no mutant to test"},
		{"no mutants", "", target{}, "no mutant to test"},
	} {
		var mutants []mutant
		if c.status != "" {
			mutants = []mutant{{Status: c.status, name: "m"}}
		}
		var got tally
		got.add(c.target, mutants)
		if faults := strings.Join(got.faults, "\n"); (faults == "") != (c.want == "") || !strings.Contains(faults, c.want) {
			t.Errorf("%s: got %q, want %q", c.name, faults, c.want)
		}
	}
}

func TestTargets(t *testing.T) {
	p := plan{{File: "a/a.go"}, {File: "b/b.go"}}
	if got, err := p.targets([]string{"./b/b.go:3,7"}); err != nil || len(got) != 1 || got[0].File != "b/b.go" || !slices.Equal(got[0].lines, []int{3, 7}) {
		t.Errorf("got %+v, %v", got, err)
	}
	for argument, want := range map[string]string{"c.go": "c.go is not listed", "a/a.go:": "not a line number"} {
		if _, err := p.targets([]string{argument}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", argument, err, want)
		}
	}
	if _, err := (plan{}).targets(nil); err == nil {
		t.Error("an empty plan passed")
	}
}

func TestThePlansFilesExist(t *testing.T) {
	const root = "../../.."
	p, err := readPlan(filepath.Join(root, "make/mutation.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	for _, target := range p {
		if _, err := os.Stat(filepath.Join(root, target.File)); err != nil {
			t.Errorf("make/mutation.yaml: %v", err)
		}
	}
}

func TestEachTermOfAVerdictsConditionIsDropped(t *testing.T) {
	const source = `package p

func check(r Reply) Result {
	if r.Empty {
		return Result{}
	}
	if r.Long {
		if r.Cut {
			return refuse(reasonCut)
		}
	}
	switch {
	case r.A && (r.B || r.C) && !r.D:
		return Result{Verdict: layers.Rejected}
	}
	switch r.Kind {
	case text:
		return unchecked("")
	}
}`
	mutants, err := droppedTerms(source)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, m := range mutants {
		got = append(got, m.name+" => "+strings.TrimSpace(strings.Split(m.source, "\n")[m.Line-1]))
	}
	want := []string{
		"drop-terms in check: «r.Cut» => if (false && (r.Cut)) {",
		"drop-terms in check: «r.A && (r.B || r.C) && !r.D» => case (false && (r.A && (r.B || r.C) && !r.D)):",
		"drop-terms in check: «r.A» && (r.B || r.C) && !r.D => case (true || (r.A)) && (r.B || r.C) && !r.D:",
		"drop-terms in check: r.A && «(r.B || r.C)» && !r.D => case r.A && (true || ((r.B || r.C))) && !r.D:",
		"drop-terms in check: r.A && («r.B» || r.C) && !r.D => case r.A && ((false && (r.B)) || r.C) && !r.D:",
		"drop-terms in check: r.A && (r.B || «r.C») && !r.D => case r.A && (r.B || (false && (r.C))) && !r.D:",
		"drop-terms in check: r.A && (r.B || r.C) && «!r.D» => case r.A && (r.B || r.C) && (true || (!r.D)):",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestThePlanListsEveryFileThatDecidesAVerdict(t *testing.T) {
	t.Chdir("../../..")
	p, err := readPlan("make/mutation.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for _, pattern := range []string{"layers/*/*.go", "layers/internal/*/*.go", "internal/judge/*.go", "processor/*/*.go"} {
		files, _ := filepath.Glob(pattern)
		if len(files) == 0 {
			t.Errorf("no file matches %s", pattern)
		}
		for _, file := range files {
			file = filepath.ToSlash(file)
			listed := slices.ContainsFunc(p, func(t target) bool { return t.File == file && slices.Contains(t.Mutators, dropTerms) })
			if listed || strings.HasSuffix(file, "_test.go") {
				continue
			}
			if mutants, err := testDroppedTerms(target{File: file}, 1, true); err != nil || len(mutants) > 0 {
				t.Errorf("make/mutation.yaml: list %s with %s (%d mutants, %v)", file, dropTerms, len(mutants), err)
			}
		}
	}
}
