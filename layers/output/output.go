// Package output judges a reply for which structured output was asked.
//
// Check finds the one JSON value among fences, prose and think blocks (find.go), checks it against a JSON
// Schema, repairs what can be repaired without guessing, and checks it again. It is safe for concurrent use,
// and compiles each schema once.
package output

import (
	"encoding/json"
	"strings"

	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/layers/internal/jsonverdict"
	"github.com/spanmend/spanmend/layers/internal/lenient"
	"github.com/spanmend/spanmend/layers/internal/schema"
)

const reasonNoJSON = "no-json"

// Config holds the layer's settings. The zero Config is the defaults.
type Config struct {
	// KeepInvalidItems turns filter_items off, so that one invalid item rejects its whole list.
	KeepInvalidItems bool `mapstructure:"keep_invalid_items"`
}

// A Reply is what a model answered.
type Reply struct {
	Text string
	// Cut is true if the reply ended at the token limit.
	Cut bool
}

// A Result is a verdict on one reply. It shares no memory with the reply.
type Result struct {
	layers.Result
	// Value is the JSON value. It is nil unless the verdict is OK or Repaired.
	Value json.RawMessage
	// Violations says how the value, or the items that were dropped from it, failed the schema.
	Violations []layers.Violation
}

// Check judges reply against the text of a JSON Schema. With no schema it checks
// the syntax alone, and says that the schema was skipped.
func Check(reply Reply, schemaText string, config Config) Result {
	verdict := jsonverdict.Builder{Result: layers.Result{Verdict: layers.OK}}
	s := schema.Compile(schemaText)
	switch answer, found := findAnswer(reply, s); {
	case !found:
		verdict.Refuse(layers.Rejected, reasonNoJSON)
	case answer.extracted && answer.Fault <= lenient.Unclosed:
		verdict.AddOperator(jsonverdict.OperatorExtract, layers.Exact)
		fallthrough
	default:
		verdict.Judge(&answer.Parsed, s, jsonverdict.Options{FilterItems: !config.KeepInvalidItems})
	}

	var value json.RawMessage
	switch verdict.Verdict {
	case layers.OK:
		value = json.RawMessage(strings.TrimSpace(reply.Text))
	case layers.Repaired:
		value = verdict.Value.JSON()
	}
	if verdict.Verdict.Faulty() {
		verdict.AddRawAndRepaired(reply.Text, value)
	}
	return Result{Result: verdict.Result, Value: value, Violations: verdict.Violations}
}
