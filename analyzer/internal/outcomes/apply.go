package outcomes

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/archive"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/span"
)

// An Arm is one side of a comparison. The empty Arm is that of a command with one input, and of a file for both sides.
type Arm string

// The arms.
const (
	Baseline  Arm = "baseline"
	Candidate Arm = "candidate"
)

// A Role says how a conversation belongs to an arm.
type Role uint8

// The roles.
const (
	Counted Role = iota
	// LeftOut is in the arm, but is not counted, or not as a run of its own.
	LeftOut
	Elsewhere
)

// Runs are the conversations of one arm, or of a command's only input.
type Runs struct {
	Arm Arm
	Set *tables.Set
	// Role is given the number of a conversation in Set. If it is nil, all are Counted.
	Role func(conversation int) Role
}

// A run is what matching needs of a conversation.
type run struct {
	number      int
	counted     bool
	id, service string
	versions    []string
	traces      []span.TraceID
	tasks       []string
	evaluations []tables.Evaluation
	// stored is the outcome that an export kept. outcome is that of the files, and statedBy the result that gave it.
	stored, outcome Outcome
	statedBy        *result
}

// Apply matches the files to the runs of one input or of both arms, and returns each one's Set with the outcomes in it.
// It refuses files that contradict each other about a run, or that leave open which release they are of.
func (s *Source) Apply(arms ...Runs) ([]*tables.Set, *Account, error) {
	s = cmp.Or(s, &Source{})
	if err := s.assignArms(arms); err != nil {
		return nil, nil, err
	}
	m := matcher{Source: s, matched: map[*result]bool{}, countedIn: map[*result]Arm{}}
	account := &Account{}
	var sets []*tables.Set
	var bases []string
	for _, arm := range arms {
		runs := s.namedRuns(arm)
		doubts, err := m.match(arm.Arm, runs)
		if err != nil {
			return nil, nil, err
		}
		set, basis := arm.Set, "outcome files"
		switch files := s.filesFor(arm.Arm); {
		case len(files)+len(set.Input.OutcomeFiles) > 0:
			account.addFiles(arm, runs, doubts)
			set = withOutcomes(arm, statedFor(runs))
			set.Input.OutcomeFiles = slices.Concat(set.Input.OutcomeFiles, files)
		case s.config.Attribute != "":
			basis = "the attribute " + s.config.Attribute
		default:
			var warnings []string
			set, basis, warnings = s.judgeRuns(arm)
			account.add(arm.Arm, basis, warnings)
		}
		sets, bases = append(sets, set), append(bases, basis)
	}
	if len(bases) > 1 && !slices.Contains(bases, "") && bases[0] != bases[1] {
		account.Warnings = append(account.Warnings, "Task success may not mean the same in both arms: the baseline has it from "+bases[0]+", and the candidate from "+bases[1]+".")
	}
	for i, arm := range arms {
		m.countFailedWithoutRun(arm.Arm, &sets[i].Input)
	}
	return sets, account, account.addUnmatched(&m, arms)
}

// countFailedWithoutRun notes an arm's failed tests that match no run, unless a filter may have taken their runs away.
func (m *matcher) countFailedWithoutRun(arm Arm, input *tables.Input) {
	var tests int64
	for _, l := range m.listsFor(arm) {
		if _, failed := m.unmatched(l); l.results[0].isTest() && input.LeftOut.Filtered == 0 {
			tests += int64(len(failed))
		}
	}
	input.FailedTestsWithoutRun = max(input.FailedTestsWithoutRun, tests)
}

// assignArms checks that each JUnit file has an arm in a comparison, and that no file has one elsewhere.
func (s *Source) assignArms(arms []Runs) error {
	stored := func(arm Runs) bool { return len(arm.Set.Input.OutcomeFiles) > 0 }
	for _, l := range s.lists {
		switch {
		case len(arms) == 1 && l.arm != "":
			return fmt.Errorf("--outcomes %s=%s: only compare has arms; name the file alone", l.arm, l.path)
		case len(arms) == 1 || l.arm != "" || !l.byTask:
		case stored(arms[0]) && !stored(arms[1]):
			l.arm = Candidate
		default:
			return fmt.Errorf("%s is JUnit XML, and both arms have the same tests; say whose results it holds with --outcomes baseline=%[1]s or candidate=%[1]s", l.path)
		}
	}
	return nil
}

func (s *Source) listsFor(arm Arm) []*list {
	return slices.DeleteFunc(slices.Clone(s.lists), func(l *list) bool { return l.arm != "" && l.arm != arm })
}

func (arm Runs) role(conversation int) Role {
	if arm.Role == nil {
		return Counted
	}
	return arm.Role(conversation)
}

// runsOf yields the arm's runs in the order in which they started.
func (s *Source) runsOf(arm Runs) iter.Seq[*run] {
	return func(yield func(*run) bool) {
		number := 0
		for c := range arm.Set.Scan(tables.Selection{tables.Conversations: tables.Conversations.AllColumns()}) {
			if role := arm.role(number); role != Elsewhere && !yield(&run{
				number: number, counted: role == Counted, id: c.ID, service: c.Service, versions: c.Versions, traces: c.Traces,
				tasks: c.Attributes[s.pairBy], evaluations: c.Evaluations, stored: Outcome(c.Outcome), outcome: Unknown,
			}) {
				return
			}
			number++
		}
	}
}

// namedRuns returns those of the arm's runs that a file names.
func (s *Source) namedRuns(arm Runs) (runs []*run) {
	lists := s.listsFor(arm.Arm)
	if len(lists) == 0 {
		return nil
	}
	for r := range s.runsOf(arm) {
		if slices.ContainsFunc(lists, func(l *list) bool { return len(l.find(r)) > 0 }) {
			r.id, runs = strings.Clone(r.id), append(runs, r)
		}
	}
	return runs
}

func (s *Source) filesFor(arm Arm) (files []archive.File) {
	for _, l := range s.listsFor(arm) {
		files = append(files, l.files...)
	}
	return files
}

// An outcomeFunc gives the outcome of a conversation, from its number or from its evaluations.
type outcomeFunc func(conversation int, evaluations []tables.Evaluation) Outcome

// statedFor gives the outcomes of some runs, which are in order.
func statedFor(runs []*run) outcomeFunc {
	return func(conversation int, _ []tables.Evaluation) Outcome {
		if at, found := slices.BinarySearchFunc(runs, conversation, func(r *run, number int) int { return r.number - number }); found {
			return runs[at].outcome
		}
		return Unknown
	}
}

// withOutcomes returns the arm's set with its runs' outcomes. A run that has none keeps what an export stored.
func withOutcomes(arm Runs, outcomeOf outcomeFunc) *tables.Set {
	return tables.Replace(arm.Set, tables.Conversations, tables.TaskOutcomeColumn, func(b tables.Batch) func(int) string {
		stored, evaluations := tables.TaskOutcomeColumn.In(b), tables.EvaluationsColumn.In(b)
		return func(row int) string {
			if arm.role(b.Conversation(row)) == Elsewhere {
				return ""
			}
			if outcome := outcomeOf(b.Conversation(row), evaluations(row)); outcome != Unknown {
				return string(outcome)
			}
			return cmp.Or(stored(row), string(Unknown))
		}
	})
}
