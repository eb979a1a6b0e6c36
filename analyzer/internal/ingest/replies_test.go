package ingest

import (
	"testing"

	"github.com/spanmend/spanmend/internal/judge"
	"github.com/spanmend/spanmend/internal/span"
	"github.com/spanmend/spanmend/layers"
)

var strippedCallSketch = sketch{id: 3, parent: 2, start: 1, end: 2, with: texts{
	"mlflow.spanType": `"CHAT_MODEL"`, "mlflow.chat.tools": weatherTool,
	"mlflow.spanOutputs": `{"generations":[[{"message":{"type":"ai","id":"m","content":"","additional_kwargs":{}}}]]}`,
}}

func TestAReplyTakesItsCallsFromItsEarliestCopy(t *testing.T) {
	holding := func(key, id, arguments string) texts {
		return texts{"mlflow.spanType": `"CHAIN"`, key: `{"messages":[{"type":"ai","id":"` + id + `","content":"","tool_calls":[{"name":"weather","args":` + arguments + `}]}]}`}
	}
	const good, bad = `{"city":"Oslo"}`, `{}`
	edited := sketch{id: 1, end: 9, with: holding("mlflow.spanOutputs", "m", good)}
	for name, c := range map[string]struct {
		others []sketch
		want   layers.Verdict
	}{
		"on its parent":    {[]sketch{edited, {id: 2, parent: 1, end: 3, with: holding("mlflow.spanOutputs", "m", bad)}}, layers.Rejected},
		"in a later input": {[]sketch{edited, {id: 4, parent: 1, start: 3, end: 10, with: holding("mlflow.spanInputs", "m", bad)}}, layers.Rejected},
		"only on the root": {[]sketch{edited}, layers.OK},
		"another reply":    {[]sketch{{id: 2, end: 3, with: holding("mlflow.spanOutputs", "n", good)}}, layers.Unchecked},
		"in another trace": {[]sketch{{trace: 1, id: 2, start: 5, end: 6, with: edited.with}}, layers.Unchecked},
	} {
		conversations, _ := load(t, spans(append(c.others, strippedCallSketch)...), Options{})
		var got []layers.Verdict
		for _, conversation := range conversations {
			for _, verdict := range conversation.Verdicts {
				if verdict.Layer == "tool" {
					got = append(got, verdict.Verdict)
				}
			}
		}
		if len(got) != 1 || got[0] != c.want {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
	}
}

func TestAReplyWithoutItsCallsWasNotRedactedAfterJudging(t *testing.T) {
	call := strippedCallSketch.span()
	judged := sketch{operation: "chat", id: 3, end: 2, with: calling(`{}`)}.span()
	j, err := judge.New(judge.Config{})
	if err != nil {
		t.Fatal(err)
	}
	call.Attributes = j.AppendAttributes(call.Attributes, j.NewDigester().Digest(&judged))
	if _, input := load(t, source{spans: []span.Span{call}}, Options{}); input.RedactedAfterJudging != 0 {
		t.Errorf("%d spans count as redacted", input.RedactedAfterJudging)
	}
}
