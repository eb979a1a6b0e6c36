package main

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Gremlins calls the `go` on its PATH, and two things that it reads from Go's
// answers are wrong. It takes a mutant that does not compile for killed, since
// `go test` exits with 1 either way. It never tests the condition of a `case`,
// which lies outside every block of a coverage profile. So this program stands
// in for `go`: it runs the tests, and answers in terms that gremlins gets right.

// The environment variables by which the stand-in learns its task.
const (
	variableGo      = "MUTATION_GO"
	variableTests   = "MUTATION_TESTS"
	variableProfile = "MUTATION_PROFILE"
)

// installStandIn links this program as `go` in dir, and returns the environment in which gremlins finds it.
func installStandIn(dir string, t target, dryRun bool) ([]string, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	realGo, err := exec.LookPath("go")
	if err != nil {
		return nil, err
	}
	tests := strings.Join(t.tests(), "\n")
	if dryRun {
		tests = ""
	}
	return append(os.Environ(), "PATH="+dir+string(os.PathListSeparator)+os.Getenv("PATH"),
		variableGo+"="+realGo, variableTests+"="+tests, variableProfile+"="+profile(t),
	), os.Symlink(self, filepath.Join(dir, "go"))
}

// profile claims that the target is covered, so that all its mutants are tested. One that no test reaches survives.
func profile(t target) string {
	block := func(first, last int) string {
		return fmt.Sprintf("%s:%d.1,%d.%d 1 1\n", t.File, first, last, math.MaxInt16)
	}
	text := "mode: set\n"
	if t.lines == nil {
		return text + block(1, math.MaxInt16)
	}
	for _, line := range t.lines {
		text += block(line, line)
	}
	return text
}

// standInForGo answers one call of gremlins, and returns the exit code.
func standInForGo(arguments []string) int {
	if !slices.Contains(arguments, "test") {
		return exitPassed // `go mod download`: the tests fetch the little that they need.
	}
	root, err := moduleRoot()
	if err != nil {
		fmt.Println(err)
		return exitUnclear
	}
	code, output := runTests(os.Getenv(variableGo), root, slices.Collect(strings.Lines(os.Getenv(variableTests))))
	fmt.Print(output)
	// The call for coverage comes first, on the original code. Gremlins stops if it fails.
	if at := slices.Index(arguments, "-coverprofile"); at >= 0 {
		if err := os.WriteFile(arguments[at+1], []byte(os.Getenv(variableProfile)), 0o600); err != nil {
			fmt.Println(err)
			return exitUnclear
		}
	}
	return code
}

// moduleRoot returns the root of the copy of the module in which gremlins called.
func moduleRoot() (string, error) {
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, missing := os.Stat(filepath.Join(dir, "go.mod")); missing == nil {
			break
		}
	}
	return dir, err
}
