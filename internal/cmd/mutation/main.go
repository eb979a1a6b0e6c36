// Command mutation breaks the project's rules one operator or term at a
// time, and fails if the tests miss a change that is not listed as equivalent.
// Run it from the module's root:
//
//	mutation -plan make/mutation.yaml -gremlins PATH [-dry-run] [FILE[:LINE,...] ...]
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

func main() {
	if filepath.Base(os.Args[0]) == "go" {
		os.Exit(standInForGo(os.Args[1:]))
	}
	planPath := flag.String("plan", "", "the file that lists what to mutate")
	var tool gremlins
	flag.StringVar(&tool.path, "gremlins", "gremlins", "the gremlins program")
	flag.IntVar(&tool.workers, "workers", 1, "how many mutants to test at a time")
	flag.BoolVar(&tool.dryRun, "dry-run", false, "count the mutants and test none")
	flag.Parse()
	tool.workers = max(tool.workers, 1)
	if err := run(*planPath, tool, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "mutation:", err)
		os.Exit(1)
	}
}

func run(planPath string, tool gremlins, only []string) error {
	plan, err := readPlan(planPath)
	if err != nil {
		return err
	}
	targets, err := plan.targets(only)
	if err != nil {
		return fmt.Errorf("%s: %w", planPath, err)
	}
	var total tally
	for _, target := range targets {
		mutants, err := mutate(target, tool)
		if err != nil {
			return fmt.Errorf("%s: %w", target.File, err)
		}
		var file tally
		file.add(target, mutants)
		total.add(target, mutants)
		fmt.Printf("%s: %s\n", target.File, &file)
		for _, fault := range file.faults {
			fmt.Println("  " + fault)
		}
	}
	fmt.Printf("total: %s\n", &total)
	if len(total.faults) > 0 {
		return errors.New("add a test for each survivor or, if none could tell it from the original, list it with the reason in " + planPath)
	}
	return nil
}

// mutate tests the mutants of all the target's mutators.
func mutate(t target, tool gremlins) (mutants []mutant, err error) {
	if at := slices.Index(t.Mutators, dropTerms); at >= 0 {
		t.Mutators = slices.Delete(slices.Clone(t.Mutators), at, at+1)
		if mutants, err = testDroppedTerms(t, tool.workers, tool.dryRun); err != nil || len(t.Mutators) == 0 {
			return mutants, err
		}
	}
	changed, err := tool.unleash(t)
	return append(mutants, changed...), err
}
