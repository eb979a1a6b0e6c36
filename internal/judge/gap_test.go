package judge

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/layers/plan"
)

// spreadOut repeats a step, with others between.
func spreadOut(repeats, between int) *agent {
	a := start()
	for i := range repeats {
		a.does("read a 1")
		for j := range between {
			a.does(fmt.Sprintf("read b%d-%d done", i, j))
		}
	}
	return a
}

func TestLateStepsDrawNoRepeatsTogether(t *testing.T) {
	if testing.Short() {
		t.Skip("slow, and on one goroutine")
	}
	j := mustJudge(t, Config{Plan: passes.LayerConfig[plan.Config]{Settings: plan.Config{Window: 6}}})
	for name, a := range map[string]*agent{
		"no history":           spreadOut(4, 2).without(keyInput),
		"no messages":          spreadOut(4, 2).without(keyInput, keyOutput),
		"a success in between": start().does("read a !x", "read b !y", "read c 1", "read d !z", "read e !w").without(keyInput),
	} {
		for from := range a.spans {
			for to := from; to <= len(a.spans); to++ {
				for _, d := range foldAll(j, inline, slices.Concat(a.spans[:from], a.spans[to:], a.spans[from:to])) {
					if d.Verdict().Faulty() {
						t.Errorf("%s, spans %d to %d late: span %s has %v", name, from, to, d.Span, attributesOf(d)[:5])
					}
				}
			}
		}
	}
}

func TestAResultOfAnUnseenStepIsAGap(t *testing.T) {
	// The provider keeps the history, and each call sends only the last result.
	resultsOnly := func(steps ...string) *agent {
		a := start()
		for _, s := range steps {
			a.does(s).history = a.history[len(a.history)-1:]
		}
		for _, s := range a.spans[1:] {
			set(s, "gen_ai.request.previous_response.id", "earlier")
		}
		return a
	}
	runFoldCases(t, ofLayer(passes.Tool), []foldCase{
		{name: "whole", agent: resultsOnly(times(4, "read a 1")...), want: "ok ok ok rejected:storm"},
		{name: "a new result is lost", agent: resultsOnly("read a 1", "read a 2", "read a 1", "read a 1", "read a 1").losing(2, 4), want: "ok ok-storm ok-storm ok-storm"},
	})
}

func TestALateToolSpanShowsAGapAmongToolSpansAlone(t *testing.T) {
	runs := spreadOut(3, 16).runsOnly().spans
	arrival := slices.Concat(runs[:1], runs[5:20], runs[1:5], runs[20:])
	if got := briefs(foldAll(mustJudge(t, Config{}), inline, arrival), passes.Plan); strings.Contains(got, "loop") {
		t.Errorf("got %s", got)
	}
}

func TestAPauseThatCouldHoldAStepIsAGapInLine(t *testing.T) {
	// A step takes 20, of which the last 2 are a pause.
	waits := func(time int64, more int) *agent {
		return start().does(times(3, "read a 1")...).with(func(a *agent) { a.clock += time }).does(times(more, "read a 1")...).without(keyInput)
	}
	runFoldCases(t, ofLayer(passes.Tool), []foldCase{
		{name: "too short", agent: waits(17, 1), want: "ok ok ok rejected:storm"},
		{name: "long enough", agent: waits(18, 4), want: "ok ok ok" + strings.Repeat(" rejected:storm", 4), inline: "ok ok ok ok-storm ok-storm ok-storm rejected:storm"},
	})
	runFoldCases(t, ofLayer(passes.Plan), []foldCase{
		{name: "loop", agent: waits(18, 3), want: "ok ok" + strings.Repeat(" repaired:loop", 4), inline: "ok ok repaired:loop unchecked:gap unchecked:gap repaired:loop"},
		{name: "tool spans alone", agent: waits(500, 1).runsOnly(), want: "ok ok repaired:loop repaired:loop"},
	})
}

func TestAWholeHistoryLeavesNoGap(t *testing.T) {
	j := mustJudge(t, Config{})
	renumbered := start().does(times(3, "read a 1")...).spans
	for _, s := range renumbered {
		if !isRun(s) {
			set(s, keyInput, strings.ReplaceAll(s.Attributes.Get(keyInput).Str, `"call`, `"step`))
		}
	}
	if got := briefs(foldAll(j, inline, renumbered), passes.Plan); got != "ok ok repaired:loop" {
		t.Errorf("with other ids in the history: got %s", got)
	}
	spans := start().does(times(3, "read a 1")...).spans
	if got := briefs(foldAll(j, inline, slices.Concat(spans[:1], spans[2:4], spans[1:2], spans[4:])), passes.Plan); got != "ok ok unchecked:out-of-order repaired:loop" {
		t.Errorf("with a late tool span: got %s", got)
	}
}
