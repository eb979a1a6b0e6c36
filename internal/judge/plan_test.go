package judge

import (
	"slices"
	"testing"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/internal/judge/timeline"
	"github.com/spanmend/spanmend/internal/span"
	"github.com/spanmend/spanmend/layers/plan"
)

func TestPlan(t *testing.T) {
	const loop, stall = "ok ok repaired:loop", "ok ok ok repaired:stall"
	looping := func() *agent { return start().does(times(3, "read a 1")...).says("Done.") }
	stalling := func() *agent { return start().does("read a 1", "read b !x", "read c !y", "read d !z").says("Sorry.") }
	eachTurn := func(step string) *agent {
		return start().does(step).says("One.").hears("More.").does(step).says("Two.").hears("Last.").does(step).says("Three.")
	}
	helpers := func(step string) *agent {
		return newAgent().with(func(a *agent) {
			var finishes []func(string) *agent
			for n := range 3 {
				finishes = append(finishes, a.subAgent(n, "Look.").asks("read", "{}"))
			}
			for _, finish := range finishes {
				finish(step).says("Done.")
			}
		})
	}
	rootless := func(step string) *agent {
		return start().with(func(a *agent) { a.parent = span.ID{} }).does(step).newTrace().does(step).newTrace().does(step).runsOnly()
	}
	contentless := func(steps ...string) *agent {
		a := start().does(steps...).without(keyInput, keyOutput)
		for _, s := range a.spans {
			if !isRun(s) {
				set(s, keyFinish, `["tool_calls"]`)
			}
		}
		return a
	}
	stepParents := func(a *agent) {
		for n, step := range []string{"read a !x", "read b !y", "read c !z"} {
			a.parent = spanID(3000 + n)
			begin := a.clock
			set(a.does(step).spans[len(a.spans)-2], keyFinish, `["tool_calls"]`)
			container := a.emit(chat("gen_ai.operation.name", "agent_step"))
			container.Span, container.Parent, container.Start = a.parent, spanID(1000), begin
		}
	}
	runFoldCases(t, ofLayer(passes.Plan), []foldCase{
		{name: "a loop", agent: looping(), want: loop},
		{name: "tool spans alone", agent: looping().runsOnly(), want: loop},
		{name: "history alone", agent: looping().callsOnly(), want: loop},
		{name: "no call ids", agent: looping().without("gen_ai.tool.call.id"), want: loop},
		{name: "arguments only on the call", agent: looping().without("gen_ai.tool.call.arguments"), want: loop},
		{name: "no results", agent: looping().without(keyResult), want: "ok-loop ok-loop ok-loop"},
		{name: "polling", agent: start().does("read a 1", "read a 2", "read a 3"), want: "ok ok ok"},
		{name: "to and fro", agent: start().does("read a 1", "read b 2", "read a 1", "read b 2", "read a 1"), want: "ok ok " + loop},
		{name: "other steps between", agent: start().does("read a 1", "read x 2", "read a 1", "write y 3", "read a 1"), want: "ok ok " + loop},
		{name: "one failure whatever is tried", agent: start().does("read a !1", "write x 2", "read a !1", "write y 3", "read a !1"), want: "ok ok " + loop},
		{name: "one read in each turn", agent: eachTurn("read a 1"), want: "ok ok ok"},
		{name: "one read in each turn, from history", agent: eachTurn("read a 1").callsOnly(), want: "ok ok ok"},
		{name: "one failure in each turn", agent: eachTurn("read a !1"), want: loop},
		{name: "one failure in each trace, with no parents", agent: rootless("read a !1"), want: loop},
		{name: "one read in each trace, with no parents", agent: rootless("read a 1"), want: "ok ok ok"},
		{name: "a stall", agent: stalling(), want: stall},
		{name: "a stall with no content", agent: stalling().without(keyInput, keyOutput, keyResult, "gen_ai.tool.call.arguments"), want: "ok-loop ok-loop ok-loop repaired:stall-loop"},
		{name: "a stall from history", agent: start().does("read a 1", "read b Error: x", `read c {"error":"y"}`, "read d ERROR: z").says("Sorry.").callsOnly(), want: stall},
		{name: "talk of errors", agent: start().does("read a Errors: none", `read b {"error":null}`, "read c Error rates", "read d no error: fine").says("Fine.").callsOnly(), want: "ok ok ok ok"},
		{name: "a parent for each step", agent: start().with(stepParents).without(keyInput, keyOutput), want: "ok ok repaired:stall"},
		{name: "a budget", config: Config{Plan: passes.LayerConfig[plan.Config]{Settings: plan.Config{Budget: 2}}}, agent: start().does("read a !x", "read b !y"), want: "ok repaired:budget-exhausted"},
		{name: "sub-agents", agent: helpers("1"), want: "ok ok ok"},
		{name: "sub-agents' tool spans alone", agent: helpers("!1").runsOnly(), want: "ok ok ok"},
		{name: "one lost tool span", agent: looping().losing(3, 4), want: loop},
		{name: "a lost success", agent: start().does("read a !x", "read b !y", "read c 1", "read d !z").losing(4, 6), want: "ok ok unchecked:gap"},
		{name: "a lost success, with no content", agent: contentless("read a !x", "read b !y", "read c 1", "read d !z").losing(5, 6), want: "ok ok unchecked:gap"},
		{name: "nothing lost, with no content", agent: contentless("read a !x", "read b !y", "read d !z"), want: "ok ok repaired:stall"},
		{name: "a stall with no tool list", agent: stalling().runsOnly(), want: "ok ok ok rejected:stall-alternatives"},
		{name: "a failure repeats a lost step", agent: start().does("read a 1", "read b 2", "read a !x").losing(0, 2), want: "ok unchecked:gap"},
		{name: "a restart in a loop", agent: looping().losing(0, 4), want: "unchecked:gap"},
		{name: "a loop that one call's history shows", agent: looping().callsOnly().losing(0, 3), want: "repaired:loop"},
		{name: "a failure that one call's history shows", agent: start().does("read a Error: x").says("Sorry.").callsOnly().losing(0, 1), want: "unchecked:gap"},
		{name: "only the last call has a history", agent: looping().callsOnly().with(func(a *agent) {
			for _, s := range a.spans[:3] {
				set(s, keyInput, nil)
			}
		}), want: "unchecked:gap unchecked:gap repaired:loop", inline: "unchecked:gap"},
		{name: "a restart, then something new", agent: start().does("read a 1", "read b 2").losing(0, 2), want: "ok"},
		{name: "a restart, then a stall", agent: start().does("read z 0", "read a 1", "read b !x", "read c !y", "read d !z").losing(0, 2), want: "ok unchecked:gap unchecked:gap repaired:stall-loop"},
		{name: "a run whose call was lost", agent: start().does("read a 1", "read b 2").losing(2, 3), want: "ok ok", inline: "ok unchecked:gap"},
		{name: "a late run", agent: looping().runsOnly().with(func(a *agent) { a.spans[1], a.spans[2] = a.spans[2], a.spans[1] }), want: loop, inline: "ok ok unchecked:out-of-order"},
		{name: "a run that outlasts the next call", agent: start().does("read a 1", "read a 1").says("Done.").with(func(a *agent) {
			a.spans[3].End += 100
			a.spans[3], a.spans[4] = a.spans[4], a.spans[3]
		}), want: "ok ok unchecked:gap"},
	})
}

