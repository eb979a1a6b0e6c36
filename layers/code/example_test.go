package code_test

import (
	"fmt"

	"github.com/spanmend/spanmend/layers/code"
)

func ExampleCheck() {
	file := "def area(r):\n    if r < 0:\n        return 0\n"
	result := code.Check(file, code.Edit{Path: "shapes.py", Hunks: []code.Hunk{{
		Search:  "if r < 0:\n    return 0\n",
		Replace: "if r < 0:\n    raise ValueError(r)\n",
	}}})
	fmt.Print(result.Verdict, result.Operators, "\n", result.File)
	// Output:
	// repaired[reindent]
	// def area(r):
	//     if r < 0:
	//         raise ValueError(r)
}
