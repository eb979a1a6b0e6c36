// Command mutation has gremlins break the project's rules one operator at a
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
		mutants, err := tool.unleash(target)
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
