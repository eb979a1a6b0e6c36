package retrieval_test

import (
	"fmt"

	"github.com/spanmend/spanmend/layers/retrieval"
)

func ExampleChecker_Check() {
	checker := retrieval.New(retrieval.Config{Synonyms: map[string][]string{"lag": {"delay"}}})
	result := checker.Check(retrieval.Search{Query: "why is there a kafka consumer lag", Results: 0})
	fmt.Println(result.Operators, result.Query)
	// Output: [relax] kafka consumer (lag OR delay)
}
