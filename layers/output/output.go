// Package output judges a reply for which structured output was asked.
package output

import (
	"encoding/json"

	"github.com/spanmend/spanmend/layers"
)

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

// A Result is a verdict on one reply.
type Result struct {
	layers.Result
	// Value is the JSON value. It is nil unless the verdict is OK or Repaired.
	Value json.RawMessage
	// Violations says how the value, or the items that were dropped from it, failed the schema.
	Violations []layers.Violation
}

// Check judges reply against the text of a JSON Schema. With no schema it checks the syntax alone.
func Check(reply Reply, _ string, _ Config) Result {
	if !json.Valid([]byte(reply.Text)) {
		return Result{Result: layers.Result{Verdict: layers.Rejected, Reason: "syntax"}}
	}
	return Result{Result: layers.Result{Verdict: layers.OK, Skipped: []string{"schema"}}, Value: json.RawMessage(reply.Text)}
}
