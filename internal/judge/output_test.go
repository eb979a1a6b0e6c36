package judge

import (
	"testing"

	"github.com/spanmend/spanmend/internal/judge/pass"
	"github.com/spanmend/spanmend/internal/judge/passes"
)

func TestAReplyThatTheClientThrewAway(t *testing.T) {
	const lost, fenced = "unchecked:content-not-recorded ok", "```json\n{\"mood\": \"sad\"}\n```"
	retry := func(failure, shown string) *agent {
		a := start().errs(failure)
		a.history = append(a.history, text("assistant", shown))
		return a.hears("Send bare JSON.").says(`{"mood":"sad"}`)
	}
	cases := []foldCase{
		{name: "shown again", agent: retry("SyntaxError: invalid JSON", fenced), want: "repaired ok", inline: lost},
		{name: "a valid stand-in", agent: retry("SyntaxError: invalid JSON", `{"mood":"sad"}`), want: lost},
		{name: "an apology", agent: retry("OutputParserException", "Sorry, that failed."), want: lost},
		{name: "another schema", agent: retry("SyntaxError", fenced).with(func(a *agent) { set(a.spans[0], "gen_ai.output.schema", `{"type":"array"}`) }), want: lost},
		{name: "another request", agent: retry("SyntaxError", fenced).with(func(a *agent) {
			set(a.spans[0], keyInput, []object{a.history[0], text("user", "Quickly.")})
		}), want: lost},
		{name: "a refused request", agent: retry("Error code: 400 - structured output is not supported", fenced), want: "ok"},
		{name: "a timeout", agent: retry("timed out", fenced), want: "ok"},
	}
	for i := range cases {
		cases[i].config = supplying(pass.SchemaConfig{Output: moodSchema})
	}
	runFoldCases(t, ofLayer(passes.Output), cases)
}
