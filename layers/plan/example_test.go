package plan_test

import (
	"fmt"

	"github.com/spanmend/spanmend/layers/plan"
)

func ExampleCheck() {
	result := plan.Check([]plan.Step{
		{Action: "open", Observation: "3 files", OK: true},
		{Action: "read", Observation: "denied"},
		{Action: "grep", Observation: "timed out"},
		{Action: "list", Observation: "not a folder"},
	}, []string{"grep", "ask_owner"}, plan.Config{})
	fmt.Println(result.Reason, result.Action, result.ResumeFrom, result.Alternatives)
	// Output: stall replan 0 [ask_owner]
}
