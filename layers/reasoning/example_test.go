package reasoning_test

import (
	"fmt"

	"github.com/spanmend/spanmend/layers/reasoning"
)

func ExampleTracker() {
	const thought, toolCalls = "The order must be looked up first.", 42
	tracker := reasoning.NewTracker(reasoning.Config{})
	tracker.Add(reasoning.Call{ID: "call-1", Model: "claude", Reply: reasoning.Message{
		Key: toolCalls, Blocks: []reasoning.Block{reasoning.Fingerprint(thought, "EqQBCkYIBRgC")},
	}})
	result := tracker.Add(reasoning.Call{ID: "call-2", Model: "claude", Replayed: reasoning.Message{
		Key: toolCalls, Blocks: []reasoning.Block{reasoning.Plain(thought)},
	}})
	fmt.Println(result.Verdict, result.Reason, result.Operators, result.Source)
	// Output: repaired plain-text [restore_signature] call-1
}
