package judge

import (
	"testing"

	"github.com/spanmend/spanmend/internal/span"
)

func TestSigns(t *testing.T) {
	tools := toolList("read")
	for i, c := range []struct {
		span *span.Span
		want Signs
	}{
		{saying("Hello."), 0},
		{saying(" \n"), EmptyReply},
		{chat(), 0},
		{calling("read", "{}"), 0},
		{chat(keyOutput, []object{assistant(object{"type": "blob", "content": "aGk="})}), 0},
		{chat(keyOutput, []object{assistant(thought(1))}), EmptyReply | Reasoned},
		{saying("Hello.", keyOutputTokens, 9, "gen_ai.usage.reasoning.output_tokens", 5), Reasoned},
		{saying("Let me look.", keyTools, tools), AnnouncedStep},
		{saying("Let me look."), 0},
		{saying("Let me look", keyTools, tools, keyFinish, `["length"]`), 0},
		{saying("Hello.", keyInput, []object{text("assistant", "Hi!"), text("user", "Hi.")}), 0},
		{saying("Hello.", keyInput, []object{text("user", "Hi."), text("assistant", "Hi!"), text("user", "Hi.")}), CarriesHistory},
		{saying("Hello.", "gen_ai.request.previous_response.id", "r"), CarriesHistory | HistoryOnServer},
		{saying("Hello.", "gen_ai.conversation.compacted", "true"), Compacted},
	} {
		if got := mustJudge(t, Config{}).NewDigester().Digest(c.span).Call.Signs; got != c.want {
			t.Errorf("span %d: got %b, want %b", i, got, c.want)
		}
	}
}

func TestAnnounces(t *testing.T) {
	for reply, want := range map[string]bool{
		"Found it. Now I'll update the file:":        true,
		"Thanks!\n\nLet me check your booking...":    true,
		"Next, I will run the tests.":                true,
		"好的，我来查一下订单。":                                true,
		"Let me know if that helps.":                 false,
		"I'll book it once you confirm.":             false,
		"What is your id? I'll look it up.":          false,
		"Please send the code. I'll check it then.":  false,
		"Let me check. It shipped on Monday.":        false,
		"I will not do that.":                        false,
		"I'll be here for any other question.":       false,
		"The order shipped. Sorry about the wait :)": false,
	} {
		if announces(reply) != want {
			t.Errorf("%q: want %v", reply, want)
		}
	}
}

func TestFailure(t *testing.T) {
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"429 limit hit, retry in 2.5s (req_8f3a)", "429 limit hit, retry in 17.25s (req_77bc)", true},
		{"400 too long: 500 tokens", "400 too long: 231000 tokens", true},
		{"failed at 2026-01-02T10:00:00Z", "failed at 2026-03-04T11:30:00Z", true},
		{"Error code: 429", "Error code: 503", false},
		{"400 bad tool", "400 bad model", false},
	} {
		if (failure("E", c.a) == failure("E", c.b)) != c.same {
			t.Errorf("%q and %q: want same %v", c.a, c.b, c.same)
		}
	}
	if failure("A", "") == failure("B", "") {
		t.Error("the type of an error does not count")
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
