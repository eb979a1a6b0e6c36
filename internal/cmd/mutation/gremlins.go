package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// defaultMutators are on unless they are switched off.
var defaultMutators = []string{"arithmetic-base", "conditionals-boundary", "conditionals-negation", "increment-decrement", "invert-negatives"}

type gremlins struct {
	path    string
	workers int
	dryRun  bool
}

// unleash tests the target's mutants, each in a copy of the module, and returns them in the order of the source.
func (g gremlins) unleash(t target) ([]mutant, error) {
	source, err := os.ReadFile(t.File)
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "mutation")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	environment, err := installStandIn(scratch, t, g.dryRun)
	if err != nil {
		return nil, err
	}
	output := filepath.Join(scratch, "mutants.json")
	command := exec.Command(g.path, g.arguments(t, output)...)
	command.Env = environment
	if log, err := command.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("gremlins: %w\n%s", err, log)
	}
	report, err := os.ReadFile(output)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil // Gremlins writes no report if it finds no mutant.
	} else if err != nil {
		return nil, err
	}
	return mutantsOf(t, source, report)
}

func (g gremlins) arguments(t target, output string) []string {
	// The timeout of gremlins is in wall time, which says more about the machine than about the mutant.
	arguments := []string{"unleash", "./" + path.Dir(t.File), "--output", output, "--timeout-coefficient", "100000",
		"--workers", strconv.Itoa(g.workers), "--dry-run=" + strconv.FormatBool(g.dryRun)}
	for _, mutator := range defaultMutators {
		arguments = append(arguments, "--"+mutator+"=false")
	}
	for _, mutator := range t.Mutators {
		arguments = append(arguments, "--"+mutator)
	}
	return arguments
}

// mutantsOf picks the target's mutants from a report of gremlins, and names them.
func mutantsOf(t target, source, report []byte) (mutants []mutant, err error) {
	var decoded struct {
		Files []struct {
			Name      string   `json:"file_name"`
			Mutations []mutant `json:"mutations"`
		} `json:"files"`
	}
	if err := json.Unmarshal(report, &decoded); err != nil {
		return nil, fmt.Errorf("the report of gremlins: %w", err)
	}
	lines := strings.Split(string(source), "\n")
	for _, file := range decoded.Files {
		for _, m := range file.Mutations {
			if file.Name == path.Base(t.File) && t.includes(m.Line) {
				m.name = nameOf(m, lines)
				mutants = append(mutants, m)
			}
		}
	}
	slices.SortFunc(mutants, compareMutants)
	return mutants, nil
}
