package output_test

import (
	"fmt"

	"github.com/spanmend/spanmend/layers/output"
)

func ExampleCheck() {
	const schema = `{"type": "array", "items": {
		"type": "object", "required": ["sku", "qty"],
		"properties": {"sku": {"type": "string"}, "qty": {"type": "integer"}}}}`

	reply := output.Reply{Text: `Here is the order: [{"sku": "A", "qty": "2"}, {"sku": "B"}]`}
	result := output.Check(reply, schema, output.Config{})
	fmt.Println(result.Verdict, result.Kind, result.Operators)
	fmt.Println(string(result.Value))
	fmt.Println(result.Violations[0].Path, "missing:", result.Violations[0].Missing)
	// Output:
	// repaired lossy [extract convert_types filter_items]
	// [{"sku":"A","qty":2}]
	// $[].qty missing: true
}
