package layers_test

import (
	"encoding/json"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/layers/output"
	"github.com/spanmend/spanmend/layers/tool"
)

// A repairCase is one line of testdata/repair.jsonl, in the form that `spanmend check` reads.
// The cases are model-written and model-labelled, many after public bug reports.
type repairCase struct {
	ID, Layer, Text, Reasoning string
	Finish                     string `json:"finish_reason"`
	Schema                     json.RawMessage
	Call                       *tool.RawCall
	Tools                      []struct {
		Name       string
		Parameters json.RawMessage
	}
	Want struct {
		Verdict          layers.Verdict
		Reason, Operator string
		Value            json.RawMessage
	}
}

func (c *repairCase) check() (layers.Result, any) {
	if c.Layer == "output" {
		got := output.Check(output.Reply{Text: c.Text, Cut: c.Finish == "length"}, string(c.Schema), output.Config{})
		return got.Result, got.Value
	}
	var tools []tool.Definition
	for _, offered := range c.Tools {
		tools = append(tools, tool.Definition{Name: offered.Name, Schema: string(offered.Parameters)})
	}
	reply := tool.Reply{Text: c.Text, Reasoning: c.Reasoning, Cut: c.Finish == "length"}
	if c.Call != nil {
		reply.Calls = []tool.RawCall{*c.Call}
	}
	got := tool.Check(reply, tool.NewSet(tools), tool.Config{})
	if got.Verdict == "" {
		return layers.Result{Verdict: layers.OK}, []tool.Call{}
	}
	return got.Result, got.Calls
}

func TestRepairCases(t *testing.T) {
	data, err := os.ReadFile("testdata/repair.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		var c repairCase
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			t.Fatal(err)
		}
		t.Run(c.ID, func(t *testing.T) {
			got, value := c.check()
			if got.Verdict != c.Want.Verdict || c.Want.Reason != "" && got.Reason != c.Want.Reason {
				t.Errorf("got %s %s, want %s %s", got.Verdict, got.Reason, c.Want.Verdict, c.Want.Reason)
			}
			if c.Want.Operator != "" && !slices.Contains(got.Operators, c.Want.Operator) {
				t.Errorf("operators are %v, want %s among them", got.Operators, c.Want.Operator)
			}
			// Decoding rounds big integers, so their digits are compared by fingerprint.
			text, _ := json.Marshal(value)
			var gotValue, wantValue any
			_, _ = json.Unmarshal(text, &gotValue), json.Unmarshal(c.Want.Value, &wantValue)
			if !reflect.DeepEqual(gotValue, wantValue) || c.Want.Value != nil && tool.Fingerprint(string(text)) != tool.Fingerprint(string(c.Want.Value)) {
				t.Errorf("value is %s, want %s", text, c.Want.Value)
			}
		})
	}
}
