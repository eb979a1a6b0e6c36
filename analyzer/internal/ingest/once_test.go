package ingest

import (
	"fmt"
	"slices"
	"testing"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/judge"
)

func TestEachCallCountsOnce(t *testing.T) {
	const chat, agent = "chat", "invoke_agent"
	for _, c := range []struct {
		name          string
		spans         []sketch
		calls         int
		input, output int64
		leftOut       tables.LeftOut
		mismatches    []string
	}{
		{"a span sent three times", slices.Repeat([]sketch{{operation: chat, id: 1, end: 2, in: 10, out: 3}}, 3),
			1, 10, 3, tables.LeftOut{Copies: 2}, nil},
		{"one id on two spans that start apart", []sketch{
			{operation: chat, id: 1, end: 2, in: 10, out: 3}, {operation: chat, id: 1, start: 5, end: 7, in: 10, out: 3},
		}, 2, 20, 6, tables.LeftOut{}, nil},
		{"a partial record and the final one", []sketch{
			{operation: chat, id: 1, end: 2, in: 10, out: 3, response: "r"}, {operation: chat, id: 2, end: 6, in: 10, out: 75, response: "r"},
		}, 1, 10, 75, tables.LeftOut{Twins: 1}, nil},
		{"a partial record without the cache counts, and a later final one", []sketch{
			{operation: chat, id: 1, end: 2, in: 10, out: 3, response: "r"},
			{operation: chat, id: 2, start: 3, end: 6, in: 10, out: 75, response: "r", with: texts{"gen_ai.usage.cache_read.input_tokens": "900"}},
		}, 1, 910, 75, tables.LeftOut{Twins: 1}, nil},
		{"a gateway's record in a trace of its own", []sketch{
			{operation: chat, id: 1, end: 2, in: 10, out: 3, response: "r"}, {operation: chat, trace: 1, id: 2, start: 1, end: 2, in: 10, out: 3, response: "r"},
		}, 1, 10, 3, tables.LeftOut{Twins: 1}, nil},
		{"another call starts between a call and a gateway's record", []sketch{
			{operation: chat, id: 1, end: 4, in: 10, out: 3, response: "a"}, {operation: chat, id: 2, start: 1, end: 4, in: 20, out: 4, response: "b"},
			{operation: chat, trace: 1, id: 3, start: 2, end: 4, in: 10, out: 3, response: "a"},
		}, 2, 30, 7, tables.LeftOut{Twins: 1}, nil},
		{"a server that reuses its ids", []sketch{
			{operation: chat, id: 1, end: 2, in: 10, out: 3, response: "r"},
			{operation: chat, trace: 1, id: 2, start: 60, end: 62, in: 10, out: 3, response: "r"},
			{operation: chat, trace: 2, id: 3, start: 60, end: 62, in: 20, out: 3, response: "r"},
		}, 3, 40, 9, tables.LeftOut{}, nil},
		{"a conversation's call recorded again in a later trace", []sketch{
			{operation: chat, id: 1, end: 2, in: 10, out: 3, response: "r", with: in("c")},
			{operation: chat, trace: 1, id: 2, start: 60, end: 62, in: 10, out: 3, response: "r", with: in("c")},
		}, 1, 10, 3, tables.LeftOut{Twins: 1}, nil},
		{"the same, from a server that is seen to reuse the id", []sketch{
			{operation: chat, id: 1, end: 2, in: 10, out: 3, response: "r", with: in("c")},
			{operation: chat, trace: 1, id: 2, start: 60, end: 62, in: 10, out: 3, response: "r", with: in("c")},
			{operation: chat, trace: 2, id: 3, start: 90, end: 92, in: 10, out: 3, response: "r"},
		}, 3, 30, 9, tables.LeftOut{}, nil},
		{"a gateway's record, from a server that is seen to reuse the id", []sketch{
			{operation: chat, id: 1, end: 2, in: 10, out: 3, response: "r"}, {operation: chat, trace: 1, id: 2, start: 1, end: 2, in: 10, out: 3, response: "r"},
			{operation: chat, trace: 2, id: 3, start: 90, end: 92, in: 20, out: 4, response: "r"},
		}, 2, 30, 7, tables.LeftOut{Twins: 1}, nil},
		{"parallel calls with equal counts", []sketch{
			{operation: chat, id: 1, end: 2, in: 10, out: 3, response: "a"}, {operation: chat, id: 2, end: 2, in: 10, out: 3, response: "b"},
		}, 2, 20, 6, tables.LeftOut{}, nil},
		{"a twin nested below another span", []sketch{
			{operation: chat, id: 1, end: 4, in: 10, out: 3}, {id: 2, parent: 1, end: 4}, {operation: chat, id: 3, parent: 2, start: 1, end: 3, in: 10, out: 3},
		}, 1, 10, 3, tables.LeftOut{Twins: 1}, nil},
		{"a nested twin whose counts were dropped", []sketch{
			{operation: chat, id: 1, end: 4}, {operation: chat, id: 2, parent: 1, start: 1, end: 3, in: 10, out: 3},
		}, 1, 10, 3, tables.LeftOut{Twins: 1}, nil},
		{"a nested twin that alone has counts and an id", []sketch{
			{operation: chat, id: 1, end: 4}, {operation: chat, id: 2, parent: 1, start: 1, end: 3, in: 10, out: 3, response: "r"},
		}, 1, 10, 3, tables.LeftOut{Twins: 1}, nil},
		{"a nested call with another response", []sketch{
			{operation: chat, id: 1, end: 4, in: 10, out: 3, response: "a"}, {operation: chat, id: 2, parent: 1, start: 1, end: 3, in: 10, out: 3, response: "b"},
		}, 2, 20, 6, tables.LeftOut{}, nil},
		{"a nested call with other output", []sketch{
			{operation: chat, id: 1, end: 4, in: 10, out: 3}, {operation: chat, id: 2, parent: 1, start: 1, end: 3, in: 10, out: 5},
		}, 2, 20, 8, tables.LeftOut{}, nil},
		{"a twin outside the agent's tree", []sketch{
			{operation: agent, id: 1, end: 9, in: 10, out: 3},
			{operation: chat, id: 2, start: 1, end: 4, in: 10, out: 3, scope: "sdk"},
			{operation: chat, id: 3, parent: 1, start: 2, end: 4, in: 10, out: 3, scope: "framework"},
		}, 1, 10, 3, tables.LeftOut{Twins: 1, RepeatingParents: 1}, nil},
		{"two instrumentations, each with its own agent", []sketch{
			{operation: agent, id: 1, end: 9, in: 30, out: 7}, {operation: agent, id: 2, end: 9, in: 30, out: 7},
			{operation: chat, id: 3, parent: 1, end: 3, in: 10, out: 3, response: "a"}, {operation: chat, id: 4, parent: 2, end: 3, in: 10, out: 3, response: "a"},
			{operation: chat, id: 5, parent: 2, start: 5, end: 8, in: 20, out: 4, response: "b"}, {operation: chat, id: 6, parent: 1, start: 5, end: 8, in: 20, out: 4, response: "b"},
		}, 2, 30, 7, tables.LeftOut{Twins: 2, RepeatingParents: 2}, nil},
		{"two agents over one call", []sketch{
			{operation: agent, id: 1, end: 9, in: 10, out: 3}, {operation: agent, id: 2, end: 9, in: 10, out: 3},
			{operation: chat, id: 3, parent: 1, end: 3, in: 10, out: 3, response: "a"}, {operation: chat, id: 4, parent: 2, end: 3, in: 10, out: 3, response: "a"},
		}, 1, 10, 3, tables.LeftOut{Twins: 1, RepeatingParents: 2}, nil},
		{"twins under an agent that doubles them", []sketch{
			{operation: agent, id: 1, end: 9, in: 20, out: 6},
			{operation: chat, id: 3, parent: 1, end: 3, in: 10, out: 3, response: "a"}, {operation: chat, id: 4, parent: 3, end: 3, in: 10, out: 3, response: "a"},
		}, 1, 10, 3, tables.LeftOut{Twins: 1, RepeatingParents: 1}, []string{"input_tokens 20, not 10 from 1 calls ending in 10"}},
		{"agents within agents repeat their calls", []sketch{
			{operation: agent, id: 1, end: 9, in: 30, out: 7}, {operation: agent, id: 2, parent: 1, end: 4, in: 10, out: 3},
			{operation: chat, id: 3, parent: 2, end: 3, in: 10, out: 3}, {operation: chat, id: 4, parent: 1, start: 5, end: 8, in: 20, out: 4},
		}, 2, 30, 7, tables.LeftOut{RepeatingParents: 2}, nil},
		{"a chat span that wraps a tool loop", []sketch{
			{operation: chat, id: 1, end: 9, in: 30, out: 7, response: "b"},
			{operation: chat, id: 2, parent: 1, end: 3, in: 10, out: 3, response: "a"}, {operation: chat, id: 3, parent: 1, start: 5, end: 8, in: 20, out: 4, response: "b"},
		}, 2, 30, 7, tables.LeftOut{RepeatingParents: 1}, nil},
		{"a call with a response of its own, around two others", []sketch{
			{operation: chat, id: 1, end: 9, in: 30, out: 7, response: "c"},
			{operation: chat, id: 2, parent: 1, end: 3, in: 10, out: 3, response: "a"}, {operation: chat, id: 3, parent: 1, start: 5, end: 8, in: 20, out: 4, response: "b"},
		}, 3, 60, 14, tables.LeftOut{}, nil},
		{"a call around two more records of itself", []sketch{
			{operation: chat, id: 1, end: 9, in: 10, out: 3},
			{operation: chat, id: 2, parent: 1, start: 1, end: 8, in: 10, out: 3, scope: "sdk"},
			{operation: chat, id: 3, parent: 1, start: 2, end: 8, in: 10, out: 3, scope: "framework"},
		}, 1, 10, 3, tables.LeftOut{Twins: 2}, nil},
		{"a chat span that wraps parallel calls", []sketch{
			{operation: chat, id: 1, end: 9, in: 30, out: 7},
			{operation: chat, id: 2, parent: 1, end: 5, in: 10, out: 3}, {operation: chat, id: 3, parent: 1, start: 1, end: 8, in: 20, out: 4},
		}, 2, 30, 7, tables.LeftOut{RepeatingParents: 1}, nil},
		{"an agent that leaves out its tool's call and its sub-agent's", []sketch{
			{operation: agent, id: 1, end: 9, in: 10, out: 3}, {operation: chat, id: 2, parent: 1, end: 2, in: 10, out: 3},
			{operation: "execute_tool", id: 3, parent: 1, start: 3, end: 5}, {operation: chat, id: 4, parent: 3, start: 3, end: 4, in: 20, out: 4},
			{operation: agent, id: 5, parent: 1, start: 6, end: 8, in: 5, out: 1}, {operation: chat, id: 6, parent: 5, start: 6, end: 7, in: 5, out: 1},
		}, 3, 35, 8, tables.LeftOut{RepeatingParents: 2}, nil},
		{"the same, with a plain span around its own call", []sketch{
			{operation: agent, id: 1, end: 9, in: 10, out: 3}, {id: 5, parent: 1, end: 2}, {operation: chat, id: 2, parent: 5, end: 2, in: 10, out: 3},
			{operation: "execute_tool", id: 3, parent: 1, start: 3, end: 5}, {operation: chat, id: 4, parent: 3, start: 3, end: 4, in: 20, out: 4},
		}, 2, 30, 7, tables.LeftOut{RepeatingParents: 1}, nil},
		{"an agent over a call that reports only its input", []sketch{
			{operation: agent, id: 1, end: 9, in: 10}, {operation: chat, id: 2, parent: 1, end: 2, in: 10},
		}, 1, 10, 0, tables.LeftOut{RepeatingParents: 1}, nil},
		{"an agent that reports neither input nor output", []sketch{
			{operation: agent, id: 1, end: 9, with: texts{"gen_ai.usage.cache_read.input_tokens": "0"}}, {operation: chat, id: 2, parent: 1, end: 2, in: 10, out: 3},
		}, 1, 10, 3, tables.LeftOut{}, nil},
		{"an agent whose input is a lower bound", []sketch{
			{operation: agent, id: 1, end: 9, in: 4, out: 3, scope: "@traceloop/x", with: texts{"gen_ai.system": "anthropic"}},
			{operation: chat, id: 2, parent: 1, end: 2, in: 10, out: 3},
		}, 1, 10, 3, tables.LeftOut{RepeatingParents: 1}, nil},
		{"a lower bound above the calls", []sketch{
			{operation: agent, id: 1, end: 9, in: 11, out: 3, scope: "@traceloop/x", with: texts{"gen_ai.system": "anthropic"}},
			{operation: chat, id: 2, parent: 1, end: 2, in: 10, out: 3},
		}, 1, 10, 3, tables.LeftOut{RepeatingParents: 1}, []string{"input_tokens 11, not 10 from 1 calls ending in 10"}},
		{"usage only on nested agents", []sketch{
			{operation: agent, id: 1, end: 9, in: 30, out: 7}, {operation: agent, id: 2, parent: 1, end: 4, in: 30, out: 7}, {operation: chat, id: 3, parent: 2, end: 3},
		}, 1, 30, 7, tables.LeftOut{RepeatingParents: 1}, nil},
		{"a call whose parent was lost", []sketch{
			{operation: agent, id: 1, end: 9, in: 10, out: 3}, {operation: chat, id: 3, parent: 2, start: 1, end: 3, in: 10, out: 3},
			{operation: chat, id: 4, parent: 2, start: 20, end: 23, in: 5, out: 1},
		}, 2, 15, 4, tables.LeftOut{RepeatingParents: 1}, nil},
		{"a parent that doubles its input", []sketch{
			{operation: agent, id: 1, end: 9, in: 60, out: 7},
			{operation: chat, id: 2, parent: 1, end: 3, in: 10, out: 3}, {operation: chat, id: 3, parent: 1, start: 5, end: 8, in: 20, out: 4},
		}, 2, 30, 7, tables.LeftOut{RepeatingParents: 1}, []string{"input_tokens 60, not 30 from 2 calls ending in 20"}},
		{"a parent that disagrees on output alone", []sketch{
			{operation: agent, id: 1, end: 9, in: 10, out: 9}, {operation: chat, id: 2, parent: 1, end: 3, in: 10, out: 3},
		}, 1, 10, 3, tables.LeftOut{RepeatingParents: 1}, []string{"output_tokens 9, not 3 from 1 calls ending in 3"}},
		{"embeddings", []sketch{{operation: "embeddings", id: 1, end: 1, in: 500}}, 0, 0, 0, tables.LeftOut{OtherOperations: 1}, nil},
		{"spans that are each other's parent", []sketch{
			{id: 1, parent: 2}, {id: 2, parent: 1}, {operation: chat, id: 3, parent: 3, end: 1, in: 10, out: 3},
		}, 1, 10, 3, tables.LeftOut{}, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			conversations, read := load(t, spans(c.spans...), Options{})
			var calls int
			var input, output int64
			var mismatches []string
			for _, conversation := range conversations {
				for _, call := range conversation.Calls {
					if !call.Aggregate {
						calls++
					} else if u := call.Usage; !u.Input.Or(u.InputAtLeast).Or(u.Output).Known() {
						t.Error("an agent with no tokens to add has a row")
					}
					input, output = input+call.Usage.Input.Value(), output+call.Usage.Output.Value()
				}
				for _, m := range conversation.Mismatches {
					mismatches = append(mismatches, fmt.Sprintf("%s %d, not %d from %d calls ending in %d", m.Counter, m.Reported, m.Actual, m.Calls, m.Last))
				}
			}
			if calls != c.calls || input != c.input || output != c.output {
				t.Errorf("%d calls with %d in and %d out, want %d with %d and %d", calls, input, output, c.calls, c.input, c.output)
			}
			if read.LeftOut != c.leftOut || !slices.Equal(mismatches, c.mismatches) {
				t.Errorf("left out %+v with mismatches %q, want %+v with %q", read.LeftOut, mismatches, c.leftOut, c.mismatches)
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
		{"its twin without content", sketch{operation: "chat", id: 2, start: 5, end: 7, response: "r"}, "rejected"},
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
