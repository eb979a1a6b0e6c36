package repairprocessor

import (
	"testing"

	"github.com/spanmend/spanmend/internal/synth"
)

func TestWhichSpansShareAConversation(t *testing.T) {
	const idKey = "gen_ai.conversation.id"
	// Each case plays three like failures, and returns batches. Only in one conversation are they a loop.
	for name, tc := range map[string]struct {
		loop bool
		play func(c *synth.Conversation, runs []synth.Span) [][]synth.Span
	}{
		"one id": {true, func(_ *synth.Conversation, runs []synth.Span) [][]synth.Span {
			return [][]synth.Span{runs[:1], runs[1:]}
		}},
		"no id, one trace": {true, func(_ *synth.Conversation, runs []synth.Span) [][]synth.Span {
			for _, run := range runs {
				run.Attributes().Remove(idKey)
			}
			return [][]synth.Span{runs[:1], runs[1:]}
		}},
		"another id": {false, func(_ *synth.Conversation, runs []synth.Span) [][]synth.Span {
			runs[2].Attributes().PutStr(idKey, "c2")
			return [][]synth.Span{runs}
		}},
		"one id in another service": {false, func(_ *synth.Conversation, runs []synth.Span) [][]synth.Span {
			runs[2].Service = "bank"
			return [][]synth.Span{runs}
		}},
		"the id came on an earlier span of the trace": {true, func(_ *synth.Conversation, runs []synth.Span) [][]synth.Span {
			runs[2].Attributes().Remove(idKey)
			return [][]synth.Span{runs[:2], runs[2:]}
		}},
		"the id comes later in the batch": {true, func(_ *synth.Conversation, runs []synth.Span) [][]synth.Span {
			runs[0].Attributes().Remove(idKey)
			return [][]synth.Span{runs[:2], runs[2:]}
		}},
		"the trace's earliest span gives the id": {true, func(c *synth.Conversation, runs []synth.Span) [][]synth.Span {
			runs[2].Attributes().Remove(idKey)
			return [][]synth.Span{{subAgent(c)}, runs[:2], {subAgent(c)}, runs[2:]}
		}},
		"an integer id on a span that is not GenAI": {true, func(c *synth.Conversation, runs []synth.Span) [][]synth.Span {
			root := subAgent(c)
			root.Attributes().PutInt("session.id", 123456789)
			root.SetStartTimestamp(1)
			runs[0].Attributes().PutStr(idKey, "123456789")
			runs[1].Attributes().PutInt(idKey, 123456789)
			runs[2].Attributes().Remove(idKey)
			return [][]synth.Span{{root}, runs}
		}},
		"an ancestor's id beats the trace's": {false, func(c *synth.Conversation, runs []synth.Span) [][]synth.Span {
			runs[2].Attributes().Remove(idKey)
			between, agent := c.Child("retry"), subAgent(c)
			between.Attributes().Clear()
			runs[2].SetParentSpanID(between.SpanID())
			between.SetParentSpanID(agent.SpanID())
			return [][]synth.Span{runs[:2], {runs[2], between, agent}}
		}},
		"parents in a ring": {true, func(c *synth.Conversation, runs []synth.Span) [][]synth.Span {
			runs[2].Attributes().Remove(idKey)
			parent := c.Child("its own parent")
			parent.Attributes().Clear()
			parent.SetSpanID(parent.ParentSpanID())
			return [][]synth.Span{runs[:2], {runs[2], parent, subAgent(c)}}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			r, c := newRig(t, Config{}), synth.Shop("c1")
			runs := fetches(c, 3)
			var got synth.Annotations
			for _, batch := range tc.play(c, runs) {
				got = r.send(batch...)
			}
			if last := got.Of(runs[2]); (last["plan.reason"] == "loop") != tc.loop {
				t.Errorf("the third run has %v", last)
			}
			if !tc.loop {
				r.wantSum(2, "conversations")
			}
		})
	}
}

// subAgent plays a span that is not GenAI and names another conversation.
func subAgent(c *synth.Conversation) synth.Span {
	s := c.Child("delegate")
	s.Attributes().Clear()
	s.Attributes().PutStr("session.id", "sub-agent")
	return s
}

func TestAnIDOnALateRootKeepsTheHistory(t *testing.T) {
	r, c := newRig(t, Config{}), synth.Shop("c1")
	c.IDOnRoot = true
	_, run := c.Repeat(3)
	r.send(c.Spans[:4]...)
	wantPlan(t, r.send(c.Spans[4:]...).Of(run), "repaired", "loop")

	sent := len(c.Spans)
	c.Propose()
	r.send(c.Spans[sent:]...)
	r.wantSum(1, "conversations")
}

func TestAnEarlySpanWithoutIDLeavesTheHistoryAlone(t *testing.T) {
	r, c := newRig(t, Config{}), synth.Shop("c1")
	runs := fetches(c, 3)
	c.IDOnRoot = true
	search := c.Step("retrieval")
	runs[2].Attributes().Remove("gen_ai.conversation.id")
	r.send(search)
	r.send(runs[:2]...)
	wantPlan(t, r.send(runs[2]).Of(runs[2]), "repaired", "loop")
}

func TestACallInheritsTheSchemaOnAParentInItsBatch(t *testing.T) {
	for between, want := range map[string]string{"": "rejected", "ai.toolCall": "ok"} {
		c := &synth.Conversation{Service: "shop", ID: "c1"}
		c.User("Which order?")
		call := c.Child("generate", "ai.operationId", "ai.generateObject.doGenerate", "ai.response.object", `{"item":"A17"}`, "ai.response.finishReason", "stop")
		middle := c.Child("between", "ai.operationId", between)
		parent := c.Child("generate", "ai.operationId", "ai.generateObject", "ai.schema", `{"type":"object","required":["order"]}`)
		if between == "" {
			middle.Attributes().Clear()
		}
		call.SetParentSpanID(middle.SpanID())
		middle.SetParentSpanID(parent.SpanID())
		if got := newRig(t, Config{}).send(c.Spans...).Of(call); got["output.verdict"] != want {
			t.Errorf("below %q the call has %v, want the output verdict %s", between, got, want)
		}
	}
}
