package main

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
)

// The exit codes from which gremlins takes a mutant's status.
const (
	exitPassed    = 0
	exitKilled    = 1
	exitNotViable = 2
	// exitUnclear makes the mutant a survivor.
	exitUnclear = 3
)

// bounded runs a test binary with 10 s of CPU time and, where the system can limit it, 4 GiB of data.
// Unlike wall time, neither depends on the machine's load or on the build cache.
const bounded = `sh -c 'ulimit -t 10; ulimit -d 4194304 2>/dev/null; GOGC=100 "$@" || { times; exit 1; }' sh`

// runTests runs `go test` in dir with each of the tests' arguments, until one fails.
func runTests(goPath, dir string, tests []string, flags ...string) (code int, output string) {
	for _, test := range tests {
		// Nearly all the time goes into building, so that is made as cheap as it can be.
		arguments := []string{"test", "-failfast", "-vet=off", "-gcflags=-N -l -dwarf=false", "-exec", bounded}
		command := exec.Command(goPath, slices.Concat(arguments, flags, strings.Fields(test))...)
		command.Dir, command.Env = dir, append(os.Environ(), "GOGC=off", "GOMEMLIMIT=1GiB")
		if output, err := command.CombinedOutput(); err != nil {
			return classify(output), fmt.Sprintf("%s%v\n", output, err)
		}
	}
	return exitPassed, ""
}

// failures says what the output of a failed `go test` means. The first match decides.
var failures = []struct {
	pattern *regexp.Regexp
	code    int
}{
	{regexp.MustCompile(`(?ms)^\S+\.go:\d+:\d+: .*^FAIL\s+\S+ \[build failed\]`), exitNotViable},
	{regexp.MustCompile(`(?m)^panic: test timed out`), exitUnclear},
	// Only a test binary that ran has a duration. A compiler that crashed has none.
	{regexp.MustCompile(`(?ms)^(--- FAIL|panic: |fatal error: ).*^FAIL\s+\S+\s+[\d.]+s`), exitKilled},
	// The shell's `times` shows that the tests, which take a second or two, spun until their CPU time ran out.
	{regexp.MustCompile(`(?m)^0m([89]|1\d)\.\d+s 0m`), exitKilled},
}

func classify(output []byte) int {
	for _, failure := range failures {
		if failure.pattern.Match(output) {
			return failure.code
		}
	}
	return exitUnclear
}
