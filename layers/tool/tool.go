// Package tool judges the tool calls in a model's reply.
package tool

import (
	"encoding/json"

	"github.com/cespare/xxhash/v2"

	"github.com/spanmend/spanmend/layers"
)

// A Definition is one tool on offer.
type Definition struct {
	Name string
	// Schema is the JSON Schema of the tool's arguments, or "" if it is unknown.
	Schema string
}

// A Set is the tools on offer. It is safe for concurrent use. A nil *Set means that no tool list is known.
type Set struct{ schemas map[string]string }

// NewSet returns the set of the given tools. It compiles no schema.
func NewSet(tools []Definition) *Set {
	set := &Set{schemas: map[string]string{}}
	for _, tool := range tools {
		set.schemas[tool.Name] = tool.Schema
	}
	return set
}

// A Reply is what a model answered.
type Reply struct {
	// Calls are the calls that the provider parsed.
	Calls           []RawCall
	Text, Reasoning string
	// Cut is true if the reply ended at the token limit.
	Cut bool
}

// A RawCall is a call with its arguments as the model wrote them.
type RawCall struct{ Name, Arguments string }

// A Call is a call that can be run.
type Call struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

// A Result is the worst verdict among a reply's calls. Its Verdict is zero if the reply has no call.
type Result struct {
	layers.Result
	// Calls holds every call as it should be run. It is nil unless the verdict is OK or Repaired.
	Calls []Call
	// Asked is the number of calls that the reply asks for, rejected and recovered ones included.
	Asked int
	// Tool names the tool that the verdict is about. It is "" if the name is not in the Set.
	Tool string
	// Violations says how that call failed its schema.
	Violations []layers.Violation
}

// Check judges the calls in reply against the tools on offer.
func Check(reply Reply, tools *Set, _ Config) Result {
	result := Result{Asked: len(reply.Calls)}
	for _, call := range reply.Calls {
		if tools != nil {
			if _, known := tools.schemas[call.Name]; !known {
				return Result{Result: layers.Result{Verdict: layers.Rejected, Reason: "unknown-tool"}, Asked: result.Asked}
			}
		}
		if !json.Valid([]byte(call.Arguments)) {
			return Result{Result: layers.Result{Verdict: layers.Rejected, Reason: "syntax"}, Asked: result.Asked, Tool: call.Name}
		}
		result.Verdict, result.Skipped, result.Tool = layers.OK, []string{"schema"}, call.Name
		result.Calls = append(result.Calls, Call{call.Name, json.RawMessage(call.Arguments)})
	}
	return result
}

// Fingerprint hashes arguments as a JSON value. It is never 0.
func Fingerprint(arguments string) uint64 {
	var value any
	if json.Unmarshal([]byte(arguments), &value) != nil {
		return xxhash.Sum64String(arguments) | 1
	}
	canonical, _ := json.Marshal(value)
	return xxhash.Sum64(canonical) | 1
}
