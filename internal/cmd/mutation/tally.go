package main

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// A mutant is one change, in the form in which gremlins reports it.
type mutant struct {
	Type   string `json:"type"`
	Status string `json:"status"`
	Line   int    `json:"line"`
	Column int    `json:"column"`

	name string
}

func compareMutants(a, b mutant) int {
	return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column), cmp.Compare(a.Type, b.Type))
}

var (
	operator    = regexp.MustCompile(`^(\w+|[-+*/%&|^<>=!]+)`)
	declaration = regexp.MustCompile(`^(?:func|var|const) (?:\([^)]*\) )?(\w*)`)
)

// nameOf names a mutant by its mutator, its function and its line's text with
// the operator in «». The name outlasts any edit but one to that line.
func nameOf(m mutant, lines []string) string {
	var function string
	for _, line := range lines[:m.Line] {
		if match := declaration.FindStringSubmatch(line); match != nil {
			function = match[1]
		}
	}
	line := lines[m.Line-1]
	marked := line[:m.Column-1] + operator.ReplaceAllString(line[m.Column-1:], "«$1»")
	mutator := strings.ReplaceAll(strings.ToLower(m.Type), "_", "-")
	return fmt.Sprintf("%s in %s: %s", mutator, function, strings.Join(strings.Fields(marked), " "))
}

// A tally counts mutants by what became of them. Any fault fails the run.
type tally struct {
	mutants, killed, notViable, equivalent, survived int
	faults                                           []string
}

func (c *tally) add(t target, mutants []mutant) {
	unused := maps.Clone(t.Equivalent)
	viable := false
	for _, m := range mutants {
		c.mutants++
		viable = viable || m.Status != "NOT VIABLE"
		switch {
		case m.Status == "RUNNABLE": // A dry run.
			delete(unused, m.name)
		case m.Status == "KILLED":
			c.killed++
		case m.Status == "NOT VIABLE":
			c.notViable++
		case m.Status == "LIVED" && t.Equivalent[m.name] != "":
			c.equivalent++
			delete(unused, m.name)
		default:
			c.survived++
			c.faults = append(c.faults, fmt.Sprintf("%s:%d: %s: %s", t.File, m.Line, m.Status, m.name))
		}
	}
	if !viable {
		c.faults = append(c.faults, t.File+": no mutant to test")
	}
	if t.lines == nil {
		for _, name := range slices.Sorted(maps.Keys(unused)) {
			c.faults = append(c.faults, fmt.Sprintf("%s: listed as equivalent, but killed or gone: %s", t.File, name))
		}
	}
}

func (c *tally) String() string {
	return fmt.Sprintf("%d mutants, %d killed, %d do not compile, %d equivalent, %d survived", c.mutants, c.killed, c.notViable, c.equivalent, c.survived)
}
