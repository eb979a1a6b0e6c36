// Package outcomes says whether a conversation's task succeeded. Spans do not
// show that by themselves, so the user supplies it: in a CSV or TSV file, which
// file.go reads, or in an attribute.
//
// Open returns the Source. Source.Attributes names the attributes that must be
// loaded with the conversations, and Source.Of then gives the outcome of each.
package outcomes

import (
	"slices"
	"strconv"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/archive"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/span"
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
}

// A Source gives outcomes. The nil Source knows none.
type Source struct {
	attribute string
	// File is the outcomes file, or the zero File if outcomes come from an attribute.
	File archive.File
	// Rows lists the file's ids, each once, in the order of the file.
	Rows           []Row
	byTrace        map[span.TraceID]int
	byConversation map[string]int
}

// A Row is one id of an outcomes file.
type Row struct {
	ID      string
	Line    int
	Outcome Outcome
}

// Open reads the outcomes file at path. With an empty path it uses the
// configured attribute, and with neither it returns nil.
func Open(path string, config Config) (*Source, error) {
	switch {
	case path != "":
		return readFile(path)
	case config.Attribute != "":
		return &Source{attribute: config.Attribute}, nil
	}
	return nil, nil
}

// Attributes names the span attributes that must be loaded with the conversations for Of to work.
func (s *Source) Attributes() []string {
	if s == nil || s.attribute == "" {
		return nil
	}
	return []string{s.attribute}
}

// Of returns the outcome of a conversation.
func (s *Source) Of(c *tables.Conversation) Outcome {
	outcome := Unknown
	for _, name := range s.Attributes() {
		for _, value := range c.Attributes[name] {
			outcome = outcome.merge(parseOutcome(value))
		}
	}
	for _, row := range s.RowsOf(c) {
		outcome = outcome.merge(s.Rows[row].Outcome)
	}
	return outcome
}

// RowsOf returns the indexes in Rows of those that name the conversation or one of its traces.
func (s *Source) RowsOf(c *tables.Conversation) []int {
	if s == nil {
		return nil
	}
	var rows []int
	if row, ok := s.byConversation[c.ID]; ok {
		rows = append(rows, row)
	}
	for _, trace := range c.Traces {
		if row, ok := s.byTrace[trace]; ok {
			rows = append(rows, row)
		}
	}
	return rows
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
