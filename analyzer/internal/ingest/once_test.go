package ingest

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/spanmend/spanmend/internal/duplicatecases"
	"github.com/spanmend/spanmend/internal/judge"
	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/internal/span/pspan"
	"github.com/spanmend/spanmend/layers"
)

func TestEachCallCountsOnce(t *testing.T) {
	cases, err := duplicatecases.All()
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			var s source
			for _, batch := range c.Batches() {
				for recorded := range pspan.All(batch) {
					s.spans = append(s.spans, *new(pspan.Filler).Fill(recorded))
				}
			}
			conversations, read := load(t, s, Options{})
			var got duplicatecases.Totals
			var mismatches []string
			for _, conversation := range conversations {
				for _, call := range conversation.Calls {
					if !call.Aggregate {
						got.Calls++
					} else if u := call.Usage; !u.Input.Or(u.InputAtLeast).Or(u.Output).Known() {
						t.Error("an agent with no tokens to add has a row")
					}
					got.Input, got.Output = got.Input+call.Usage.Input.Value(), got.Output+call.Usage.Output.Value()
				}
				for _, v := range conversation.Verdicts {
					if v.Layer == passes.Tool && v.Verdict == layers.OK {
						got.OK++
					} else if v.Layer == passes.Tool && v.Verdict == layers.Rejected {
						got.Rejected++
					}
				}
				for _, m := range conversation.Mismatches {
					mismatches = append(mismatches, fmt.Sprintf("%s %d, not %d from %d calls ending in %d", m.Counter, m.Reported, m.Actual, m.Calls, m.Last))
				}
			}
			if got != c.Want {
				t.Errorf("got %+v, want %+v", got, c.Want)
			}
			var leftOut map[string]int64
			if text, _ := json.Marshal(read.LeftOut); json.Unmarshal(text, &leftOut) != nil {
				t.Fatalf("left_out is %s", text)
			}
			maps.DeleteFunc(leftOut, func(_ string, n int64) bool { return n == 0 })
			if !maps.Equal(leftOut, c.LeftOut) || !slices.Equal(mismatches, c.Mismatches) {
				t.Errorf("left out %v with mismatches %q, want %v with %q", leftOut, mismatches, c.LeftOut, c.Mismatches)
			}
		})
	}
}

func TestASpanGetsTheVerdictOfItsOwnCall(t *testing.T) {
	good, bad := calling(`{"city":"Oslo"}`), calling("{}")
	cases := []struct {
		name string
		sketch
		want string
	}{
		{"the first with its id", sketch{operation: "chat", id: 1, end: 2, with: good}, "ok"},
		{"a later one with that id", sketch{operation: "chat", id: 1, start: 5, end: 7, response: "r", with: bad}, "rejected"},
		{"its duplicate without content", sketch{operation: "chat", id: 2, start: 5, end: 7, response: "r"}, "rejected"},
		{"a span that is not GenAI", sketch{id: 3, end: 9}, ""},
	}
	var s source
	for _, c := range cases {
		s.spans = append(s.spans, c.span())
	}
	j, err := judge.New(judge.Config{})
	if err != nil {
		t.Fatal(err)
	}
	verdicts, err := Judge(t.Context(), s, Options{Judge: j})
	if err != nil {
		t.Fatal(err)
	}
	for i, c := range cases {
		if got := verdicts.Attributes(&s.spans[i]).Get("repair.tool.verdict").Text(); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
