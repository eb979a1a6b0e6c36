package judge

import (
	"testing"

	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/internal/judge/timeline"
	"github.com/spanmend/spanmend/layers/tool"
)

func TestStorm(t *testing.T) {
	const storm = "ok ok ok rejected:storm"
	repeat := func(n int) *agent { return start().does(times(n, "read a 1")...) }
	polling := func() *agent { return start().does("read a 1", "read a 2", "read a 3", "read a 4") }
	settings := func(c tool.StormConfig) Config {
		return Config{Tool: passes.LayerConfig[tool.Config]{Settings: tool.Config{Storm: c}}}
	}
	helpers := func() *agent {
		return newAgent().with(func(a *agent) {
			var team []*agent
			for n := range 4 {
				team = append(team, a.subAgent(n, "Look."))
			}
			for _, subAgent := range team {
				subAgent.does("read a 1")
			}
		})
	}
	runFoldCases(t, ofLayer(passes.Tool), []foldCase{
		{name: "the fourth and fifth", agent: repeat(5), want: storm + " rejected:storm"},
		{name: "no tool spans", agent: repeat(4).callsOnly(), want: storm},
		{name: "only the last span", agent: repeat(4).losing(0, 6), want: "rejected:storm"},
		{name: "other spacing", agent: repeat(3).with(func(a *agent) { a.asks("read", `{ "q" : "a" }`) }), want: storm},
		{name: "other arguments", agent: repeat(3).does("read b 1"), want: "ok ok ok ok"},
		{name: "another tool", agent: repeat(3).does("write a 1"), want: "ok ok ok ok"},
		{name: "polling", agent: polling(), want: "ok ok ok ok"},
		{name: "a new turn, and only the last span", agent: repeat(3).says("One.").hears("Again.").does("read a 1", "read a 1").losing(0, 9), want: "ok"},
		{name: "one request again and again", agent: start().with(func(a *agent) {
			for range 4 {
				a.does("read a 1").history = a.history[:1]
			}
		}), want: storm},
		{name: "a new turn", agent: repeat(3).says("One.").hears("Again.").does("read a 1", "read a 1"), want: "ok ok ok ok ok"},
		{name: "a human cuts in", agent: repeat(3).hears("Again.").does("read a 1", "read a 1"), want: "ok ok ok ok ok"},
		{name: "the edge of the window", agent: repeat(3).does("read b 1", "read c 1", "read d 1", "read e 1", "read a 1"), want: "ok ok ok ok " + storm},
		{name: "past the window", agent: repeat(3).does("read b 1", "read c 1", "read d 1", "read e 1", "read f 1", "read a 1"), want: "ok ok ok ok ok ok ok ok ok"},
		{name: "in one reply", agent: start().replies(assistant(callPart("1", "read", "{}"), callPart("2", "read", "{}"), callPart("3", "read", "{}"), callPart("4", "read", "{}"))), want: "rejected:storm"},
		{name: "exempt", config: settings(tool.StormConfig{Exempt: []string{"read"}}), agent: repeat(4), want: "ok ok ok ok"},
		{name: "a long window", config: settings(tool.StormConfig{Repeats: 11, Window: 11}), agent: repeat(11).losing(0, 18), want: "ok rejected:storm"},
		{name: "no history", agent: repeat(4).without(keyInput), want: storm},
		{name: "no history, polling", agent: polling().without(keyInput), want: "ok ok ok ok"},
		{name: "no history, a trace each", agent: repeat(2).newTrace().does("read a 1", "read a 1").without(keyInput), want: "ok ok ok ok"},
		{name: "no history, no results", agent: repeat(4).without(keyInput, keyResult), want: "ok ok ok ok-storm"},
		{name: "no history, no tool spans", agent: repeat(4).without(keyInput).callsOnly(), want: storm, inline: "ok ok ok ok-storm"},
		{name: "a history of one step", agent: start().with(func(a *agent) {
			for range 4 {
				a.does("read a 1").history = append([]object{a.history[0]}, a.history[len(a.history)-2:]...)
			}
		}), want: storm},
		{name: "sub-agents", agent: helpers(), want: "ok ok ok ok"},
		{name: "sub-agents with no history", agent: helpers().without(keyInput), want: "ok ok ok ok"},
	})
}

func TestStormDoesNotHideAnotherRejection(t *testing.T) {
	got := briefs(foldAll(mustJudge(t, Config{}), timeline.Options{}, start().does(times(4, "erase a 1")...).spans[6:]), passes.Tool)
	if got != "rejected:unknown-tool" {
		t.Errorf("got %s", got)
	}
}
