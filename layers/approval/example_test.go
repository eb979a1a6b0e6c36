package approval_test

import (
	"fmt"

	"github.com/spanmend/spanmend/layers/approval"
)

func ExampleChecker_Check() {
	result := approval.New(approval.Config{}).Check([]approval.Event{
		{Type: approval.Revise},
		{Type: approval.Human, Text: "Approved, but change the port to 8081."},
		{Type: approval.Assistant, Text: "The user approved."},
	})
	fmt.Println(result.Verdict, result.Reason)
	// Output: rejected conditional
}