func TestPlanGoesOnTheToolSpanWithOtherToolsAsAlternatives(t *testing.T) {
	spans := start().does("read a 1", "read b !x", "read c !y", "read d !z").says("Sorry.").spans
	digests := foldAll(mustJudge(t, Config{}), timeline.Options{}, spans)
	for _, d := range digests {
		if (d.Finding(passes.Plan) != nil) != (d.Kind == genai.ToolRun) {
			t.Errorf("span %s has plan finding %v", d.Span, d.Finding(passes.Plan))
		}
	}
	finding := digests[7].Finding(passes.Plan)
	alternatives, _ := finding.Fact("alternatives")
	resume, _ := finding.Fact("resume_span")
	if !slices.Equal(alternatives.List, []string{"write", "ask"}) || resume.Text != spans[1].Span.String() || finding.Tool != "read" {
		t.Errorf("got %+v", finding)
	}
	if _, numbered := finding.Fact("resume_from"); !numbered {
		t.Error("a whole history gives no step to resume from")
	}
}

func TestPlanDoesNotNumberStepsPastAGap(t *testing.T) {
	spans := start().does("read z 0", "read a 1", "read b !x", "read c !y", "read d !z").spans[2:]
	finding := foldAll(mustJudge(t, Config{}), timeline.Options{}, spans)[7].Finding(passes.Plan)
	if _, numbered := finding.Fact("resume_from"); numbered || finding.Reason != "stall" {
		t.Errorf("got %+v", finding)
	}
}

func TestPlanIsUncheckedWhenStateWasForgotten(t *testing.T) {
	spans := start().does("read a 1", "read b !x").runsOnly().spans
	if got := briefs(foldAll(mustJudge(t, Config{}), timeline.Options{Inline: true, Forgotten: true}, spans[:1]), passes.Plan); got != "unchecked:gap" {
		t.Errorf("got %s", got)
	}
}

func TestPlanCountsNoFailuresAcrossSampledTraces(t *testing.T) {
	spans := start().with(func(a *agent) { a.parent = span.ID{} }).does("read a !x", "read b !y").newTrace().does("read c !z").runsOnly().spans
	for sampled, want := range map[bool]string{false: "ok ok repaired:stall", true: "ok ok unchecked:gap"} {
		if got := briefs(foldAll(mustJudge(t, Config{}), timeline.Options{Sampled: sampled}, spans), passes.Plan); got != want {
			t.Errorf("sampled %t: got %s, want %s", sampled, got, want)
		}
	}
}
