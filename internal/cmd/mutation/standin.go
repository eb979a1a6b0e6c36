package main

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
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
	code := runTests()
	// The call for coverage comes first, on the original code. Gremlins stops if it fails.
	if at := slices.Index(arguments, "-coverprofile"); at >= 0 {
		if err := os.WriteFile(arguments[at+1], []byte(os.Getenv(variableProfile)), 0o600); err != nil {
			fmt.Println(err)
			return exitUnclear
		}
	}
	return code
}

func runTests() int {
	root, err := moduleRoot()
	if err != nil {
		fmt.Println(err)
		return exitUnclear
	}
	for test := range strings.Lines(os.Getenv(variableTests)) {
		// Nearly all the time goes into building, so that is made as cheap as it can be.
		arguments := []string{"test", "-failfast", "-vet=off", "-gcflags=-N -l -dwarf=false", "-exec", bounded}
		command := exec.Command(os.Getenv(variableGo), append(arguments, strings.Fields(test)...)...)
		command.Dir, command.Env = root, append(os.Environ(), "GOGC=off", "GOMEMLIMIT=1GiB")
		if output, err := command.CombinedOutput(); err != nil {
			fmt.Printf("%s%v\n", output, err)
			return classify(output)
		}
	}
	return exitPassed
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
