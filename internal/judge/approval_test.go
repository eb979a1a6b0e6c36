package judge

import (
	"fmt"
	"testing"

	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/internal/judge/timeline"
	"github.com/spanmend/spanmend/internal/span"
	"github.com/spanmend/spanmend/layers/approval"
)

func gated() Config {
	return Config{
		Approval:     passes.LayerConfig[approval.Config]{Settings: approval.Config{GatedTools: []string{"pay"}, RevisingTools: []string{"write"}}},
		Conversation: passes.ConversationConfig{Filler: []string{`^\[harness\]`}, HumanTools: []string{"ask"}},
	}
}

func TestApprovalIsJudgedOnTheDuplicateThatHasContent(t *testing.T) {
	outer := calling("pay", "{}", keyID, "r1", keyInput, []object{text("user", "No.")})
	inner := chat(keyID, "r1")
	inner.Span = spanID(2)
	if got := briefs(foldAll(mustJudge(t, gated()), inline, []*span.Span{inner, outer}), passes.Approval); got != "rejected:refused" {
		t.Errorf("got %s", got)
	}
}

func TestApproval(t *testing.T) {
	asked := func() *agent {
		a := start()
		a.tools = append(a.tools, "pay")
		return a.does("write plan done").says("Shall I pay?")
	}
	helped := func(tools ...string) *agent {
		a := start()
		a.tools = append(a.tools, "pay")
		finish := a.asks("read", "{}")
		a.subAgent(1, "Look it up.").with(func(subAgent *agent) { subAgent.tools = tools }).does("read b 2").says("Done.")
		return finish("found").says("Shall I pay?")
	}
	onServer := func(a *agent) {
		previous := "r0"
		for i, s := range a.spans[1:] {
			if !isRun(s) {
				var history []object
				decode(t, s.Attributes.Get(keyInput).Str, &history)
				set(s, keyInput, history[len(history)-1:], "gen_ai.request.previous_response.id", previous, keyID, fmt.Sprint("r", i+1))
				previous = fmt.Sprint("r", i+1)
			}
		}
	}
	const pay, revised = "pay 5 paid", "rejected:revised-since-approval"
	const otherSubject, unclear = "rejected:other-subject", "unchecked:subject-unclear"
	cases := []foldCase{
		{name: "approved", agent: asked().hears("Yes.").does(pay), want: "ok"},
		{name: "a step between", agent: asked().hears("Yes.").does("read a 1", pay), want: "ok"},
		{name: "refused", agent: asked().hears("No.").does(pay), want: "rejected:refused"},
		{name: "a yes to a name", agent: asked().hears("Hmm.").says("Are you Mia?").hears("Yes.").does(pay), want: otherSubject},
		{name: "a yes to a name, through a tool", agent: asked().with(func(a *agent) { a.asks("ask", `{"q":"Hello.\nIs your name Mia?"}`)("Yes.") }).does(pay), want: otherSubject},
		{name: "a yes to a name, on the server", agent: asked().hears("Hmm.").says("Are you Mia?").newTrace().hears("Yes.").does(pay).with(onServer), want: otherSubject},
		{name: "a yes on the server, whose question is lost", agent: asked().hears("Yes.").does(pay).with(onServer).losing(2, 3), want: unclear},
		{name: "an order on the server, whose question is lost", agent: asked().hears("Yes, go ahead.").does(pay).with(onServer).losing(2, 3), want: "ok"},
		{name: "a yes to another action", agent: asked().hears("Hmm.").says("Shall I cancel it?").hears("Yes.").does(pay), want: unclear},
		{name: "never asked", agent: asked().does(pay), want: "rejected:no-answer"},
		{name: "revised since", agent: asked().hears("Yes.").does("write plan done", pay), want: revised},
		{name: "revised in the same reply", agent: asked().hears("Yes.").replies(assistant(callPart("1", "write", "{}"), callPart("2", "pay", "{}"))), want: revised},
		{name: "the revision's spans are lost", agent: asked().hears("Yes.").does("write plan done", pay).losing(3, 5), want: revised},
		{name: "all earlier spans are lost", agent: asked().hears("Yes.").does(pay).losing(0, 3), want: "ok"},
		{name: "a tool says yes", agent: asked().hears("Hmm.").does("read a Yes.", pay), want: "rejected:not-explicit"},
		{name: "the harness says yes", agent: asked().hears("No.").says("Sure?").hears("[harness] Yes.").does(pay), want: "rejected:refused"},
		{name: "a human says yes through a tool", agent: asked().does("ask pay? Yes.", pay), want: "ok"},
		{name: "no history", agent: asked().hears("Yes.").does(pay).without(keyInput), want: "unchecked:content-not-recorded"},
		{name: "no content", agent: asked().hears("Yes.").does(pay).without(keyInput, keyOutput), want: "unchecked:content-not-recorded"},
		{name: "only the run is seen", agent: asked().hears("Yes.").does(pay).losing(3, 4), want: "unchecked:gap"},
		{name: "a history that has lost its human", agent: asked().hears("Yes.").does("read a 1").
			with(func(a *agent) { a.history = a.history[len(a.history)-2:] }).does(pay).losing(0, 5), want: "unchecked:history-incomplete"},
		{name: "on the server", agent: asked().hears("Yes.").does("read a 1", pay).with(onServer), want: "ok"},
		{name: "on the server, revised", agent: asked().hears("Yes.").does("write plan done", pay).with(onServer), want: revised},
		{name: "on the server, the revision is lost", agent: asked().hears("Yes.").does("read a 1", "write plan done", pay).with(onServer).losing(5, 7), want: "unchecked:history-incomplete"},
		{name: "an agent tells another yes", agent: asked().hears("No.").with(func(a *agent) {
			a.asks("read", "{}")
			a.subAgent(1, "Yes, go ahead.").does(pay)
		}), want: "unchecked:delegated"},
		{name: "a human says yes to a sub-agent through a tool", agent: asked().hears("Hmm.").with(func(a *agent) {
			a.asks("read", "{}")
			a.subAgent(1, "Settle it.").does("ask pay? Yes.", pay)
		}), want: "ok", inline: "unchecked:revisable-elsewhere"},
		{name: "a revision, and the call that heard the yes is lost", agent: asked().hears("Yes.").does("read a 1", pay).losing(3, 5), want: "unchecked:gap"},
		{name: "a yes that opens the history", agent: newAgent().hears("Yes, pay.").does("read a 1", pay), want: "ok", inline: "unchecked:gap"},
		{name: "the same with no parent span", agent: newAgent().with(func(a *agent) { a.parent = span.ID{} }).hears("Yes, pay.").does(pay), want: "ok"},
		{name: "only another agent could revise", agent: asked().hears("Yes.").with(func(a *agent) { a.tools = []string{"pay"} }).does(pay),
			want: "ok", inline: "unchecked:revisable-elsewhere"},
		{name: "another agent shares the revising tool", agent: helped("write", "read").hears("Yes.").does(pay),
			want: "ok", inline: "unchecked:revisable-elsewhere"},
		{name: "another agent has used tools that are not listed", agent: helped().hears("Yes.").does(pay),
			want: "ok", inline: "unchecked:revisable-elsewhere"},
		{name: "another agent only reads", agent: helped("read").hears("Yes.").does(pay), want: "ok"},
		{name: "another agent revises", agent: asked().hears("Yes.").with(func(a *agent) {
			finish := a.asks("read", "{}")
			a.subAgent(1, "Polish it.").does("write plan done").says("Done.")
			finish("polished").does(pay)
		}), want: revised},
	}
	for i := range cases {
		cases[i].config = gated()
	}
	runFoldCases(t, ofLayer(passes.Approval), append(cases, foldCase{name: "off by default", agent: asked().does(pay)}))
}

func TestApprovalBlamesNoPossibleSubAgentWhenStateWasForgotten(t *testing.T) {
	spans := newAgent().subAgent(1, "Pay the bill.").does("pay 5 paid").spans
	for forgotten, want := range map[bool]string{false: "rejected:not-explicit", true: "unchecked:gap"} {
		if got := briefs(foldAll(mustJudge(t, gated()), timeline.Options{Inline: true, Forgotten: forgotten}, spans), passes.Approval); got != want {
			t.Errorf("forgotten %t: got %s, want %s", forgotten, got, want)
		}
	}
}
