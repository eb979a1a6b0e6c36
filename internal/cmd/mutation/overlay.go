package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

// statuses names the outcomes of the tests as gremlins does.
var statuses = map[int]string{exitPassed: "LIVED", exitKilled: "KILLED", exitNotViable: "NOT VIABLE", exitUnclear: "UNCLEAR"}

// testDroppedTerms tests the target with each term dropped. Go's -overlay puts a mutant in the place of the file, which is not touched.
func testDroppedTerms(t target, workers int, dryRun bool) ([]mutant, error) {
	source, err := os.ReadFile(t.File)
	if err != nil {
		return nil, err
	}
	terms, err := droppedTerms(string(source))
	if err != nil {
		return nil, err
	}
	terms = slices.DeleteFunc(terms, func(d dropped) bool { return !t.includes(d.Line) })
	if !dryRun {
		if code, output := runTests("go", ".", t.tests()); code != exitPassed {
			return nil, fmt.Errorf("the tests fail before any change:\n%s", output)
		}
	}
	mutants, errs := make([]mutant, len(terms)), make([]error, len(terms))
	var group sync.WaitGroup
	for worker := range workers {
		group.Go(func() {
			for i := worker; i < len(terms); i += workers {
				mutants[i] = terms[i].mutant
				if mutants[i].Status = "RUNNABLE"; !dryRun {
					mutants[i].Status, errs[i] = testInPlaceOf(t, terms[i].source)
				}
			}
		})
	}
	group.Wait()
	return mutants, errors.Join(errs...)
}

func testInPlaceOf(t target, source string) (status string, err error) {
	scratch, err := os.MkdirTemp("", "mutation")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	file, overlay := filepath.Join(scratch, "mutant.go"), filepath.Join(scratch, "overlay.json")
	text, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{t.File: file}})
	if err := errors.Join(err, os.WriteFile(file, []byte(source), 0o600), os.WriteFile(overlay, text, 0o600)); err != nil {
		return "", err
	}
	code, _ := runTests("go", ".", t.tests(), "-overlay", overlay)
	return statuses[code], nil
}
