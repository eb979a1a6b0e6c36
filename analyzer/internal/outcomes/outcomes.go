// Package outcomes says whether a conversation's task succeeded. The user supplies that in
// one of three ways, of which the first that is present counts:
//
//  1. Files (file.go), which are tables (csv.go) or JUnit XML (junit.go).
//  2. An attribute.
//  3. gen_ai.evaluation.result events (evaluations.go).
//
// Open returns the Source, and Source.Attributes names the attributes that must be loaded with
// the conversations. Source.Apply (apply.go) matches files to runs (match.go), or judges their
// evaluations, and writes the outcomes into the tables, so that an export keeps them. Its Account
// (account.go) says what did not fit. Source.Of then gives each conversation's outcome.
package outcomes

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
)

// An Outcome is how a task ended.
type Outcome string

// The outcomes. The last three are neither success nor failure.
const (
	Success Outcome = "success"
	Failure Outcome = "failure"
	// Unknown means that nothing states the outcome.
	Unknown Outcome = "unknown"
	// Conflicting means that the conversation's traces or spans disagree.
	Conflicting Outcome = "conflicting"
	// Unreadable means that the attribute holds something other than yes or no.
	Unreadable Outcome = "unreadable"
)

// Known reports whether o is Success or Failure.
func (o Outcome) Known() bool { return o == Success || o == Failure }

// merge combines two statements about one conversation.
func (o Outcome) merge(other Outcome) Outcome {
	switch {
	case o == Unknown || other == Unreadable:
		return other
	case other == Unknown || o == other || o == Unreadable:
		return o
	}
	return Conflicting
}

// Config is the `outcomes` block of the configuration.
type Config struct {
	// Attribute names the span or resource attribute that says whether the task succeeded.
	Attribute string `mapstructure:"attribute"`
	// Evaluations lists the evaluations that a run must pass. If it is empty, all whose labels say pass or fail count.
	Evaluations []Rule `mapstructure:"evaluations"`
}

// A Source gives outcomes. The nil Source is that of no files and no configuration.
type Source struct {
	config Config
	pairBy string
	lists  []*list
}

// Open reads the outcome files. Each argument is a path, which may follow "baseline=" or "candidate=".
// pairBy names the attribute whose value matches a run to a JUnit test.
func Open(pairBy string, config Config, arguments ...string) (*Source, error) {
	s := &Source{config: config, pairBy: pairBy}
	for _, argument := range slices.Compact(slices.Sorted(slices.Values(arguments))) {
		if argument == "" {
			continue
		}
		l, err := readList(argument, pairBy)
		if err != nil {
			return nil, err
		}
		s.lists = append(s.lists, l)
	}
	return s, nil
}

// Attribute names the attribute that states outcomes. It is empty if there is none, or if files take its place in both arms.
func (s *Source) Attribute() string {
	if s == nil || len(s.listsFor(Baseline)) > 0 && len(s.listsFor(Candidate)) > 0 {
		return ""
	}
	return s.config.Attribute
}

// Attributes names the span attributes that must be loaded with the conversations for Apply and Of to work.
func (s *Source) Attributes() (names []string) {
	if name := s.Attribute(); name != "" {
		names = append(names, name)
	}
	if s.HasFiles() && slices.ContainsFunc(s.lists, func(l *list) bool { return l.byTask }) {
		names = append(names, s.pairBy)
	}
	return names
}

// HasFiles reports whether any outcome file was given.
func (s *Source) HasFiles() bool { return s != nil && len(s.lists) > 0 }

// Expected reports whether anything is there to state the outcomes of a set that Apply returned.
func (s *Source) Expected(set *tables.Set) bool {
	return len(set.Input.OutcomeFiles) > 0 || set.Input.Evaluations.Matched > 0 || s != nil && (s.config.Attribute != "" || len(s.config.Evaluations) > 0)
}

// Of returns the outcome of a conversation from a set that Apply returned.
func (s *Source) Of(c *tables.Conversation) Outcome {
	if c.Outcome != "" || s == nil {
		return cmp.Or(Outcome(c.Outcome), Unknown)
	}
	outcome := Unknown
	for _, value := range c.Attributes[s.config.Attribute] {
		outcome = outcome.merge(parseOutcome(value))
	}
	return outcome
}

var spellings = map[Outcome][]string{
	Success: {"true", "t", "yes", "y", "pass", "passed", "success", "succeeded", "successful", "ok", "100%", "✓", "✔", "✅"},
	Failure: {"false", "f", "no", "n", "fail", "failed", "failure", "unsuccessful", "error", "0%", "✗", "✘", "❌"},
	Unknown: {"", "-", "?", "n/a", "#n/a", "na", "nan", "null", "none", "unknown", `\n`},
}

// parseOutcome reads a yes or a no. A score between 0 and 1 is neither, so it is Unreadable.
func parseOutcome(text string) Outcome {
	text = strings.ToLower(trim(text))
	for outcome, words := range spellings {
		if slices.Contains(words, text) {
			return outcome
		}
	}
	number, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	switch {
	case err == nil && number == 1:
		return Success
	case err == nil && number == 0:
		return Failure
	}
	return Unreadable
}
