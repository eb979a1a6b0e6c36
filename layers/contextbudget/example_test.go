package contextbudget_test

import (
	"fmt"

	"github.com/spanmend/spanmend/layers/contextbudget"
)

func ExampleFit() {
	result := contextbudget.Fit([]contextbudget.Segment{
		{Name: contextbudget.System, Tokens: 500},
		{Name: contextbudget.History, Tokens: 3000},
		{Name: contextbudget.Retrieved, Tokens: 2000},
		{Name: contextbudget.Anchor, Tokens: 500},
	}, 3000, contextbudget.Config{})
	fmt.Println(result.Operators, result.Segments)
	// Output: [drop_retrieved cut_history] [{system 500} {history 2000} {retrieved 0} {anchor 500}]
}
