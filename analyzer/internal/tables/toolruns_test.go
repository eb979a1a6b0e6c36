package tables

import (
	"slices"
	"testing"
	"time"
)

func TestAToolRunHasTheModelThatAskedForItAndNotItsSubAgents(t *testing.T) {
	at := func(second int64) Place { return Place{Start: time.Unix(noon+second, 0)} }
	builder := NewBuilder()
	// The runs are in the order in which they end: the sub-agent's, and then the one around it.
	builder.Add(&Conversation{
		Calls:    []Call{{Place: at(1), Model: "main"}, {Place: at(3), Model: "small"}},
		ToolRuns: []ToolRun{{Place: at(0)}, {Place: at(4)}, {Place: at(2)}},
	})
	var got []string
	for c := range Join(Input{}, builder.Cut()).WithToolRunModels().Conversations {
		for _, run := range c.ToolRuns {
			got = append(got, run.Model)
		}
	}
	if want := []string{"", "small", "main"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
