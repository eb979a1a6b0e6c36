package judge

import (
	"testing"

	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/span"
)

func TestFlags(t *testing.T) {
	tools := toolList("read")
	for i, c := range []struct {
		span *span.Span
		want digest.Flags
	}{
		{saying("Hello."), 0},
		{saying(" \n"), digest.EmptyReply},
		{chat(), 0},
		{calling("read", "{}"), 0},
		{chat(keyOutput, []object{assistant(object{"type": "blob", "content": "aGk="})}), 0},
		{chat(keyOutput, []object{assistant(thought(1))}), digest.EmptyReply | digest.Reasoned},
		{saying("Hello.", keyOutputTokens, 9, "gen_ai.usage.reasoning.output_tokens", 5), digest.Reasoned},
		{saying("Let me look.", keyTools, tools), digest.AnnouncedStep},
		{saying("Let me look."), 0},
		{saying("Let me look", keyTools, tools, keyFinish, `["length"]`), 0},
		{saying("Hello.", keyInput, []object{text("assistant", "Hi!"), text("user", "Hi.")}), 0},
		{saying("Hello.", keyInput, []object{text("user", "Hi."), text("assistant", "Hi!"), text("user", "Hi.")}), digest.CarriesHistory},
		{saying("Hello.", "gen_ai.request.previous_response.id", "r"), digest.CarriesHistory | digest.HistoryOnServer},
		{saying("Hello.", "gen_ai.conversation.compacted", "true"), digest.Compacted},
	} {
		if got := mustJudge(t, Config{}).NewDigester().Digest(c.span).Call.Flags; got != c.want {
			t.Errorf("span %d: got %b, want %b", i, got, c.want)
		}
	}
}

func TestThresholdOutranksTheOlderSampleRate(t *testing.T) {
	j, _ := New(Config{})
	chat := span.Attributes{{Key: "gen_ai.operation.name", Value: span.StringValue("chat")}}
	for state, want := range map[string]float32{"": 0, "ot=p:3": 0.125, "ot=p:3;th:8": 0.5, "ot=th:8;p:3": 0.5} {
		if got := j.NewDigester().Digest(&span.Span{TraceState: state, Attributes: chat}).SampleRate; got != want {
			t.Errorf("%q: got %v, want %v", state, got, want)
		}
	}
}
