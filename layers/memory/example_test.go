package memory_test

import (
	"fmt"
	"time"

	"github.com/spanmend/spanmend/layers/memory"
)

func ExampleCheck() {
	now := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	result := memory.Check([]memory.Entry{
		{ID: "m1", Key: "city", Content: "lives in Porto", Source: "user", Time: now.AddDate(-2, 0, 0)},
		{ID: "m2", Key: "city", Content: "moved to Braga", Source: "user", Time: now.AddDate(-1, 0, 0)},
		{ID: "m3", Key: "city", Content: "lives in Lima", Source: "web", Time: now},
	}, now, memory.Config{})
	fmt.Println(result.Operators, result.IDs(memory.Live))

	result.Entries = memory.Rollback(result.Entries, now.Add(-time.Hour))
	fmt.Println(result.IDs(memory.Live))
	// Output:
	// [quarantine fold_stale] [m2]
	// [m1 m2 m3]
}
