package outcomes

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/spanmend/spanmend/analyzer/internal/archive"
)

const limitOutcomesBytes = 256 << 20

// A keyKind is a way to name a run. Those that name its task are in the order in which they are tried.
type keyKind uint8

const (
	byTrace keyKind = iota
	byConversation
	byProperty
	byFullName
	byName
	byParameter
)

type key struct {
	kind keyKind
	text string
}

// A result is what a file says of one id, or of one test.
type result struct {
	// name is the id, or the test's class and name.
	name    string
	keys    []key
	file    string
	line    int
	outcome Outcome
	// attempts is how often a test ran, and 0 for an id. All attempts but the last failed.
	attempts int
	// hasSubtests is true for a test that only sums up others, and so needs no run.
	hasSubtests bool
}

func (r *result) isTest() bool { return r.attempts > 0 }

func (r *result) hasID() bool { return r.keys[0].kind <= byConversation }

// flaky reports whether a test passed only when it was tried again.
func (r *result) flaky() bool { return r.attempts > 1 && r.outcome == Success }

// A list is the results of one --outcomes argument.
type list struct {
	path    string
	arm     Arm
	files   []archive.File
	results []*result
	index   map[key][]*result
	// byTask is true if it has tests that are matched by their task, which every release has alike.
	byTask bool
}

func readList(argument, pairBy string) (*list, error) {
	l := &list{path: argument, index: map[key][]*result{}}
	if arm, path, hasArm := strings.Cut(argument, "="); hasArm && (Arm(arm) == Baseline || Arm(arm) == Candidate) {
		if _, err := os.Stat(argument); err != nil {
			l.arm, l.path = Arm(arm), path
		}
	}
	paths, err := filesAt(l.path)
	if err != nil {
		return nil, fmt.Errorf("outcomes: %w", err)
	}
	for _, path := range paths {
		if err := l.read(path, pairBy); err != nil {
			return nil, err
		}
	}
	// Tests without an id, such as those that were skipped before they could record one, need no --pair-by beside tests that have one.
	l.byTask = pairBy != "" && slices.ContainsFunc(l.results, func(r *result) bool { return !r.hasID() })
	switch {
	case len(l.results) == 0:
		return nil, fmt.Errorf("%s has no <testcase>, so no test ran", l.path)
	case pairBy == "" && !slices.ContainsFunc(l.results, (*result).hasID):
		return nil, fmt.Errorf("%s is JUnit XML, whose tests are matched to runs by name; give --pair-by the attribute that holds it", l.path)
	}
	for _, r := range l.results {
		for _, k := range r.keys {
			if have := l.index[k]; len(have) == 0 || have[len(have)-1] != r {
				l.index[k] = append(have, r)
			}
		}
	}
	return l, nil
}

// filesAt returns the path itself or, for a folder, the reports that Maven and Gradle write there.
func filesAt(path string) ([]string, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, err
	}
	names, err := fs.Glob(os.DirFS(path), "TEST-*.xml")
	if err != nil || len(names) == 0 {
		return nil, fmt.Errorf("the folder %s has no TEST-*.xml; name each file with an --outcomes of its own", path)
	}
	for i, name := range names {
		names[i] = filepath.Join(path, name)
	}
	return names, nil
}

func (l *list) read(path, pairBy string) error {
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("outcomes: %w", err)
	}
	defer file.Close()
	tooLarge := fmt.Errorf("%s: an outcomes file may have at most %d MiB; keep only the id and success columns, or leave out the tests' output", path, limitOutcomesBytes>>20)
	if info, err := file.Stat(); err == nil && info.Size() > limitOutcomesBytes {
		return tooLarge
	}
	stored, err := io.ReadAll(io.LimitReader(file, limitOutcomesBytes+1)) // A pipe has no size.
	if err != nil {
		return fmt.Errorf("outcomes: %w", err)
	}
	if len(stored) > limitOutcomesBytes {
		return tooLarge
	}
	results, err := parse(stored, pairBy)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	for _, r := range results {
		r.file = path
	}
	l.results = append(l.results, results...)
	l.files = append(l.files, archive.File{Name: path, Bytes: int64(len(stored)), Hash: fmt.Sprintf("xxh64:%016x", xxhash.Sum64(stored))})
	return nil
}

func parse(stored []byte, pairBy string) ([]*result, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), stored)
	if err != nil {
		return nil, err
	}
	text := string(decoded)
	if strings.HasPrefix(trim(text), "<") {
		return parseJUnit(text, pairBy)
	}
	return parseCSV(text)
}
