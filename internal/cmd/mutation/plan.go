package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A plan lists the files that hold the rules.
type plan []target

// A target is one file to mutate.
type target struct {
	File string `yaml:"file"`
	// Mutators are named as the flags of gremlins are.
	Mutators []string `yaml:"mutators"`
	// Tests has the arguments of each `go test` to try in turn. The default is the file's package.
	Tests []string `yaml:"tests"`
	// Equivalent maps the name of a mutant to the reason why no test can kill it.
	Equivalent map[string]string `yaml:"equivalent"`

	// lines narrows a run to part of the file.
	lines []int
}

func readPlan(name string) (p plan, err error) {
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	if err := decoder.Decode(&p); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return p, nil
}

// targets returns those that the arguments name, as FILE or FILE:LINE,LINE. No arguments name all.
func (p plan) targets(only []string) ([]target, error) {
	if len(p) == 0 {
		return nil, errors.New("no file is listed")
	}
	if len(only) == 0 {
		return p, nil
	}
	var chosen []target
	for _, argument := range only {
		file, lines, narrowed := strings.Cut(argument, ":")
		at := slices.IndexFunc(p, func(t target) bool { return t.File == path.Clean(file) })
		if at < 0 {
			return nil, fmt.Errorf("%s is not listed", file)
		}
		t := p[at]
		if narrowed {
			for text := range strings.SplitSeq(lines, ",") {
				line, err := strconv.Atoi(text)
				if err != nil {
					return nil, fmt.Errorf("%s: %q is not a line number", file, text)
				}
				t.lines = append(t.lines, line)
			}
		}
		chosen = append(chosen, t)
	}
	return chosen, nil
}

func (t target) tests() []string {
	if len(t.Tests) == 0 {
		return []string{"./" + path.Dir(t.File)}
	}
	return t.Tests
}

func (t target) includes(line int) bool { return t.lines == nil || slices.Contains(t.lines, line) }
