package tool_test

import (
	"fmt"

	"github.com/spanmend/spanmend/layers/tool"
)

func ExampleCheck() {
	tools := tool.NewSet([]tool.Definition{{
		Name:   "get_tide",
		Schema: `{"type": "object", "properties": {"port": {"type": "string"}, "days": {"type": "integer"}}, "required": ["port"]}`,
	}})

	leaked := tool.Reply{Text: `<tool_call>{"name": "getTide", "arguments": {"port": "Oslo", "days": "2"}}</tool_call>`}
	result := tool.Check(leaked, tools, tool.Config{})
	fmt.Println(result.Verdict, result.Operators)
	fmt.Println(result.Calls[0].Name, string(result.Calls[0].Arguments))

	cut := tool.Reply{Calls: []tool.RawCall{{Name: "get_tide", Arguments: `{"port": "Os`}}}
	result = tool.Check(cut, tools, tool.Config{})
	fmt.Println(result.Verdict, result.Reason)
	// Output:
	// repaired [scavenge match_name convert_types]
	// get_tide {"port":"Oslo","days":2}
	// rejected truncated
}

func ExampleStorm() {
	var turn []tool.Attempt
	for range 4 {
		next := tool.Attempt{Name: "get_tide", Arguments: tool.Fingerprint(`{"port": "Oslo"}`)}
		fmt.Println(tool.Storm(turn, next, tool.StormConfig{}).Verdict)
		next.Result = tool.Fingerprint(`{"error": "no such port"}`)
		turn = append(turn, next)
	}
	// Output:
	// ok
	// ok
	// ok
	// rejected
}
