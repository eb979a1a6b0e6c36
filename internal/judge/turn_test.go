package judge

import (
	"slices"
	"testing"

	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/internal/judge/timeline"
	"github.com/spanmend/spanmend/internal/span"
)

func TestTurnsAndGaps(t *testing.T) {
	threeTurns := func() *agent {
		return start().does("read a 1").says("One.").newTrace().hears("More.").does("read b 2").says("Two.").newTrace().hears("Last.").says("Three.")
	}
	primed := func(messages ...object) *agent {
		return newAgent().with(func(a *agent) { a.history = messages }).hears("Book a trip.").does("read a 1").says("One.").hears("More.").says("Two.")
	}
	forget := func(a *agent) { a.history = nil }
	filler := Config{Conversation: passes.ConversationConfig{Filler: []string{"^Continue"}, HumanTools: []string{"ask"}}}
	runFoldCases(t, turnsOfCalls, []foldCase{
		{name: "a trace a turn", agent: threeTurns(), want: "1 1 2 2 3"},
		{name: "no content", agent: threeTurns().without(keyInput, keyOutput), want: "1 1 2 2 3"},
		{name: "one trace", agent: start().says("One.").hears("More.").does("read a 1").says("Two."), want: "1 2 2"},
		{name: "the same words twice", agent: start().says("Sure?").hears("yes").says("Really?").hears("yes").says("Done."), want: "1 2 3"},
		{name: "a new trace in mid-turn", agent: start().does("read a 1").newTrace().does("read b 2").says("One."), want: "1 1 1"},
		{name: "a retry", agent: start().errs("503").newTrace().says("One.").hears("More.").errs("503").errs("503").says("Two."), want: "1 1 2 2 2"},
		{name: "other words after an error", agent: start().errs("503").newTrace().hears("Hello?").says("One."), want: "1 2"},
		{name: "a stopped clock", agent: start().says("One.").hears("More.").says("Two.").hears("Last.").says("Three.").with(func(a *agent) {
			for i, s := range a.spans {
				s.Start, s.End, s.Span = 5, 5, spanID(9-i)
			}
		}), want: "1 2 3"},
		{name: "a reply that the client refused", agent: start().says("One.").hears("More.").errs("SyntaxError").
			with(func(a *agent) { a.history = append(a.history, text("assistant", "Two.")) }).hears("Last.").says("Three."), want: "1 2 3"},
		{name: "a greeting", agent: primed(text("assistant", "Hi!")), want: "1 1 2"},
		{name: "examples", agent: primed(text("user", "2+2"), text("assistant", "4"), text("user", "3+3"), text("assistant", "6")), want: "1 1 2"},
		{name: "a lost turn", agent: threeTurns().losing(3, 6), want: "1 1 2!"},
		{name: "a lost opening", agent: threeTurns().losing(3, 5), want: "1 1 2! 3"},
		{name: "a lost beginning", agent: threeTurns().losing(0, 3), want: "1! 1 2"},
		{name: "a lost tool run", agent: threeTurns().losing(1, 2), want: "1 1 2 2 3"},
		{name: "one call without content", agent: threeTurns().with(func(a *agent) { set(a.spans[2], keyInput, nil, keyOutput, nil) }), want: "1 1 2 2 3"},
		{name: "a sliding window", agent: start().does("read a 1", "read b 2").with(func(a *agent) { a.history = a.history[3:] }).does("read c 3").says("One."), want: "1 1 1 1"},
		{name: "a regenerated answer", agent: start().says("One.").hears("More.").says("Two.").hears("Last.").says("Three.").
			with(func(a *agent) { a.history = a.history[:2] }).newTrace().hears("Other.").says("Four."), want: "1 2 3 4"},
		{name: "no memory", agent: start().says("One.").with(forget).hears("More.").says("Two.").with(forget).newTrace().hears("More.").says("Two."), want: "1 2 3"},
		{name: "filler", config: filler, agent: start().says("One.").hears("Continue, please.").says("Two."), want: "1 1"},
		{name: "a reminder", agent: start().says("One.").hears("<system-reminder>Be brief.</system-reminder>").says("Two.").
			hears("<system-reminder>Be brief.</system-reminder>More.").says("Three."), want: "1 1 2"},
		{name: "a picture alone", agent: start().says("One.").with(func(a *agent) {
			a.history = append(a.history, object{"role": "user", "parts": []object{{"type": "blob", "content": "aGk="}}})
		}).says("Two."), want: "1 2"},
		{name: "a result as text", agent: start().says("Action: read").hears("Observation: 1").says("One."), want: "1 1"},
		{name: "an answer through a tool", config: filler, agent: start().does("read a 1", "ask q blue").says("One."), want: "1 1 2"},
		{name: "a sub-agent", agent: start().with(func(a *agent) {
			finish := a.asks("write", "{}")
			a.subAgent(1, "Draft it.").says("Draft.").hears("Shorter.").says("Short.")
			a.subAgent(2, "Check it.").says("Fine.")
			finish("done").says("One.").hears("More.").says("Two.")
		}), want: "1 1 1 1 1 2"},
		{name: "a router first", agent: start().with(func(a *agent) {
			a.subAgent(1, "Route: Book a trip.").says("sales")
			a.says("One.").newTrace().hears("More.")
			a.subAgent(2, "Route: More.").says("sales")
			a.says("Two.")
		}), want: "1 1 2 2"},
		{name: "a retrieval first, in a trace of its own", agent: start().says("One.").newTrace().with(func(a *agent) {
			a.emit(chat("gen_ai.operation.name", "retrieval"))
		}).newTrace().hears("More.").says("Two."), want: "1 2"},
	})
}

func TestSamplingMakesEarlierRepliesAGap(t *testing.T) {
	spans := start().says("One.").hears("More.").says("Two.").spans[1:]
	for sampled, want := range map[bool]string{false: "1", true: "1!"} {
		if got := turnsOfCalls(foldAll(mustJudge(t, Config{}), timeline.Options{Sampled: sampled}, spans)); got != want {
			t.Errorf("sampled %v: got %s, want %s", sampled, got, want)
		}
	}
}

func TestOrder(t *testing.T) {
	at := func(operation string, start, end int64) *span.Span {
		s := chat("gen_ai.operation.name", operation)
		s.Start, s.End = start, end
		return s
	}
	want := []*span.Span{
		at("chat", 0, 10), at("execute_tool", 8, 9), // The tool ran before the stream ended.
		at("execute_tool", 11, 12), at("execute_tool", 10, 15),
		at("chat", 15, 15), at("execute_tool", 15, 15), at("agent_step", 0, 15), at("chat", 15, 20),
	}
	digester := mustJudge(t, Config{}).NewDigester()
	var digests []*digest.Digest
	for i, s := range want {
		s.Span = spanID(100 - i)
		digests = append(digests, digester.Digest(s))
	}
	sorted := slices.Clone(digests)
	slices.Reverse(sorted)
	slices.SortFunc(sorted, timeline.Order)
	if !slices.Equal(sorted, digests) {
		t.Error("the order is not the one in which the spans are listed")
	}
}
